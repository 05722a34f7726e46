#include "runtime/topology/Paths.h"

#include <algorithm>
#include <limits>
#include <span>

namespace ccc::topo {
namespace {

bool isGpuLink(const Wire &wire) {
  return wire.kind == WireKind::NvLink || wire.kind == WireKind::Xgmi;
}

Distance distanceOver(const Topology &topology,
                      const std::vector<uint32_t> &wires) {
  Distance distance = Distance::OneSwitch;
  uint32_t switches = 0;
  for (uint32_t index : wires) {
    const Wire &wire = topology.wires[index];
    if (isGpuLink(wire))
      return Distance::Linked;
    const Part &from = topology.parts[wire.from], &to = topology.parts[wire.to];
    if (wire.kind == WireKind::BetweenCpus)
      return Distance::AcrossCpus;
    if (from.kind == PartKind::Cpu || to.kind == PartKind::Cpu)
      distance = Distance::OneCpu;
    else if (to.kind == PartKind::PciSwitch && to.name != kAdapterName &&
             ++switches > 1)
      distance = std::max(distance, Distance::Switches);
  }
  return distance;
}

/// For each part, the wires that leave it.
using Exits = std::vector<std::vector<uint32_t>>;

/// Breadth first, over `exits`. Devices forward nothing. It fills only the
/// paths that are not there yet.
void findPathsFrom(const Topology &topology, uint32_t source,
                   const Exits &exits, std::span<Path> paths) {
  std::vector<Path> found(paths.size());
  found[source] = {Distance::Same, std::numeric_limits<double>::infinity()};
  std::vector<uint32_t> queue{source};
  for (size_t next = 0; next < queue.size(); ++next) {
    uint32_t at = queue[next];
    PartKind kind = topology.parts[at].kind;
    if (at != source && (kind == PartKind::Gpu || kind == PartKind::Nic))
      continue;
    for (uint32_t i : exits[at]) {
      const Wire &wire = topology.wires[i];
      if (found[wire.to].distance != Distance::None)
        continue;
      Path &path = found[wire.to] = found[at];
      path.wires.push_back(i);
      path.bytesPerSecond = std::min(path.bytesPerSecond, wire.bytesPerSecond);
      path.distance = distanceOver(topology, path.wires);
      queue.push_back(wire.to);
    }
  }
  for (uint32_t part : queue)
    if (paths[part].distance == Distance::None)
      paths[part] = std::move(found[part]);
}

} // namespace

Paths::Paths(const Topology &topology)
    : parts(topology.parts.size()), directs(parts * parts) {
  for (bool overGpuLinks : {true, false}) {
    Exits exits(parts);
    for (uint32_t i = 0; i < topology.wires.size(); ++i)
      if (isGpuLink(topology.wires[i]) == overGpuLinks)
        exits[topology.wires[i].from].push_back(i);
    for (uint32_t source = 0; source < parts; ++source)
      findPathsFrom(topology, source, exits,
                    std::span(directs).subspan(source * parts, parts));
  }
}

std::optional<Path> Paths::through(uint32_t from, uint32_t relay,
                                   uint32_t to) const {
  const Path &first = direct(from, relay), &second = direct(relay, to);
  if (direct(from, to).distance <= Distance::Linked ||
      first.distance != Distance::Linked || second.distance != Distance::Linked)
    return std::nullopt;
  Path path{Distance::Relayed,
            std::min(first.bytesPerSecond, second.bytesPerSecond), first.wires};
  path.wires.insert(path.wires.end(), second.wires.begin(), second.wires.end());
  return path;
}

} // namespace ccc::topo
