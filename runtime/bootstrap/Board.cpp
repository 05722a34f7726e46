#include "runtime/bootstrap/Board.h"

#include "runtime/base/System.h"

#include <array>

namespace ccc {
namespace {

/// A string of bounded length that can live in shared memory.
template <size_t Capacity>
class Text {
public:
  void assign(std::string_view text) {
    length = text.copy(characters.data(), Capacity);
    if (length < text.size())
      std::string_view("...").copy(&characters[Capacity - 3], 3);
  }
  std::string get() const { return {characters.data(), length}; }

private:
  size_t length;
  std::array<char, Capacity> characters;
};

} // namespace

struct alignas(Doorbell) Board::Header {
  /// One more than the rank whose record has the first error.
  std::atomic<uint32_t> failure;
  /// A JobPhase, as a word for futexes.
  std::atomic<uint32_t> phase;
};

/// Small, since watchdogs read every seat.
struct Board::Seat {
  Lifeline lifeline;
  std::atomic<Presence> presence;
};

/// Only its own rank writes it.
struct Board::Record {
  CoreSet cores;
  Text<128> description;
  cccResult_t code;
  Text<3072> message;
};

size_t Board::bytesFor(uint32_t ranks) {
  return sizeof(Header) +
         ranks * (sizeof(Doorbell) + sizeof(Seat) + sizeof(Record));
}

Board::Board(std::byte *memory, uint32_t ranks)
    : header(reinterpret_cast<Header *>(memory)),
      bells(reinterpret_cast<Doorbell *>(header + 1), ranks),
      seats(reinterpret_cast<Seat *>(bells.data() + ranks)),
      records(reinterpret_cast<Record *>(seats + ranks)) {}

Lifeline &Board::lifeline(uint32_t rank) const { return seats[rank].lifeline; }

void Board::arrive(uint32_t rank, std::string_view description) const {
  records[rank].cores = allowedCores();
  records[rank].description.assign(description);
  // Release publishes the record to `presence`.
  seats[rank].presence.store(Presence::Present, std::memory_order_release);
}

void Board::announceExit(uint32_t rank) const {
  Presence expected = Presence::Present;
  // Relaxed: it is acted on only after the lifeline is seen to be cut.
  seats[rank].presence.compare_exchange_strong(expected, Presence::Exiting,
                                               std::memory_order_relaxed);
}

void Board::leave(uint32_t rank) const {
  // Release publishes the rank's last messages to `presence`.
  seats[rank].presence.store(Presence::Left, std::memory_order_release);
  wakeAll();
}

Presence Board::presence(uint32_t rank) const {
  // Acquire pairs with `arrive` and `leave`.
  return seats[rank].presence.load(std::memory_order_acquire);
}

std::string Board::describe(uint32_t rank) const {
  return records[rank].description.get();
}

const CoreSet &Board::cores(uint32_t rank) const { return records[rank].cores; }

std::string Board::describeAbsent() const {
  std::string list;
  uint32_t absent = 0;
  for (uint32_t first = 0; first < ranks(); ++first) {
    uint32_t end = first;
    while (end < ranks() && presence(end) == Presence::Absent)
      ++end;
    if (end > first)
      list += concat(list.empty() ? "" : ", ", first);
    if (end > first + 1)
      list += concat(end == first + 2 ? ", " : "-", end - 1);
    absent += end - first;
    first = end;
  }
  return absent == 0 ? "" : concat(absent == 1 ? "rank " : "ranks ", list);
}

JobPhase Board::phase() const {
  // Acquire pairs with `endGathering`.
  return static_cast<JobPhase>(header->phase.load(std::memory_order_acquire));
}

void Board::endGathering(JobPhase outcome) const {
  auto expected = static_cast<uint32_t>(JobPhase::Gathering);
  // Release passes every rank's record, or the error, on to `phase`.
  if (header->phase.compare_exchange_strong(
          expected, static_cast<uint32_t>(outcome), std::memory_order_release))
    futexWakeAll(header->phase);
}

void Board::waitWhileGathering(std::chrono::nanoseconds limit) const {
  futexWait(header->phase, static_cast<uint32_t>(JobPhase::Gathering), limit);
}

const std::atomic<uint32_t> &Board::failureFlag() const {
  return header->failure;
}

bool Board::failed() const {
  // Relaxed: `failure` acquires the message.
  return header->failure.load(std::memory_order_relaxed) != 0;
}

Error Board::failure() const {
  // Acquire pairs with the release in `fail`.
  uint32_t poster = header->failure.load(std::memory_order_acquire);
  if (poster == 0)
    return {cccInternalError, "the job has not failed"};
  return {records[poster - 1].code, records[poster - 1].message.get()};
}

void Board::fail(uint32_t rank, const Error &error) const {
  if (!failed()) {
    records[rank].code = error.code;
    records[rank].message.assign(error.message);
    uint32_t none = 0;
    // Release publishes the record to `failure`.
    header->failure.compare_exchange_strong(none, rank + 1,
                                            std::memory_order_release);
  }
  endGathering(JobPhase::Abandoned);
  wakeAll();
}

void Board::wakeAll() const {
  for (Doorbell &bell : bells)
    bell.wake();
}

} // namespace ccc
