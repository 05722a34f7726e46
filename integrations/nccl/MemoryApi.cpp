// The functions of nccl.h that allocate, register and account for memory.
//
// NCCL's ranks register and deregister alone, and may then free the buffer.
// ccc's do both together. So a registration is only noted here, and its buffer
// travels like any other.

#include "integrations/nccl/Call.h"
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

/// Graphs hold the addresses of a communicator's memory, so all of it is of the
/// kind that NCCL calls persistent, and suspending frees none.
Status setSuspended(Comm *comm, bool suspends) {
  return whileUsing(comm, [&]() -> Status {
    if (std::exchange(comm->isSuspended, suspends) != suspends)
      return {};
    return makeError(cccInvalidUsage, "the communicator is ",
                     suspends ? "already" : "not", " suspended");
  });
}

Result<uint64_t> readStatistic(const Comm &comm, int statistic) {
  enum { Suspendable, IsSuspended, Persistent, Total };
  if (statistic == Suspendable)
    return 0;
  if (statistic == IsSuspended)
    return comm.isSuspended;
  if (statistic != Persistent && statistic != Total)
    return makeError(cccInvalidArgument, "stat is ", statistic,
                     ", which is not a ncclCommMemStat_t");
  size_t bytes = 0;
  return check(cccCommGetDeviceMemory(comm.handle(), &bytes)).map([&] {
    return bytes;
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

CCC_NCCL_API(ncclCommSuspend, Comm *comm, int flags) {
  constexpr int kMemory = 1;
  return atBoundary(__func__, [&] {
    return flags & kMemory || !comm ? setSuspended(comm, true) : Status();
  });
}

CCC_NCCL_API(ncclCommResume, Comm *comm) {
  return atBoundary(__func__, [&] { return setSuspended(comm, false); });
}

CCC_NCCL_API(ncclCommMemStats, Comm *comm, int stat, uint64_t *value) {
  return atBoundary(__func__, [&] {
    return whileUsing(comm, [&]() -> Status {
      if (!value)
        return isNull("value");
      return readStatistic(*comm, stat).map([&](uint64_t own) {
        *value = own;
      });
    });
  });
}

} // namespace ccc::nccl
