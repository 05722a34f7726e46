#include "runtime/bootstrap/Roots.h"

#include "runtime/base/Log.h"
#include "runtime/base/QuietThread.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/bootstrap/Root.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <mutex>

namespace ccc {
namespace {

using namespace std::chrono_literals;

constexpr auto kBusyTick = 20ms;
constexpr auto kIdleTick = 500ms;

/// A main thread that has called pthread_exit stays as a zombie.
bool isLastThread() {
  std::ifstream status("/proc/self/status");
  bool isZombie = false;
  for (std::string line; std::getline(status, line);) {
    isZombie |= line.starts_with("State:\tZ");
    if (line.starts_with("Threads:"))
      return isZombie && line == "Threads:\t2";
  }
  return false;
}

/// Each holds two descriptors.
size_t mostUnusedRoots() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 32, 1, 256);
}

class Roots {
public:
  Roots() {
    [[maybe_unused]] static bool isGuarded = (guardAgainstForks(), true);
  }

  /// Runs `change` on the roots, and then closes those that are done, and
  /// starts or stops the thread to suit.
  template <typename Change>
  Status edit(Change change) {
    // A handler must not call exit() or fork() now.
    SignalBlock block;
    std::lock_guard lifeLock(lifeMutex);
    std::unique_lock lock(mutex);
    Status status = change(*this);
    closeFinished();
    if (!roots.empty() && isRunning)
      return status;
    lock.unlock();
    stopThread();
    Status started = startThreadIfNeeded();
    return status ? started : status;
  }

  // The next four are for `edit`.
  Root *find(const std::string &name) const {
    for (const auto &[owner, root] : roots)
      if (root->name() == name)
        return root.get();
    return nullptr;
  }

  Result<Root *> open(const JobKey &key, std::string_view interfaces) {
    if (!poller) {
      auto opened = Poller::open();
      if (!opened)
        return tl::unexpected(opened.error());
      poller = std::move(*opened);
    }
    uint32_t owner = ++lastOwner;
    return Root::open(key, interfaces, *poller, owner)
        .map([&](std::unique_ptr<Root> root) {
          return root ? (roots[owner] = std::move(root)).get() : nullptr;
        });
  }

  void makeRoom() {
    size_t allowed = mostUnusedRoots(), unused = 0;
    for (auto root = roots.rbegin(); root != roots.rend(); ++root)
      if (!root->second->isInUse() && ++unused >= allowed)
        root->second->isSpent = true;
  }

  /// Does now what the thread is about to do.
  void catchUp() { serve(poller->peek()); }

  void stopAtExit() {
    std::lock_guard lifeLock(lifeMutex);
    stopThread();
  }

private:
  static void guardAgainstForks() {
    // A child of a process with threads may not start its own under
    // ThreadSanitizer, and programs that fork their ranks do not expect ours.
    static thread_local Roots *forking = nullptr;
    auto before = [] {
      forking = &perProcess<Roots>();
      forking->lifeMutex.lock();
      forking->stopThread();
    };
    auto inParent = [] {
      SignalBlock block;
      if (Status started = forking->startThreadIfNeeded(); !started)
        log(LogLevel::Warn, started.error().message);
      forking->lifeMutex.unlock();
    };
    auto inChild = [] {
      forking->roots.clear();
      forking->poller.reset();
      forking->lifeMutex.unlock();
    };
    pthread_atfork(before, inParent, inChild);
  }

  /// The thread must be stopped.
  Status startThreadIfNeeded() {
    isRunning = !roots.empty();
    int error = isRunning
                    ? startQuietThread<&Roots::run>(thread.emplace(), *this)
                    : EAGAIN;
    if (error == 0)
      return {};
    bool wasNeeded = std::exchange(isRunning, false);
    thread.reset();
    roots.clear();
    poller.reset();
    if (!wasNeeded)
      return {};
    return makeError(cccSystemError,
                     "cannot start the root's thread: ", describeErrno(error));
  }

