// What `--target` and `--straight` ask for. Errors are the user's, and start
// with the option.

#ifndef CCC_TOOLS_CCC_COMPILER_TARGETS_H
#define CCC_TOOLS_CCC_COMPILER_TARGETS_H

#include "compiler/codegen/targets/Gpu.h"
#include "tools/ccc-compiler/Commands.h"

#include <tl/expected.hpp>

#include <string>
#include <vector>

namespace ccc {

struct StraightWish {
  /// Empty for every schedule that can have the kernel.
  std::string schedule;
  uint32_t ranks = 0;
};

struct Targets {
  /// Whether it was named. A bundle has the host's movers even if not.
  bool host = false;
  /// In the order of kGpuTargets.
  std::vector<GpuTarget> gpus;
  std::vector<StraightWish> straight;
};

/// "host, sm_80, ... or all".
std::string listTargets();

tl::expected<Targets, std::string> parseTargets(const CompilerOptions &options);

/// Gives `schedules` their straight-line kernels. Returns a note for each that
/// was not asked for by name and cannot be made.
tl::expected<std::vector<std::string>, std::string>
grantWishes(const std::vector<StraightWish> &wishes,
            std::vector<Schedule> &schedules);

} // namespace ccc

#endif // CCC_TOOLS_CCC_COMPILER_TARGETS_H
