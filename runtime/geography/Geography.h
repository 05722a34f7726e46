// Where a communicator's ranks are, and the routes between them. All ranks hold
// the same. It changes only while the communicator is being created; afterwards
// any thread may read it.

#ifndef CCC_RUNTIME_GEOGRAPHY_GEOGRAPHY_H
#define CCC_RUNTIME_GEOGRAPHY_GEOGRAPHY_H

#include "runtime/geography/Survey.h"
#include "runtime/routing/ClusterMap.h"

#include <memory>

namespace ccc {

class Geography {
public:
  /// Every rank of the job calls it once. An error breaks the job.
  static Result<std::unique_ptr<Geography>>
  survey(Job &job, const Settings &settings, const Equipment &equipment);
  Geography(Findings findings, uint32_t rank, const Settings &settings,
            const Equipment &equipment);
  Geography(const Geography &) = delete;

  const topo::Cluster &cluster() const { return found; }
  /// The first rank that has none; kNone if all have one.
  uint32_t firstWithoutGpu() const;
  /// There is one for the device only if all ranks have a GPU.
  const topo::ClusterMap &map(bool onDevice) const {
    return onDevice ? *deviceMap : hostMap;
  }
  /// Nothing in a job of one node.
  std::optional<TransportKind> transport() const { return transportKind; }
  uint64_t smallestPool() const { return poolBytes; }

  /// Which of its transport's devices this rank takes for a connection.
  uint32_t railTo(uint32_t peer, uint32_t channel, bool onDevice) const;
  /// An error that says why not, if the device map stages the traffic of a NIC
  /// that this rank uses.
  Status checkGpuDirect() const;

  // All ranks call these alike, once they know what the drivers allow. Each
  // makes the device map anew.
  void limitPeerAccess(topo::Distance farthest);
  void stageNetworkTraffic();

private:
  void mapDevices() { deviceMap.emplace(found, true, devicePolicy); }
  Error explainStaging(uint32_t nic) const;

  topo::Cluster found;
  uint32_t rank;
  uint64_t poolBytes;
  std::optional<TransportKind> transportKind;
  topo::Policy devicePolicy;
  topo::ClusterMap hostMap;
  std::optional<topo::ClusterMap> deviceMap;
  /// For each NIC of this node.
  std::vector<uint32_t> rails;
};

} // namespace ccc

#endif // CCC_RUNTIME_GEOGRAPHY_GEOGRAPHY_H
