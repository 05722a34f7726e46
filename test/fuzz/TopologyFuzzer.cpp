// The topology reader, the overlay on what was detected, and the routes.

#include "runtime/routing/NodeMap.h"
#include "runtime/topology/Cluster.h"
#include "runtime/topology/Description.h"
#include "runtime/topology/detect/Findings.h"
#include "test/fuzz/Target.h"

#include <cmath>

namespace ccc::fuzz {
namespace {

using namespace topo;

/// Its bus ids are some of those in the seeds.
constexpr std::string_view kSmallNode = R"(<system version="1">
<cpu numaid="0" socket="0" affinity="0000,00ff" arch="x86_64"
     vendor="GenuineIntel" familyid="6" modelid="85">
<pci busid="0000:01:00.0" class="0x060400" link_speed="8 GT/s" link_width="16">
<pci busid="0000:02:00.0" class="0x030200"><gpu dev="0" sm="80" gdr="1">
<nvlink target="0000:03:00.0" count="2" tclass="0x030200"/></gpu></pci>
<pci busid="0000:03:00.0" class="0x038000"><gpu dev="1" gcn="gfx942">
<xgmi target="0000:02:00.0" count="1"/></gpu></pci>
<pci busid="0000:04:00.0" class="0x020700"/></pci>
<nic><net name="eth0" dev="0" speed="1000"/></nic></cpu></system>)";

Findings makeFindings() {
  auto pci = [](const char *busId, const char *deviceClass) {
    return Element{"pci", {{"busid", busId}, {"class", deviceClass}}};
  };
  Element bridge = pci("0000:01:00.0", "0x060400");
  return {{{"cpu", {{"numaid", "0"}}}, {"cpu", {{"numaid", "1"}}}},
          {{{"gpu", {{"dev", "0"}, {"sm", "90"}}},
            "0000:02:00.0",
            {bridge, pci("0000:02:00.0", "0x030200")},
            0},
           {{"net", {{"name", "mlx5_0"}, {"speed", "200000"}}},
            "0000:04:00.0",
            {bridge, pci("0000:04:00.0", "0x020700")},
            1},
           {{"net", {{"name", "eth0"}}}}}};
}

void requireRoutes(const Topology &node) {
  require(!node.all(PartKind::Cpu).empty(), "a node to have a CPU");
  for (const Wire &wire : node.wires)
    require(wire.from < node.parts.size() && wire.to < node.parts.size() &&
                wire.bytesPerSecond > 0 && std::isfinite(wire.bytesPerSecond),
            "a wire to have two ends and a speed");
  std::vector<uint32_t> endpoints;
  for (const Seat &seat : Cluster::of(node, 4, 1).seats)
    endpoints.push_back(seat.gpu == kNone ? seat.cpu : seat.gpu);
  NodeMap map(node, endpoints, {});
  for (uint32_t seat = 0; seat < map.seats(); ++seat) {
    for (uint32_t resource : map.between(0, seat).resources)
      require(resource < map.capacities().size(), "a route over real wires");
    require(map.nics() == 0 || map.nicOf(seat, 1) < map.nics(),
            "every rank to have a NIC if the node has one");
  }
}

} // namespace

std::vector<std::string> makeSeeds() {
  std::vector<std::string> seeds = {std::string(kSmallNode)};
  for (const std::string &path : listFiles("runtime/topology/nodes", ".xml"))
    seeds.push_back(contentsOf(path));
  return seeds;
}

bool feed(std::string_view input) {
  static const Findings kFindings = makeFindings();
  Result<Topology> node = parseTopology(input, "t.xml");
  if (!node) {
    require(node.error().message.starts_with("t.xml:"),
            "a refusal to name the file");
    return false;
  }
  requireRoutes(*node);

  Element system = parseXml(input, "t.xml").value();
  Result<Topology> again = parseTopology(toXml(system), "t.xml");
  require(again && again->parts.size() == node->parts.size() &&
              again->wires.size() == node->wires.size(),
          "what was read to read alike once it is written");
  if (auto merged = buildTopology(layOver(std::move(system), kFindings), "t"))
    requireRoutes(*merged);
  return true;
}

} // namespace ccc::fuzz
