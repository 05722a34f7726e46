// A fresh context on the first device, with a stream and the test's kernels.

#ifndef CCC_TEST_EMULATOR_CUDAFIXTURE_H
#define CCC_TEST_EMULATOR_CUDAFIXTURE_H

#include "test/emulator/TestDriver.h"

#include <cuda.h>

#include <array>
#include <atomic>
#include <vector>

namespace ccc::test {

class Cuda : public testing::Test {
protected:
  static constexpr const char *kLibrary = "libcuda.so.1";

  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    WORKS(cuInit, 0);
    context = retain(0);
    WORKS(cuCtxSetCurrent, context);
    WORKS(cuModuleLoadData, &module, testKernels().data());
    stream = makeStream(CU_STREAM_NON_BLOCKING);
  }

  /// Releasing a context frees all that is in it.
  void TearDown() override {
    openGate();
    WORKS(cuCtxSetCurrent, nullptr);
    for (int device : retained)
      WORKS(cuDevicePrimaryCtxRelease, device);
    for (const char *knob : turned)
      CALL(cccEmulatorSet, knob, nullptr);
  }

  CUcontext retain(int device) {
    CUcontext made = nullptr;
    WORKS(cuDevicePrimaryCtxRetain, &made, device);
    retained.push_back(device);
    return made;
  }

  void set(const char *knob, const char *value) {
    GIVES(true, cccEmulatorSet, knob, value);
    turned.push_back(knob);
  }

  static emulator::Counters count() {
    emulator::Counters counters;
    CALL(cccEmulatorCount, &counters);
    return counters;
  }

  static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr address = 0;
    WORKS(cuMemAlloc, &address, bytes);
    return address;
  }

  static CUstream makeStream(unsigned flags) {
    CUstream made = nullptr;
    WORKS(cuStreamCreate, &made, flags);
    return made;
  }

  static CUevent record(CUstream on, unsigned flags = 0) {
    CUevent event = nullptr;
    WORKS(cuEventCreate, &event, flags);
    WORKS(cuEventRecord, event, on);
    return event;
  }

  CUresult launch(const char *name, CUstream on, Cell parameter,
                  unsigned threads = 32, size_t bytes = sizeof(Cell)) {
    CUfunction function = nullptr;
    if (CUresult error = CALL(cuModuleGetFunction, &function, module, name))
      return error;
    std::array<void *, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &parameter,
                                CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                                CU_LAUNCH_PARAM_END};
    return CALL(cuLaunchKernel, function, 1, 1, 1, threads, 1, 1, 0, on,
                nullptr, extra.data());
  }

  void append(CUstream on, uint64_t digit) {
    EXPECT_EQ(launch("append", on, {&digits, digit}), CUDA_SUCCESS);
  }

  /// Holds a stream up until openGate.
  void holdUp(CUstream on) {
    EXPECT_EQ(launch("await", on, {&gate, 1}), CUDA_SUCCESS);
  }
  void openGate() {
    // Relaxed, so that only the driver orders the test and its kernels.
    std::atomic_ref(gate).store(1, std::memory_order_relaxed);
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUstream stream = nullptr;
  uint64_t digits = 0;
  uint64_t gate = 0;
  std::vector<int> retained;
  std::vector<const char *> turned;
};

} // namespace ccc::test

#endif // CCC_TEST_EMULATOR_CUDAFIXTURE_H
