// Each rank's last few collective calls, in shared memory, so that an error can
// say who passed what and who has not arrived.
//
// Only the rank's own thread publishes, into cache lines that no other rank
// writes and that only slow paths read. Any thread may read.
//
// Ranks on other nodes are known only from their reports, which they make when
// some rank inquires and when they leave.
//
// A call's tally is a hash of it and all before it. Comparing one word with a
// neighbour shows whether there is a mismatch to ask about.
//
// A captured call is published once, however often it is replayed. So two
// ranks' numbers mean the same only if they have captured the same calls.

#ifndef CCC_RUNTIME_COMM_CALLBOARD_H
#define CCC_RUNTIME_COMM_CALLBOARD_H

#include "runtime/base/Error.h"
#include "runtime/comm/Call.h"
#include "runtime/comm/Inquirer.h"

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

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
    /// Without `operators`, it leaves out one that a bundle defines.
    Signature signature(OwnOperators operators = {}) const;
    /// For Stamp::arguments.
    uint32_t hash() const;
    auto operator<=>(const Entry &) const = default;
  };

  /// The memory that the constructor takes.
  static Result<std::span<std::byte>> attach(Job &job);
  /// The first call's number is one more than `start`.
  CallBoard(Job &job, std::span<std::byte> region, uint64_t start,
            OwnOperators operators);
  CallBoard(const CallBoard &) = delete;
  ~CallBoard();

  /// Those that its entries can name.
  OwnOperators operators() const { return ownOperators; }

  /// Records this rank's next call and returns its number.
  uint64_t publish(Entry entry) {
    uint64_t number = published() + 1;
    // Relaxed: readers check each slot's own number.
    lastNumber.store(number, std::memory_order_relaxed);
    own->write(number, entry);
    hash = (std::rotl(hash, 29) ^ entry.count ^ uint64_t{entry.fields} << 32) *
           0x9E3779B97F4A7C15;
    // Release: pairs with the load in `tallyOf`, after `noteCapture`.
    tallies[number % kRemembered].store(number << 32 | hash >> 32,
                                        std::memory_order_release);
    return number;
  }
  /// Before publishing a call that a graph captures.
  void noteCapture();
  uint64_t published() const {
    // Relaxed: as the store above.
    return lastNumber.load(std::memory_order_relaxed);
  }

  /// After the rank's last call. Of two ranks that finish, at least one then
  /// knows of the other's last calls. It waits only for service threads.
  void finish();

  /// Only a long wait asks for reports and takes them in, which allocates.
  void noteWait(std::chrono::nanoseconds waited) const;
  // As Inquirer's.
  void noteLook() const { inquirer.noteLook(published()); }
  bool consult() const;
  /// Blocks until `consult` is true. Not for the service thread.
  void awaitReports() const;
  /// For a rank whose message has come: a short call is published just after
  /// its first sends. It waits a fraction of a second at most.
  void awaitPublication(uint32_t rank, uint64_t number) const;
  /// Whether `latest` was true of the rank at the last `consult`, or later.
  bool isKnown(uint32_t rank) const;

  /// A hash of the numbers of the captured calls; 0 if there are none.
  uint64_t capturesOf(uint32_t rank) const;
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
  /// The same, without taking in new reports.
  std::optional<Error> findKnownDisagreement() const;
  /// As `findDisagreement`, but nothing until `consult` is true: who is to
  /// blame depends on what all the others passed.
  std::optional<Error> confirmDisagreement() const;

  /// Tells the tally of the last call to all ranks of a job of one node, and
  /// otherwise to the neighbours in the tree.
  void tellTally() const;
  /// An error if one that they have told differs from this rank's.
  std::optional<Error> compareTallies() const;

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
    std::atomic<uint64_t> captures;
    /// The last that it has told.
    std::atomic<uint64_t> tally;
    /// Whether it is the last report of a rank on another node.
    std::atomic<bool> isFinal;

    void write(uint64_t number, Entry entry) {
      Slot &slot = slots[number % kRemembered];
      // Relaxed: the next store orders it, so a reader that sees the new count
      // cannot still see the old header.
      slot.header.store(0, std::memory_order_relaxed);
      // Release, both: they pair with the acquiring loads in `read`.
      slot.count.store(entry.count, std::memory_order_release);
      slot.header.store(number << 32 | entry.fields, std::memory_order_release);
    }
  };
  /// What has been heard of one rank on another node.
  struct Report {
    /// Null until then.
    std::atomic<History *> history;
    uint64_t version;
  };

  /// An empty one if nothing is known.
  const History &historyOf(uint32_t rank) const;
  /// The low half of the number, then the hash; 0 if it cannot be compared.
  uint64_t tallyOf(uint64_t number) const;
  std::string report(bool isFinal) const;
  void takeReports() const;
  bool hasFinished(uint32_t rank) const;
  static void takeReport(History &history, std::string_view bytes);
  std::optional<Entry> read(uint32_t rank, uint64_t number) const;
  Error describeDisagreement(uint64_t number, Entry mine, uint32_t other,
                             Entry theirs) const;

  /// By seat.
  std::span<History> histories;
  History *own;
  std::atomic<uint64_t> lastNumber;
  uint64_t hash = 0;
  Job &job;
  std::array<std::atomic<uint64_t>, kRemembered> tallies{};
  std::vector<const LoadedOperator *> ownOperators;

  mutable Inquirer inquirer;
  /// Held to take reports, but not to read what they said.
  mutable std::mutex reportsMutex;
  mutable uint64_t noticesTaken = 0;
  /// By rank; empty on one node.
  mutable std::vector<Report> reports;
  mutable std::vector<uint64_t> versionsHeard;
  mutable std::deque<History> remoteHistories;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_CALLBOARD_H
