// Starts the ranks of a job as processes on this machine, and sees that none
// outlives it.

#ifndef CCC_TOOLS_CCC_LAUNCHER_H
#define CCC_TOOLS_CCC_LAUNCHER_H

#include <cstdint>
#include <string>
#include <vector>

namespace ccc {

enum class Binding : uint8_t {
  /// Each rank gets its own share of the allowed cores, if there are enough.
  Auto,
  /// Each rank gets one core; ranks share cores if there are too few.
  Core,
  None,
};

struct LaunchOptions {
  uint32_t ranks = 1;
  /// How many nodes the ranks act as. With 0, the environment decides.
  uint32_t nodes = 0;
  /// The program, which is looked up in PATH, and its arguments.
  std::vector<std::string> command;
  Binding binding = Binding::Auto;
};

/// Runs `command` once for each rank, with CCC_RANK, CCC_RANKS and CCC_ID set.
/// Only rank 0 reads stdin. When a rank fails or the launcher is told to stop,
/// it ends all ranks and their descendants, and says why on stderr.
///
/// Returns an exit status: 0, 1 for a failed run, or 2 if the program cannot be
/// started. The caller must have one thread.
int launch(const LaunchOptions &options);

} // namespace ccc

#endif // CCC_TOOLS_CCC_LAUNCHER_H
