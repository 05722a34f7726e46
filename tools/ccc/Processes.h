// Starting a process, and finding all that descend from this one. The caller
// has one thread.

#ifndef CCC_TOOLS_CCC_PROCESSES_H
#define CCC_TOOLS_CCC_PROCESSES_H

#include "runtime/base/Error.h"
#include "tools/ccc/CoreShares.h"

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace ccc {

struct ProcessSpec {
  std::vector<std::string> command;
  /// Entries NAME=value, added to this process's environment.
  std::vector<std::string> environment;
  /// Empty for no binding.
  Cpus cpus;
  bool keepStdin = false;
  sigset_t signalMask{};
};

/// Returns once the program is running. It is killed if this process ends.
Result<pid_t> startProcess(ProcessSpec spec);

/// Children, then their children and so on; none if /proc cannot be read.
std::vector<pid_t> findDescendants();

/// "exited with status 3", "was killed by signal 9 (Killed)".
std::string describeEnd(int waitStatus);

} // namespace ccc

#endif // CCC_TOOLS_CCC_PROCESSES_H
