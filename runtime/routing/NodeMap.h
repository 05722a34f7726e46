// The routes that the ranks of one node really take, to each other and to the
// network. The runtime connects links by it, and the channel search and the
// cost model book them by it, so the three agree.

#ifndef CCC_RUNTIME_ROUTING_NODEMAP_H
#define CCC_RUNTIME_ROUTING_NODEMAP_H

#include "runtime/topology/Paths.h"

#include <span>

namespace ccc::topo {

enum class Medium : uint8_t {
  /// Between ranks on host memory, or on one GPU.
  Memory,
  GpuLink,
  /// The link's slots lie on a third GPU, to which both ends have a GpuLink.
  Relayed,
  PeerPci,
  /// The link's slots lie in the receiver's host memory.
  ThroughHost,
  Network,
  /// A GPU's network traffic, without GPUDirect.
  StagedNetwork,
};

struct Route {
  Medium medium = Medium::Memory;
  /// Indices into NodeMap::capacities, in the order crossed. One may repeat.
  std::vector<uint32_t> resources;
  /// The seat whose GPU relays. It is the same both ways.
  uint32_t relay = kNone;
};

/// A seat is an index into `endpoints`. NICs are numbered from 0, in the order
/// of Topology::all.
class NodeMap {
public:
  /// `endpoints` has the GPU of each rank or, for host memory, its CPU.
  NodeMap(const Topology &topology, std::vector<uint32_t> endpoints,
          const Policy &policy);

  const Topology &topology() const { return *machine; }
  uint32_t seats() const { return sizeOf(endpoints); }
  uint32_t nics() const { return sizeOf(nicParts); }
  uint32_t partOf(uint32_t seat) const { return endpoints[seat]; }
  /// Seats on one part share a place, and its routes. Places are numbered by
  /// their first seats.
  uint32_t placeOf(uint32_t seat) const { return places[seat]; }
  uint32_t distinctPlaces() const { return placeCount; }
  /// In bytes a second: the topology's wires, and then each NIC's port, out and
  /// in.
  const std::vector<double> &capacities() const { return widths; }

  const Route &between(uint32_t from, uint32_t to) const {
    return inside[places[from] * placeCount + places[to]];
  }
  /// These two include the NIC's port.
  const Route &out(uint32_t seat, uint32_t nic) const {
    return outward[places[seat] * nics() + nic];
  }
  const Route &in(uint32_t seat, uint32_t nic) const {
    return inward[places[seat] * nics() + nic];
  }
  /// Those at the least distance. Empty only if the node has none.
  std::span<const uint32_t> nearestNics(uint32_t seat) const {
    return nearest[places[seat]];
  }
  /// Channels go round a seat's nearest NICs, and seats that share those start
  /// on different ones. The node must have a NIC.
  uint32_t nicOf(uint32_t seat, uint32_t channel) const;

private:
  Route routeBetween(const Paths &paths, const Policy &policy, uint32_t from,
                     uint32_t to, uint32_t relay,
                     std::vector<double> &relayed) const;
  void addNetworkRoutes(const Paths &paths, const Policy &policy,
                        uint32_t part);

  const Topology *machine;
  std::vector<uint32_t> endpoints;
  std::vector<uint32_t> nicParts;
  std::vector<double> widths;
  std::vector<uint32_t> places;
  uint32_t placeCount = 0;
  std::vector<Route> inside, outward, inward;
  std::vector<std::vector<uint32_t>> nearest;
  /// For each seat, how many earlier ones have the same nearest NICs.
  std::vector<uint32_t> turns;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_NODEMAP_H
