// How a rank that sleeps is woken. A doorbell lives in shared memory, where
// all-zero bytes are a valid one. One thread, its owner, sleeps on it; any
// thread of any process may ring it.
//
// The owner announces, polls once more, and then sleeps. `ring` has no fence,
// so it can miss an announcement made in the same instant: every sleep must be
// bounded. Backoff does all this.

#ifndef CCC_RUNTIME_BASE_DOORBELL_H
#define CCC_RUNTIME_BASE_DOORBELL_H

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ccc {

/// Two cache lines, since processors fetch them in pairs.
class alignas(128) Doorbell {
public:
  /// Call it after publishing what the owner may be waiting for.
  void ring() {
    // Relaxed: only a hint. The message has its own release and acquire.
    if (state.load(std::memory_order_relaxed) != kAwake) [[unlikely]]
      wake();
  }
  /// As `ring`, but never missed, at the price of writing the cache line.
  void wake();

  void announceSleep();
  /// Returns whether the bell was rung since `announceSleep`. It may return
  /// early for no reason.
  bool sleep(std::chrono::nanoseconds limit);
  void cancelSleep() {
    // Relaxed: a ringer that misses it makes one needless system call.
    state.store(kAwake, std::memory_order_relaxed);
  }

private:
  static constexpr uint32_t kAwake = 0, kAsleep = 1;
  std::atomic<uint32_t> state{kAwake};
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_DOORBELL_H
