// The start of a node's shared memory, where its ranks post who they are,
// whether they are still there, and what went wrong. A Board is a view of it.
// All-zero bytes are a job that nobody has joined, and a rank may die between
// any two stores without leaving it inconsistent.
//
// Ranks get seats in the order in which they arrive. There is room for every
// rank of the job, but only the seats that are given out cost memory.

#ifndef CCC_RUNTIME_BOOTSTRAP_BOARD_H
#define CCC_RUNTIME_BOOTSTRAP_BOARD_H

#include "runtime/base/Doorbell.h"
#include "runtime/base/Error.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Lifeline.h"

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

enum class Presence : uint32_t {
  Absent,
  Present,
  /// Its process is in exit(), where it may still make calls.
  Exiting,
  Left,
};

/// It never goes back, and the last two are final, so all ranks of the node
/// agree on whether they have joined.
enum class JobPhase : uint32_t {
  Gathering,
  /// All ranks have come, to several nodes, and now connect to each other.
  Linking,
  Started,
  Abandoned
};

/// What the node knows of others while it gathers.
enum class Outlook : uint32_t { Nothing, RootIsOutOfReach, SeveralNodes };

/// What a rank posts when it takes its seat.
struct Arrival {
  uint32_t rank = 0;
  std::string description;
  std::chrono::nanoseconds timeout{0};
  /// What was left of it.
  std::chrono::nanoseconds patience{0};
};

class Board {
public:
  struct Extent {
    uint64_t offset, bytes;
  };

  static size_t bytesFor(uint32_t ranks);
  /// The memory that so many seats need, beyond the first page.
  static std::array<Extent, 3> extentsOf(uint32_t seats, uint32_t ranks);
  Board(std::byte *memory, uint32_t ranks);

  /// Of the whole job.
  uint32_t ranks() const { return rankCount; }
  uint32_t seats() const;
  /// Use Segment::addSeat.
  void addSeat() const;
  Doorbell *doorbells() const { return bells; }
  Lifeline &lifeline(uint32_t seat) const;

  /// Posts the calling thread's cores too.
  void arrive(uint32_t seat, const Arrival &arrival) const;
  void announceExit(uint32_t seat) const;
  /// Rings every doorbell.
  void leave(uint32_t seat) const;
  Presence presence(uint32_t seat) const;
  // For a seat that has been taken.
  Arrival arrival(uint32_t seat) const;
  uint32_t rankAt(uint32_t seat) const;
  std::string describe(uint32_t seat) const;
  const CoreSet &cores(uint32_t seat) const;
  /// For a rank of this node, once the job has started.
  bool isLifelineCut(uint32_t rank) const;
  /// Whether its process has ended without a goodbye.
  bool hasDied(uint32_t seat) const;

  /// Each service thread calls it ten times a second, with the last result.
  uint32_t beat(uint32_t seat, uint32_t lastBeat) const;
  /// Whether its process is there, but has not run while others have, for some
  /// tenths of a second.
  bool isStopped(uint32_t seat) const;

  /// For a job of one node. Both return the number of the latest checkup.
  uint64_t callCheckup() const;
  uint64_t checkup() const;

  /// An encoded Card, once, while the job is linking.
  void postCard(uint32_t seat, std::string_view card) const;
  /// Empty until it has been posted.
  std::string card(uint32_t seat) const;

  // Only the first rank to arrive writes these.
  void noteRootOutOfReach(std::string_view cause) const;
  void setOutlook(Outlook outlook) const;
  Outlook outlook() const;
  std::string whyRootIsOutOfReach() const;

  JobPhase phase() const;
  // None of these three changes a final phase.
  void beginLinking(uint64_t session) const;
  void start(uint32_t rounds = 0) const;
  void abandon() const;
  uint64_t session() const;
  uint32_t startRounds() const;
  /// It may return early.
  void waitWhile(JobPhase current, std::chrono::nanoseconds limit) const;

  /// Non-zero once the job has failed.
  const std::atomic<uint32_t> &failureFlag() const;
  bool failed() const;
  Error failure() const;
  /// Posts the error unless there is one already, and wakes every rank. One
  /// thread at a time may call it for `seat`.
  void fail(uint32_t seat, const Error &error) const;

private:
  struct Header;
  struct Seat;
  struct Record;

  void enter(JobPhase next) const;
  void wakeAll() const;

  uint32_t rankCount;
  Header *header;
  Doorbell *bells;
  Seat *places;
  Record *records;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_BOARD_H
