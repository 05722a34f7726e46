// A process's place in the job that a launcher started; see docs/cluster.md.

#ifndef CCC_RUNTIME_LAUNCH_PLACE_H
#define CCC_RUNTIME_LAUNCH_PLACE_H

#include "runtime/base/Settings.h"

#include <chrono>

namespace ccc {

/// Collective over the job's processes: it may wait for the others, for at most
/// `timeout`. It may be called again, by all of them in the same order.
Result<LaunchSettings> findPlace(std::chrono::nanoseconds timeout);

} // namespace ccc

#endif // CCC_RUNTIME_LAUNCH_PLACE_H
