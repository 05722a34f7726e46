// The routes of a whole job, for calls on host memory or for calls on GPUs.

#ifndef CCC_RUNTIME_ROUTING_CLUSTERMAP_H
#define CCC_RUNTIME_ROUTING_CLUSTERMAP_H

#include "runtime/routing/NodeMap.h"
#include "runtime/topology/Cluster.h"

#include <utility>

namespace ccc::topo {

/// The network between the NICs is taken not to block.
class ClusterMap {
public:
  /// With `onDevice`, every rank has a GPU. The cluster must outlive the map.
  ClusterMap(const Cluster &cluster, bool onDevice, const Policy &policy);

  const Cluster &cluster() const { return *described; }
  bool onDevice() const { return forGpus; }
  bool crossesRails() const { return mayCrossRails; }
  uint32_t ranks() const { return sizeOf(seats); }
  uint32_t nodes() const { return sizeOf(members); }
  uint32_t nodeOf(uint32_t rank) const { return described->seats[rank].node; }
  /// A node's ranks, in order. A rank's index there is its seat.
  const std::vector<uint32_t> &ranksOf(uint32_t node) const {
    return members[node];
  }
  uint32_t seatOf(uint32_t rank) const { return seats[rank]; }
  /// Nodes whose machines and endpoints are the same share one.
  const NodeMap &mapOf(uint32_t node) const { return maps[mapOfNode[node]]; }

  /// Each of those once, in the order of their first nodes.
  const std::vector<NodeMap> &distinctMaps() const { return maps; }

  /// The NIC at each end of a connection between two nodes; kNone at an end
  /// whose node has none. Swapping the ranks swaps the result.
  std::pair<uint32_t, uint32_t> nicsOf(uint32_t from, uint32_t to,
                                       uint32_t channel) const;

  /// The resources of all nodes, numbered through, in bytes a second.
  const std::vector<double> &capacities() const { return widths; }
  uint32_t firstResourceOf(uint32_t node) const { return firsts[node]; }
  /// Appends those that a link crosses.
  Medium route(uint32_t from, uint32_t to, uint32_t channel,
               std::vector<uint32_t> &resources) const;

private:
  const Cluster *described;
  bool forGpus;
  bool mayCrossRails;
  std::vector<std::vector<uint32_t>> members;
  std::vector<uint32_t> seats;
  std::vector<NodeMap> maps;
  std::vector<uint32_t> mapOfNode;
  std::vector<uint32_t> firsts;
  std::vector<double> widths;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_CLUSTERMAP_H
