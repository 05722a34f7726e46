// What each of the bench's processes does. Rank 0 also prints the results.

#ifndef CCC_TOOLS_CCC_BENCH_RANK_H
#define CCC_TOOLS_CCC_BENCH_RANK_H

#include "tools/ccc/bench/Options.h"

namespace ccc::bench {

/// Joins the job that the environment describes and runs every case. A failure
/// goes to the FailurePipe that `failurePipe` writes to. Returns an exit status
/// for the launcher.
int runRank(const Options &options, int failurePipe);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_RANK_H
