#include "runtime/topology/Description.h"

#include "runtime/topology/Attributes.h"
#include "runtime/topology/Speeds.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace ccc::topo {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

bool holdsDevice(const Element &pci) {
  return deviceKindOf(pci) ||
         std::ranges::any_of(pci.children, [](const Element &child) {
           return child.tag == "pci" && holdsDevice(child);
         });
}

std::string architectureOf(const Element &gpu, AttributeReader &values) {
  std::string gcn = toLowerCase(gpu.get("gcn"));
  gcn = gcn.substr(0, gcn.find(':'));
  if (gcn == "910")
    return "gfx90a";
  if (!gcn.empty())
    return gcn.starts_with("gfx") ? gcn : "gfx" + gcn;
  int64_t sm = values.integer(gpu, "sm", 0, 9999, 0);
  return sm ? concat("sm_", sm) : "";
}

class GraphBuilder {
public:
  explicit GraphBuilder(std::string_view name) : values(name) {
    graph.name = name;
  }

  Result<Topology> build(const Element &system) {
    if (system.tag != "system")
      values.complain(system, concat("not a topology: its root is <",
                                     system.tag, ">, not <system>"));
    checkNesting(system);
    if (!system.find("cpu"))
      values.complain(system, "<system> has no <cpu>");
    for (const Element &cpu : system.children)
      if (cpu.tag == "cpu" && values.status())
        addCpu(cpu);
    if (values.status())
      addGpuLinks();
    numberDistinctly(PartKind::Gpu);
    numberDistinctly(PartKind::Nic);
    return values.status().map([&] { return std::move(graph); });
  }

private:
  /// The ports of one adapter.
  struct Ports {
    double link = 0;
    std::vector<Part> parts;
  };

  /// An unknown element is skipped, as NCCL does, but a misplaced one would
  /// lose a device.
  void checkNesting(const Element &parent) {
    static constexpr std::string_view kParents[][3] = {
        {"cpu", "system"}, {"pci", "cpu", "pci"}, {"nic", "cpu", "pci"},
        {"gpu", "pci"},    {"net", "nic"},        {"nvlink", "gpu"},
        {"xgmi", "gpu"}};
    for (const Element &child : parent.children) {
      for (const auto &[tag, usual, other] : kParents) {
        if (child.tag != tag)
          continue;
        if (parent.tag != usual && parent.tag != other)
          values.complain(
              child, concat('<', tag, "> belongs in <", usual, '>',
                            other.empty() ? "" : concat(" or <", other, '>'),
                            ", not in <", parent.tag, '>'));
        checkNesting(child);
      }
    }
  }

  void count(const Element &element, PartKind kind, std::string_view plural) {
    if (++counts[kind] > kMostOfAKind)
      values.complain(element, concat("more than ", kMostOfAKind, ' ', plural));
  }

  uint32_t add(Part part, uint32_t parent = kNone, double link = 0) {
    uint32_t index = sizeOf(graph.parts);
    part.parent = parent;
    graph.parts.push_back(std::move(part));
    if (parent != kNone)
      graph.join({parent, index, WireKind::Pci, 1, link});
    return index;
  }

  int32_t numberOf(const Element &element, std::string_view name) {
    return values.integer(element, name, -1, 1 << 20, -1);
  }
  bool supportsGpuDirect(const Element &element) {
    return values.integer(element, "gdr", 0, 255, 0) != 0;
  }

  void addCpu(const Element &cpu) {
    count(cpu, PartKind::Cpu, "CPUs");
    uint32_t index = add({.kind = PartKind::Cpu,
                          .name = std::string(cpu.get("vendor")),
                          .number = numberOf(cpu, "numaid"),
                          .socket = numberOf(cpu, "socket"),
                          .threads = values.threads(cpu),
                          .cacheBytes = values.caches(cpu)});
    int32_t family = numberOf(cpu, "familyid");
    double speed = speedBetweenCpus(toLowerCase(cpu.get("arch")),
                                    toLowerCase(cpu.get("vendor")), family,
                                    numberOf(cpu, "modelid"));
    for (auto [other, itsSpeed] : cpus)
      graph.join(
          {other, index, WireKind::BetweenCpus, 1, std::min(speed, itsSpeed)});
    cpus.emplace_back(index, speed);

    addBelow(cpu, index, kUnlimited);
    for (const Element &nic : cpu.children)
      if (nic.tag == "nic")
        for (const Part &port : portsOf(nic))
          add(port, index, port.bytesPerSecond);
  }

  /// `narrowest` is the slowest link of the switches that are fused into
  /// `parent` on the way to `element`.
  void addBelow(const Element &element, uint32_t parent, double narrowest) {
    std::map<std::string, Ports> adapters;
    for (const Element &pci : element.children) {
      if (pci.tag != "pci" || !values.status())
        continue;
      std::string busId = values.busId(pci);
      values.integer(pci, "class", 0, 0xffffff, 0);
      double link = std::min(narrowest, values.linkSpeed(pci));
      std::optional<PartKind> kind = deviceKindOf(pci);
      if (kind == PartKind::Gpu)
        addGpu(pci, busId, parent, link);
      else if (kind == PartKind::Nic)
        gatherPorts(pci, busId, link,
                    adapters[busId.substr(0, busId.find('.'))]);
      else if (element.tag == "cpu" && holdsDevice(pci))
        addBelow(
            pci,
            add({.kind = PartKind::PciSwitch, .busId = busId}, parent, link),
            kUnlimited);
      else
        addBelow(pci, parent, link);
    }
    for (const auto &[slot, ports] : adapters)
      addAdapter(ports, parent);
  }

