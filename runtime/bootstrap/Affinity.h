// Which cores a rank may run on, and whether that is enough.

#ifndef CCC_RUNTIME_BOOTSTRAP_AFFINITY_H
#define CCC_RUNTIME_BOOTSTRAP_AFFINITY_H

#include <bitset>
#include <cstdint>
#include <span>

namespace ccc {

using CoreSet = std::bitset<4096>;

/// The calling thread's cores; all of them if the system does not say.
CoreSet allowedCores();

/// Whether `rank` is among more ranks than the cores that they are confined to.
/// It is exact when any two sets are nested or disjoint, as launchers make
/// them.
bool isOversubscribed(std::span<const CoreSet> ranks, uint32_t rank);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_AFFINITY_H
