// What an ncclComm_t points to. Unlike ccc's handle it exists as soon as its
// creation is asked for, also in a group.
//
// One thread at a time may use it. Any thread may call `abort`, `revoke`,
// `health` and the functions for buffers.

#ifndef CCC_INTEGRATIONS_NCCL_COMM_H
#define CCC_INTEGRATIONS_NCCL_COMM_H

#include "integrations/nccl/Boundary.h"
#include "integrations/nccl/Defaults.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace ccc::nccl {

struct Identity {
  Options options;
  Gpu gpu;
  /// The same on all ranks. It follows from the id, or from the parent's.
  uint64_t hash = 0;
};

class Comm : public std::enable_shared_from_this<Comm> {
public:
  explicit Comm(Identity identity) : identity(std::move(identity)) {}
  Comm(const Comm &) = delete;
  ~Comm();

  /// Where ccc is to put its handle, before `publish`.
  cccComm_t *slot() { return &made; }
  /// `outcome` is that of the group that held the creation.
  void publish(const Status &outcome);
  /// From now on it lives until `destroy`.
  Comm *handOver();

  /// Begins a use, which `leave` ends unless this fails.
  Status enter() {
    // Acquire: pairs with `leave`, though the caller orders its own threads.
    uint32_t before = state.fetch_add(1, std::memory_order_acquire);
    return before < kAborted && handle() ? Status() : turnBack();
  }
  /// The same for making a child, which a revoked communicator still may.
  Status enterAsParent();
  /// Release: pairs with `abort`, which may then finalise.
  void leave() { state.fetch_sub(1, std::memory_order_release); }
  /// In a use. Fails the calls of other threads, if there are any, and waits
  /// for them to return.
  void evictOtherThreads();
  /// Null until the creation's group has ended, and if that failed.
  cccComm_t handle() const {
    // Sequentially consistent: see `publish`.
    return inner.load();
  }
  Result<cccComm_t> handleOrError();

  /// What ncclCommGetAsyncError says.
  Status health();
  /// Ends its calls and frees all but this object, which another thread may be
  /// about to use.
  void abort();
  /// Ends its calls and refuses new ones, but keeps it as a parent.
  void revoke();
  bool isRevoked() const {
    // Relaxed: it guards no data.
    return state.load(std::memory_order_relaxed) & kRevoked;
  }
  Status destroy();

  /// Registered buffers and windows. A handle is never null.
  void *remember(void *buffer);
  Result<void *> bufferOf(void *handle);
  Status forget(void *handle);

  Identity identity;
  /// How many communicators have been made from it with all its ranks' help.
  uint64_t children = 0;
  bool isSuspended = false;

private:
  enum Stop : uint32_t { kAborted = 1U << 30, kRevoked = 1U << 31 };

  [[gnu::cold]] Status turnBack();

  /// How it was stopped, and how many uses are under way.
  std::atomic<uint32_t> state{0};
  std::atomic<cccComm_t> inner{nullptr};
  cccComm_t made = nullptr;

  /// Guards the rest.
  std::mutex mutex;
  Status creation;
  std::shared_ptr<Comm> self;
  std::map<uintptr_t, void *> buffers;
  uintptr_t lastBuffer = 0;
};

/// Asks ccc for a number that is known from the end of the creation on.
Result<int> ask(Comm *comm, cccResult_t (*question)(cccComm_t, int *));

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_COMM_H
