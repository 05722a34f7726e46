#include "test/emulator/CudaFixture.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>

namespace ccc::test {
namespace {

using testing::ExitedWithCode;

CUdeviceptr addressOf(const void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

[[noreturn]] void exitWithVerdict() { _exit(testing::Test::HasFailure()); }

TEST(CudaStart, InitComesFirstAndChecksTheKnobs) {
  constexpr const char *kLibrary = "libcuda.so.1";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto start = [&] {
    setenv("CCC_EMULATOR_DEVICES", "many", 1);
    int count = 0;
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount, &count);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuInit, 0);
    exitWithVerdict();
  };
  EXPECT_EXIT(start(), ExitedWithCode(0), "DEVICES must be a number");
  EXPECT_EQ(symbolOf(kLibrary, "cuMemAlloc"), nullptr);
}

TEST_F(Cuda, CallsNeedALiveCurrentContext) {
  CUdeviceptr address = 0;
  uint64_t brokenRules = count().brokenRules;
  WORKS(cuCtxPopCurrent, nullptr);
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc, &address, 8);
  EXPECT_EQ(count().brokenRules, brokenRules + 1);

  CUcontext other = nullptr;
  WORKS(cuDevicePrimaryCtxRetain, &other, 1);
  WORKS(cuCtxPushCurrent, other);
  allocate(8);
  uint64_t leaked = count().leakedWithContext;
  WORKS(cuDevicePrimaryCtxRelease, 1);
  EXPECT_EQ(count().leakedWithContext, leaked + 1);
  GIVES(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuMemAlloc, &address, 8);
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuDevicePrimaryCtxRelease, 1);
  GIVES(CUDA_ERROR_INVALID_DEVICE, cuDevicePrimaryCtxRetain, &other, 8);
}

TEST_F(Cuda, HandlesBelongToTheirContext) {
  CUevent event = record(stream);
  WORKS(cuCtxPushCurrent, retain(1));
  CUstream foreign = makeStream(0);
  GIVES(CUDA_ERROR_INVALID_HANDLE, cuEventRecord, event, foreign);
  WORKS(cuStreamWaitEvent, foreign, event, 0);
  EXPECT_EQ(launch("append", foreign, {}), CUDA_ERROR_INVALID_HANDLE);
  WORKS(cuCtxPopCurrent, nullptr);
  EXPECT_EQ(launch("append", foreign, {}), CUDA_ERROR_INVALID_HANDLE);
  WORKS(cuStreamDestroy, stream);
  EXPECT_EQ(launch("append", stream, {}), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Cuda, PeerAccessIsEnabledOnceAndOnlyWherePossible) {
  CUcontext peer = retain(1);
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxEnablePeerAccess, context, 0);
  WORKS(cuCtxEnablePeerAccess, peer, 0);
  GIVES(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess, peer, 0);
  set("PEER_ACCESS", "0");
  int can = 1;
  WORKS(cuDeviceCanAccessPeer, &can, 0, 2);
  EXPECT_EQ(can, 0);
  GIVES(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, cuCtxEnablePeerAccess, retain(2),
        0);
}

TEST_F(Cuda, MemoryIsLimitedAndFreedByItsBase) {
  set("MEMORY", "1000");
  CUdeviceptr first = allocate(600);
  CUdeviceptr second = 0;
  EXPECT_EQ(first % 256, 0U);
  EXPECT_EQ(count().allocatedBytes, 600U);
  GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc, &second, 600);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree, first + 256);
  WORKS(cuMemFree, first);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree, first);
  WORKS(cuMemAlloc, &second, 600);
}

TEST_F(Cuda, MemoryStartsAsGarbageAndFillsStayInside) {
  std::vector<char> seen((1 << 20) + 100);
  CUdeviceptr memory = allocate(seen.size());
  auto zeros = [&] {
    WORKS(cuMemcpyAsync, addressOf(seen.data()), memory, seen.size(), stream);
    return static_cast<size_t>(std::ranges::count(seen, 0));
  };
  zeros();
  EXPECT_NE(seen.front(), 0);
  EXPECT_NE(seen.back(), 0);
  WORKS(cuMemsetD8Async, memory, 7, seen.size(), stream);
  WORKS(cuMemsetD8Async, memory + 1, 0, seen.size() - 2, stream);
  EXPECT_EQ(zeros(), seen.size() - 2);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD8Async, memory + 1, 0, seen.size(),
        stream);
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyAsync, allocate(8), memory, 9,
        stream);
}

