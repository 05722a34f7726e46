// AMD's GPUs and their XGMI links, from the files of the KFD driver.

#include "runtime/topology/Attributes.h"
#include "runtime/topology/detect/Findings.h"

#include <algorithm>

namespace ccc::topo {
namespace {

/// A file of lines such as "simd_count 440".
class KfdProperties {
public:
  KfdProperties(const Sysfs &sysfs, const std::string &folder)
      : text(concat('\n', sysfs.text(folder + "/properties"), '\n')) {}

  /// 0 if it is not there.
  uint32_t operator[](std::string_view name) const {
    size_t start = text.find(concat('\n', name, ' '));
    if (start == text.npos)
      return 0;
    start += name.size() + 2;
    return toInteger(text.substr(start, text.find('\n', start) - start))
        .value_or(0);
  }

private:
  std::string text;
};

/// A GPU's partitions are told apart by the function. Some kernels put the
/// partition there, and others in the top bits.
std::string busIdOfKfdNode(const KfdProperties &node) {
  uint32_t location = node["location_id"];
  return formatBusId(node["domain"], location >> 8 & 0xff, location >> 3 & 0x1f,
                     (location & 7) | location >> 28);
}

/// 90010 is "gfx90a".
std::string formatGfxVersion(uint32_t version) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return concat("gfx", version / 10000, kDigits[version / 100 % 100 % 16],
                kDigits[version % 100 % 16]);
}

/// The driver also lists peers that are several hops away, with more weight.
uint32_t countXgmiLinks(const KfdProperties &link) {
  constexpr uint32_t kXgmi = 11, kWeightOfOneHop = 15;
  if (link["type"] != kXgmi || link["weight"] > kWeightOfOneHop)
    return 0;
  uint32_t ofOneLink = link["min_bandwidth"];
  return ofOneLink ? link["max_bandwidth"] / ofOneLink : 1;
}

} // namespace

std::vector<FoundDevice> findAmdGpus(const Sysfs &sysfs) {
  std::string nodes = "/sys/class/kfd/kfd/topology/nodes/";
  std::vector<FoundDevice> gpus;
  for (const std::string &name : sysfs.list(nodes)) {
    KfdProperties node(sysfs, nodes + name);
    if (node["simd_count"] == 0)
      continue;
    Element gpu{
        "gpu",
        {{"dev", concat(gpus.size())},
         {"sm", concat(node["simd_count"] / std::max(1U, node["simd_per_cu"]))},
         {"gcn", formatGfxVersion(node["gfx_target_version"])},
         {"rank", concat(gpus.size())},
         {"gdr", "1"}}};
    std::string links = concat(nodes, name, "/io_links/");
    for (const std::string &entry : sysfs.list(links)) {
      KfdProperties link(sysfs, links + entry);
      KfdProperties peer(sysfs, concat(nodes, link["node_to"]));
      if (uint32_t count = countXgmiLinks(link); count && peer["simd_count"])
        gpu.children.push_back({"xgmi",
                                {{"target", busIdOfKfdNode(peer)},
                                 {"count", concat(count)},
                                 {"tclass", "0x038000"}}});
    }
    gpus.push_back({std::move(gpu), busIdOfKfdNode(node)});
  }
  return gpus;
}

} // namespace ccc::topo
