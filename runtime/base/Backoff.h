// The policy of a wait: spin, then yield, then sleep on the rank's doorbell.
//
//   Backoff backoff(job.doorbell(job.rank()), job.oversubscribed());
//   while (!poll())
//     if (backoff.pause())
//       ... give up if the job failed, a peer left or waited() is too long ...
//
// Only the doorbell's owner may wait on it, and it must poll between pauses.

#ifndef CCC_RUNTIME_BASE_BACKOFF_H
#define CCC_RUNTIME_BASE_BACKOFF_H

#include "runtime/base/Doorbell.h"
#include "runtime/base/IdleHook.h"

#include <chrono>
#include <cstdint>

namespace ccc {

/// Sleeps in the doorbell's place, for a wait that a ring alone would not end.
class Sleeper {
public:
  /// As Doorbell::sleep.
  virtual bool sleep(Doorbell &doorbell, std::chrono::nanoseconds limit) = 0;

protected:
  ~Sleeper() = default;
};

class Backoff {
public:
  /// A rank that competes for its core does not spin: the peer that it waits
  /// for may need that core. A long wait runs `onIdle` often, and so sleeps
  /// only briefly.
  Backoff(Doorbell &doorbell, bool oversubscribed, IdleHook onIdle = {},
          Sleeper *sleeper = nullptr)
      : doorbell(doorbell), onIdle(onIdle), sleeper(sleeper),
        spinLimit(oversubscribed ? 0 : kSpins) {}
  Backoff(const Backoff &) = delete;
  Backoff &operator=(const Backoff &) = delete;
  ~Backoff() { reset(); }

  /// Returns true when it is time for the slow checks: after about 2 ms without
  /// progress, and from then on when rung and at least every 16 ms.
  bool pause() {
    if (spins >= spinLimit)
      return yieldOrSleep();
    ++spins;
    relax();
    return false;
  }

  /// Call it after progress.
  void reset() {
    if (phase == Phase::Sleeping)
      doorbell.cancelSleep();
    phase = Phase::Spinning;
    spins = 0;
  }

  /// The time without progress, leaving out the spins.
  std::chrono::nanoseconds waited() const;

  static void relax() { __builtin_ia32_pause(); }

private:
  enum class Phase : uint8_t { Spinning, Yielding, Sleeping };
  /// Some tens of microseconds.
  static constexpr uint32_t kSpins = 1024;

  bool yieldOrSleep();

  Doorbell &doorbell;
  IdleHook onIdle;
  Sleeper *sleeper;
  uint32_t spinLimit;
  uint32_t spins = 0;
  Phase phase = Phase::Spinning;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds nextSleep{0};
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_BACKOFF_H
