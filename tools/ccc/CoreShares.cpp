#include "tools/ccc/CoreShares.h"

#include "format/Text.h"
#include "runtime/bootstrap/Affinity.h"

#include <sched.h>

#include <array>
#include <fstream>
#include <map>

namespace ccc {

static uint32_t readTopology(uint32_t cpu, const char *name,
                             uint32_t fallback) {
  std::ifstream file(
      concat("/sys/devices/system/cpu/cpu", cpu, "/topology/", name));
  uint32_t value = 0;
  return file >> value ? value : fallback;
}

std::vector<Cpus> findPhysicalCores() {
  CoreSet allowed = allowedCores();
  // By package, so that neighbouring ranks are close.
  std::map<std::pair<uint32_t, uint32_t>, Cpus> byCore;
  for (uint32_t cpu = 0; cpu < allowed.size(); ++cpu)
    if (allowed[cpu])
      byCore[{readTopology(cpu, "physical_package_id", 0),
              readTopology(cpu, "thread_siblings_list", cpu)}]
          .push_back(cpu);
  std::vector<Cpus> cores;
  cores.reserve(byCore.size());
  for (auto &entry : byCore)
    cores.push_back(std::move(entry.second));
  return cores;
}

static std::vector<Cpus> splitIntoThreads(const std::vector<Cpus> &cores) {
  std::vector<Cpus> threads;
  for (const Cpus &core : cores)
    for (uint32_t cpu : core)
      threads.push_back({cpu});
  return threads;
}

std::vector<Cpus> shareCores(const std::vector<Cpus> &physicalCores,
                             uint32_t ranks, Binding binding) {
  std::vector<Cpus> units = ranks <= physicalCores.size()
                                ? physicalCores
                                : splitIntoThreads(physicalCores);
  std::vector<Cpus> shares(ranks);
  if (binding == Binding::None ||
      (binding == Binding::Auto && units.size() < ranks))
    return shares;
  for (size_t rank = 0; rank < ranks; ++rank) {
    size_t first = rank * units.size() / ranks;
    size_t end = binding == Binding::Core ? first + 1
                                          : (rank + 1) * units.size() / ranks;
    for (size_t unit = first; unit < end; ++unit)
      shares[rank].insert(shares[rank].end(), units[unit].begin(),
                          units[unit].end());
  }
  return shares;
}

bool bindTo(const Cpus &cpus) {
  std::array<cpu_set_t, CoreSet().size() / CPU_SETSIZE> mask{};
  for (uint32_t cpu : cpus)
    CPU_SET_S(cpu, sizeof(mask), mask.data());
  return sched_setaffinity(0, sizeof(mask), mask.data()) == 0;
}

} // namespace ccc
