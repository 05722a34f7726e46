// Where devices are on PCI. hwloc gives the tree and the NUMA nodes. Its link
// speeds are the current ones, which fall while a GPU idles, so those come from
// sysfs.

#include "runtime/base/Log.h"
#include "runtime/device/Library.h"
#include "runtime/topology/Attributes.h"
#include "runtime/topology/detect/Findings.h"

#include <hwloc.h>

#include <algorithm>
#include <map>
#include <memory>

namespace ccc::topo {
namespace {

struct PciPlace {
  /// Upwards: a switch's port, that switch, and so on to the CPU's port.
  std::vector<std::string> bridges;
  int64_t numaNode = -1;
};
using PciPlaces = std::map<std::string, PciPlace>;

class Hwloc : public device::EntryTable {
public:
  using EntryTable::EntryTable;

  PciPlaces findPlaces() const {
    hwloc_topology_t machine = nullptr;
    if (!checkComplete() || init.function(&machine) != 0)
      return {};
    std::unique_ptr<hwloc_topology, decltype(destroy.function)> owner(
        machine, destroy.function);
    configure(machine);
    if (load.function(machine) != 0)
      return {};
    PciPlaces places;
    for (hwloc_obj_t function =
             getObject.function(machine, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
         function; function = function->next_cousin)
      places[busIdOf(function->attr->pcidev)] = placeOf(function);
    return places;
  }

private:
  void configure(hwloc_topology_t machine) const {
    // So that a process's cgroup changes nothing.
    setFlags.function(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    for (hwloc_obj_type_t type : {HWLOC_OBJ_BRIDGE, HWLOC_OBJ_PCI_DEVICE})
      setFilter.function(machine, type, HWLOC_TYPE_FILTER_KEEP_ALL);
    // The first moves the thread from core to core, and the second uses a
    // library that is not safe among threads. Linux's own files do for both.
    for (const char *component : {"x86", "pci"})
      setComponents.function(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                             component);
  }

  static std::string busIdOf(const hwloc_obj_attr_u::hwloc_pcidev_attr_s &pci) {
    return formatBusId(pci.domain, pci.bus, pci.dev, pci.func);
  }

  PciPlace placeOf(hwloc_obj_t function) const {
    PciPlace place;
    hwloc_obj_t above = function->parent;
    for (; !above->nodeset; above = above->parent)
      if (above->type == HWLOC_OBJ_BRIDGE &&
          above->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI)
        place.bridges.push_back(busIdOf(above->attr->bridge.upstream.pci));
    place.numaNode = firstOf.function(above->nodeset);
    return place;
  }

  template <typename Pointer>
  using Entry = device::Entry<Pointer>;
  Entry<decltype(&hwloc_topology_init)> init = required("hwloc_topology_init");
  Entry<decltype(&hwloc_topology_set_flags)> setFlags =
      required("hwloc_topology_set_flags");
  Entry<decltype(&hwloc_topology_set_type_filter)> setFilter =
      required("hwloc_topology_set_type_filter");
  Entry<decltype(&hwloc_topology_set_components)> setComponents =
      required("hwloc_topology_set_components");
  Entry<decltype(&hwloc_topology_load)> load = required("hwloc_topology_load");
  Entry<decltype(&hwloc_topology_destroy)> destroy =
      required("hwloc_topology_destroy");
  Entry<decltype(&hwloc_get_obj_by_depth)> getObject =
      required("hwloc_get_obj_by_depth");
  Entry<decltype(&hwloc_bitmap_first)> firstOf = required("hwloc_bitmap_first");
};

PciPlaces askHwloc() {
  auto library = device::Library::load({"libhwloc.so.15"});
  PciPlaces places = library ? Hwloc(*library).findPlaces() : PciPlaces();
  if (places.empty())
    log(LogLevel::Info, "hwloc cannot be used, so no PCI switch is detected");
  return places;
}

std::string folderOfPci(const std::string &busId) {
  return concat("/sys/bus/pci/devices/", busId, '/');
}

/// `port` is the other end of its link, or empty.
Element describePci(const Sysfs &sysfs, const std::string &busId,
                    const std::string &port) {
  Element pci{"pci", {{"busid", busId}}};
  std::string folder = folderOfPci(busId);
  for (const char *name :
       {"class", "vendor", "device", "subsystem_vendor", "subsystem_device"})
    pci.set(name, sysfs.text(folder + name));
  auto lesserOfEnds = [&](const char *file) {
    std::string own = sysfs.text(folder + file);
    std::string other = sysfs.text(folderOfPci(port) + file);
    double ours = leadingNumber(own), theirs = leadingNumber(other);
    if (theirs > 0 && (ours == 0 || theirs < ours))
      return other;
    return ours > 0 ? own : "";
  };
  pci.set("link_speed", lesserOfEnds("max_link_speed"));
  std::string width = lesserOfEnds("max_link_width");
  pci.set("link_width", width.empty() || width == "255" ? "0" : width);
  return pci;
}

void locate(const Sysfs &sysfs, const PciPlaces &places, FoundDevice &found) {
  // A partition of a GPU is where the GPU is.
  std::string real = found.busId;
  if (found.element.tag == "gpu" && !sysfs.has(folderOfPci(real)))
    real.back() = '0';
  PciPlace place = places.contains(real)
                       ? places.at(real)
                       : PciPlace{.numaNode = sysfs.number(
                                      folderOfPci(real) + "numa_node", -1)};
  found.numaNode = place.numaNode;

  std::vector<std::string> &chain = place.bridges;
  chain.insert(chain.begin(), real);
  for (size_t i = 0; i < chain.size(); i += 2)
    found.pciPath.insert(
        found.pciPath.begin(),
        describePci(sysfs, chain[i], i + 1 < chain.size() ? chain[i + 1] : ""));
  found.pciPath.back().set("busid", found.busId);
}

} // namespace

void locateOnPci(const Sysfs &sysfs, std::vector<FoundDevice> &devices) {
  auto isOnPci = [](const FoundDevice &found) { return !found.busId.empty(); };
  if (std::ranges::none_of(devices, isOnPci))
    return;
  PciPlaces places = askHwloc();
  for (FoundDevice &found : devices)
    if (isOnPci(found))
      locate(sysfs, places, found);
}

} // namespace ccc::topo
