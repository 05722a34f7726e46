// The start of a job's shared memory, where ranks post who they are, whether
// they are still there, and what went wrong. A Board is a view of it. All-zero
// bytes are a job that nobody has joined, and a rank may die between any two
// stores without leaving it inconsistent.

#ifndef CCC_RUNTIME_BOOTSTRAP_BOARD_H
#define CCC_RUNTIME_BOOTSTRAP_BOARD_H

#include "runtime/base/Doorbell.h"
#include "runtime/base/Error.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Lifeline.h"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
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

/// It changes once, so all ranks agree on whether they have joined.
enum class JobPhase : uint32_t { Gathering, Started, Abandoned };

class Board {
public:
  static size_t bytesFor(uint32_t ranks);
  Board(std::byte *memory, uint32_t ranks);

  uint32_t ranks() const { return static_cast<uint32_t>(bells.size()); }
  Doorbell *doorbells() const { return bells.data(); }
  Lifeline &lifeline(uint32_t rank) const;

  /// Posts the calling thread's cores too.
  void arrive(uint32_t rank, std::string_view description) const;
  void announceExit(uint32_t rank) const;
  /// Rings every doorbell.
  void leave(uint32_t rank) const;
  Presence presence(uint32_t rank) const;
  /// For a rank that has arrived.
  std::string describe(uint32_t rank) const;
  const CoreSet &cores(uint32_t rank) const;
  /// "rank 2", "ranks 2, 5-7"; empty if all have arrived.
  std::string describeAbsent() const;

  JobPhase phase() const;
  /// Does nothing unless the job is still gathering.
  void endGathering(JobPhase outcome) const;
  /// It may return early.
  void waitWhileGathering(std::chrono::nanoseconds limit) const;

  /// Non-zero once the job has failed.
  const std::atomic<uint32_t> &failureFlag() const;
  bool failed() const;
  Error failure() const;
  /// Posts the error unless there is one already, and wakes every rank. One
  /// thread at a time may call it for `rank`.
  void fail(uint32_t rank, const Error &error) const;

private:
  struct Header;
  struct Seat;
  struct Record;

  void wakeAll() const;

  Header *header;
  std::span<Doorbell> bells;
  Seat *seats;
  Record *records;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_BOARD_H
