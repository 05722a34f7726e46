// What a process must tell the drivers if several of its ranks share a GPU.

#ifndef CCC_TOOLS_CCC_BENCH_SHAREDGPU_H
#define CCC_TOOLS_CCC_BENCH_SHAREDGPU_H

#include <cstdlib>

namespace ccc::bench {

/// A kernel that waits for another deadlocks if that one is queued behind it,
/// or has yet to be loaded. Call this before any driver starts, and before
/// there are other threads. It leaves alone what the user has set.
inline void letRanksShareAGpu() {
  setenv("CUDA_MODULE_LOADING", "EAGER", /*overwrite=*/0);
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*overwrite=*/0);
  setenv("GPU_MAX_HW_QUEUES", "24", /*overwrite=*/0);
}

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_SHAREDGPU_H
