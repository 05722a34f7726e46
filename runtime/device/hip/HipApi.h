// The part of HIP that ccc uses. Built with the headers of ROCm 5, it runs on
// 5, 6 and 7: these still export hipGetDeviceProperties with the old structure,
// and nothing here reads a hipMemoryType, whose values changed in 6.

#ifndef CCC_RUNTIME_DEVICE_HIP_HIPAPI_H
#define CCC_RUNTIME_DEVICE_HIP_HIPAPI_H

#include "runtime/device/Caller.h"
#include "runtime/device/Device.h"

#include <hip/hip_runtime_api.h>

#include <bit>

// The headers of ROCm 5.2 lack it.
// NOLINTNEXTLINE(readability-identifier-naming)
struct hipUserObject;

namespace ccc::device {

// Newer headers rename a function by a macro when its structures change, so the
// symbol is spelled after expansion.
#define CCC_HIP_QUOTED(function) #function
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared.
#define CCC_HIP_ENTRY(member, function)                                        \
  Entry<decltype(&(function))> member = required(CCC_HIP_QUOTED(function))
// NOLINTEND(bugprone-macro-parentheses)

struct HipApi : EntryTable {
  using EntryTable::EntryTable;

  using Code = hipError_t;
  using Pointer = void *;
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Module = hipModule_t;
  using Function = hipFunction_t;
  using Graph = hipGraph_t;
  using GraphExec = hipGraphExec_t;
  using UserObject = hipUserObject *;
  using IpcMemory = hipIpcMemHandle_t;
  using CaptureMode = hipStreamCaptureMode;
  using CaptureStatus = hipStreamCaptureStatus;
  using CaptureId = unsigned long long;

  static constexpr Code kSuccess = hipSuccess;
  static constexpr Code kNotReady = hipErrorNotReady;
  static constexpr Code kPeerAlreadyEnabled = hipErrorPeerAccessAlreadyEnabled;
  static constexpr auto kCaptureRelaxed = hipStreamCaptureModeRelaxed;
  static constexpr auto kCaptureThreadLocal = hipStreamCaptureModeThreadLocal;
  static constexpr auto kCaptureActive = hipStreamCaptureStatusActive;
  static constexpr auto kCaptureInvalidated = hipStreamCaptureStatusInvalidated;
  static constexpr unsigned kStreamNonBlocking = hipStreamNonBlocking;
  static constexpr unsigned kEventUntimed = hipEventDisableTiming;
  static constexpr unsigned kHostAllocPortable = hipHostMallocPortable;
  static constexpr unsigned kRegisterPortableMapped =
      hipHostRegisterPortable | hipHostRegisterMapped;
  static constexpr std::string_view kPlainAllocator = "hipMalloc";

  /// HSA_AMD_LINK_INFO_TYPE_XGMI.
  static constexpr uint32_t kLinkXgmi = 4;

  // These are newer than the headers of ROCm 5.2.
  static constexpr unsigned kUserObjectNoSync = 1;
  static constexpr unsigned kUserObjectMove = 1;
  static constexpr unsigned kMallocUncached = 3;
  static constexpr auto kWallClockRate =
      hipDeviceAttribute_t(hipDeviceAttributeFineGrainSupport + 1);

  /// Or the application's next hipGetLastError would report it.
  void forgetError() const { (void)getLastError.function(); }

  bool isAtLeast(int major, int minor) const {
    int version = 0;
    (void)attempt(*this, runtimeGetVersion, &version);
    return version >= major * 10'000'000 + minor * 100'000;
  }

  /// hipIpcMemLazyEnablePeerAccess changed, and no other value is accepted.
  unsigned ipcLazyPeerAccess() const { return isAtLeast(6, 0) ? 1 : 0; }

  /// They exist from 5.3, but at first an executable graph held no reference,
  /// and the counting was still being corrected after 6.2.
  bool hasUserObjects() const {
    return userObjectCreate.function && userObjectRelease.function &&
           graphRetainUserObject.function && isAtLeast(6, 4);
  }

  std::string explain(Code code) const {
    return concat(getErrorName.function(code), " (",
                  getErrorString.function(code), ')');
  }

  /// hipStreamLegacy is the null stream by another name, which some releases
  /// take for a pointer.
  static Stream toStream(void *handle) {
    return std::bit_cast<uintptr_t>(handle) == 1 ? nullptr
                                                 : static_cast<Stream>(handle);
  }

  static std::array<void *, 5> launchBuffer(void *buffer, size_t *bytes) {
    return {HIP_LAUNCH_PARAM_BUFFER_POINTER, buffer,
            HIP_LAUNCH_PARAM_BUFFER_SIZE, bytes, HIP_LAUNCH_PARAM_END};
  }

  Status copyAsync(std::string_view device, Address to, Address from,
                   size_t bytes, Stream stream) const {
    return callDriver(*this, device, memcpyAsync, std::bit_cast<void *>(to),
                      std::bit_cast<void *>(from), bytes, hipMemcpyDefault,
                      stream);
  }

  CCC_HIP_ENTRY(init, hipInit);
  CCC_HIP_ENTRY(runtimeGetVersion, hipRuntimeGetVersion);
  CCC_HIP_ENTRY(getErrorName, hipGetErrorName);
  CCC_HIP_ENTRY(getErrorString, hipGetErrorString);
  CCC_HIP_ENTRY(getLastError, hipGetLastError);