  void addGpu(const Element &pci, const std::string &busId, uint32_t parent,
              double link) {
    count(pci, PartKind::Gpu, "GPUs");
    Part part{.kind = PartKind::Gpu, .busId = busId, .gpuDirect = true};
    if (const Element *gpu = pci.find("gpu")) {
      part.name = architectureOf(*gpu, values);
      part.number = numberOf(*gpu, "dev");
      part.gpuDirect = supportsGpuDirect(*gpu);
      gpus.emplace_back(sizeOf(graph.parts), gpu);
    }
    gpuAt.emplace(busId, add(std::move(part), parent, link));
  }

  std::vector<Part> portsOf(const Element &nic) {
    std::vector<Part> ports;
    for (const Element &net : nic.children) {
      if (net.tag != "net" || !values.status())
        continue;
      count(net, PartKind::Nic, "NIC ports");
      int64_t speed = values.integer(net, "speed", -1, 1'000'000'000'000, 0);
      ports.push_back({.kind = PartKind::Nic,
                       .name = std::string(net.get("name")),
                       .number = numberOf(net, "dev"),
                       .gpuDirect = supportsGpuDirect(net),
                       .bytesPerSecond = portSpeed(speed)});
    }
    return ports;
  }

  /// The functions of one PCI device share its link.
  void gatherPorts(const Element &pci, const std::string &busId, double link,
                   Ports &adapter) {
    size_t first = adapter.parts.size();
    for (const Element &nic : pci.children)
      if (nic.tag == "nic")
        std::ranges::move(portsOf(nic), std::back_inserter(adapter.parts));
    if (adapter.parts.size() == first) {
      count(pci, PartKind::Nic, "NIC ports");
      adapter.parts.push_back(
          {.kind = PartKind::Nic, .gpuDirect = true, .bytesPerSecond = link});
    }
    for (Part &port : std::span(adapter.parts).subspan(first))
      port.busId = busId;
    adapter.link = std::max(adapter.link, link);
  }

  void addAdapter(const Ports &ports, uint32_t parent) {
    if (ports.parts.size() > 1)
      parent = add({.kind = PartKind::PciSwitch,
                    .name = std::string(kAdapterName),
                    .busId = ports.parts.front().busId},
                   parent, ports.link);
    for (const Part &port : ports.parts)
      add(port, parent, ports.link);
  }

  /// kNone for a link to a CPU, or to a GPU that is not there.
  uint32_t targetOf(const Element &link) {
    constexpr int64_t kClassOfCpu = 0x068001;
    std::string_view targetClass = link.get("tclass");
    if (targetClass.empty() ||
        deviceKindOfClass(targetClass) == PartKind::Gpu) {
      auto found = gpuAt.find(values.busId(link, "target"));
      return found == gpuAt.end() ? kNone : found->second;
    }
    if (values.integer(link, "tclass", 0, 0xffffff, 0) == kClassOfCpu)
      return kNone;
    if (nvSwitch == kNone)
      nvSwitch = add({.kind = PartKind::NvSwitch});
    return nvSwitch;
  }

  /// A cable works both ways, even if only one end lists it.
  void addGpuLinks() {
    std::map<std::tuple<uint32_t, uint32_t, WireKind>, uint32_t> listed, cables;
    for (auto [from, gpu] : gpus) {
      for (const Element &link : gpu->children) {
        if (link.tag != "nvlink" && link.tag != "xgmi")
          continue;
        WireKind kind = link.tag == "xgmi" ? WireKind::Xgmi : WireKind::NvLink;
        uint32_t links = values.integer(link, "count", 0, 1024, 1);
        uint32_t to = links ? targetOf(link) : kNone;
        if (to == kNone || to == from)
          continue;
        uint32_t &most = cables[{std::min(from, to), std::max(from, to), kind}];
        most = std::max(most, listed[{from, to, kind}] += links);
      }
    }
    for (auto [ends, links] : cables) {
      auto [from, to, kind] = ends;
      auto speedOf = kind == WireKind::Xgmi ? xgmiSpeed : nvLinkSpeed;
      graph.join(
          {from, to, kind, links, links * speedOf(graph.parts[from].name)});
    }
  }

  /// A part whose number is missing or taken gets the least that is free.
  void numberDistinctly(PartKind kind) {
    std::set<int32_t> taken;
    std::vector<Part *> unnumbered;
    for (Part &part : graph.parts)
      if (part.kind == kind &&
          (part.number < 0 || !taken.insert(part.number).second))
        unnumbered.push_back(&part);
    for (int32_t next = 0; Part *part : unnumbered) {
      while (taken.contains(next))
        ++next;
      part->number = next++;
    }
  }

  AttributeReader values;
  Topology graph;
  std::map<PartKind, size_t> counts;
  /// Each with the speed of its links to others.
  std::vector<std::pair<uint32_t, double>> cpus;
  std::vector<std::pair<uint32_t, const Element *>> gpus;
  std::map<std::string, uint32_t> gpuAt;
  uint32_t nvSwitch = kNone;
};

} // namespace

Result<Topology> buildTopology(const Element &system, std::string_view name) {
  return GraphBuilder(name).build(system);
}

Result<Topology> parseTopology(std::string_view text, std::string_view name) {
  return parseXml(text, name).and_then([&](const Element &system) {
    return buildTopology(system, name);
  });
}

} // namespace ccc::topo
