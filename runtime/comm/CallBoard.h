// Each rank's last few collective calls, in shared memory, so that an error can
// say who passed what and who has not arrived.
//
// Only the rank's own thread publishes, into cache lines that no other rank
// writes and that only slow paths read. Any thread may read.
//
// A captured call is published once, however often it is replayed. So two
// ranks' numbers mean the same only if they have captured the same calls.

#ifndef CCC_RUNTIME_COMM_CALLBOARD_H
#define CCC_RUNTIME_COMM_CALLBOARD_H

#include "runtime/base/Error.h"
#include "runtime/comm/Call.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

namespace ccc {

class Job;

class CallBoard {
public:
  /// A signature in the form that the board stores.
  struct Entry {
    uint64_t count = 0;
    /// The other fields. Never 0.
    uint32_t fields = 0;

    static Entry of(const Signature &signature);
    Signature signature() const;
    /// For Stamp::arguments.
    uint32_t hash() const;
    auto operator<=>(const Entry &) const = default;
  };

  /// The memory that the constructor takes.
  static Result<std::span<std::byte>> attach(Job &job);
  CallBoard(const Job &job, std::span<std::byte> region);

  /// Records this rank's next call and returns its number, counting from 1.
  uint64_t publish(Entry entry) {
    uint64_t number = published() + 1;
    // Relaxed: readers check each slot's own number.
    lastNumber.store(number, std::memory_order_relaxed);
    Slot &slot = own->slots[number % kRemembered];
    // Relaxed: the next store orders it, so a reader that sees the new count
    // cannot still see the old header.
    slot.header.store(0, std::memory_order_relaxed);
    // Release, both: they pair with the acquiring loads in `read`.
    slot.count.store(entry.count, std::memory_order_release);
    slot.header.store(number << 32 | entry.fields, std::memory_order_release);
    return number;
  }
  /// Before publishing a call that a graph captures.
  void noteCapture();
  uint64_t published() const {
    // Relaxed: as the store above.
    return lastNumber.load(std::memory_order_relaxed);
  }

  bool hasCaptured(uint32_t rank) const { return capturesOf(rank) != 0; }
  /// Whether its numbers mean the same as this rank's.
  bool isInStep(uint32_t rank) const;
  /// The number of the last call that `rank` began; 0 if none.
  uint64_t latest(uint32_t rank) const;
  /// The signature of a call that `rank` began, unless it is forgotten.
  std::optional<Signature> lookUp(uint32_t rank, uint64_t number) const;
  /// The earliest of this rank's remembered calls that some rank in step began
  /// with other arguments.
  std::optional<Error> findDisagreement() const;

private:
  static constexpr uint64_t kRemembered = 64;

  struct Slot {
    /// The low half of the call's number, then Entry::fields; 0
    /// while the slot is empty or being written.
    std::atomic<uint64_t> header;
    std::atomic<uint64_t> count;
  };
  /// Ranks share no pair of cache lines.
  struct alignas(128) History {
    std::array<Slot, kRemembered> slots;
    /// A hash of the numbers of the captured calls; 0 if there are none.
    std::atomic<uint64_t> captures;
  };

  uint64_t capturesOf(uint32_t rank) const;
  std::optional<Entry> read(uint32_t rank, uint64_t number) const;
  Error describeDisagreement(uint64_t number, Entry mine, uint32_t other,
                             Entry theirs) const;

  std::span<History> histories;
  History *own;
  std::atomic<uint64_t> lastNumber{0};
  const Job &job;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_CALLBOARD_H
