#include "tools/ccc/topo/Views.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace ccc::topo {
namespace {

using NodeJson = nlohmann::ordered_json;

/// "gpu3". Switches count from 0 in the order of their array.
std::string idOf(const Topology &node, uint32_t index) {
  constexpr const char *kKinds[] = {"cpu", "switch", "nvswitch", "gpu", "nic"};
  const Part &part = node.parts[index];
  std::string id = kKinds[static_cast<size_t>(part.kind)];
  if (part.kind == PartKind::Gpu || part.kind == PartKind::Nic)
    return id + std::to_string(part.number);
  std::vector<uint32_t> alike = node.all(part.kind);
  return id + std::to_string(std::ranges::find(alike, index) - alike.begin());
}

NodeJson partAsJson(const Topology &node, uint32_t index) {
  const Part &part = node.parts[index];
  NodeJson json = {{"id", idOf(node, index)}, {"name", part.name}};
  json["numa_node"] = node.parts[node.cpuOf(index)].number;
  if (part.kind == PartKind::Cpu) {
    json["socket"] = part.socket;
    json["threads"] = part.threads;
    json["cache_bytes"] = part.cacheBytes;
    return json;
  }
  json["bus_id"] = part.busId;
  json["parent"] = idOf(node, part.parent);
  json["pci_bytes_per_second"] = uplinkSpeed(node, index);
  if (part.kind == PartKind::PciSwitch)
    return json;
  json["number"] = part.number;
  json["gpu_direct"] = part.gpuDirect;
  if (part.kind == PartKind::Nic)
    json["bytes_per_second"] = part.bytesPerSecond;
  return json;
}

NodeJson pathsAsJson(const Topology &node, const Policy &policy) {
  NodeJson list = NodeJson::array();
  Paths paths(node);
  std::vector<uint32_t> gpus = node.all(PartKind::Gpu), ends = gpus;
  std::ranges::copy(node.all(PartKind::Nic), std::back_inserter(ends));
  for (uint32_t from : gpus) {
    for (uint32_t to : ends) {
      if (from == to)
        continue;
      Reach reach = reachBetween(node, paths, policy, from, to);
      list.push_back(
          {{"from", idOf(node, from)},
           {"to", idOf(node, to)},
           {"distance", kDistanceNames[static_cast<size_t>(reach.distance)]},
           {"bytes_per_second", reach.bytesPerSecond},
           {"gpu_direct", reach.gpuDirect}});
    }
  }
  return list;
}

} // namespace

std::string reportNodeAsJson(const Topology &node, const Policy &policy) {
  NodeJson json = {{"name", node.name}};
  for (auto [key, kind] : {std::pair("cpus", PartKind::Cpu),
                           {"switches", PartKind::PciSwitch},
                           {"gpus", PartKind::Gpu},
                           {"nics", PartKind::Nic}}) {
    json[key] = NodeJson::array();
    for (uint32_t part : node.all(kind))
      json[key].push_back(partAsJson(node, part));
  }
  json["links"] = NodeJson::array();
  for (const Wire &wire : gpuLinksOf(node))
    json["links"].push_back(
        {{"from", idOf(node, wire.from)},
         {"to", idOf(node, wire.to)},
         {"kind", wire.kind == WireKind::Xgmi ? "xgmi" : "nvlink"},
         {"count", wire.count},
         {"bytes_per_second", wire.bytesPerSecond}});
  json["paths"] = pathsAsJson(node, policy);
  return json.dump(2, ' ', false, NodeJson::error_handler_t::replace) + '\n';
}

} // namespace ccc::topo
