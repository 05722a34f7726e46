#include "runtime/comm/Handle.h"

#include "runtime/comm/Backlog.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

using namespace ccc;
using namespace std::chrono_literals;

namespace {

/// Keeps aborted handles reachable, so that leak checkers pass over them.
std::atomic<cccComm *> lastAborted{nullptr};

/// Makes every thread of this process execute a full fence.
void fenceAllThreads() {
  auto membarrier = [](int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
  };
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
      membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
    return;
  // A sandbox may forbid the call. A store leaves its buffer in microseconds,
  // and at the latest with the next timer interrupt.
  std::this_thread::sleep_for(20ms);
}

} // namespace

Error ccc::inProgress() {
  return {cccInProgress,
          "a non-blocking creation, split or finalisation is in progress"};
}

Error ccc::explainAbsence(const Content &content) {
  if (!content)
    return content.error();
  return {cccInvalidUsage, "the communicator has been finalised, and is only "
                           "good for cccCommDestroy"};
}

cccComm::cccComm(std::shared_ptr<Task> task, size_t slot)
    : task(std::move(task)), slot(slot) {}

Status cccComm::destroy(cccComm_t handle) {
  handle->await();
  if (Visit visit(*handle); visit.get()) {
    if (Status idle = visit.get()->checkNoRequests("cccCommDestroy"); !idle)
      return idle;
    visit.get()->finishCalls();
  }
  Status status = handle->health();
  // An abort has ended by now, since `health` took the mutex.
  if (!handle->isAborted)
    delete handle;
  return status;
}

void cccComm::lend(const std::shared_ptr<Task> &borrower) {
  std::lock_guard lock(mutex);
  settle();
  if (!content || !*content) {
    borrower->borrow(tl::unexpected(explainAbsence(content)));
    return;
  }
  // Relaxed: only this thread visits.
  ready.store(nullptr, std::memory_order_relaxed);
  // This thread goes on, and must not drive what the task has.
  if (borrower->isInBackground())
    (*content)->backlog().leaveMinder();
  borrower->borrow(std::move(*content));
  task = borrower;
  slot = Task::kSubject;
}

void cccComm::settle() {
  if (!task || !task->isDone())
    return;
  content = task->take(slot);
  task.reset();
  Communicator *communicator = content ? content->get() : nullptr;
  if (!communicator)
    return;
  const DeviceCalls *gpu = communicator->gpu();
  known = {communicator->rank(), communicator->ranks(),
           gpu ? gpu->device().info().ordinal : -1};
}

void cccComm::await() {
  std::unique_lock lock(mutex);
  if (std::shared_ptr<Task> awaited = task) {
    lock.unlock();
    awaited->await();
    lock.lock();
    settle();
  }
}

Communicator *cccComm::enterSlowly() {
  // An abort waits for this with the mutex held. Release: as in ~Visit.
  busy.store(false, std::memory_order_release);
  std::lock_guard lock(mutex);
  settle();
  Communicator *communicator = content ? content->get() : nullptr;
  // Release: pairs with the load in Visit.
  if (communicator && !communicator->backlog().attend())
    ready.store(communicator, std::memory_order_release);
  // Relaxed: the mutex orders it.
  busy.store(communicator != nullptr, std::memory_order_relaxed);
  return communicator;
}

void cccComm::leaveToErrands(Communicator &visited) {
  // Relaxed: whoever hands the communicator to another thread orders it.
  if (visited.backlog().attend())
    ready.store(nullptr, std::memory_order_relaxed);
}

Error cccComm::refusal() {
  std::lock_guard lock(mutex);
  // It may have become ready since it refused.
  if (!task && !(content && *content))
    return explainAbsence(content);
  // Not cccInProgress, which would say that the call had been accepted.
  return {cccInvalidUsage,
          concat("the communicator is not ready: ", inProgress().message,
                 "; wait until cccCommGetAsyncError no longer gives "
                 "cccInProgress")};
}

Result<cccComm::Identity> cccComm::identity() {
  {
    std::lock_guard lock(mutex);
    settle();
    if (known)
      return *known;
  }
  return tl::unexpected(refusal());
}

Status cccComm::health() {
  std::lock_guard lock(mutex);
  settle();
  if (task && task->isInBackground())
    return tl::unexpected(inProgress());
  if (!content)
    return tl::unexpected(content.error());
  return *content ? (*content)->health() : Status();
}

void cccComm::endTask() {
  if (!task)
    return;
  task->abort();
  task->await();
  settle();
}

void cccComm::revoke() {
  std::lock_guard lock(mutex);
  endTask();
  if (content && *content)
    (*content)->revoke();
}

void cccComm::abort() {
  std::lock_guard lock(mutex);
  if (isAborted)
    return;
  endTask();
  if (content && *content) {
    Error epitaph = (*content)->abort();
    // Sequentially consistent: pairs with the load in Visit, and must not pass
    // the load below.
    ready.store(nullptr, std::memory_order_seq_cst);
    fenceAllThreads();
    // Sequentially consistent: pairs with the store in ~Visit. The job has
    // failed, so every wait of the owner's is about to end.
    while (busy.load(std::memory_order_seq_cst))
      std::this_thread::sleep_for(100us);
    content = tl::unexpected(std::move(epitaph));
  }
  isAborted = true;
  // Relaxed: nothing follows the list.
  abortedBefore = lastAborted.exchange(this, std::memory_order_relaxed);
}
