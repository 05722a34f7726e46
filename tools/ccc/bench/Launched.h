// The bench as one rank of a job that something else started, with one process
// for each rank, on the host or on a GPU.

#ifndef CCC_TOOLS_CCC_BENCH_LAUNCHED_H
#define CCC_TOOLS_CCC_BENCH_LAUNCHED_H

#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/Options.h"

#include <optional>

namespace ccc::bench {

/// The arguments are checked here, once the job's size is known.
std::optional<Failure> runLaunched(Arguments given);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_LAUNCHED_H
