#include "runtime/comm/Handle.h"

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

cccComm::cccComm(std::unique_ptr<Communicator> created)
    : communicator(std::move(created)), ownRank(communicator->rank()),
      rankCount(communicator->ranks()),
      deviceOrdinal(communicator->gpu()
                        ? communicator->gpu()->device().info().ordinal
                        : -1) {}

Status cccComm::create(const LaunchSettings &place, const Settings &settings,
                       const DeviceChoice &device, cccComm_t *result) {
  auto communicator = Communicator::create(place, settings, device);
  if (!communicator)
    return tl::unexpected(communicator.error());
  *result = new cccComm(std::move(*communicator));
  return {};
}

Status cccComm::destroy(cccComm_t handle) {
  if (Visit visit(*handle); visit.get()) {
    if (visit.get()->gpu())
      visit.get()->gpu()->awaitLaunches();
    visit.get()->finishCalls();
  }
  Status status = handle->health();
  // Relaxed: `health` took the mutex that `abort` held.
  if (!handle->aborted.load(std::memory_order_relaxed))
    delete handle;
  return status;
}

Status cccComm::health() {
  std::lock_guard lock(mutex);
  if (!communicator)
    return tl::unexpected(epitaph);
  return communicator->health();
}

void cccComm::abort() {
  std::lock_guard lock(mutex);
  if (!communicator)
    return;
  epitaph = communicator->abort();
  // Sequentially consistent: pairs with the load in Visit, and must not pass
  // the load below.
  aborted.store(true, std::memory_order_seq_cst);
  fenceAllThreads();
  // Sequentially consistent: pairs with the store in ~Visit. The job has
  // failed, so every wait of the owner's is about to end.
  while (busy.load(std::memory_order_seq_cst))
    std::this_thread::sleep_for(100us);
  communicator.reset();
  // Relaxed: nothing follows the list.
  abortedBefore = lastAborted.exchange(this, std::memory_order_relaxed);
}
