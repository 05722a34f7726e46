#include "runtime/topology/Topology.h"

#include <algorithm>
#include <utility>

namespace ccc::topo {

std::vector<uint32_t> Topology::all(PartKind kind) const {
  std::vector<uint32_t> found;
  for (uint32_t i = 0; i < parts.size(); ++i)
    if (parts[i].kind == kind)
      found.push_back(i);
  std::ranges::sort(found, {},
                    [&](uint32_t i) { return std::pair(parts[i].number, i); });
  return found;
}

uint32_t Topology::cpuOf(uint32_t part) const {
  while (parts[part].parent != kNone)
    part = parts[part].parent;
  return part;
}

void Topology::join(const Wire &wire) {
  wires.push_back(wire);
  Wire &back = wires.emplace_back(wire);
  std::swap(back.from, back.to);
}

} // namespace ccc::topo