  void stopThread() {
    if (!thread)
      return;
    {
      std::lock_guard lock(mutex);
      if (std::exchange(isRunning, false))
        poller->wake();
    }
    // The last thread of a process runs its exit handlers.
    if (!pthread_equal(*thread, pthread_self()))
      pthread_join(*thread, nullptr);
    thread.reset();
  }

  void run() {
    pthread_setname_np(pthread_self(), "ccc-root");
    std::unique_lock lock(mutex);
    for (auto nextTick = Clock::now() + kIdleTick; isRunning;) {
      try {
        step(nextTick, lock);
      } catch (const std::bad_alloc &) {
        writeLogLine("the root's thread is out of memory; will try again");
        if (!lock)
          lock.lock();
      }
      if (isRunning && roots.empty()) {
        isRunning = false;
        poller.reset();
      }
    }
  }

  void step(Clock::time_point &nextTick, std::unique_lock<std::mutex> &lock) {
    bool isBusy = std::ranges::any_of(
        roots, [](const auto &entry) { return entry.second->isBusy(); });
    if (isBusy)
      nextTick = std::min(nextTick, Clock::now() + kBusyTick);
    lock.unlock();
    std::vector<Token> tokens = poller->wait(nextTick);
    lock.lock();
    serve(tokens);
    if (Clock::now() >= nextTick) {
      nextTick = Clock::now() + kIdleTick;
      for (auto &[owner, root] : roots)
        root->tick();
      if (!isBusy && isLastThread())
        roots.clear();
    }
    closeFinished();
  }

  void serve(const std::vector<Token> &tokens) {
    for (Token token : tokens)
      if (auto root = roots.find(token.owner); root != roots.end())
        root->second->serve(token.item);
  }

  void closeFinished() {
    std::erase_if(roots,
                  [](const auto &entry) { return entry.second->isDone(); });
  }

  /// Held by whoever is not the thread, and taken before `mutex`.
  std::mutex lifeMutex;
  /// It may have ended.
  std::optional<pthread_t> thread;

  /// Guards the rest while there is a thread.
  std::mutex mutex;
  bool isRunning = false;
  std::shared_ptr<Poller> poller;
  /// By the owner of their tokens, so oldest first.
  std::map<uint32_t, std::unique_ptr<Root>> roots;
  uint32_t lastOwner = 0;
};

[[gnu::destructor]] void stopAtExit() { perProcess<Roots>().stopAtExit(); }

} // namespace

Result<Contact> openRoot(const JobKey &key, std::string_view interfaces) {
  Contact contact;
  return perProcess<Roots>()
      .edit([&](Roots &roots) {
        roots.makeRoom();
        return roots.open(key, interfaces).map([&](const Root *root) {
          contact = root->contact();
        });
      })
      .map([&] { return contact; });
}

void dismissRoot(const JobKey &key) {
  if (key.rootKind == RootKind::Maker && key.maker != processTag())
    std::ignore = Connection::open(doorOf(key));
}

Status RootLease::take(std::string_view interfaces) {
  if (taken)
    return {};
  return perProcess<Roots>().edit([&](Roots &roots) {
    Root *known = roots.find(key.name);
    Result<Root *> root = known ? known : roots.open(key, interfaces);
    return root.map([&](Root *held) {
      if (!held)
        return;
      held->isSpent |= !known;
      ++held->leases;
      taken = true;
    });
  });
}

bool RootLease::isRootBusy() const {
  bool isBusy = false;
  std::ignore = perProcess<Roots>().edit([&](Roots &roots) {
    const Root *root = roots.find(key.name);
    isBusy = root && root->isBusy();
    return Status();
  });
  return isBusy;
}

void RootLease::end(bool hasStarted) {
  bool isMaker = key.rootKind == RootKind::Maker && key.maker == processTag();
  if (!taken && !(hasStarted && isMaker))
    return;
  std::ignore = perProcess<Roots>().edit([&](Roots &roots) {
    if (Root *root = roots.find(key.name)) {
      root->leases -= taken && root->leases != 0 ? 1 : 0;
      root->isSpent |= hasStarted;
      if (root->isBusy())
        roots.catchUp();
    }
    return Status();
  });
  taken = false;
}

} // namespace ccc
