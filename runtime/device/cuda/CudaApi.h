// The part of CUDA's driver API that ccc uses. cuda.h maps each name to its
// newest version, which an older driver lacks, so every symbol is spelled out
// here with the typedef of that version. All are in the driver of CUDA 11.4.

#ifndef CCC_RUNTIME_DEVICE_CUDA_CUDAAPI_H
#define CCC_RUNTIME_DEVICE_CUDA_CUDAAPI_H

#include "runtime/device/Caller.h"
#include "runtime/device/Device.h"

#include <cudaTypedefs.h>

namespace ccc::device {

struct CudaApi : EntryTable {
  using EntryTable::EntryTable;

  using Code = CUresult;
  using Pointer = CUdeviceptr;
  using Stream = CUstream;
  using Event = CUevent;
  using Module = CUmodule;
  using Function = CUfunction;
  using Graph = CUgraph;
  using GraphExec = CUgraphExec;
  using UserObject = CUuserObject;
  using IpcMemory = CUipcMemHandle;
  using CaptureMode = CUstreamCaptureMode;
  using CaptureStatus = CUstreamCaptureStatus;
  using CaptureId = cuuint64_t;

  static constexpr Code kSuccess = CUDA_SUCCESS;
  static constexpr Code kNotReady = CUDA_ERROR_NOT_READY;
  static constexpr Code kPeerAlreadyEnabled =
      CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  static constexpr auto kCaptureRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  static constexpr auto kCaptureThreadLocal =
      CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  static constexpr auto kCaptureActive = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  static constexpr auto kCaptureInvalidated =
      CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  static constexpr unsigned kStreamNonBlocking = CU_STREAM_NON_BLOCKING;
  static constexpr unsigned kEventUntimed = CU_EVENT_DISABLE_TIMING;
  static constexpr unsigned kHostAllocPortable = CU_MEMHOSTALLOC_PORTABLE;
  static constexpr unsigned kRegisterPortableMapped =
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  static constexpr unsigned kUserObjectNoSync =
      CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;
  static constexpr unsigned kUserObjectMove = CU_GRAPH_USER_OBJECT_MOVE;
  static constexpr std::string_view kPlainAllocator = "cudaMalloc";

  /// The driver API keeps no last error.
  void forgetError() const {}
  unsigned ipcLazyPeerAccess() const {
    return CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
  }
  bool hasUserObjects() const { return true; }

  std::string explain(Code code) const {
    const char *name = nullptr;
    const char *text = nullptr;
    getErrorName.function(code, &name);
    getErrorString.function(code, &text);
    return name && text ? concat(name, " (", text, ')')
                        : concat("error ", int(code));
  }

  static Stream toStream(void *handle) { return static_cast<Stream>(handle); }

  static std::array<void *, 5> launchBuffer(void *buffer, size_t *bytes) {
    return {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_BUFFER_SIZE,
            bytes, CU_LAUNCH_PARAM_END};
  }

  Status copyAsync(std::string_view device, Address to, Address from,
                   size_t bytes, Stream stream) const {
    return callDriver(*this, device, memcpyAsync, to, from, bytes, stream);
  }

  Entry<PFN_cuInit_v2000> init = required("cuInit");
  Entry<PFN_cuGetErrorName_v6000> getErrorName = required("cuGetErrorName");
  Entry<PFN_cuGetErrorString_v6000> getErrorString =
      required("cuGetErrorString");

  Entry<PFN_cuDeviceGetCount_v2000> deviceGetCount =
      required("cuDeviceGetCount");
  Entry<PFN_cuDeviceGet_v2000> deviceGet = required("cuDeviceGet");
  Entry<PFN_cuDeviceGetName_v2000> deviceGetName = required("cuDeviceGetName");
  Entry<PFN_cuDeviceGetUuid_v11040> deviceGetUuid =
      required("cuDeviceGetUuid_v2");
  Entry<PFN_cuDeviceGetAttribute_v2000> deviceGetAttribute =
      required("cuDeviceGetAttribute");
  Entry<PFN_cuDeviceCanAccessPeer_v4000> deviceCanAccessPeer =
      required("cuDeviceCanAccessPeer");

  Entry<PFN_cuDevicePrimaryCtxRetain_v7000> primaryRetain =
      required("cuDevicePrimaryCtxRetain");
  Entry<PFN_cuDevicePrimaryCtxRelease_v11000> primaryRelease =
      required("cuDevicePrimaryCtxRelease_v2");
  Entry<PFN_cuDevicePrimaryCtxGetState_v7000> primaryGetState =
      required("cuDevicePrimaryCtxGetState");
  Entry<PFN_cuCtxGetCurrent_v4000> contextGetCurrent =
      required("cuCtxGetCurrent");
  Entry<PFN_cuCtxSetCurrent_v4000> contextSetCurrent =
      required("cuCtxSetCurrent");
  Entry<PFN_cuCtxGetDevice_v2000> contextGetDevice = required("cuCtxGetDevice");
  Entry<PFN_cuCtxPushCurrent_v4000> contextPush =
      required("cuCtxPushCurrent_v2");
  Entry<PFN_cuCtxPopCurrent_v4000> contextPop = required("cuCtxPopCurrent_v2");
  Entry<PFN_cuCtxEnablePeerAccess_v4000> enablePeerAccess =
      required("cuCtxEnablePeerAccess");

