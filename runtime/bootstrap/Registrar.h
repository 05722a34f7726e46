// The root's work for one job: it hears from the first rank of each node who
// has come there, checks that all fit together, and makes the roster.
//
//   node: Hello, then Arrived for each rank
//   root: Several, once there is a second node; Complete, once all have come
//   node: Cards
//   root: Roster, to rank 0's node alone, from where it spreads along the tree
//   node: Started
//
// Either end may say Failed at any time. While the root knows of only one node
// it says nothing, so it can never harm a job that does not need it.

#ifndef CCC_RUNTIME_BOOTSTRAP_REGISTRAR_H
#define CCC_RUNTIME_BOOTSTRAP_REGISTRAR_H

#include "runtime/base/System.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Roster.h"
#include "runtime/socket/FramedSocket.h"

#include <map>
#include <optional>

namespace ccc {

class Reader;

/// Hello and Failed must never change, so that versions can be told apart.
enum class RootWord : uint8_t {
  Hello,
  Failed,
  Arrived,
  Several,
  Complete,
  Cards,
  Roster,
  Started
};

class Registrar {
public:
  /// `item` is that of the socket's token.
  void admit(uint32_t item, FramedSocket socket);
  void serve(uint32_t item);
  /// Ends the attempt if its time is up.
  void tick();
  /// The root stays so long to tell latecomers.
  void fail(const Error &error, Clock::duration stay);

  /// Whether no attempt is under way.
  bool isIdle() const { return nodes.empty() && attempt.nodes == 0; }
  bool hasStartedAJob() const { return hasServed; }

private:
  struct Node {
    FramedSocket socket;
    /// Of its first rank; empty until its hello.
    std::string description;
    /// Its ranks that have been seated, or told of a failure.
    uint32_t answered = 0;
    bool hasFailed = false;
  };
  struct Seat {
    std::string description;
    uint32_t node;
  };
  /// The earliest of all ranks'.
  struct Timeout {
    Clock::time_point end = Clock::time_point::max();
    std::chrono::nanoseconds length{0};
    std::string description;
  };
  struct Attempt {
    /// How many have said hello.
    uint32_t nodes = 0;
    Greeting first;
    /// The first rank of each node that has a name.
    std::map<std::string, std::string> names;
    std::map<uint32_t, Seat> seats;
    std::map<uint32_t, Card> cards;
    bool isComplete = false;
    Timeout timeout;
    std::optional<Error> failure;
    Clock::time_point closingTime;
    /// The largest rank count that anyone has claimed.
    uint32_t expected = 0;
    uint32_t answered = 0;
  };

  void serveOne(uint32_t item);
  /// Returns whether the message was well formed, as do the next four.
  bool hear(uint32_t item, Reader reader);
  bool hearHello(Node &node, Reader &reader);
  bool hearArrival(uint32_t item, Reader &reader);
  bool hearFailure(Node &node, Reader &reader);
  bool hearCards(uint32_t item, Reader &reader);
  void check(const Greeting &greeting, const std::string &name);
  void count(Node &node, uint32_t answered);
  void drop(uint32_t item);
  void completeIfAllCame();
  void sendRoster();
  void tellAll(std::string_view message);
  Error describeTimeout() const;
  void endAttempt();

  bool isSeveral() const { return attempt.nodes > 1; }

  std::map<uint32_t, Node> nodes;
  Attempt attempt;
  bool hasServed = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_REGISTRAR_H
