#include "runtime/base/Backoff.h"

#include "runtime/base/Errands.h"
#include "runtime/base/System.h"

#include <sched.h>

#include <algorithm>

namespace ccc {

using namespace std::chrono_literals;

/// Longer than the usual skew between ranks, and a hundred times the cost of
/// being woken.
static constexpr std::chrono::nanoseconds kYieldTime = 2ms;
/// A ring can only be missed just as sleep is announced, so only the first
/// sleep after that needs to be short.
static constexpr std::chrono::nanoseconds kFirstSleep = 250us;
static constexpr std::chrono::nanoseconds kLongestSleep = 16ms;
/// No ring announces the work of the idle hook or of errands.
static constexpr std::chrono::nanoseconds kLongestSleepBesideWork = 2ms;
/// Waits for a peer that is merely late do not pay for the idle hook.
static constexpr std::chrono::nanoseconds kIdleTime = 100us;

bool Backoff::yieldOrSleep() {
  if (phase == Phase::Spinning) {
    phase = Phase::Yielding;
    start = Clock::now();
    sched_yield();
    return false;
  }
  if (onIdle.function && waited() >= kIdleTime)
    onIdle.function(onIdle.context);
  Errands::State errands = Errands::runThisThreads();
  if (phase == Phase::Yielding) {
    if (waited() < kYieldTime) {
      sched_yield();
      return false;
    }
    phase = Phase::Sleeping;
    nextSleep = kFirstSleep;
  } else if (errands != Errands::kAdvanced) {
    bool rung = sleeper ? sleeper->sleep(doorbell, nextSleep)
                        : doorbell.sleep(nextSleep);
    std::chrono::nanoseconds longest =
        onIdle.function || errands == Errands::kBlocked
            ? std::clamp(waited() / 64, kFirstSleep, kLongestSleepBesideWork)
            : kLongestSleep;
    nextSleep = rung ? kFirstSleep : std::min(2 * nextSleep, longest);
  }
  // The caller's checks and poll come between this and the next sleep.
  doorbell.announceSleep();
  return true;
}

std::chrono::nanoseconds Backoff::waited() const {
  return phase == Phase::Spinning ? 0ns : Clock::now() - start;
}

} // namespace ccc
