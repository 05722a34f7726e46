// A communicator that any number of threads may use at once, and whose calls
// go on while nobody waits for them. It knows nothing of Python, so all of it
// runs without the GIL.
//
// Every host call is a request. A thread that waits for one polls them all, and
// when none does, a thread of the driver's own takes over. Nobody blocks inside
// libccc, so a pending receive never holds up another thread's send.

#ifndef CCC_INTEGRATIONS_PYTHON_NATIVE_DRIVER_H
#define CCC_INTEGRATIONS_PYTHON_NATIVE_DRIVER_H

#include "integrations/python/native/Call.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

namespace ccc::python {

using Seconds = std::chrono::duration<double>;

/// The host calls that were started together.
class Operation {
public:
  /// Acquire: pairs with the store in Driver::finish.
  bool isDone() const { return done.load(std::memory_order_acquire); }

  // To be read once it is done.
  Status outcome;
  /// One for each tagged receive.
  std::vector<cccEnvelope_t> envelopes;

private:
  friend class Driver;

  cccRequest_t request = nullptr;
  double timeout = 0;
  bool onlyCollectives = true;
  bool onlyReceives = true;
  int eventFile = -1;
  std::atomic<bool> done{false};
};

class Driver {
public:
  /// Owns `comm`.
  explicit Driver(cccComm_t comm);
  Driver(const Driver &) = delete;
  ~Driver();

  /// A forked child must neither use nor destroy its parent's drivers.
  bool isInherited() const;

  /// A `timeout` of 0 keeps that of the calls before. Unless `inBackground`,
  /// the caller must go on to await it.
  Result<std::shared_ptr<Operation>> start(std::span<const Call> calls,
                                           double timeout, bool inBackground);
  /// Whether it was done within `limit`.
  bool await(const Operation &operation, Seconds limit);
  /// Adds 1 to the eventfd once the operation is done, which may be now.
  void notify(Operation &operation, int eventFile);
  /// How many operations have ended. Acquire: pairs with `finish`.
  uint64_t finished() const { return ended.load(std::memory_order_acquire); }

  /// For calls on a GPU.
  Status launch(std::span<const Call> calls, cccStream_t stream);

  /// Gives `body`, which returns a cccResult_t, the communicator to itself.
  template <typename Body>
  Status exclusively(Body &&body) {
    Lock lock = enter();
    return checkOpen().and_then([&] { return statusOf(body(comm)); });
  }

  /// These two wait for no other thread's call.
  Status health();
  void abort();

  /// Aborts if operations are still running after a second. If `patient`, that
  /// starts once only receives are left. Returns the error that broke it.
  Status close(bool patient);

private:
  using Lock = std::unique_lock<std::mutex>;
  struct Manner;

  Lock enter();
  Status checkOpen() const;
  Status startThread();
  Seconds poll();
  bool test(Operation &operation, Seconds &idle);
  void finish(Operation &operation, Status outcome);
  void pause(Lock &lock, Seconds idle, const Manner &manner,
             std::condition_variable &alarm);
  void serve();
  void drain(bool patient);

  const unsigned forksAtBirth;
  /// Held, with `mutex`, to clear `comm`. Either is enough to read it.
  std::mutex lifeMutex;
  cccComm_t comm;

  /// Threads that wait for `mutex`, which pollers let go first. Relaxed: a
  /// hint.
  std::atomic<int> queued{0};
  std::atomic<uint64_t> ended{0};
  /// Guards the rest, and the use of `comm`.
  std::mutex mutex;
  std::vector<std::shared_ptr<Operation>> running;
  double timeoutInForce = 0;
  int waiters = 0;
  bool isClosing = false;
  std::condition_variable waitersAlarm, threadAlarm;
  std::thread thread;
};

} // namespace ccc::python

#endif // CCC_INTEGRATIONS_PYTHON_NATIVE_DRIVER_H
