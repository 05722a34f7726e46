#include "tools/ccc/topo/Views.h"

#include "format/Text.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace ccc::topo {

std::string labelOf(const Part &part) {
  if (part.kind == PartKind::PciSwitch)
    return part.name == kAdapterName ? "Adapter" : "PCI switch";
  if (part.kind == PartKind::NvSwitch)
    return "NVSwitch";
  const char *kind = part.kind == PartKind::Cpu   ? "CPU"
                     : part.kind == PartKind::Gpu ? "GPU"
                                                  : "NIC";
  return part.number < 0 ? kind : concat(kind, ' ', part.number);
}

std::string countParts(const Topology &node) {
  return concat(counted(node.all(PartKind::Cpu).size(), "CPU"), ", ",
                counted(node.all(PartKind::Gpu).size(), "GPU"), ", ",
                counted(node.all(PartKind::Nic).size(), "NIC"));
}

std::string formatGigabytes(double bytesPerSecond) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(),
                bytesPerSecond < 999e9 ? "%.3g" : "%.0f", bytesPerSecond / 1e9);
  return text.data();
}

std::string countLinks(const Wire &wire) {
  return counted(wire.count,
                 wire.kind == WireKind::Xgmi ? "XGMI link" : "NVLink");
}

std::vector<uint32_t> childrenOf(const Topology &node, uint32_t part) {
  std::vector<uint32_t> children;
  for (PartKind kind : {PartKind::PciSwitch, PartKind::Gpu, PartKind::Nic})
    for (uint32_t other : node.all(kind))
      if (node.parts[other].parent == part)
        children.push_back(other);
  return children;
}

double uplinkSpeed(const Topology &node, uint32_t part) {
  return std::ranges::find_if(node.wires,
                              [&](const Wire &wire) {
                                return wire.from == node.parts[part].parent &&
                                       wire.to == part;
                              })
      ->bytesPerSecond;
}

std::vector<Wire> gpuLinksOf(const Topology &node) {
  auto order = [&](uint32_t part) {
    return static_cast<uint32_t>(node.parts[part].number);
  };
  std::vector<Wire> links;
  for (const Wire &wire : node.wires)
    if ((wire.kind == WireKind::NvLink || wire.kind == WireKind::Xgmi) &&
        order(wire.from) < order(wire.to))
      links.push_back(wire);
  std::ranges::sort(links, {}, [&](const Wire &wire) {
    return std::pair(order(wire.from), order(wire.to));
  });
  return links;
}

Reach reachBetween(const Topology &node, const Paths &paths,
                   const Policy &policy, uint32_t from, uint32_t to) {
  const Path &path = paths.direct(from, to);
  Reach reach{path.distance, path.bytesPerSecond};
  const Part &first = node.parts[from], &second = node.parts[to];
  for (const Part *end : {&first, &second})
    if (end->kind == PartKind::Nic)
      reach.bytesPerSecond =
          std::min(reach.bytesPerSecond, end->bytesPerSecond);
  reach.gpuDirect = first.kind != second.kind && first.gpuDirect &&
                    second.gpuDirect && path.distance <= policy.gpuDirect;
  if (policy.peerAccess < Distance::Relayed)
    return reach;
  for (uint32_t relay = 0; relay < node.parts.size(); ++relay)
    if (std::optional<Path> detour = paths.through(from, relay, to))
      if (node.parts[relay].kind == PartKind::Gpu &&
          (reach.distance != Distance::Relayed ||
           detour->bytesPerSecond > reach.bytesPerSecond))
        reach = {Distance::Relayed, detour->bytesPerSecond};
  return reach;
}

} // namespace ccc::topo
