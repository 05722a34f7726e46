#include "runtime/routing/NodeMap.h"

#include <algorithm>
#include <map>

namespace ccc::topo {
namespace {

std::vector<uint32_t> wiresVia(const Paths &paths, uint32_t from, uint32_t via,
                               uint32_t to) {
  std::vector<uint32_t> wires = paths.direct(from, via).wires;
  const std::vector<uint32_t> &rest = paths.direct(via, to).wires;
  wires.insert(wires.end(), rest.begin(), rest.end());
  return wires;
}

} // namespace

NodeMap::NodeMap(const Topology &topology, std::vector<uint32_t> given,
                 const Policy &policy)
    : machine(&topology), endpoints(std::move(given)),
      nicParts(topology.all(PartKind::Nic)) {
  for (const Wire &wire : topology.wires)
    widths.push_back(wire.bytesPerSecond);
  for (uint32_t nic : nicParts)
    widths.insert(widths.end(), 2, topology.parts[nic].bytesPerSecond);

  std::vector<uint32_t> parts;
  for (uint32_t part : endpoints) {
    places.push_back(std::ranges::find(parts, part) - parts.begin());
    if (places.back() == parts.size())
      parts.push_back(part);
  }
  placeCount = sizeOf(parts);

  Paths paths(topology);
  std::vector<double> relayed(topology.wires.size());
  for (uint32_t from = 0; from < placeCount; ++from) {
    for (uint32_t to = 0; to < placeCount; ++to) {
      uint32_t relay = to < from ? inside[to * placeCount + from].relay : kNone;
      inside.push_back(
          routeBetween(paths, policy, parts[from], parts[to], relay, relayed));
    }
    addNetworkRoutes(paths, policy, parts[from]);
  }
  std::map<std::vector<uint32_t>, uint32_t> sharers;
  for (uint32_t place : places)
    turns.push_back(sharers[nearest[place]]++);
}

/// `relay` is that of the way back, if it has one yet: an order and its mirror
/// image then load the wires alike. `relayed` counts the relayed routes on each
/// wire, so that they spread out.
Route NodeMap::routeBetween(const Paths &paths, const Policy &policy,
                            uint32_t from, uint32_t to, uint32_t relay,
                            std::vector<double> &relayed) const {
  const Path &path = paths.direct(from, to);
  if (from == to || machine->parts[from].kind == PartKind::Cpu)
    return {Medium::Memory, path.wires};

  Route best;
  double widest = 0;
  for (uint32_t seat = 0; seat < seats(); ++seat) {
    std::optional<Path> detour = paths.through(from, endpoints[seat], to);
    if (!detour || policy.peerAccess < Distance::Relayed)
      continue;
    double width = detour->bytesPerSecond;
    for (uint32_t wire : detour->wires)
      width = std::min(width, widths[wire] / (relayed[wire] + 1));
    if (width > widest || seat == relay) {
      widest = width;
      best = {Medium::Relayed, detour->wires, seat};
    }
    if (seat == relay)
      break;
  }
  for (uint32_t wire : best.resources)
    ++relayed[wire];
  if (best.medium == Medium::Relayed)
    return best;
  if (path.distance > policy.peerAccess)
    return {Medium::ThroughHost, wiresVia(paths, from, machine->cpuOf(to), to)};
  return {path.distance == Distance::Linked ? Medium::GpuLink : Medium::PeerPci,
          path.wires};
}

void NodeMap::addNetworkRoutes(const Paths &paths, const Policy &policy,
                               uint32_t part) {
  const Part &own = machine->parts[part];
  auto distanceTo = [&](uint32_t nic) {
    return paths.direct(part, nic).distance;
  };
  std::vector<uint32_t> &near = nearest.emplace_back();
  for (uint32_t number = 0; uint32_t nic : nicParts) {
    bool isStaged = own.kind == PartKind::Gpu &&
                    !(own.gpuDirect && machine->parts[nic].gpuDirect &&
                      distanceTo(nic) <= policy.gpuDirect);
    Medium medium = isStaged ? Medium::StagedNetwork : Medium::Network;
    uint32_t via = isStaged ? machine->cpuOf(part) : part;
    uint32_t port = sizeOf(machine->wires) + 2 * number;
    outward.push_back({medium, wiresVia(paths, part, via, nic)});
    outward.back().resources.push_back(port);
    std::vector<uint32_t> entry = wiresVia(paths, nic, via, part);
    entry.insert(entry.begin(), port + 1);
    inward.push_back({medium, std::move(entry)});
    if (distanceTo(nic) ==
        distanceTo(std::ranges::min(nicParts, {}, distanceTo)))
      near.push_back(number);
    ++number;
  }
}

uint32_t NodeMap::nicOf(uint32_t seat, uint32_t channel) const {
  std::span<const uint32_t> near = nearestNics(seat);
  return near[(channel + turns[seat]) % near.size()];
}

} // namespace ccc::topo
