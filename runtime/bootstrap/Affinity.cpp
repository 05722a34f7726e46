#include "runtime/bootstrap/Affinity.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <vector>

namespace ccc {

CoreSet allowedCores() {
  CoreSet cores;
  std::array<cpu_set_t, CoreSet().size() / CPU_SETSIZE> mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0)
    return cores.set();
  for (size_t core = 0; core < cores.size(); ++core)
    cores[core] = CPU_ISSET_S(core, sizeof(mask), mask.data());
  return cores;
}

static bool contains(const CoreSet &outer, const CoreSet &inner) {
  return (outer & inner) == inner;
}

bool isOversubscribed(std::span<const CoreSet> ranks, uint32_t rank) {
  // The sets that might be too small: each that contains this rank's, and the
  // union of all that touch it.
  std::vector<CoreSet> pools;
  CoreSet touching;
  for (const CoreSet &cores : ranks) {
    if ((cores & ranks[rank]).any())
      touching |= cores;
    if (contains(cores, ranks[rank]) &&
        std::ranges::find(pools, cores) == pools.end())
      pools.push_back(cores);
  }
  pools.push_back(touching);

  return std::ranges::any_of(pools, [&](const CoreSet &pool) {
    size_t confined = std::ranges::count_if(
        ranks, [&](const CoreSet &cores) { return contains(pool, cores); });
    return confined > pool.count();
  });
}

} // namespace ccc
