#include "runtime/bootstrap/Watchdog.h"

#include "runtime/base/Log.h"
#include "runtime/base/QuietThread.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/Clinic.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/bootstrap/Switchboard.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <vector>

namespace ccc {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};
constexpr std::chrono::milliseconds kLongestWaitInExit{500};

class Watchdog {
public:
  Status add(Member &member) {
    // A handler must not call exit() now, which needs `lifeMutex`.
    SignalBlock block;
    std::lock_guard lifeLock(lifeMutex);
    std::unique_lock lock(mutex);
    if (members.empty())
      if (Status started = startThread(lock); !started)
        return started;
    members.push_back(&member);
    lifelines.hold(member.board().lifeline(member.seat()));
    return {};
  }

  void remove(Member &member) {
    SignalBlock block;
    std::lock_guard lifeLock(lifeMutex);
    std::unique_lock lock(mutex);
    lifelines.release(member.board().lifeline(member.seat()));
    std::erase(members, &member);
    if (!members.empty())
      return;
    running = false;
    lock.unlock();
    changed.notify_all();
    switchboard.wake();
    pthread_join(thread, nullptr);
    clinic.close();
  }

  void wake() {
    SignalBlock block;
    // The thread is now either waiting, or yet to look at the switchboard.
    std::lock_guard lock(mutex);
    changed.notify_all();
  }

  void announceExit() {
    // A signal handler may have called exit() while this thread held a lock,
    // for which the service thread now waits with `mutex` held.
    auto deadline = Clock::now() + kLongestWaitInExit;
    if (std::unique_lock lifeLock = tryLockUntil(lifeMutex, deadline))
      for (Member *member : members)
        member->announceExit(deadline);
    switchboard.announceExit();
  }

private:
  Status startThread(std::unique_lock<std::mutex> &lock) {
    clinic.open();
    if (int error = startQuietThread<&Watchdog::run>(thread, *this)) {
      clinic.close();
      return makeError(cccSystemError, "cannot start the service thread: ",
                       describeErrno(error));
    }
    changed.wait(lock, [this] { return running; });
    return {};
  }

  void run() {
    pthread_setname_np(pthread_self(), "ccc-service");
    std::unique_lock lock(mutex);
    if (!lifelines.bindToThisThread())
      log(LogLevel::Warn, "this system has no robust futexes: if this process "
                          "dies, its peers will only see a timeout");
    running = true;
    changed.notify_all();
    for (auto nextTick = Clock::now() + kPeriod; running;) {
      try {
        serveUntil(nextTick, lock);
        if (running && Clock::now() >= nextTick) {
          nextTick = Clock::now() + kPeriod;
          tick();
        }
      } catch (const std::bad_alloc &) {
        writeLogLine("the service thread is out of memory; will try again");
        if (!lock)
          lock.lock();
      }
    }
  }

  void serveUntil(Clock::time_point end, std::unique_lock<std::mutex> &lock) {
    if (switchboard.isIdle()) {
      changed.wait_until(lock, end);
      return;
    }
    lock.unlock();
    bool isAsked = switchboard.serve(end);
    lock.lock();
    if (isAsked)
      for (Member *member : members)
        member->answerInquiry();
  }

  void tick() {
    for (Member *member : members) {
      member->checkPeers();
      member->answerInquiry();
      member->answerCheckup();
      member->runWatches();
    }
    clinic.tick(members);
    switchboard.tick();
  }

  Switchboard &switchboard = Switchboard::ofThisProcess();

  /// Held while the thread starts or ends, and taken before `mutex`. Either is
  /// enough to read `members`.
  std::mutex lifeMutex;
  pthread_t thread{};

  std::mutex mutex;
  std::condition_variable changed;
  bool running = false;
  std::vector<Member *> members;
  LifelineHolder lifelines;
  Clinic clinic;
};

/// A process that ends through exit() leaves its jobs; it does not die. That
/// takes effect when its lifelines are cut, so exit handlers that run after
/// this one can still communicate.
[[gnu::destructor]] void announceExit() {
  perProcess<Watchdog>().announceExit();
}

} // namespace

Status startWatching(Member &member) {
  return perProcess<Watchdog>().add(member);
}

void wakeWatchdog() { perProcess<Watchdog>().wake(); }

void stopWatching(Member &member) { perProcess<Watchdog>().remove(member); }

} // namespace ccc
