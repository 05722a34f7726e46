#include "integrations/mpi/Registry.h"

#include "integrations/mpi/Report.h"

#include <unistd.h>

#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <new>

namespace ccc::mpi {
namespace {

/// `mutex` guards the rest and the writes to shortcuts, and is never held
/// across a call into MPI.
struct Registry {
  std::mutex mutex;
  std::map<MPI_Comm, std::unique_ptr<Communicator>> live;
  uint64_t callsOfFreed = 0;
  bool finalizing = false;
  /// In the first communicator, for a report without MPI_Finalize.
  int firstRank = -1;
};

Registry &registry() {
  // Never destroyed: a program may call MPI_Finalize from an exit handler, or
  // exit without it.
  static auto *instance = new Registry;
  return *instance;
}

/// The process that still owes a report, which a forked child does not.
/// Default ordering: nothing else depends on it.
constinit std::atomic<pid_t> reporter = 0;

/// A handle that this thread is freeing. An attribute's callback may free
/// others.
struct Freeing {
  MPI_Comm handle;
  const Freeing *outer;
};
constinit thread_local const Freeing *freeing = nullptr;

bool isBeingFreed(MPI_Comm handle) {
  for (const Freeing *each = freeing; each; each = each->outer)
    if (each->handle == handle)
      return true;
  return false;
}

bool lastsUntilFinalize(MPI_Comm handle) {
  return handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF;
}

/// Frees the handle's Communicator, if it has one, and its twin by `free`.
void release(MPI_Comm handle, int (*free)(MPI_Comm *)) {
  Registry &all = registry();
  std::unique_lock lock(all.mutex);
  auto entry = all.live.extract(handle);
  if (!entry)
    return;
  all.callsOfFreed += entry.mapped()->callsRun();
  // Relaxed: a thread can hold this handle again only after MPI has reused it,
  // which synchronises.
  if (detail::Shortcut &shortcut = detail::shortcutOf(handle);
      shortcut.handle.load(std::memory_order_relaxed) == handle) {
    shortcut.found.store(nullptr, std::memory_order_relaxed);
    shortcut.handle.store({}, std::memory_order_relaxed);
  }
  // MPI frees the twins itself as it shuts down.
  bool freesTwin = !all.finalizing;
  lock.unlock();
  if (freesTwin)
    entry.mapped()->freeTwin(free);
}

int onCommFreed(MPI_Comm handle, int, void *, void *) {
  release(handle, PMPI_Comm_free);
  return MPI_SUCCESS;
}

/// Null if `handle` is no communicator.
std::unique_ptr<Communicator> attach(MPI_Comm handle) {
  int isInter = 0;
  if (PMPI_Comm_test_inter(handle, &isInter) != MPI_SUCCESS)
    return nullptr;
  auto communicator = std::make_unique<Communicator>(handle, isInter != 0);
  // These two outlive their attributes, since the application's callbacks may
  // run collectives on them during MPI_Finalize.
  if (lastsUntilFinalize(handle))
    return communicator;
  // A key that was kept would not survive the end of an MPI session.
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, onCommFreed, &key, nullptr);
  PMPI_Comm_set_attr(handle, key, communicator.get());
  PMPI_Comm_free_keyval(&key);
  return communicator;
}

/// A program of MPI sessions never calls MPI_Finalize.
[[gnu::destructor]] void reportAtExit() {
  if (reporter != getpid())
    return;
  Registry &all = registry();
  std::scoped_lock lock(all.mutex);
  uint64_t calls = all.callsOfFreed;
  for (const auto &[handle, communicator] : all.live)
    calls += communicator->callsRun();
  printReport(all.firstRank, calls);
}

} // namespace

Communicator *detail::findUncached(MPI_Comm handle) noexcept try {
  if (handle == MPI_COMM_NULL || isBeingFreed(handle))
    return nullptr;
  Registry &all = registry();
  std::unique_lock lock(all.mutex);
  auto entry = all.live.find(handle);
  if (entry == all.live.end()) {
    lock.unlock();
    // Any other communicator may come from a session, without MPI_Init.
    if (lastsUntilFinalize(handle) && !mpiIsRunning())
      return nullptr;
    std::unique_ptr<Communicator> made = attach(handle);
    if (!made)
      return nullptr;
    lock.lock();
    if (all.firstRank < 0) {
      all.firstRank = made->rank();
      reporter = getpid();
    }
    entry = all.live.emplace(handle, std::move(made)).first;
  }
  Communicator *found = entry->second->forwards() ? nullptr : &*entry->second;
  // Relaxed, under the mutex. The release pairs with findCommunicator's load.
  if (Shortcut &shortcut = shortcutOf(handle);
      shortcut.handle.load(std::memory_order_relaxed) == MPI_Comm{}) {
    shortcut.found.store(found, std::memory_order_relaxed);
    shortcut.handle.store(handle, std::memory_order_release);
  }
  return found;
} catch (const std::bad_alloc &) {
  std::fputs("ccc-mpi: error: no memory to set a communicator up\n", stderr);
  PMPI_Comm_call_errhandler(handle, MPI_ERR_NO_MEM);
  return nullptr;
}

int freeCommunicator(MPI_Comm *handle, int (*free)(MPI_Comm *)) {
  if (!handle || lastsUntilFinalize(*handle))
    return free(handle);
  // MPI may put the attribute's callback off until a pending request ends. That
  // could be within a wait of libccc, which must not call libccc.
  release(*handle, free);
  Freeing current{*handle, freeing};
  freeing = &current;
  int status = free(handle);
  freeing = current.outer;
  return status;
}

int finalize() {
  if (!mpiIsRunning())
    return PMPI_Finalize();
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // No other thread is in MPI by now. Communicators go last, since the
  // application's attribute callbacks may run collectives during PMPI_Finalize.
  Registry &all = registry();
  all.finalizing = true;
  int status = PMPI_Finalize();
  while (!all.live.empty())
    release(all.live.begin()->first, nullptr);
  all.finalizing = false;
  reporter = 0;
  printReport(rank, all.callsOfFreed);
  return status;
}

} // namespace ccc::mpi
