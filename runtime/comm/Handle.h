// What a cccComm_t points to: a communicator, and what lets another thread
// abort it at any moment. While the communicator is being made, split or
// finalised, a Task has it.
//
// The aborting thread cannot know whether the owner is in a call, about to make
// one, or about to ask why the last one failed. So an abort frees the
// communicator but keeps the handle, which from then on returns the error.

#ifndef CCC_RUNTIME_COMM_HANDLE_H
#define CCC_RUNTIME_COMM_HANDLE_H

#include "runtime/comm/Changes.h"

#include <atomic>
#include <memory>
#include <mutex>

namespace ccc {

/// For the result of a non-blocking call.
Error inProgress();
/// Why `content`, which has no communicator, can take no calls.
Error explainAbsence(const Content &content);

} // namespace ccc

struct cccComm {
public:
  /// The owner's use of the communicator, which an abort waits for. Visits do
  /// not nest.
  class Visit {
  public:
    explicit Visit(cccComm &handle) : handle(handle) {
      // Relaxed, with only a compiler fence: `abort` makes this thread execute
      // the full one, so either it sees `busy` or this sees null.
      handle.busy.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      // Acquire: pairs with the store in `enterSlowly`.
      communicator = handle.ready.load(std::memory_order_acquire);
      if (!communicator) [[unlikely]]
        communicator = handle.enterSlowly();
    }
    Visit(const Visit &) = delete;
    Visit &operator=(const Visit &) = delete;
    ~Visit() {
      // Release: pairs with the load in `abort`, before it frees.
      handle.busy.store(false, std::memory_order_release);
    }

    /// Null unless it is ready for calls; `refusal` then says why.
    ccc::Communicator *get() const { return communicator; }
    ccc::Error refusal() const { return handle.refusal(); }

  private:
    cccComm &handle;
    ccc::Communicator *communicator;
  };

  struct Identity {
    uint32_t rank;
    uint32_t ranks;
    /// -1 if it has no GPU.
    int ordinal;
  };

  /// For the communicator that `task` will have in `slot`.
  cccComm(std::shared_ptr<ccc::Task> task, size_t slot);
  /// Waits for its task and its launches, frees the handle unless it was
  /// aborted, and returns its last `health`.
  static ccc::Status destroy(cccComm_t handle);
  /// Gives the communicator to a task that has yet to run. Not in a visit.
  void lend(const std::shared_ptr<ccc::Task> &borrower);

  /// In a visit. If requests are unfinished, this thread drives them whenever
  /// it waits, until another visits.
  void leaveToErrands(ccc::Communicator &visited);

  // Any thread may call the rest.
  /// Expires when the handle is freed.
  std::weak_ptr<void> life() const { return token; }
  /// Waits for its task, if it has one.
  void await();
  /// It is known from the end of the creation on.
  ccc::Result<Identity> identity();
  /// cccInProgress while it has a task in the background.
  ccc::Status health();
  void revoke();
  void abort();

private:
  ccc::Communicator *enterSlowly();
  [[gnu::cold]] ccc::Error refusal();
  /// Takes what the task has for it, if that is done. The mutex is held.
  void settle();
  /// Aborts the task, if there is one, and settles.
  void endTask();

  std::atomic<bool> busy{false};
  /// The communicator, while it may be visited and is no thread's errand.
  std::atomic<ccc::Communicator *> ready{nullptr};
  const std::shared_ptr<void> token = std::make_shared<char>();

  /// Guards the rest. No task takes it, and no visitor but in `enterSlowly`.
  std::mutex mutex;
  /// Null while there is a task.
  ccc::Content content;
  std::shared_ptr<ccc::Task> task;
  size_t slot;
  std::optional<Identity> known;
  bool isAborted = false;
  cccComm *abortedBefore = nullptr;
};

#endif // CCC_RUNTIME_COMM_HANDLE_H