TEST_F(Cuda, PointersAreDescribedAndRegisteredOnce) {
  CUdeviceptr base = 0;
  unsigned type = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
  std::array<void *, 2> values{&type, &base};
  auto typeOf = [&](CUdeviceptr address) {
    WORKS(cuPointerGetAttributes, 2, attributes.data(), values.data(), address);
    return type;
  };
  CUdeviceptr memory = allocate(100);
  EXPECT_EQ(typeOf(memory + 99), CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(base, memory);
  EXPECT_EQ(typeOf(memory + 100), 0U);

  std::array<char, 64> host{};
  GIVES(CUDA_ERROR_INVALID_VALUE, cuMemHostGetDevicePointer, &base, &host, 0);
  WORKS(cuMemHostRegister, &host[16], 32, 0);
  EXPECT_EQ(typeOf(addressOf(&host[20])), CU_MEMORYTYPE_HOST);
  GIVES(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister, &host, 17,
        0);
  WORKS(cuMemHostUnregister, &host[16]);
  GIVES(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister, &host[16]);
}

/// The child of a death test runs the test again, and gets its parent's handle.
CUipcMemHandle inherit(const char *variable, CUipcMemHandle handle) {
  std::span<char> bytes(handle.reserved);
  std::stringstream text;
  for (char byte : bytes)
    text << int{byte} << ' ';
  setenv(variable, text.str().c_str(), /*replace=*/0);
  text.str(getenv(variable));
  for (int number = 0; char &byte : bytes) {
    text >> number;
    byte = static_cast<char>(number);
  }
  return handle;
}

TEST_F(Cuda, OnlyOtherProcessesOpenAHandle) {
  CUdeviceptr memory = allocate(1000);
  CUdeviceptr freed = allocate(1000);
  CUdeviceptr opened = 0;
  CUipcMemHandle live{};
  CUipcMemHandle stale{};
  GIVES(CUDA_ERROR_INVALID_VALUE, cuIpcGetMemHandle, &live, memory + 256);
  WORKS(cuIpcGetMemHandle, &live, memory);
  WORKS(cuIpcGetMemHandle, &stale, freed);
  WORKS(cuMemFree, freed);
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuIpcOpenMemHandle, &opened, live, 1);
  live = inherit("CCC_TEST_LIVE", live);
  stale = inherit("CCC_TEST_STALE", stale);

  auto import = [&] {
    CUdeviceptr again = 0;
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuIpcOpenMemHandle, &opened, stale, 1);
    WORKS(cuIpcOpenMemHandle, &opened, live, 1);
    WORKS(cuIpcOpenMemHandle, &again, live, 1);
    EXPECT_EQ(again, opened);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree, opened);
    WORKS(cuIpcCloseMemHandle, opened);
    WORKS(cuMemsetD8Async, opened + 999, 42, 1, stream);
    WORKS(cuIpcCloseMemHandle, opened);
    EXPECT_EQ(count().imports, 0U);
    exitWithVerdict();
  };
  EXPECT_EXIT(import(), ExitedWithCode(0), "");
  unsetenv("CCC_TEST_LIVE");
  unsetenv("CCC_TEST_STALE");
  WORKS(cuMemcpyAsync, addressOf(&digits), memory + 999, 1, stream);
  EXPECT_EQ(digits, 42U);
}

TEST_F(Cuda, LaunchesAreChecked) {
  EXPECT_EQ(launch("absent", stream, {}), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(launch("append", stream, {}, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch("append", stream, {}, 1025), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch("append", stream, {}, 32, 8),
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

TEST_F(Cuda, AFailedLaunchSpoilsItsContextOnly) {
  holdUp(makeStream(CU_STREAM_NON_BLOCKING));
  EXPECT_EQ(launch("stuck", stream, {}), CUDA_SUCCESS);
  GIVES(CUDA_ERROR_LAUNCH_FAILED, cuStreamSynchronize, stream);
  CUdeviceptr address = 0;
  GIVES(CUDA_ERROR_LAUNCH_FAILED, cuMemAlloc, &address, 8);
  WORKS(cuCtxSetCurrent, retain(1));
  WORKS(cuMemAlloc, &address, 8);
}

TEST_F(Cuda, PosingAsHardwareChecksImages) {
  const char *ptx = ".version 7.0\n.target sm_86\n.visible .entry append(\n";
  GIVES(CUDA_ERROR_NO_BINARY_FOR_GPU, cuModuleLoadData, &module, ptx);
  set("TARGET", "sm_80");
  GIVES(nullptr, cccEmulatorTarget);
  GIVES(CUDA_ERROR_INVALID_IMAGE, cuModuleLoadData, &module,
        testKernels().data());
  GIVES(CUDA_ERROR_INVALID_PTX, cuModuleLoadData, &module, ptx);
  set("TARGET", "sm_90");
  WORKS(cuModuleLoadData, &module, ptx);
  EXPECT_EQ(count().lastImage, emulator::Image::Ptx);
  EXPECT_EQ(launch("app", stream, {}), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(launch("append", stream, {}), CUDA_ERROR_NOT_SUPPORTED);
}

} // namespace
} // namespace ccc::test
