// The ports that are up, from sysfs, so that no device is opened.

#include "runtime/topology/detect/Findings.h"

#include <net/if_arp.h>

namespace ccc::topo {
namespace {

/// By a peer memory module, or by dmabuf, which verbs has since Linux 5.12.
bool kernelMapsGpuMemory(const Sysfs &sysfs) {
  std::string release = sysfs.text("/proc/sys/kernel/osrelease");
  auto major = static_cast<int64_t>(leadingNumber(release));
  auto minor = static_cast<int64_t>(
      leadingNumber(release.substr(release.find('.') + 1)));
  return std::pair(major, minor) >= std::pair<int64_t, int64_t>(5, 12) ||
         sysfs.has("/sys/module/nvidia_peermem") ||
         !sysfs.list("/sys/kernel/mm/memory_peers").empty();
}

Element describeNet(const std::string &name, size_t number, double megabits,
                    const std::string &port, bool gpuDirect) {
  return {"net",
          {{"name", name},
           {"dev", concat(number)},
           {"speed", concat(static_cast<int64_t>(megabits))},
           {"port", port},
           {"gdr", gpuDirect ? "1" : "0"}}};
}

void addVerbsPorts(const Sysfs &sysfs, std::vector<FoundDevice> &nics) {
  bool mapsGpuMemory = kernelMapsGpuMemory(sysfs);
  for (const std::string &name : sysfs.list("/sys/class/infiniband")) {
    std::string device = "/sys/class/infiniband/" + name;
    std::string busId = sysfs.busIdBehind(device + "/device");
    // Soft-RoCE and soft iWARP copy with the CPU.
    bool isHardware = !busId.empty() && !sysfs.has(device + "/parent");
    for (const std::string &port : sysfs.list(device + "/ports")) {
      std::string folder = concat(device, "/ports/", port);
      if (sysfs.text(folder + "/state").ends_with(": ACTIVE"))
        nics.push_back(
            {describeNet(port == "1" ? name : concat(name, ':', port),
                         nics.size(),
                         1000 * leadingNumber(sysfs.text(folder + "/rate")),
                         port, isHardware && mapsGpuMemory),
             busId});
    }
  }
}

void addInterfaces(const Sysfs &sysfs, bool onPci,
                   std::vector<FoundDevice> &nics) {
  for (const std::string &name : sysfs.list("/sys/class/net")) {
    std::string folder = "/sys/class/net/" + name;
    int64_t type = sysfs.number(folder + "/type", 0);
    std::string state = sysfs.text(folder + "/operstate");
    if ((type != ARPHRD_ETHER && type != ARPHRD_INFINIBAND) ||
        (state != "up" && state != "unknown"))
      continue;
    std::string busId = sysfs.busIdBehind(folder + "/device");
    // A host of containers has a bridge's port for each.
    if (busId.empty() == onPci || (!onPci && sysfs.has(folder + "/master")))
      continue;
    nics.push_back(
        {describeNet(name, nics.size(),
                     leadingNumber(sysfs.text(folder + "/speed")), "0", false),
         busId});
  }
}

} // namespace

std::vector<FoundDevice> findNics(const Sysfs &sysfs) {
  std::vector<FoundDevice> nics;
  addVerbsPorts(sysfs, nics);
  for (bool onPci : {true, false})
    addInterfaces(sysfs, onPci, nics);
  return nics;
}

} // namespace ccc::topo
