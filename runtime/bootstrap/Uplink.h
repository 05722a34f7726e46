// A node's connection to the job's root during start-up (see Registrar.h). The
// first rank to arrive on the node drives it, and what it hears goes on the
// board.
//
// The node may yet turn out to be the whole job. So it dials only after a
// while, and a root that is out of reach is no error.

#ifndef CCC_RUNTIME_BOOTSTRAP_UPLINK_H
#define CCC_RUNTIME_BOOTSTRAP_UPLINK_H

#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/socket/Dialer.h"
#include "runtime/socket/FramedSocket.h"

#include <optional>
#include <vector>

namespace ccc {

class Reader;

class Uplink {
public:
  /// All must outlive this.
  Uplink(const JoinRequest &request, const JobKey &key,
         const Greeting &greeting, Member &host, Clock::time_point firstDial);

  /// Does what can be done without waiting.
  void advance();
  /// What to wait for before the next `advance`. The descriptor may be -1.
  pollfd event() const;
  Clock::time_point nextAttempt() const;

  void reportArrival(uint32_t seat);
  /// How long the root should stay for latecomers, how many ranks this node has
  /// answered, and the largest rank count that any has claimed.
  void reportFailure(Clock::duration stay, uint32_t answered,
                     uint32_t expected);
  /// Returns whether all ranks of the node had posted theirs.
  bool reportCards();
  /// Says how start-up has ended, if the root has yet to hear, and hangs up.
  void close();

  /// Set once the root has heard from every rank.
  std::optional<uint64_t> session() const { return grantedSession; }
  /// Whether the root tells latecomers of the failure, so this node need not.
  bool isRelieved() const { return rootHasFailed; }

private:
  struct Seated {
    uint32_t seat;
    Clock::time_point deadline;
  };

  void connect();
  std::optional<Contact> findRoot();
  Status beginDialling(Contact root);
  void greet(Socket connected);
  void retryLater(const std::string &cause);
  void listen();
  bool hear(Reader reader);
  void loseRoot(const std::string &cause);
  void send(const std::string &message);
  void sendArrival(const Seated &seated);

  const JoinRequest &request;
  const JobKey &key;
  const Greeting &greeting;
  Member &host;
  const Board &board;

  Clock::time_point dialAt;
  std::chrono::milliseconds pause{1};
  std::optional<Connection> door;
  std::optional<Interfaces> interfaces;
  FileDescriptor epoll;
  std::optional<Dialer> dialer;
  std::optional<FramedSocket> socket;
  int descriptor = -1;
  bool isClosed = false;
  bool wasTurnedAway = false;

  std::vector<Seated> arrivals;
  /// The last report of it; empty if there is none.
  std::string failure;
  bool hasSentCards = false;
  bool rootHasFailed = false;
  std::optional<uint64_t> grantedSession;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_UPLINK_H
