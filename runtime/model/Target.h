// What runs the rows, as the cost model sees it: the host's engine or the GPU
// kernels, on one job's routes. It holds only facts that all ranks share.

#ifndef CCC_RUNTIME_MODEL_TARGET_H
#define CCC_RUNTIME_MODEL_TARGET_H

#include "runtime/model/Profile.h"

#include <memory>

namespace ccc::model {

class Target {
public:
  /// The map must outlive the target. `transport` is empty on one node.
  static std::unique_ptr<Target> host(const topo::ClusterMap &map,
                                      std::optional<TransportKind> transport,
                                      uint64_t poolBytes);
  static std::unique_ptr<Target> gpu(const topo::ClusterMap &map,
                                     std::optional<TransportKind> transport,
                                     const Facts &facts);
  virtual ~Target() = default;

  /// Those worth trying, without `direct`.
  virtual std::vector<Protocol> protocols() const = 0;
  /// Whether `direct` can stand in for `simple`.
  virtual bool lends() const = 0;
  /// Whether a setting or a rule may force it.
  virtual bool has(Protocol protocol) const = 0;
  /// The most that are worth trying; at least 1.
  virtual uint32_t mostChannels(const Outline &outline, Protocol protocol,
                                uint32_t slices) const = 0;
  /// What the links' slots hold of one chunk.
  virtual uint64_t longestSlice(const Outline &outline,
                                const Tuning &tuning) const = 0;
  /// How many messages a link holds, unless a proof asks for more.
  virtual uint32_t slots(Protocol protocol) const = 0;
  /// Why the rows would not fit; empty if they would.
  virtual std::string objection(const Profile &profile,
                                const Tuning &tuning) const = 0;

  /// The most ranks that share one hardware thread, on average over a host.
  double crowding() const { return ranksOnThread; }

  const topo::ClusterMap &map;
  const std::optional<TransportKind> transport;
  Costs costs;

protected:
  Target(const topo::ClusterMap &map, std::optional<TransportKind> transport,
         const Costs &costs);

private:
  double ranksOnThread = 1;
};

/// Those of GPUs like an H100, with the default settings, for a job that is
/// only described.
Facts assumeFacts(const topo::ClusterMap &map, const Settings &settings);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_TARGET_H
