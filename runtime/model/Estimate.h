// The time of one call, from a profile, in a few dozen operations. It uses only
// the basic arithmetic that every processor rounds alike, so all ranks get the
// same.

#ifndef CCC_RUNTIME_MODEL_ESTIMATE_H
#define CCC_RUNTIME_MODEL_ESTIMATE_H

#include "runtime/engine/Geometry.h"
#include "runtime/model/Placement.h"
#include "runtime/model/Target.h"

namespace ccc::model {

enum class Limit : uint8_t { Latency, Copying, Links, Network, Cores, Proxy };
inline constexpr std::array<std::string_view, 6> kLimitNames = {
    "latency", "copying", "links", "network", "cores", "the proxy"};

struct Estimate {
  double seconds = 0;
  /// What takes most of the time.
  Limit limit = Limit::Latency;
  /// How long an average rank on the host works, as opposed to waiting.
  double work = 0;
};

/// The length of a call.
struct Load {
  uint64_t blockBytes = 0;
  /// Of the input and the output together.
  double bufferBytes = 0;

  static Load of(Collective collective, uint32_t ranks, uint64_t blockBytes);
};

Estimate estimate(const Target &target, const Profile &profile,
                  const WireLoad &wires, Protocol protocol, const Grid &grid,
                  const Load &load);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_ESTIMATE_H