  Entry<PFN_cuMemAlloc_v3020> memAlloc = required("cuMemAlloc_v2");
  Entry<PFN_cuMemFree_v3020> memFree = required("cuMemFree_v2");
  Entry<PFN_cuMemHostAlloc_v2020> hostAlloc = required("cuMemHostAlloc");
  Entry<PFN_cuMemFreeHost_v2000> hostFree = required("cuMemFreeHost");
  Entry<PFN_cuMemHostRegister_v6050> hostRegister =
      required("cuMemHostRegister_v2");
  Entry<PFN_cuMemHostUnregister_v4000> hostUnregister =
      required("cuMemHostUnregister");
  Entry<PFN_cuMemHostGetDevicePointer_v3020> hostGetDevicePointer =
      required("cuMemHostGetDevicePointer_v2");
  Entry<PFN_cuMemsetD8Async_v3020> memsetAsync = required("cuMemsetD8Async");
  Entry<PFN_cuMemcpyAsync_v4000> memcpyAsync = required("cuMemcpyAsync");
  Entry<PFN_cuPointerGetAttributes_v7000> pointerGetAttributes =
      required("cuPointerGetAttributes");
  Entry<PFN_cuIpcGetMemHandle_v4010> ipcGetMemHandle =
      required("cuIpcGetMemHandle");
  Entry<PFN_cuIpcOpenMemHandle_v11000> ipcOpenMemHandle =
      required("cuIpcOpenMemHandle_v2");
  Entry<PFN_cuIpcCloseMemHandle_v4010> ipcCloseMemHandle =
      required("cuIpcCloseMemHandle");

  Entry<PFN_cuModuleLoadData_v2000> moduleLoadData =
      required("cuModuleLoadData");
  Entry<PFN_cuModuleUnload_v2000> moduleUnload = required("cuModuleUnload");
  Entry<PFN_cuModuleGetFunction_v2000> moduleGetFunction =
      required("cuModuleGetFunction");
  Entry<PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050> occupancy =
      required("cuOccupancyMaxActiveBlocksPerMultiprocessor");
  Entry<PFN_cuLaunchKernel_v4000> launchKernel = required("cuLaunchKernel");
  Entry<PFN_cuLaunchHostFunc_v10000> launchHostFunction =
      required("cuLaunchHostFunc");

  Entry<PFN_cuStreamCreate_v2000> streamCreate = required("cuStreamCreate");
  Entry<PFN_cuStreamCreateWithPriority_v5050> streamCreateWithPriority =
      required("cuStreamCreateWithPriority");
  Entry<PFN_cuStreamDestroy_v4000> streamDestroy =
      required("cuStreamDestroy_v2");
  Entry<PFN_cuStreamSynchronize_v2000> streamSynchronize =
      required("cuStreamSynchronize");
  Entry<PFN_cuStreamWaitEvent_v3020> streamWaitEvent =
      required("cuStreamWaitEvent");
  Entry<PFN_cuEventCreate_v2000> eventCreate = required("cuEventCreate");
  Entry<PFN_cuEventDestroy_v4000> eventDestroy = required("cuEventDestroy_v2");
  Entry<PFN_cuEventRecord_v2000> eventRecord = required("cuEventRecord");
  Entry<PFN_cuEventQuery_v2000> eventQuery = required("cuEventQuery");
  Entry<PFN_cuEventElapsedTime_v2000> eventElapsedTime =
      required("cuEventElapsedTime");

  Entry<PFN_cuThreadExchangeStreamCaptureMode_v10010> exchangeCaptureMode =
      required("cuThreadExchangeStreamCaptureMode");
  Entry<PFN_cuStreamGetCaptureInfo_v11030> streamGetCaptureInfo =
      required("cuStreamGetCaptureInfo_v2");
  Entry<PFN_cuStreamBeginCapture_v10010> streamBeginCapture =
      required("cuStreamBeginCapture_v2");
  Entry<PFN_cuStreamEndCapture_v10000> streamEndCapture =
      required("cuStreamEndCapture");
  Entry<PFN_cuGraphInstantiateWithFlags_v11040> graphInstantiate =
      required("cuGraphInstantiateWithFlags");
  Entry<PFN_cuGraphDestroy_v10000> graphDestroy = required("cuGraphDestroy");
  Entry<PFN_cuGraphExecDestroy_v10000> graphExecDestroy =
      required("cuGraphExecDestroy");
  Entry<PFN_cuGraphLaunch_v10000> graphLaunch = required("cuGraphLaunch");
  Entry<PFN_cuUserObjectCreate_v11030> userObjectCreate =
      required("cuUserObjectCreate");
  Entry<PFN_cuUserObjectRelease_v11030> userObjectRelease =
      required("cuUserObjectRelease");
  Entry<PFN_cuGraphRetainUserObject_v11030> graphRetainUserObject =
      required("cuGraphRetainUserObject");

  /// From CUDA 11.7.
  Entry<PFN_cuMemGetHandleForAddressRange_v11070> getRangeHandle =
      optional("cuMemGetHandleForAddressRange");
  /// From CUDA 12.0.
  Entry<PFN_cuCtxGetId_v12000> contextGetId = optional("cuCtxGetId");
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_CUDA_CUDAAPI_H
