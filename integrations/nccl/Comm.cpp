#include "integrations/nccl/Comm.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"

#include <bit>
#include <future>

namespace ccc::nccl {
namespace {

/// Keeps them reachable, so that leak checkers pass over them.
struct StoppedComms {
  std::mutex mutex;
  std::vector<std::shared_ptr<Comm>> all;
};

/// NCCL's abort is local, and programs use it to leave in a hurry while their
/// peers finish. ccc's fails every rank. So a rank first tries to leave in good
/// order, which fails only those that wait for it.
void leaveThenAbort(cccComm_t handle) {
  constexpr std::chrono::milliseconds kTimeForKernels{250};
  std::future<cccResult_t> finalised;
  std::ignore = catchExceptions([&] {
    // The thread inherits the mask, and has no open group to hold its call.
    SignalBlock block;
    finalised = std::async(std::launch::async, cccCommFinalize, handle);
    return Status();
  });
  auto end = Clock::now() + kTimeForKernels;
  if (finalised.valid())
    finalised.wait_until(end);
  // If it does not block, it has only begun.
  for (cccResult_t state = cccSuccess;
       cccCommGetAsyncError(handle, &state) == cccSuccess &&
       state == cccInProgress && Clock::now() < end;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  cccCommAbort(handle);
}

} // namespace

Comm::~Comm() {
  // It was made, but the call failed for another of its ranks.
  if (cccComm_t left = handle())
    cccCommAbort(left);
}

void Comm::publish(const Status &outcome) {
  if (!made) {
    std::lock_guard lock(mutex);
    creation = outcome;
    return;
  }
  // Sequentially consistent, like the two in `abort`: one sees the other.
  inner.store(made);
  if (uint32_t now = state.load(); now & kAborted)
    cccCommAbort(made);
  else if (now & kRevoked)
    cccCommRevoke(made);
}

Comm *Comm::handOver() {
  self = shared_from_this();
  return this;
}

Status Comm::turnBack() {
  // Relaxed: this use has done nothing.
  uint32_t before = state.fetch_sub(1, std::memory_order_relaxed);
  if (before >= kAborted)
    return makeError(cccInvalidUsage, "the communicator has been ",
                     before & kAborted ? "aborted" : "revoked");
  return handleOrError().map([](cccComm_t) {}).and_then([&] {
    return enter();
  });
}

Status Comm::enterAsParent() {
  // Acquire: as in `enter`.
  uint32_t before = state.fetch_add(1, std::memory_order_acquire);
  return !(before & kAborted) && handle() ? Status() : turnBack();
}

void Comm::evictOtherThreads() {
  // Acquire: pairs with `leave`.
  while (state.load(std::memory_order_acquire) % kAborted > 1) {
    revoke();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Result<cccComm_t> Comm::handleOrError() {
  if (cccComm_t ready = handle())
    return ready;
  std::lock_guard lock(mutex);
  if (!creation)
    return tl::unexpected(creation.error());
  return makeError(cccInvalidUsage, "the communicator is not ready until "
                                    "the group that creates it has ended");
}

Status Comm::health() {
  // Relaxed: it guards no data.
  uint32_t now = state.load(std::memory_order_relaxed);
  if (now & kAborted)
    return makeError(cccInvalidUsage, "the communicator has been aborted");
  cccComm_t ready = handle();
  if (!ready) {
    std::lock_guard lock(mutex);
    return creation ? makeError(cccInProgress) : creation;
  }
  cccResult_t error = cccSuccess;
  cccCommGetAsyncError(ready, &error);
  // Callers wait for success to learn that a revocation has ended.
  if (error == cccSuccess || isRevoked())
    return {};
  return error == cccInProgress ? makeError(error)
                                : lastErrorOfCcc(error, ready);
}

void Comm::revoke() {
  // Sequentially consistent: see `publish`.
  uint32_t before = state.fetch_or(kRevoked);
  // ccc's revocation reaches every rank. With no call to end here, the others
  // may as well finish theirs.
  if (cccComm_t ready = handle();
      ready && (before % kAborted != 0 || identity.gpu.exists()))
    cccCommRevoke(ready);
}

void Comm::abort() {
  // Sequentially consistent: see `publish` and `leave`.
  uint32_t before = state.fetch_or(kAborted);
  if (cccComm_t ready = handle()) {
    cccResult_t error = cccSuccess;
    cccCommGetAsyncError(ready, &error);
    if (before % kRevoked == 0 && error == cccSuccess)
      leaveThenAbort(ready);
    else
      cccCommAbort(ready);
  }
  if (before & kAborted)
    return;
  auto &stopped = perProcess<StoppedComms>();
  std::lock_guard lock(stopped.mutex);
  stopped.all.push_back(shared_from_this());
}

Status Comm::destroy() {
  // Relaxed: the caller orders the stop before this.
  if (state.load(std::memory_order_relaxed) >= kAborted) {
    abort();
    return {};
  }
  std::shared_ptr<Comm> last = std::move(self);
  cccComm_t ready = inner.exchange(nullptr);
  {
    std::lock_guard lock(mutex);
    creation = makeError(cccInvalidUsage, "the communicator is destroyed");
  }
  return ready ? check(cccCommDestroy(ready)) : Status();
}

void *Comm::remember(void *buffer) {
  std::lock_guard lock(mutex);
  buffers[++lastBuffer] = buffer;
  return std::bit_cast<void *>(lastBuffer);
}

Result<void *> Comm::bufferOf(void *handle) {
  std::lock_guard lock(mutex);
  auto found = buffers.find(std::bit_cast<uintptr_t>(handle));
  if (found == buffers.end())
    return makeError(cccInvalidUsage,
                     "the handle is not registered with this communicator");
  return found->second;
}

Status Comm::forget(void *handle) {
  return bufferOf(handle).map([&](void *) {
    std::lock_guard lock(mutex);
    buffers.erase(std::bit_cast<uintptr_t>(handle));
  });
}

Result<int> ask(Comm *comm, cccResult_t (*question)(cccComm_t, int *)) {
  if (!comm)
    return isNull("comm");
  return comm->handleOrError().and_then([&](cccComm_t handle) {
    int answer = 0;
    return check(question(handle, &answer)).map([&] { return answer; });
  });
}

} // namespace ccc::nccl
