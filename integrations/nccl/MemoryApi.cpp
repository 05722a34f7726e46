// The functions of nccl.h that allocate and register memory.
//
// NCCL's ranks register and deregister alone, and may then free the buffer.
// ccc's do both together. So a registration is only noted here, and its buffer
// travels like any other.

#include "integrations/nccl/Comm.h"
#include "runtime/bootstrap/PerProcess.h"

#include <cstdlib>

namespace ccc::nccl {
namespace {

struct HostBuffers {
  std::mutex mutex;
  std::map<void *, std::shared_ptr<void>> byAddress;
};

Status allocateOnHost(void **ptr, size_t size) {
  // That of NCCL's windows.
  constexpr size_t kAlignment = 4096;
  void *start = nullptr;
  if (posix_memalign(&start, kAlignment, size) != 0)
    return makeError(cccSystemError, "cannot allocate ", counted(size, "byte"));
  std::shared_ptr<void> owner(start, std::free);
  auto &buffers = perProcess<HostBuffers>();
  std::lock_guard lock(buffers.mutex);
  buffers.byAddress[start] = std::move(owner);
  *ptr = start;
  return {};
}

bool freeOnHost(void *ptr) {
  auto &buffers = perProcess<HostBuffers>();
  std::lock_guard lock(buffers.mutex);
  return buffers.byAddress.erase(ptr) != 0;
}

cccResult_t note(const char *function, Comm *comm, void *buff, size_t size,
                 void **handle) {
  return atBoundary(function, [&]() -> Status {
    if (!comm || !handle)
      return isNull(comm ? "the pointer to the handle" : "comm");
    *handle = nullptr;
    if (size && !buff)
      return isNull("buff");
    *handle = comm->remember(buff);
    return {};
  });
}

/// It works on a broken communicator too: PyTorch calls it before it aborts.
cccResult_t drop(const char *function, Comm *comm, void *handle) {
  return atBoundary(function, [&]() -> Status {
    if (!comm)
      return isNull("comm");
    return handle ? comm->forget(handle) : Status();
  });
}

} // namespace

CCC_NCCL_API(ncclMemAlloc, void **ptr, size_t size) {
  return atBoundary(__func__, [&]() -> Status {
    if (!ptr)
      return isNull("ptr");
    *ptr = nullptr;
    if (size == 0)
      return {};
    Defaults defaults;
    return defaults.chooseGpu().exists() ? check(cccDeviceAlloc(ptr, size))
                                         : allocateOnHost(ptr, size);
  });
}

CCC_NCCL_API(ncclMemFree, void *ptr) {
  return atBoundary(__func__, [&] {
    return freeOnHost(ptr) ? Status() : check(cccDeviceFree(ptr));
  });
}

CCC_NCCL_API(ncclCommRegister, Comm *comm, void *buff, size_t size,
             void **handle) {
  return note(__func__, comm, buff, size, handle);
}

CCC_NCCL_API(ncclCommDeregister, Comm *comm, void *handle) {
  return drop(__func__, comm, handle);
}

CCC_NCCL_API(ncclCommWindowRegister, Comm *comm, void *buff, size_t size,
             void **win, int) {
  return note(__func__, comm, buff, size, win);
}

CCC_NCCL_API(ncclCommWindowDeregister, Comm *comm, void *win) {
  return drop(__func__, comm, win);
}

CCC_NCCL_API(ncclWinGetUserPtr, Comm *comm, void *win, void **outUserPtr) {
  return atBoundary(__func__, [&]() -> Status {
    if (!comm || !outUserPtr)
      return isNull(comm ? "outUserPtr" : "comm");
    return comm->bufferOf(win).map([&](void *buffer) { *outUserPtr = buffer; });
  });
}

} // namespace ccc::nccl
