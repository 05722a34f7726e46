// Every communicator needs the CPUs, and hwloc takes milliseconds just to load
// its plugins. So they come from a few files for each NUMA node.

#include "runtime/topology/Attributes.h"
#include "runtime/topology/detect/Findings.h"

#include <cpuid.h>
#include <unistd.h>

#include <array>
#include <map>
#include <numeric>

namespace ccc::topo {
namespace {

/// NCCL folds the extended family in by a shift, where vendors add it.
Element identifyProcessor() {
  std::array<uint32_t, 3> name{};
  uint32_t version = 0, unused = 0;
  __get_cpuid(0, &unused, &name[0], &name[2], &name[1]);
  __get_cpuid(1, &version, &unused, &unused, &unused);
  return {"cpu",
          {{"arch", "x86_64"},
           {"vendor", {reinterpret_cast<char *>(name.data()), sizeof(name)}},
           {"familyid", concat((version >> 8 & 0xf) | (version >> 16 & 0xff0))},
           {"modelid", concat((version >> 4 & 0xf) | (version >> 12 & 0xf0))}}};
}

std::string describeCaches(const Sysfs &sysfs, const std::string &thread) {
  std::map<int64_t, uint64_t> bytesOfLevel;
  for (uint32_t index = 0; index < 8; ++index) {
    std::string cache = concat(thread, "/cache/index", index);
    std::string type = sysfs.text(cache + "/type");
    if (type.empty())
      break;
    if (type != "Instruction")
      bytesOfLevel[sysfs.number(cache + "/level", 0)] =
          1024 * leadingNumber(sysfs.text(cache + "/size"));
  }
  return joined(bytesOfLevel, ",", [](auto level) { return level.second; });
}

Element describeCpu(const Sysfs &sysfs, Element cpu, uint32_t node,
                    const std::vector<uint32_t> &threads) {
  std::string first = concat("/sys/devices/system/cpu/cpu", threads.front());
  cpu.attributes.insert(
      cpu.attributes.begin(),
      {{"numaid", concat(node)}, {"affinity", formatMask(threads)}});
  cpu.set("socket",
          concat(sysfs.number(first + "/topology/physical_package_id", 0)));
  cpu.set("caches", describeCaches(sysfs, first));
  return cpu;
}

} // namespace

std::vector<Element> findCpus(const Sysfs &sysfs) {
  Element processor = identifyProcessor();
  std::vector<Element> cpus;
  for (uint32_t node : sysfs.numbers("/sys/devices/system/node/online")) {
    std::vector<uint32_t> threads = sysfs.numbers(
        concat("/sys/devices/system/node/node", node, "/cpulist"));
    if (!threads.empty())
      cpus.push_back(describeCpu(sysfs, processor, node, threads));
  }
  if (!cpus.empty())
    return cpus;

  std::vector<uint32_t> threads =
      sysfs.numbers("/sys/devices/system/cpu/online");
  if (threads.empty()) {
    threads.resize(std::max(1L, sysconf(_SC_NPROCESSORS_CONF)));
    std::iota(threads.begin(), threads.end(), 0);
  }
  return {describeCpu(sysfs, processor, 0, threads)};
}

} // namespace ccc::topo
