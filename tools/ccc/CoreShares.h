// Divides the cores that the launcher may use among the ranks.

#ifndef CCC_TOOLS_CCC_CORESHARES_H
#define CCC_TOOLS_CCC_CORESHARES_H

#include "tools/ccc/Launcher.h"

#include <cstdint>
#include <vector>

namespace ccc {

/// Hardware threads, by the kernel's numbers.
using Cpus = std::vector<uint32_t>;

/// The hardware threads that this process may use, grouped by physical core.
std::vector<Cpus> findPhysicalCores();

/// A share for each rank; an empty one means no binding. Two ranks split a
/// physical core only if there are more ranks than those.
std::vector<Cpus> shareCores(const std::vector<Cpus> &physicalCores,
                             uint32_t ranks, Binding binding);

/// Binds the calling thread. On failure it returns false and sets errno.
bool bindTo(const Cpus &cpus);

} // namespace ccc

#endif // CCC_TOOLS_CCC_CORESHARES_H
