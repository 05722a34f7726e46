#include "runtime/topology/Attributes.h"
#include "runtime/topology/detect/Findings.h"

#include <algorithm>
#include <functional>

namespace ccc::topo {
namespace {

/// Marks a detected `gpu` or `net` for a while. No file can have this name.
constexpr std::string_view kDetectedMark = " detected";

void fillIn(Element &element, const Element &detected) {
  for (const auto &[name, value] : detected.attributes)
    if (element.get(name).empty())
      element.set(name, value);
}

Element *findBelow(Element &parent,
                   const std::function<bool(const Element &)> &matches) {
  for (Element &child : parent.children) {
    if (matches(child))
      return &child;
    if (child.tag == "cpu" || child.tag == "pci" || child.tag == "nic")
      if (Element *found = findBelow(child, matches))
        return found;
  }
  return nullptr;
}

Element &childOf(Element &parent, const std::string &tag) {
  Element *child = parent.find(tag);
  return child ? *child : parent.children.emplace_back(Element{tag});
}

Element *findCpu(Element &system, int64_t numaNode) {
  return findBelow(system, [&](const Element &cpu) {
    return cpu.tag == "cpu" && toInteger(cpu.get("numaid")) == numaNode;
  });
}

/// The element for the first `length` of the device's path, which is added
/// where the description lacks it.
Element &reach(Element &system, const FoundDevice &device, size_t length) {
  if (length == 0) {
    Element *cpu = findCpu(system, device.numaNode);
    return cpu ? *cpu : *system.find("cpu");
  }
  const Element &detected = device.pciPath[length - 1];
  PartKind kind = device.element.tag == "gpu" ? PartKind::Gpu : PartKind::Nic;
  Element *pci = findBelow(system, [&](const Element &other) {
    if (other.tag != "pci" ||
        toBusId(other.get("busid")) != detected.get("busid"))
      return false;
    if (length < device.pciPath.size())
      return !deviceKindOf(other);
    return !other.find("pci") && deviceKindOf(other).value_or(kind) == kind;
  });
  if (!pci)
    return reach(system, device, length - 1).children.emplace_back(detected);
  fillIn(*pci, detected);
  return *pci;
}

Element &placeGpu(Element &system, const FoundDevice &device) {
  Element &gpu = childOf(reach(system, device, device.pciPath.size()), "gpu");
  bool hasLinks = std::ranges::any_of(gpu.children, [&](const Element &link) {
    return (link.tag == "nvlink" || link.tag == "xgmi") &&
           toBusId(link.get("target")) != device.busId;
  });
  if (!hasLinks)
    gpu.children = device.element.children;
  return gpu;
}

/// A port is matched by its name, wherever the file has it.
Element &placePort(Element &system, const FoundDevice &device) {
  auto isNamed = [](std::string_view name) {
    return [name](const Element &net) {
      return net.tag == "net" && net.get("name") == name;
    };
  };
  if (Element *net = findBelow(system, isNamed(device.element.get("name"))))
    return *net;
  Element &nic = childOf(reach(system, device, device.pciPath.size()), "nic");
  Element *nameless = findBelow(nic, isNamed(""));
  return nameless ? *nameless : nic.children.emplace_back(Element{"net"});
}

/// Drops the devices that only the file has, and the marks.
struct Pruner {
  bool dropsGpus = false, dropsNics = false;

  bool keeps(Element &element) const {
    auto kind = element.tag == "pci" ? deviceKindOf(element) : std::nullopt;
    std::vector<Element> kept;
    for (Element &child : element.children)
      if (keeps(child))
        kept.push_back(std::move(child));
    element.children = std::move(kept);
    bool isDetected = std::erase_if(element.attributes, [](const auto &pair) {
      return pair.first == kDetectedMark;
    });

    if (element.tag == "gpu" || kind == PartKind::Gpu)
      return !dropsGpus || isDetected || element.find("gpu");
    if (element.tag == "net" || element.tag == "nic" || kind == PartKind::Nic)
      return !dropsNics || isDetected || element.find("net") ||
             element.find("nic");
    return true;
  }
};

} // namespace

Element layOver(Element system, const Findings &findings) {
  for (const Element &detected : findings.cpus) {
    if (Element *cpu = findCpu(system, *toInteger(detected.get("numaid"))))
      fillIn(*cpu, detected);
    else
      system.children.push_back(detected);
  }
  Pruner pruner;
  for (const FoundDevice &device : findings.devices) {
    bool isGpu = device.element.tag == "gpu";
    Element &element =
        isGpu ? placeGpu(system, device) : placePort(system, device);
    fillIn(element, device.element);
    element.set(kDetectedMark, "");
    (isGpu ? pruner.dropsGpus : pruner.dropsNics) = true;
  }
  pruner.keeps(system);
  return system;
}

} // namespace ccc::topo
