// What started this process, and what that left in the environment.

#ifndef CCC_RUNTIME_LAUNCH_ORIGIN_H
#define CCC_RUNTIME_LAUNCH_ORIGIN_H

#include "runtime/base/Settings.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// How a launcher lets its ranks pass each other a value.
enum class StoreKind : uint8_t { None, Pmix, Pmi, Torch };

struct Origin {
  /// For messages: "srun".
  std::string_view launcher;
  uint32_t rank = 0;
  /// 0 if only PMIx knows.
  uint32_t ranks = 0;
  StoreKind store = StoreKind::None;
  bool onOneMachine = false;
  /// The same on all ranks, and different between jobs as far as the launcher
  /// says. It may be empty.
  std::string jobName;
  /// Lists the job's hosts, rank 0's first. Null for none.
  const char *hostsVariable = nullptr;
};

/// The innermost launcher's. The error says how to start a job.
Result<Origin> findOrigin(const LaunchVariables &own);

/// "n07" of Slurm's "n[07-09,12],m3". Empty if the list is malformed.
std::string firstHostOf(std::string_view list);

} // namespace ccc

#endif // CCC_RUNTIME_LAUNCH_ORIGIN_H
