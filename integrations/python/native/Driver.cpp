#include "integrations/python/native/Driver.h"

#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

namespace ccc::python {

using namespace std::chrono_literals;

/// For how long without progress a poller spins, and then yields. After that it
/// naps, since no peer can wake it.
struct Driver::Manner {
  Seconds spinning;
  Seconds yielding;
};

namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kLongestNap = 1ms;
/// A nap adds at most this share to a wait.
constexpr double kNapShare = 1.0 / 16;
constexpr Seconds kGrace = 1s;

/// Written only in a child, before it has a second thread.
unsigned forks = 0;

unsigned countForks() {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

/// `end` ends the group. The first refusal says more than its result does.
template <typename End>
Status issueGroup(std::span<const Call> calls, cccComm_t comm,
                  cccStream_t stream, cccEnvelope_t *envelopes, End &&end) {
  Status status;
  cccGroupStart();
  for (const Call &call : calls) {
    status = issue(call, comm, stream, envelopes);
    if (!status) {
      // A refused operator does not spoil the group, so a refused call must.
      cccBarrier(nullptr, nullptr);
      cccGroupEnd();
      return status;
    }
    if (envelopes && call.function == Function::RecvTagged)
      ++envelopes;
  }
  return statusOf(end());
}

} // namespace

Driver::Driver(cccComm_t comm) : forksAtBirth(countForks()), comm(comm) {}

Driver::~Driver() { std::ignore = close(/*patient=*/false); }

bool Driver::isInherited() const { return forks != forksAtBirth; }

Driver::Lock Driver::enter() {
  Lock lock(mutex, std::try_to_lock);
  if (!lock) {
    queued.fetch_add(1, std::memory_order_relaxed);
    lock.lock();
    queued.fetch_sub(1, std::memory_order_relaxed);
  }
  return lock;
}

Status Driver::checkOpen() const {
  if (!isClosing)
    return {};
  return tl::unexpected(
      Error{cccInvalidUsage, "the communicator has been closed"});
}

Status Driver::startThread() {
  if (thread.joinable())
    return {};
  // It inherits the mask, and so leaves every signal to the application.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  Status status;
  try {
    thread = std::thread(&Driver::serve, this);
    pthread_setname_np(thread.native_handle(), "ccc-progress");
  } catch (const std::system_error &error) {
    status = tl::unexpected(
        Error{cccSystemError,
              std::string("cannot start a progress thread: ") + error.what()});
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return status;
}

Result<std::shared_ptr<Operation>>
Driver::start(std::span<const Call> calls, double timeout, bool inBackground) {
  auto operation = std::make_shared<Operation>();
  operation->timeout = timeout;
  for (const Call &call : calls) {
    operation->onlyCollectives &= call.isCollective();
    operation->onlyReceives &= call.isReceive();
    if (call.function == Function::RecvTagged)
      operation->envelopes.emplace_back();
  }

  Lock lock = enter();
  // Nothing may fail once the calls have started.
  if (running.size() == running.capacity())
    running.reserve(2 * running.size() + 1);
  Status status = checkOpen();
  if (status && inBackground)
    status = startThread();
  if (status)
    status = issueGroup(calls, comm, nullptr, operation->envelopes.data(),
                        [&] { return cccGroupEndAsync(&operation->request); });
  if (!status)
    return tl::unexpected(std::move(status).error());

  if (Seconds idle{}; test(*operation, idle))
    return operation;
  running.push_back(operation);
  if (waiters != 0)
    waitersAlarm.notify_all();
  else if (inBackground)
    threadAlarm.notify_one();
  return operation;
}

Status Driver::launch(std::span<const Call> calls, cccStream_t stream) {
  Lock lock = enter();
  return checkOpen().and_then([&] {
    return calls.size() == 1
               ? issue(calls.front(), comm, stream, nullptr)
               : issueGroup(calls, comm, stream, nullptr, cccGroupEnd);
  });
}

/// Whether it has ended. If not, `idle` falls to its time without progress.
bool Driver::test(Operation &operation, Seconds &idle) {
  if (operation.timeout != 0 && operation.timeout != timeoutInForce) {
    timeoutInForce = operation.timeout;
    // If the communicator refuses this, it fails the test too.
    cccCommSetTimeout(comm, timeoutInForce);
  }
  int done = 0;
  cccResult_t result = cccRequestTest(operation.request, &done);
  if (done) {
    finish(operation, statusOf(result));
    return true;
  }
  double seconds = 0;
  cccRequestGetIdleTime(operation.request, &seconds);
  idle = std::min(idle, Seconds(seconds));
  return false;
}

void Driver::finish(Operation &operation, Status outcome) {
  cccRequestFree(std::exchange(operation.request, nullptr));
  operation.outcome = std::move(outcome);
  // Release: publishes the outcome and the buffers to `isDone`.
  operation.done.store(true, std::memory_order_release);
  // Release: whoever sees the count finds the operation done.
  ended.fetch_add(1, std::memory_order_release);
  if (operation.eventFile >= 0)
    eventfd_write(operation.eventFile, 1);
  waitersAlarm.notify_all();
}

/// Returns the time since anything last moved.
Seconds Driver::poll() {
  Seconds idle = Seconds::max();
  // Collectives end in order, so those behind a running one need no test.
  bool isBehind = false;
  size_t count = std::erase_if(running, [&](const auto &operation) {
    if (isBehind && operation->onlyCollectives)
      return false;
    bool hasEnded = test(*operation, idle);
    isBehind |= !hasEnded && operation->onlyCollectives;
    return hasEnded;
  });
  return count == 0 ? idle : Seconds::zero();
}

void Driver::pause(Lock &lock, Seconds idle, const Manner &manner,
                   std::condition_variable &alarm) {
  if (idle > manner.yielding) {
    alarm.wait_for(lock, std::min(idle * kNapShare, kLongestNap));
    return;
  }
  lock.unlock();
  if (idle > manner.spinning)
    sched_yield();
  while (queued.load(std::memory_order_relaxed) != 0)
    sched_yield();
  lock.lock();
}

bool Driver::await(const Operation &operation, Seconds limit) {
  constexpr Manner kInForeground{30us, 2ms};
  if (operation.isDone())
    return true;
  Clock::time_point begin = Clock::now();
  Lock lock = enter();
  ++waiters;
  for (;;) {
    Seconds idle = poll();
    if (operation.isDone() || Clock::now() - begin >= limit)
      break;
    pause(lock, idle, kInForeground, waitersAlarm);
  }
  if (--waiters == 0 && !running.empty())
    threadAlarm.notify_one();
  return operation.isDone();
}

void Driver::serve() {
  // It shares its cores with the application's computing.
  constexpr Manner kInBackground{5us, 300us};
  Lock lock(mutex);
  while (comm) {
    if (running.empty() || waiters != 0)
      threadAlarm.wait(lock);
    else if (Seconds idle = poll(); !running.empty())
      pause(lock, idle, kInBackground, threadAlarm);
  }
}

void Driver::notify(Operation &operation, int eventFile) {
  Lock lock = enter();
  if (operation.isDone())
    eventfd_write(eventFile, 1);
  else
    operation.eventFile = eventFile;
}

Status Driver::health() {
  std::lock_guard lock(lifeMutex);
  cccResult_t result = cccSuccess;
  if (comm)
    cccCommGetAsyncError(comm, &result);
  if (result == cccSuccess)
    return {};
  return tl::unexpected(Error{result, cccGetLastError(comm)});
}

void Driver::abort() {
  std::lock_guard lock(lifeMutex);
  if (comm)
    cccCommAbort(comm);
}

void Driver::drain(bool patient) {
  std::vector<std::shared_ptr<Operation>> left;
  {
    Lock lock = enter();
    isClosing = true;
    left = running;
  }
  for (const auto &operation : left)
    if (patient && !operation->onlyReceives)
      await(*operation, Seconds::max());
  Clock::time_point begin = Clock::now();
  for (const auto &operation : left) {
    if (await(*operation, kGrace - (Clock::now() - begin)))
      continue;
    abort();
    await(*operation, Seconds::max());
  }
}

Status Driver::close(bool patient) {
  drain(patient);
  Lock lock = enter();
  std::unique_lock life(lifeMutex);
  cccComm_t ending = std::exchange(comm, nullptr);
  life.unlock();
  std::thread server = std::move(thread);
  lock.unlock();
  threadAlarm.notify_one();
  if (server.joinable())
    server.join();
  return ending ? statusOf(cccCommDestroy(ending)) : Status();
}

} // namespace ccc::python
