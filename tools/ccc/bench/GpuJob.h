// The bench on GPUs. Its ranks are threads of this process, each with a stream,
// because processes that share a GPU take turns on it.

#ifndef CCC_TOOLS_CCC_BENCH_GPUJOB_H
#define CCC_TOOLS_CCC_BENCH_GPUJOB_H

#include "runtime/device/Device.h"
#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/Subject.h"

#include <functional>

namespace ccc::bench {

/// The GPU that `name` gives the ordinal of, or else the first `most`.
Result<std::vector<std::shared_ptr<Device>>> openGpus(const std::string &name,
                                                      uint32_t most);

using SubjectMaker = std::function<std::unique_ptr<Subject>()>;

/// Deals the ranks out to the GPUs and runs every case. No other thread may be
/// reading the environment.
tl::expected<std::vector<Outcome>, Failure>
runOnGpus(Options options, const SubjectMaker &makeSubject = makeCccSubject);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_GPUJOB_H
