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

struct Machine {
  Topology topology;
  /// How many hardware threads the job's ranks there may run on.
  uint32_t threads = 1;
};

struct Cluster {
  /// Nodes that are alike share one.
  std::vector<Machine> machines;
  /// For each node.
  std::vector<uint32_t> machineOf;
  /// For each rank.
  std::vector<Seat> seats;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_CLUSTER_H
