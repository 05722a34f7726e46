// Chooses a bundle's straight-line kernels, and orders the rows of each.

#ifndef CCC_COMPILER_DRIVER_STRAIGHT_H
#define CCC_COMPILER_DRIVER_STRAIGHT_H

#include "compiler/codegen/kernels/Kernels.h"
#include "format/Bundle.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ccc {

/// These bound a kernel's code and registers.
inline constexpr uint32_t kMostStraightRanks = 16;
inline constexpr uint32_t kMostStraightMessages = 8;
inline constexpr uint32_t kMostStraightChunks = 64;

/// Adds a kernel to `schedules[index].straightKernels`, unless it is there. If
/// the schedule can have none, the error names it and says why.
tl::expected<void, std::string>
addStraightKernel(std::vector<Schedule> &schedules, size_t index,
                  uint32_t ranks);

/// What `buildKernels` needs to make all the kernels that `schedules` name.
tl::expected<KernelRequest, std::string>
requestKernels(const std::vector<Schedule> &schedules);

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_STRAIGHT_H
