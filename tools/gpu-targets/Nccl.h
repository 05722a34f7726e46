// NCCL or RCCL, if it is installed, as a subject of the bench. It can run only
// allreduces of f32 sums.

#ifndef CCC_TOOLS_GPU_TARGETS_NCCL_H
#define CCC_TOOLS_GPU_TARGETS_NCCL_H

#include "tools/ccc/bench/GpuJob.h"

namespace ccc::bench {

struct Nccl {
  /// The library stays loaded.
  static Result<Nccl> load(const std::string &file);

  /// "2.30.4".
  std::string version;
  bool sharesAGpu = false;
  SubjectMaker makeSubject;
};

} // namespace ccc::bench

#endif // CCC_TOOLS_GPU_TARGETS_NCCL_H
