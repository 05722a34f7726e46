// The ways in which rank 0 gives a fresh id to the other ranks.
//
// All ranks call the same one, and each process one at a time. No error holds
// any part of the id.

#ifndef CCC_RUNTIME_LAUNCH_STORES_H
#define CCC_RUNTIME_LAUNCH_STORES_H

#include "runtime/base/System.h"

#include <sys/types.h>

#include <string>
#include <string_view>

namespace ccc {

struct Sharing {
  uint32_t rank = 0;
  uint32_t ranks = 0;
  /// On rank 0, what to share: letters and digits.
  std::string value;
  /// Different for each call in a process.
  std::string key;
  Clock::time_point deadline;
};

/// Over an abstract Unix socket whose two ends check each other's user, so no
/// secret is needed. `jobName` must be unique among this user's running jobs.
Result<std::string> shareOnMachine(const Sharing &sharing,
                                   std::string_view jobName);

/// Loads libpmix and connects to the launcher, until the process ends. Returns
/// the number of ranks.
Result<uint32_t> connectPmix();
/// After `connectPmix` has succeeded.
Result<std::string> shareByPmix(const Sharing &sharing);

/// The process at the other end of PMI_FD, which it does not disturb.
Result<pid_t> findPmiServer();
/// Fails if there is no PMI_FD, or an MPI library here has a claim on it.
Status checkPmiIsFree();
/// After `checkPmiIsFree` has succeeded.
Result<std::string> shareByPmi(const Sharing &sharing);

/// Through the TCPStore that torchrun's agent serves at MASTER_ADDR.
Result<std::string> shareByTorchStore(const Sharing &sharing);

} // namespace ccc

#endif // CCC_RUNTIME_LAUNCH_STORES_H
