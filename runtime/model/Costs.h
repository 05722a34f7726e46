// What an engine's basic acts take, in seconds. The wires' speeds are not here:
// they come from the topology. docs/selection.md says where the figures are
// from.

#ifndef CCC_RUNTIME_MODEL_COSTS_H
#define CCC_RUNTIME_MODEL_COSTS_H

#include "runtime/base/Settings.h"
#include "runtime/model/Effort.h"

namespace ccc::model {

/// Seconds a byte, which grow as the buffers that a hardware thread works on
/// outgrow the caches.
struct Curve {
  static constexpr uint64_t kLeastBytes = 32 << 10;
  static constexpr size_t kPoints = 13;
  /// For buffers of kLeastBytes, and of each double of that.
  std::array<double, kPoints> points{};

  double at(double bufferBytes) const;
};

struct LinkCosts {
  /// From the end of the sending row until the receiving one can start.
  double latency = 0;
  /// These two are what each end spends.
  double message = 0;
  double byte = 0;
  /// The bytes on the wire for each of the payload.
  double inflation = 1;
};

struct Costs {
  double call = 0;
  double channel = 0;
  double step = 0;
  double row = 0;
  /// For each chunk of each operand.
  double chunk = 0;
  Curve localByte;
  /// For each Protocol.
  std::array<LinkCosts, kProtocolNames.size()> within;
  /// On top of `byte`, where Effort::oneWayChunks applies.
  double oneWayByte = 0;
  /// Whether Effort::fannedOutChunks applies.
  bool fansOut = false;
  LinkCosts between;
  /// What a GPU's one proxy thread spends at each end of a network message.
  double proxyMessage = 0, proxyByte = 0;
  /// To hand a hardware thread to another rank.
  double yield = 0;

  /// Without a `transport` there is one node.
  static Costs ofHost(std::optional<TransportKind> transport);
  static Costs ofGpu(std::optional<TransportKind> transport, bool emulated);
};

/// Costs for one protocol and one length of slice and of buffer.
class Prices {
public:
  Prices(const Costs &costs, Protocol protocol, double sliceBytes,
         double bufferBytes);

  const LinkCosts &link(Reach reach) const { return *links[reach]; }
  /// The two parts of what keeps a rank, or a GPU's block, busy.
  double overhead(const Effort &effort) const;
  double copying(const Effort &effort) const;
  double work(const Effort &effort) const {
    return overhead(effort) + copying(effort);
  }

private:
  const Costs *costs;
  ByReach<const LinkCosts *> links;
  double sliceBytes;
  double localByte;
};

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_COSTS_H
