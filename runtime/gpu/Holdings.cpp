#include "runtime/gpu/Holdings.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/bootstrap/Segment.h"

#include <algorithm>
#include <mutex>
#include <thread>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// Ranks that end together reach this point within a few milliseconds.
constexpr std::chrono::nanoseconds kLinger = 100ms;

uint32_t stageOf(const Holdings &holdings, uint32_t rank) {
  // Acquire: pairs with the store in `enter`.
  return holdings.ledgers[rank].stage.load(std::memory_order_acquire);
}

void enter(Holdings &holdings, Ledger::Stage stage) {
  // Release: pairs with the load in `stageOf`, before a peer frees its arena.
  holdings.ledgers[holdings.rank].stage.store(stage, std::memory_order_release);
}

bool isClosed(const Holdings &holdings) {
  return stageOf(holdings, holdings.rank) == Ledger::kClosed;
}

bool mayClose(const Holdings &holdings) {
  // Acquire: pairs with the decrement in `holdForGraph`.
  return !isClosed(holdings) &&
         holdings.graphs.load(std::memory_order_acquire) == 0 &&
         holdings.launchesHaveEnded();
}

bool allHaveClosed(const Holdings &holdings) {
  for (uint32_t rank : holdings.neighbours)
    if (stageOf(holdings, rank) != Ledger::kClosed &&
        !holdings.segment->board().isLifelineCut(rank))
      return false;
  return true;
}

/// Why a thread may wait for a GPU.
struct Occasion {
  /// That of the rank that it creates or ends.
  const Device *device;
  /// Creation may wait for that GPU in any case.
  bool creates;
};

/// The process's holdings. Nothing is freed under the mutex, so that no thread
/// waits for another thread's GPU.
class Depot {
public:
  void addLive(const Holdings &holdings) {
    std::lock_guard lock(mutex);
    live.push_back(&holdings);
  }

  void retire(std::unique_ptr<Holdings> holdings) {
    std::lock_guard lock(mutex);
    std::erase(live, holdings.get());
    retired.push_back(std::move(holdings));
  }

  void sweep(Occasion occasion) {
    while (std::unique_ptr<Holdings> holdings = take(occasion, mayClose)) {
      holdings->others.clear();
      holdings->launched.reset();
      std::lock_guard lock(mutex);
      enter(*holdings, Ledger::kClosed);
      retired.push_back(std::move(holdings));
    }
    while (std::unique_ptr<Holdings> holdings = take(occasion, allHaveClosed))
      holdings.reset();
  }

  bool waitsOnlyForOtherProcesses(const Holdings *watched) {
    std::lock_guard lock(mutex);
    auto found =
        std::ranges::find(retired, watched, &std::unique_ptr<Holdings>::get);
    return found != retired.end() && isClosed(*watched) &&
           std::ranges::all_of(watched->housemates, [&](uint32_t rank) {
             return stageOf(*watched, rank) == Ledger::kClosed;
           });
  }

private:
  /// Another thread's rank may have a kernel there that waits for this thread.
  bool mayWaitFor(const Device &device, Occasion occasion) const {
    bool isOwn = &device == occasion.device;
    return (isOwn && occasion.creates) ||
           std::ranges::none_of(live, [&](const Holdings *other) {
             return other->device.get() == &device && other->sharesProcess &&
                    (!isOwn || other->sharesDevice);
           });
  }

  std::unique_ptr<Holdings> take(Occasion occasion,
                                 bool (*isDue)(const Holdings &)) {
    std::lock_guard lock(mutex);
    auto found = std::ranges::find_if(retired, [&](const auto &holdings) {
      return mayWaitFor(*holdings->device, occasion) && isDue(*holdings);
    });
    if (found == retired.end())
      return nullptr;
    std::unique_ptr<Holdings> taken = std::move(*found);
    retired.erase(found);
    return taken;
  }

  std::mutex mutex;
  std::vector<const Holdings *> live;
  std::vector<std::unique_ptr<Holdings>> retired;
};

} // namespace

bool Holdings::launchesHaveEnded() const {
  return !mayRun || device->hasHappened(launched.get()).value_or(true);
}

Owned Holdings::holdForGraph() {
  // Relaxed: the thread that retires this is the owner too, or follows it.
  graphs.fetch_add(1, std::memory_order_relaxed);
  return {this, [](Holdings *holdings) {
            // Release: pairs with the load in `mayClose`.
            holdings->graphs.fetch_sub(1, std::memory_order_release);
          }};
}

void noteLive(const Holdings &holdings) {
  perProcess<Depot>().addLive(holdings);
}

void retire(std::unique_ptr<Holdings> holdings) {
  auto &depot = perProcess<Depot>();
  const Holdings *watched = holdings.get();
  Occasion occasion{holdings->device.get(), /*creates=*/false};
  depot.retire(std::move(holdings));
  depot.sweep(occasion);
  Clock::time_point deadline = Clock::now() + kLinger;
  while (depot.waitsOnlyForOtherProcesses(watched) && Clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
    depot.sweep(occasion);
  }
}

void freeRetired(const Device &device) {
  perProcess<Depot>().sweep({&device, /*creates=*/true});
}

} // namespace ccc