  CCC_HIP_ENTRY(getDeviceCount, hipGetDeviceCount);
  CCC_HIP_ENTRY(getDevice, hipGetDevice);
  CCC_HIP_ENTRY(setDevice, hipSetDevice);
  CCC_HIP_ENTRY(getDeviceProperties, hipGetDeviceProperties);
  CCC_HIP_ENTRY(deviceGetAttribute, hipDeviceGetAttribute);
  CCC_HIP_ENTRY(deviceGetBusId, hipDeviceGetPCIBusId);
  CCC_HIP_ENTRY(deviceCanAccessPeer, hipDeviceCanAccessPeer);
  CCC_HIP_ENTRY(getLinkType, hipExtGetLinkTypeAndHopCount);
  CCC_HIP_ENTRY(enablePeerAccess, hipDeviceEnablePeerAccess);

  // Templates overload these two.
  Entry<Code (*)(void **, size_t)> memAlloc = required("hipMalloc");
  Entry<Code (*)(void **, size_t, unsigned)> hostAlloc =
      required("hipHostMalloc");
  CCC_HIP_ENTRY(memAllocWithFlags, hipExtMallocWithFlags);
  CCC_HIP_ENTRY(memFree, hipFree);
  CCC_HIP_ENTRY(hostFree, hipHostFree);
  CCC_HIP_ENTRY(hostRegister, hipHostRegister);
  CCC_HIP_ENTRY(hostUnregister, hipHostUnregister);
  CCC_HIP_ENTRY(hostGetDevicePointer, hipHostGetDevicePointer);
  CCC_HIP_ENTRY(memsetAsync, hipMemsetD8Async);
  CCC_HIP_ENTRY(memcpyAsync, hipMemcpyAsync);
  CCC_HIP_ENTRY(pointerGetAttributes, hipPointerGetAttributes);
  CCC_HIP_ENTRY(pointerGetAttribute, hipPointerGetAttribute);
  CCC_HIP_ENTRY(getAddressRange, hipMemGetAddressRange);
  CCC_HIP_ENTRY(ipcGetMemHandle, hipIpcGetMemHandle);
  CCC_HIP_ENTRY(ipcOpenMemHandle, hipIpcOpenMemHandle);
  CCC_HIP_ENTRY(ipcCloseMemHandle, hipIpcCloseMemHandle);

  CCC_HIP_ENTRY(moduleLoadData, hipModuleLoadData);
  CCC_HIP_ENTRY(moduleUnload, hipModuleUnload);
  CCC_HIP_ENTRY(moduleGetFunction, hipModuleGetFunction);
  CCC_HIP_ENTRY(occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  CCC_HIP_ENTRY(launchKernel, hipModuleLaunchKernel);

  CCC_HIP_ENTRY(streamCreate, hipStreamCreateWithFlags);
  CCC_HIP_ENTRY(streamCreateWithPriority, hipStreamCreateWithPriority);
  CCC_HIP_ENTRY(streamDestroy, hipStreamDestroy);
  CCC_HIP_ENTRY(streamSynchronize, hipStreamSynchronize);
  CCC_HIP_ENTRY(streamWaitEvent, hipStreamWaitEvent);
  CCC_HIP_ENTRY(eventCreate, hipEventCreateWithFlags);
  CCC_HIP_ENTRY(eventDestroy, hipEventDestroy);
  CCC_HIP_ENTRY(eventRecord, hipEventRecord);
  CCC_HIP_ENTRY(eventQuery, hipEventQuery);
  CCC_HIP_ENTRY(eventElapsedTime, hipEventElapsedTime);

  CCC_HIP_ENTRY(exchangeCaptureMode, hipThreadExchangeStreamCaptureMode);
  CCC_HIP_ENTRY(streamGetCaptureInfo, hipStreamGetCaptureInfo_v2);
  CCC_HIP_ENTRY(streamBeginCapture, hipStreamBeginCapture);
  CCC_HIP_ENTRY(streamEndCapture, hipStreamEndCapture);
  CCC_HIP_ENTRY(graphInstantiate, hipGraphInstantiateWithFlags);
  CCC_HIP_ENTRY(graphDestroy, hipGraphDestroy);
  CCC_HIP_ENTRY(graphExecDestroy, hipGraphExecDestroy);
  CCC_HIP_ENTRY(graphLaunch, hipGraphLaunch);

  Entry<Code (*)(UserObject *, void *, hipHostFn_t, unsigned, unsigned)>
      userObjectCreate = optional("hipUserObjectCreate");
  Entry<Code (*)(UserObject, unsigned)> userObjectRelease =
      optional("hipUserObjectRelease");
  Entry<Code (*)(Graph, UserObject, unsigned, unsigned)> graphRetainUserObject =
      optional("hipGraphRetainUserObject");
  Entry<Code (*)(Stream, hipHostFn_t, void *)> launchHostFunction =
      optional("hipLaunchHostFunc");
  /// Of the HSA library beneath HIP. It returns 0 for success.
  Entry<int (*)(const void *, size_t, int *, uint64_t *)> exportDmabuf =
      optional("hsa_amd_portable_export_dmabuf");
};

#undef CCC_HIP_ENTRY
#undef CCC_HIP_QUOTED

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_HIP_HIPAPI_H
