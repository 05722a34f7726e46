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

struct Retired {
  std::mutex mutex;
  std::vector<std::unique_ptr<Holdings>> all;
};

uint32_t stageOf(const Holdings &holdings, uint32_t rank) {
  // Acquire: pairs with the store in `enter`.
  return holdings.ledgers[rank].stage.load(std::memory_order_acquire);
}

void enter(Holdings &holdings, Ledger::Stage stage) {
  // Release: pairs with the load in `stageOf`, before a peer frees its arena.
  holdings.ledgers[holdings.rank].stage.store(stage, std::memory_order_release);
}

void closeIfUnused(Holdings &holdings) {
  auto isLive = [&](uint32_t rank) {
    return stageOf(holdings, rank) == Ledger::kLive;
  };
  // Acquire: pairs with the decrement in `holdForGraph`.
  if (stageOf(holdings, holdings.rank) == Ledger::kClosed ||
      holdings.graphs.load(std::memory_order_acquire) != 0 ||
      std::ranges::any_of(holdings.housemates, isLive) ||
      !holdings.launchesHaveEnded())
    return;
  holdings.others.clear();
  holdings.launched.reset();
  enter(holdings, Ledger::kClosed);
}

bool allHaveClosed(const std::unique_ptr<Holdings> &holdings) {
  for (uint32_t rank = 0; rank < holdings->ledgers.size(); ++rank)
    if (stageOf(*holdings, rank) != Ledger::kClosed &&
        !holdings->segment->board().lifeline(rank).isCut())
      return false;
  return true;
}

/// Returns whether `watched` is left, and waits only for its peers.
bool sweep(const Holdings *watched) {
  auto &retired = perProcess<Retired>();
  std::lock_guard lock(retired.mutex);
  for (const auto &holdings : retired.all)
    closeIfUnused(*holdings);
  std::erase_if(retired.all, allHaveClosed);
  return std::ranges::any_of(retired.all, [&](const auto &holdings) {
    return holdings.get() == watched &&
           stageOf(*holdings, holdings->rank) == Ledger::kClosed;
  });
}

} // namespace

bool Holdings::launchesHaveEnded() const {
  return !launched || device->hasHappened(launched.get()).value_or(true);
}

Owned Holdings::holdForGraph() {
  // Relaxed: the thread that retires this is the owner too, or follows it.
  graphs.fetch_add(1, std::memory_order_relaxed);
  return {this, [](Holdings *holdings) {
            // Release: pairs with the load in `closeIfUnused`.
            holdings->graphs.fetch_sub(1, std::memory_order_release);
          }};
}

void retire(std::unique_ptr<Holdings> holdings) {
  const Holdings *watched = holdings.get();
  {
    auto &retired = perProcess<Retired>();
    std::lock_guard lock(retired.mutex);
    enter(*holdings, Ledger::kRetired);
    retired.all.push_back(std::move(holdings));
  }
  Clock::time_point deadline = Clock::now() + kLinger;
  while (sweep(watched) && Clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

void freeRetired() { sweep(nullptr); }

} // namespace ccc
