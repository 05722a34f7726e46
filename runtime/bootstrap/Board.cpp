#include "runtime/bootstrap/Board.h"

#include "runtime/base/System.h"

#include <span>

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
  /// One more than the seat whose record has the first error.
  std::atomic<uint32_t> failure;
  /// A JobPhase, as a word for futexes.
  std::atomic<uint32_t> phase;
  std::atomic<uint32_t> seats;
  // Relaxed, both: a change of phase publishes them.
  std::atomic<uint64_t> session;
  std::atomic<uint32_t> startRounds;
  std::atomic<Outlook> outlook;
  /// Written in turn, so that the latest can be read meanwhile.
  std::array<Text<512>, 2> causes;
  std::atomic<uint32_t> latestCause;
  // Relaxed, these and Seat::beat: they guard no data.
  /// A clock that stands still while all of the node's ranks do.
  std::atomic<uint32_t> beat;
  std::atomic<uint64_t> checkup;
};

/// Small, since watchdogs read every seat.
struct Board::Seat {
  Lifeline lifeline;
  std::atomic<Presence> presence;
  /// The header's, when its service thread last ran.
  std::atomic<uint32_t> beat;
};

/// Only its own rank writes it.
struct Board::Record {
  uint32_t rank;
  std::chrono::nanoseconds timeout, patience;
  CoreSet cores;
  Text<128> description;
  std::atomic<bool> hasCard;
  /// The longest is under 1,000 bytes.
  Text<1024> card;
  cccResult_t code;
  Text<3072> message;
};

size_t Board::bytesFor(uint32_t ranks) {
  Extent last = extentsOf(ranks, ranks).back();
  return last.offset + last.bytes;
}

std::array<Board::Extent, 3> Board::extentsOf(uint32_t seats, uint32_t ranks) {
  size_t afterBells = sizeof(Header) + ranks * sizeof(Doorbell);
  return {{{sizeof(Header), seats * sizeof(Doorbell)},
           {afterBells, seats * sizeof(Seat)},
           {afterBells + ranks * sizeof(Seat), seats * sizeof(Record)}}};
}

Board::Board(std::byte *memory, uint32_t ranks)
    : rankCount(ranks), header(reinterpret_cast<Header *>(memory)),
      bells(reinterpret_cast<Doorbell *>(header + 1)),
      places(reinterpret_cast<Seat *>(bells + ranks)),
      records(reinterpret_cast<Record *>(places + ranks)) {}

uint32_t Board::seats() const {
  // Acquire pairs with `addSeat`, after which the seat has memory.
  return header->seats.load(std::memory_order_acquire);
}

void Board::addSeat() const {
  // Release pairs with `seats`.
  header->seats.fetch_add(1, std::memory_order_release);
}

Lifeline &Board::lifeline(uint32_t seat) const { return places[seat].lifeline; }

void Board::arrive(uint32_t seat, const Arrival &arrival) const {
  Record &record = records[seat];
  record.rank = arrival.rank;
  record.timeout = arrival.timeout;
  record.patience = arrival.patience;
  record.cores = allowedCores();
  record.description.assign(arrival.description);
  places[seat].beat.store(header->beat.load(std::memory_order_relaxed),
                          std::memory_order_relaxed);
  // Release publishes the record to `presence`.
  places[seat].presence.store(Presence::Present, std::memory_order_release);
}

void Board::announceExit(uint32_t seat) const {
  Presence expected = Presence::Present;
  // Relaxed: it is acted on only after the lifeline is seen to be cut.
  places[seat].presence.compare_exchange_strong(expected, Presence::Exiting,
                                                std::memory_order_relaxed);
}

void Board::leave(uint32_t seat) const {
  // Release publishes the rank's last messages to `presence`.
  places[seat].presence.store(Presence::Left, std::memory_order_release);
  wakeAll();
}

Presence Board::presence(uint32_t seat) const {
  // Acquire pairs with `arrive` and `leave`.
  return places[seat].presence.load(std::memory_order_acquire);
}

Arrival Board::arrival(uint32_t seat) const {
  return {rankAt(seat), describe(seat), records[seat].timeout,
          records[seat].patience};
}

uint32_t Board::rankAt(uint32_t seat) const { return records[seat].rank; }

std::string Board::describe(uint32_t seat) const {
  return records[seat].description.get();
}

const CoreSet &Board::cores(uint32_t seat) const { return records[seat].cores; }

bool Board::isLifelineCut(uint32_t rank) const {
  for (uint32_t seat = 0; seat < seats(); ++seat)
    if (rankAt(seat) == rank)
      return lifeline(seat).isCut();
  return false;
}

