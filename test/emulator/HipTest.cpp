// Where HIP differs from CUDA. The two drivers share the rest.

#include "test/emulator/TestDriver.h"

#include <hip/hip_runtime_api.h>

#include <array>
#include <thread>

namespace ccc::test {
namespace {

constexpr const char *kLibrary = "libamdhip64.so";

TEST(Hip, EachThreadHasACurrentDevice) {
  WORKS(hipSetDevice, 3);
  GIVES(hipErrorInvalidDevice, hipSetDevice, 8);
  int device = -1;
  std::thread([&] { WORKS(hipGetDevice, &device); }).join();
  EXPECT_EQ(device, 0);
  WORKS(hipGetDevice, &device);
  EXPECT_EQ(device, 3);

  void *memory = nullptr;
  hipPointerAttribute_t attributes{};
  WORKS(hipExtMallocWithFlags, &memory, 8, hipDeviceMallocFinegrained);
  WORKS(hipPointerGetAttributes, &attributes, memory);
  EXPECT_EQ(attributes.device, 3);
  WORKS(hipFree, memory);
}

TEST(Hip, AnErrorStaysUntilItIsRead) {
  WORKS(hipSetDevice, 0);
  GIVES(hipErrorInvalidDevice, hipDeviceEnablePeerAccess, 0, 0);
  WORKS(hipFree, nullptr);
  GIVES(hipErrorInvalidDevice, hipGetLastError);
  WORKS(hipGetLastError);
}

TEST(Hip, OlderVersionsRefuseMore) {
  constexpr unsigned kUncached = 3;
  void *memory = nullptr;
  hipPointerAttribute_t attributes{};
  GIVES(true, cccEmulatorSet, "HIP_VERSION", "50200000");
  GIVES(hipErrorInvalidValue, hipExtMallocWithFlags, &memory, 8, kUncached);
  GIVES(hipErrorInvalidValue, hipPointerGetAttributes, &attributes, &kUncached);
  GIVES(true, cccEmulatorSet, "HIP_VERSION", nullptr);
  WORKS(hipExtMallocWithFlags, &memory, 8, kUncached);
  WORKS(hipPointerGetAttributes, &attributes, &kUncached);
  WORKS(hipFree, memory);
}

TEST(Hip, AnEventFollowsItsStreamIntoACapture) {
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;
  hipGraph_t graph = nullptr;
  WORKS(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
  WORKS(hipEventCreateWithFlags, &event, 0);
  WORKS(hipEventRecord, event, stream);
  WORKS(hipStreamBeginCapture, stream, hipStreamCaptureModeRelaxed);
  GIVES(hipErrorStreamCaptureIsolation, hipStreamWaitEvent, nullptr, event, 0);
  GIVES(hipErrorCapturedEvent, hipEventQuery, event);
  GIVES(hipErrorStreamCaptureInvalidated, hipStreamEndCapture, stream, &graph);
  WORKS(hipEventDestroy, event);
  WORKS(hipStreamDestroy, stream);
}

TEST(Hip, WavesAre64WideAndModulesBelongToADevice) {
  hipModule_t module = nullptr;
  hipFunction_t function = nullptr;
  WORKS(hipSetDevice, 1);
  WORKS(hipModuleLoadData, &module, testKernels().data());
  WORKS(hipModuleGetFunction, &function, module, "width");
  uint64_t width = 0;
  Cell cell{&width};
  size_t bytes = sizeof(cell);
  std::array<void *, 5> extra{HIP_LAUNCH_PARAM_BUFFER_POINTER, &cell,
                              HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                              HIP_LAUNCH_PARAM_END};
  auto launchOn = [&](int device) {
    WORKS(hipSetDevice, device);
    return CALL(hipModuleLaunchKernel, function, 1, 1, 1, 64, 1, 1, 0, nullptr,
                nullptr, extra.data());
  };
  EXPECT_EQ(launchOn(0), hipErrorInvalidHandle);
  EXPECT_EQ(launchOn(1), hipSuccess);
  WORKS(hipModuleUnload, module);
  EXPECT_EQ(width, 64U);
}

} // namespace
} // namespace ccc::test
