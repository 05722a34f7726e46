// Where a job's ranks are. All ranks hold the same, so it may decide what goes
// on the wire.

#ifndef CCC_RUNTIME_TOPOLOGY_CLUSTER_H
#define CCC_RUNTIME_TOPOLOGY_CLUSTER_H

#include "runtime/topology/Topology.h"

namespace ccc::topo {

struct Seat {
  uint32_t node = 0;
  /// Parts of the node's topology. `gpu` is kNone if the rank has none.
  uint32_t cpu = 0;
  uint32_t gpu = kNone;
};

struct Node {
  /// An index into Cluster::machines.
  uint32_t machine = 0;
  /// Containers and `--nodes` make several nodes of one host's processors.
  uint32_t host = 0;
};

struct Cluster {
  /// Nodes that are alike share one. Its NICs are those that the job uses, in
  /// the order of the transport's rails; without any, traffic between nodes
  /// never leaves the host.
  std::vector<Topology> machines;
  /// Numbered by their first ranks.
  std::vector<Node> nodes;
  /// For each host, the hardware threads that the job's ranks may run on.
  std::vector<uint32_t> threadsOf;
  /// For each rank.
  std::vector<Seat> seats;

  /// `nodes` hosts like `machine`, with the ranks dealt out in blocks, and a
  /// node's ranks round its GPUs and over its CPUs. Each rank has a thread.
  static Cluster of(const Topology &machine, uint32_t ranks, uint32_t nodes);

  std::vector<uint32_t> nodeOf() const;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_CLUSTER_H
