#include "runtime/topology/Cluster.h"

#include "format/Shape.h"

namespace ccc::topo {

Cluster Cluster::of(const Topology &machine, uint32_t ranks, uint32_t nodes) {
  Cluster cluster{.machines = {machine},
                  .threadsOf = std::vector<uint32_t>(nodes)};
  for (uint32_t node = 0; node < nodes; ++node)
    cluster.nodes.push_back({0, node});
  for (uint32_t rank = 0; rank < ranks; ++rank)
    ++cluster.threadsOf[nodeInBlocks(rank, ranks, nodes)];

  std::vector<uint32_t> cpus = machine.all(PartKind::Cpu);
  std::vector<uint32_t> gpus = machine.all(PartKind::Gpu);
  for (uint32_t node = 0; node < nodes; ++node) {
    uint32_t seats = cluster.threadsOf[node];
    for (uint32_t seat = 0; seat < seats; ++seat) {
      uint32_t gpu = gpus.empty() ? kNone : gpus[seat % gpus.size()];
      uint32_t cpu =
          gpus.empty() ? cpus[seat * cpus.size() / seats] : machine.cpuOf(gpu);
      cluster.seats.push_back({node, cpu, gpu});
    }
  }
  return cluster;
}

std::vector<uint32_t> Cluster::nodeOf() const {
  std::vector<uint32_t> table;
  table.reserve(seats.size());
  for (const Seat &seat : seats)
    table.push_back(seat.node);
  return table;
}

} // namespace ccc::topo