bool Board::hasDied(uint32_t seat) const {
  return lifeline(seat).isCut() && presence(seat) == Presence::Present;
}

uint32_t Board::beat(uint32_t seat, uint32_t lastBeat) const {
  // Only a thread that finds it unchanged advances it.
  if (header->beat.compare_exchange_strong(lastBeat, lastBeat + 1,
                                           std::memory_order_relaxed))
    ++lastBeat;
  places[seat].beat.store(lastBeat, std::memory_order_relaxed);
  return lastBeat;
}

bool Board::isStopped(uint32_t seat) const {
  constexpr int32_t kMissedBeats = 4;
  auto missed =
      static_cast<int32_t>(header->beat.load(std::memory_order_relaxed) -
                           places[seat].beat.load(std::memory_order_relaxed));
  return missed >= kMissedBeats && presence(seat) == Presence::Present &&
         !lifeline(seat).isCut();
}

uint64_t Board::callCheckup() const {
  return header->checkup.fetch_add(1, std::memory_order_relaxed) + 1;
}

uint64_t Board::checkup() const {
  return header->checkup.load(std::memory_order_relaxed);
}

void Board::postCard(uint32_t seat, std::string_view card) const {
  records[seat].card.assign(card);
  // Release publishes it to `card`.
  records[seat].hasCard.store(true, std::memory_order_release);
}

std::string Board::card(uint32_t seat) const {
  // Acquire pairs with `postCard`.
  return records[seat].hasCard.load(std::memory_order_acquire)
             ? records[seat].card.get()
             : "";
}

void Board::noteRootOutOfReach(std::string_view cause) const {
  if (whyRootIsOutOfReach() != cause) {
    // Relaxed: only this thread stores it.
    uint32_t next = header->latestCause.load(std::memory_order_relaxed) ^ 1;
    header->causes[next].assign(cause);
    // Release publishes the cause to `whyRootIsOutOfReach`.
    header->latestCause.store(next, std::memory_order_release);
  }
  setOutlook(Outlook::RootIsOutOfReach);
}

void Board::setOutlook(Outlook outlook) const {
  // Release publishes the cause to `outlook`.
  header->outlook.store(outlook, std::memory_order_release);
}

Outlook Board::outlook() const {
  // Acquire pairs with `setOutlook`.
  return header->outlook.load(std::memory_order_acquire);
}

std::string Board::whyRootIsOutOfReach() const {
  // Acquire pairs with `noteRootOutOfReach`.
  return header->causes[header->latestCause.load(std::memory_order_acquire)]
      .get();
}

JobPhase Board::phase() const {
  // Acquire pairs with `enter`.
  return static_cast<JobPhase>(header->phase.load(std::memory_order_acquire));
}

void Board::enter(JobPhase next) const {
  for (auto current = static_cast<uint32_t>(phase());
       current < static_cast<uint32_t>(JobPhase::Started);) {
    // Release passes every rank's record, or the error, on to `phase`.
    if (header->phase.compare_exchange_weak(
            current, static_cast<uint32_t>(next), std::memory_order_release))
      return futexWakeAll(header->phase);
  }
}

void Board::beginLinking(uint64_t session) const {
  header->session.store(session, std::memory_order_relaxed);
  enter(JobPhase::Linking);
}

void Board::start(uint32_t rounds) const {
  uint32_t none = 0;
  header->startRounds.compare_exchange_strong(none, rounds,
                                              std::memory_order_relaxed);
  enter(JobPhase::Started);
}

void Board::abandon() const { enter(JobPhase::Abandoned); }

uint64_t Board::session() const {
  return header->session.load(std::memory_order_relaxed);
}

uint32_t Board::startRounds() const {
  return header->startRounds.load(std::memory_order_relaxed);
}

void Board::waitWhile(JobPhase current, std::chrono::nanoseconds limit) const {
  futexWait(header->phase, static_cast<uint32_t>(current), limit);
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

void Board::fail(uint32_t seat, const Error &error) const {
  if (!failed()) {
    records[seat].code = error.code;
    records[seat].message.assign(error.message);
    uint32_t none = 0;
    // Release publishes the record to `failure`.
    header->failure.compare_exchange_strong(none, seat + 1,
                                            std::memory_order_release);
  }
  abandon();
  wakeAll();
}

void Board::wakeAll() const {
  for (Doorbell &bell : std::span(bells, seats()))
    bell.wake();
}

} // namespace ccc
