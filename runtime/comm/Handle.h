// What a cccComm_t points to: a communicator, and what lets another thread
// abort it at any moment.
//
// The aborting thread cannot know whether the owner is in a call, about to make
// one, or about to ask why the last one failed. So an abort frees the
// communicator but keeps the handle, which from then on returns the error.

#ifndef CCC_RUNTIME_COMM_HANDLE_H
#define CCC_RUNTIME_COMM_HANDLE_H

#include "runtime/comm/Communicator.h"

#include <atomic>
#include <memory>
#include <mutex>

struct cccComm {
public:
  /// The owner's use of the communicator, which an abort waits for. Visits do
  /// not nest.
  class Visit {
  public:
    explicit Visit(cccComm &handle) : handle(handle) {
      // Relaxed, with only a compiler fence: `abort` makes this thread execute
      // the full one, so either it sees `busy` or this sees `aborted`.
      handle.busy.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      // Acquire: pairs with the store in `abort`, which publishes `epitaph`.
      if (!handle.aborted.load(std::memory_order_acquire)) [[likely]]
        communicator = handle.communicator.get();
    }
    Visit(const Visit &) = delete;
    Visit &operator=(const Visit &) = delete;
    ~Visit() {
      // Release: pairs with the load in `abort`, before it frees.
      handle.busy.store(false, std::memory_order_release);
    }

    /// Null once aborted; `refusal` then says so.
    ccc::Communicator *get() const { return communicator; }
    const ccc::Error &refusal() const { return handle.epitaph; }

  private:
    cccComm &handle;
    ccc::Communicator *communicator = nullptr;
  };

  /// Joins the job, and stores the new handle in `result`.
  static ccc::Status create(const ccc::LaunchSettings &place,
                            const ccc::Settings &settings,
                            const ccc::DeviceChoice &device, cccComm_t *result);
  /// Waits for its launches, frees the handle unless it was aborted, and
  /// returns its last `health`.
  static ccc::Status destroy(cccComm_t handle);

  explicit cccComm(std::unique_ptr<ccc::Communicator> created);

  // Any thread may call the rest.
  uint32_t rank() const { return ownRank; }
  uint32_t ranks() const { return rankCount; }
  /// -1 if it has no GPU.
  int ordinal() const { return deviceOrdinal; }
  ccc::Status health();
  void abort();

private:
  std::atomic<bool> busy{false};
  std::atomic<bool> aborted{false};
  std::unique_ptr<ccc::Communicator> communicator;
  uint32_t ownRank;
  uint32_t rankCount;
  int deviceOrdinal;
  /// Keeps `health` and `abort` apart.
  std::mutex mutex;
  ccc::Error epitaph;
  cccComm *abortedBefore = nullptr;
};

#endif // CCC_RUNTIME_COMM_HANDLE_H
