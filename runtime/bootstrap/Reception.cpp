#include "runtime/bootstrap/Reception.h"

#include <algorithm>
#include <list>
#include <map>
#include <vector>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// Bounds the descriptors that start-up needs.
constexpr size_t kVisitors = 16;
/// How soon the host notices a failure that is posted on the board. A process
/// may have thousands of nodes, which must not keep it busy.
constexpr auto kTick = 20ms;
constexpr auto kTickWithOtherNodes = 200ms;
constexpr auto kTimeForRoot = 2s;

struct Visitor {
  Connection connection;
  /// Set once it has been admitted. It hangs up when it has taken its seat.
  std::optional<uint32_t> rank;
  uint32_t seat = 0;
};

class Reception {
public:
  Reception(std::optional<Listener> listener, Member &host,
            const Greeting &greeting, Uplink &uplink, Pacer &pacer)
      : listener(std::move(listener)), host(host), board(host.board()),
        own(greeting), uplink(uplink), pacer(pacer), expected(greeting.ranks) {
    admitted[own.rank] = own.description;
    uplink.reportArrival(host.seat());
  }

  void run() {
    while (!isOver()) {
      waitForVisitors();
      visitors.remove_if([this](Visitor &visitor) { return !serve(visitor); });
      acceptVisitor();
      if (seated < own.ranks)
        uplink.advance();
      if (uplink.session())
        closeDoor();
    }
    if (board.failed())
      reportFailure();
    if (board.failed() || seated == own.ranks)
      uplink.close();
    closeDoor();
    if (board.failed())
      return;
    if (seated == own.ranks)
      board.start();
    else if (std::optional<uint64_t> session = uplink.session();
             session && visitors.empty())
      board.beginLinking(*session);
  }

private:
  bool isOver() {
    if (!board.failed())
      return seated == own.ranks || Clock::now() >= closingTime() ||
             (uplink.session() && visitors.empty());
    if (!stayUntil)
      stayFor(kStayAfterDeath);
    if (!std::exchange(hasReported, true))
      reportFailure();
    return answered >= expected || Clock::now() >= closingTime() ||
           timedOut() || uplink.isRelieved() || uplink.session();
  }

  Clock::time_point closingTime() const {
    return stayUntil ? std::min(*stayUntil, pacer.deadline())
                     : deadlineOf(pacer, board);
  }

  /// Whoever comes after a timeout is making a new attempt.
  bool timedOut() const {
    return board.failed() && board.failure().code == cccTimeout;
  }

  void stayFor(std::chrono::nanoseconds time) {
    stayUntil = std::min(pacer.deadline(), Clock::now() + time);
  }

  void reportFailure() {
    uplink.reportFailure(timedOut() ? 0s : closingTime() - Clock::now(),
                         answered, expected);
  }

  void closeDoor() {
    if (listener)
      listener->close();
    listener.reset();
    visitors.remove_if([](const Visitor &visitor) { return !visitor.rank; });
  }

  std::list<Visitor>::iterator oldestStranger() {
    return std::ranges::find_if(
        visitors, [](const Visitor &visitor) { return !visitor.rank; });
  }

  bool canAccept() {
    return listener &&
           (visitors.size() < kVisitors || oldestStranger() != visitors.end());
  }

  void waitForVisitors() {
    std::vector<pollfd> events{uplink.event()};
    if (canAccept())
      events.push_back({listener->descriptor(), POLLIN, 0});
    for (const Visitor &visitor : visitors)
      events.push_back({visitor.connection.descriptor(), POLLIN, 0});
    auto tick =
        board.outlook() == Outlook::SeveralNodes ? kTickWithOtherNodes : kTick;
    pacer.wait(events, std::min({closingTime(), uplink.nextAttempt(),
                                 Clock::now() + tick}));
  }

