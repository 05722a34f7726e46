#include "integrations/mpi/Registry.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

namespace ccc::mpi {
namespace {

/// `mutex` guards the rest, and is never held across a call into MPI.
struct Registry {
  std::mutex mutex;
  std::map<const void *, std::unique_ptr<Communicator>> live;
  uint64_t callsOfFreed = 0;
  bool finalizing = false;
};

Registry &registry() {
  // Never destroyed: a program may call MPI_Finalize from an exit handler, or
  // exit without it.
  static auto *instance = new Registry;
  return *instance;
}

// Relaxed throughout: MPI_Finalize reads it after all other threads are done.
constinit std::atomic<uint64_t> forwardedCalls = 0;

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

void release(const void *communicator) {
  Registry &all = registry();
  std::unique_lock lock(all.mutex);
  auto entry = all.live.extract(communicator);
  all.callsOfFreed += entry.mapped()->callsRun();
  if (all.finalizing)
    entry.mapped()->disownTwin();
  // Relaxed: see the load in findCommunicator.
  detail::generation.fetch_add(1, std::memory_order_relaxed);
  // The entry's destructor calls MPI.
  lock.unlock();
}

int onCommFreed(MPI_Comm, int, void *communicator, void *) {
  release(communicator);
  return MPI_SUCCESS;
}

int attributeKey() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, onCommFreed, &made, nullptr);
    return made;
  }();
  return key;
}

Communicator *attach(MPI_Comm handle) {
  auto owner = std::make_unique<Communicator>(handle);
  Communicator *communicator = owner.get();
  {
    std::scoped_lock lock(registry().mutex);
    registry().live.emplace(communicator, std::move(owner));
  }
  PMPI_Comm_set_attr(handle, attributeKey(), communicator);
  return communicator;
}

bool mpiIsRunning() {
  int initialized = 0, finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  return initialized && !finalized;
}

bool logsInfo() {
  // As in libccc, letter case and blanks do not matter.
  const char *level = std::getenv("CCC_LOG");
  return level && (strcasestr(level, "info") || strcasestr(level, "debug"));
}

} // namespace

Communicator *detail::findUncached(MPI_Comm handle) noexcept {
  if (handle == MPI_COMM_NULL || isBeingFreed(handle) || !mpiIsRunning())
    return nullptr;
  void *attribute = nullptr;
  int attached = 0;
  if (PMPI_Comm_get_attr(handle, attributeKey(),
                         static_cast<void *>(&attribute),
                         &attached) != MPI_SUCCESS)
    return nullptr;
  Communicator *found =
      attached ? static_cast<Communicator *>(attribute) : attach(handle);
  // Relaxed: see the load in findCommunicator.
  lastLookup = {handle, generation.load(std::memory_order_relaxed),
                found->forwards() ? nullptr : found};
  return lastLookup.found;
}

int freeCommunicator(MPI_Comm *handle, int (*free)(MPI_Comm *)) {
  Freeing current{handle ? *handle : MPI_COMM_NULL, freeing};
  freeing = &current;
  detail::lastLookup = {};
  int status = free(handle);
  freeing = current.outer;
  return status;
}

void countForwardedCall() {
  forwardedCalls.fetch_add(1, std::memory_order_relaxed);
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
    release(all.live.begin()->first);
  if (logsInfo())
    std::fprintf(
        stderr,
        "ccc-mpi: rank %d ran %" PRIu64 " calls and forwarded %" PRIu64 "\n",
        rank, all.callsOfFreed, forwardedCalls.load(std::memory_order_relaxed));
  return status;
}

} // namespace ccc::mpi
