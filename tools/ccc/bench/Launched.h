// The bench as one rank of a job that something else started, with one process
// for each rank, on the host or on a GPU.

#ifndef CCC_TOOLS_CCC_BENCH_LAUNCHED_H
#define CCC_TOOLS_CCC_BENCH_LAUNCHED_H

#include "tools/ccc/bench/Rank.h"

#include <optional>

namespace ccc::bench {

/// The arguments are checked here, once the job's size is known.
std::optional<Failure> runLaunched(Arguments given);

/// Its two halves. The first gives `given` the job's ranks. After a failure
/// that is not shared, the second leaves `control` empty.
tl::expected<Comm, Failure> joinLaunched(Arguments &given, cccNodeInfo_t &node);
tl::expected<std::vector<Outcome>, Failure>
runAsRank(Options options, Comm &control, uint32_t localRank);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_LAUNCHED_H