  void acceptVisitor() {
    if (!canAccept())
      return;
    Result<std::optional<Connection>> accepted = listener->accept();
    if (!accepted)
      return makeRoom(accepted.error());
    if (!*accepted || !(*accepted)->peerIsSameUser())
      return;
    // Silent clients cannot keep ranks out. A rank that was only slow retries.
    if (visitors.size() == kVisitors)
      visitors.erase(oldestStranger());
    visitors.push_back({std::move(**accepted)});
  }

  /// Most likely, this process has run out of descriptors.
  void makeRoom(const Error &error) {
    if (auto stranger = oldestStranger(); stranger != visitors.end()) {
      visitors.erase(stranger);
    } else if (visitors.empty()) {
      host.fail({error.code, concat(own.description, ' ', error.message)});
      stayFor(0s);
    }
  }

  /// Returns whether to keep the visitor.
  bool serve(Visitor &visitor) {
    Received received = visitor.connection.receive();
    if (received.kind == Received::NothingYet)
      return true;
    if (visitor.rank) {
      checkSeat(*visitor.rank, visitor.seat);
      return false;
    }
    std::optional<Greeting> guest = decodeGreeting(received.bytes, own.secret);
    return guest && !timedOut() && answer(visitor, *guest);
  }

  bool answer(Visitor &visitor, const Greeting &guest) {
    ++answered;
    expected = std::max(expected, guest.ranks);
    if (!board.failed())
      check(guest);
    if (!board.failed())
      addSeat(visitor);
    if (board.failed()) {
      visitor.connection.send(encodeAnswer(tl::unexpected(board.failure())));
      return false;
    }
    visitor.rank = guest.rank;
    admitted[guest.rank] = guest.description;
    if (visitor.connection.send(encodeAnswer(visitor.seat),
                                host.segment()->descriptor()))
      return true;
    checkSeat(guest.rank, visitor.seat);
    return false;
  }

  void addSeat(Visitor &visitor) {
    if (Result<uint32_t> seat = host.segment()->addSeat())
      visitor.seat = *seat;
    else
      host.fail({seat.error().code,
                 concat(own.description, ": ", seat.error().message)});
  }

  /// Fails the job if `guest` does not fit into it.
  void check(const Greeting &guest) {
    if (guest.ranks != own.ranks) {
      host.fail(makeMiscount(own, guest));
      stayFor(kStayAfterMiscount);
    } else if (admitted.contains(guest.rank)) {
      host.fail(
          makeDuplicate(guest.rank, admitted[guest.rank], guest.description));
      stayFor(kStayAfterMiscount);
    } else if (std::string differences = findDifferences(own, guest);
               !differences.empty()) {
      host.fail({cccInvalidUsage, differences});
      // The rest are sure to come, and would be waited for anyway.
      stayUntil = pacer.deadline();
    }
  }

  void checkSeat(uint32_t rank, uint32_t seat) {
    if (board.presence(seat) == Presence::Absent) {
      host.fail({cccRemoteError,
                 concat(admitted[rank], " died or failed during start-up")});
      return;
    }
    ++seated;
    uplink.reportArrival(seat);
  }

  std::optional<Listener> listener;
  Member &host;
  const Board &board;
  const Greeting &own;
  Uplink &uplink;
  Pacer &pacer;
  /// Set once the job has failed.
  std::optional<Clock::time_point> stayUntil;
  bool hasReported = false;
  /// The largest rank count that anyone has claimed.
  uint32_t expected;
  /// Both count the host too.
  uint32_t answered = 1;
  uint32_t seated = 1;
  /// Descriptions by rank.
  std::map<uint32_t, std::string> admitted;
  /// Oldest first.
  std::list<Visitor> visitors;
};

} // namespace

Clock::time_point deadlineOf(const Pacer &pacer, const Board &board) {
  return pacer.deadline() +
         (board.outlook() == Outlook::SeveralNodes ? kTimeForRoot : 0s);
}

void receiveRanks(std::optional<Listener> listener, Member &host,
                  const Greeting &greeting, Uplink &uplink, Pacer &pacer) {
  Reception(std::move(listener), host, greeting, uplink, pacer).run();
}

} // namespace ccc
