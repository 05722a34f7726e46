#include "runtime/bootstrap/Reception.h"

#include <algorithm>
#include <list>
#include <vector>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// Bounds the descriptors that start-up needs.
constexpr size_t kVisitors = 16;
/// How soon the host notices a failure that is posted on the board.
constexpr auto kTick = 20ms;
/// How long to stay for latecomers after a rank has died, and when it is not
/// clear how many ranks there are.
constexpr auto kStayAfterDeath = 400ms;
constexpr auto kStayAfterMiscount = 2s;

struct Visitor {
  Connection connection;
  /// Set once it has been admitted. It hangs up when it has taken its seat.
  std::optional<uint32_t> rank;
};

class Reception {
public:
  Reception(Listener listener, Member &host, const Greeting &greeting,
            Clock::time_point deadline)
      : listener(std::move(listener)), host(host), board(host.board()),
        own(greeting), closingTime(deadline), expected(greeting.ranks),
        admitted(greeting.ranks) {
    admitted[own.rank] = own.description;
  }

  void run() {
    while (!isOver()) {
      waitForVisitors();
      visitors.remove_if([this](Visitor &visitor) { return !serve(visitor); });
      acceptVisitor();
    }
    listener.close();
    if (seated == own.ranks && !board.failed())
      board.endGathering(JobPhase::Started);
  }

private:
  bool isOver() {
    if (!board.failed())
      return seated == own.ranks || Clock::now() >= closingTime;
    if (!refusing)
      stayFor(kStayAfterDeath);
    return answered >= expected || Clock::now() >= closingTime || timedOut();
  }

  /// Whoever comes after a timeout is making a new attempt.
  bool timedOut() const {
    return board.failed() && board.failure().code == cccTimeout;
  }

  void stayFor(std::chrono::nanoseconds time) {
    refusing = true;
    closingTime = std::min(closingTime, Clock::now() + time);
  }

  std::list<Visitor>::iterator oldestStranger() {
    return std::ranges::find_if(
        visitors, [](const Visitor &visitor) { return !visitor.rank; });
  }

  bool canAccept() {
    return visitors.size() < kVisitors || oldestStranger() != visitors.end();
  }

  void waitForVisitors() {
    std::vector<pollfd> events;
    if (canAccept())
      events.push_back({listener.descriptor(), POLLIN, 0});
    for (const Visitor &visitor : visitors)
      events.push_back({visitor.connection.descriptor(), POLLIN, 0});
    waitForEvents(events, std::min(closingTime, Clock::now() + kTick));
  }

  void acceptVisitor() {
    if (!canAccept())
      return;
    Result<std::optional<Connection>> accepted = listener.accept();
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
      checkSeat(*visitor.rank);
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
    if (board.failed()) {
      visitor.connection.send(encodeAnswer(tl::unexpected(board.failure())));
      return false;
    }
    visitor.rank = guest.rank;
    admitted[guest.rank] = guest.description;
    if (visitor.connection.send(encodeAnswer({}), host.segment()->descriptor()))
      return true;
    checkSeat(guest.rank);
    return false;
  }

  /// Fails the job if `guest` does not fit into it.
  void check(const Greeting &guest) {
    if (guest.ranks != own.ranks) {
      host.fail({cccInvalidUsage,
                 concat("ranks disagree on the number of ranks: ",
                        own.description, " passed ", own.ranks, ", ",
                        guest.description, " passed ", guest.ranks)});
      stayFor(kStayAfterMiscount);
    } else if (!admitted[guest.rank].empty()) {
      host.fail({cccInvalidUsage,
                 concat("duplicate rank: both ", admitted[guest.rank], " and ",
                        guest.description, " joined as rank ", guest.rank)});
      stayFor(kStayAfterMiscount);
    } else if (std::string differences = findDifferences(own, guest);
               !differences.empty()) {
      host.fail({cccInvalidUsage, differences});
      // The rest are sure to come, and would be waited for anyway.
      refusing = true;
    }
  }

  void checkSeat(uint32_t rank) {
    if (board.presence(rank) != Presence::Absent)
      ++seated;
    else
      host.fail({cccRemoteError,
                 concat(admitted[rank], " died or failed during start-up")});
  }

  Listener listener;
  Member &host;
  const Board &board;
  const Greeting &own;
  Clock::time_point closingTime;
  /// Whether the job has failed, and `closingTime` allows for that.
  bool refusing = false;
  /// The largest rank count that anyone has claimed.
  uint32_t expected;
  /// Both count the host too.
  uint32_t answered = 1;
  uint32_t seated = 1;
  /// Descriptions by rank; empty for those still to come.
  std::vector<std::string> admitted;
  /// Oldest first.
  std::list<Visitor> visitors;
};

} // namespace

void receiveRanks(Listener listener, Member &host, const Greeting &greeting,
                  Clock::time_point deadline) {
  Reception(std::move(listener), host, greeting, deadline).run();
}

} // namespace ccc
