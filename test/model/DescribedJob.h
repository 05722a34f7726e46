// A job that is only described, with a selector for it.

#ifndef CCC_TEST_MODEL_DESCRIBEDJOB_H
#define CCC_TEST_MODEL_DESCRIBEDJOB_H

#include "runtime/model/Selector.h"
#include "runtime/topology/Shipped.h"

#include <gmock/gmock.h>

namespace ccc::model {

inline Settings defaultSettings(std::string schedule = "") {
  Settings settings{.schedule = std::move(schedule)};
  settings.network.poolMebibytes = 128;
  return settings;
}

/// One CPU and, unless its speed is 0, a NIC.
inline topo::Topology plainNode(double nicBytesPerSecond = 0) {
  topo::Topology node{.parts = {{}}};
  if (nicBytesPerSecond > 0) {
    node.parts.push_back({.kind = topo::PartKind::Nic,
                          .parent = 0,
                          .bytesPerSecond = nicBytesPerSecond});
    node.join({.from = 0, .to = 1, .bytesPerSecond = 1e12});
  }
  return node;
}

/// A rank on each GPU.
inline topo::Cluster gpuCluster(const std::string &name, uint32_t nodes = 1) {
  topo::Topology node = topo::loadTopology(name).value();
  return topo::Cluster::of(node, nodes * sizeOf(node.all(topo::PartKind::Gpu)),
                           nodes);
}

class DescribedJob {
public:
  explicit DescribedJob(topo::Cluster given,
                        const Settings &settings = defaultSettings(),
                        const std::optional<Costs> &costs = std::nullopt,
                        const std::optional<Facts> &facts = std::nullopt)
      : cluster(std::move(given)),
        map(cluster, cluster.seats.front().gpu != kNone, settings.routing),
        catalog(Catalog::load(settings, map.ranks()).value()),
        selector(catalog, makeTarget(settings, costs, facts), settings) {
    if (map.nodes() > 1)
      catalog.placeOn(cluster.nodeOf());
  }

  /// `bytes` is the length of the larger buffer.
  Question ask(Collective collective, uint64_t bytes, uint32_t root = 0) const {
    return {collective, root,
            bytes / std::max(traitsOf(collective).mostBlocks(map.ranks()), 1U)};
  }
  Choice choose(Collective collective, uint64_t bytes) {
    return selector.choose(ask(collective, bytes)).value();
  }
  std::string nameFor(Collective collective, uint64_t bytes) {
    return choose(collective, bytes).candidate->name();
  }

  topo::Cluster cluster;
  topo::ClusterMap map;
  Catalog catalog;
  Selector selector;

private:
  std::unique_ptr<Target> makeTarget(const Settings &settings,
                                     const std::optional<Costs> &costs,
                                     const std::optional<Facts> &facts) const {
    std::optional<TransportKind> transport;
    if (map.nodes() > 1)
      transport = TransportKind::Verbs;
    std::unique_ptr<Target> target =
        map.onDevice()
            ? Target::gpu(map, transport,
                          facts ? *facts : assumeFacts(map, settings))
            : Target::host(map, transport,
                           uint64_t{settings.network.poolMebibytes} << 20);
    target->costs = costs.value_or(target->costs);
    return target;
  }
};

} // namespace ccc::model

#endif // CCC_TEST_MODEL_DESCRIBEDJOB_H
