#include "runtime/bootstrap/Rendezvous.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Reception.h"
#include "runtime/bootstrap/UniqueId.h"

#include <algorithm>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// Null means that the attempt is worth repeating.
using Attempt = Result<std::unique_ptr<Member>>;

class Rendezvous {
public:
  Rendezvous(const JoinRequest &request, const JobKey &key)
      : name(key.name), greeting(makeGreeting(request, key.secret)),
        encodedGreeting(encodeGreeting(greeting)), timeout(request.timeout),
        deadline(Clock::now() + timeout) {}

  Result<std::unique_ptr<Member>> run() {
    // An answer may quote two greetings.
    if (encodedGreeting.size() > kMessageBytes / 4)
      return makeError(cccInvalidUsage,
                       "the settings that ranks compare are longer than ",
                       kMessageBytes / 4, " bytes");
    Attempt member = findSeat();
    if (!member)
      return member;
    return awaitStart(**member).map([&] { return std::move(*member); });
  }

private:
  Attempt findSeat() {
    for (auto pause = 100us;;
         pause = std::min<decltype(pause)>(2 * pause, 10ms)) {
      Attempt member = tryAsHost();
      if (member && !*member)
        member = tryAsGuest();
      if (!member || *member)
        return member;
      if (Clock::now() >= deadline)
        return tl::unexpected(timedOut("the first rank to arrive to answer"));
      waitForEvents({}, Clock::now() + pause);
    }
  }

  Attempt takeSeat(SharedFile file) {
    return Member::takeSeat(std::move(file), greeting.ranks, greeting.rank,
                            greeting.description);
  }

  Attempt tryAsHost() {
    Result<std::optional<Listener>> listener = Listener::open(name);
    if (!listener)
      return tl::unexpected(listener.error());
    if (!*listener)
      return nullptr;
    Attempt member = SharedFile::create().and_then(
        [this](SharedFile file) { return takeSeat(std::move(file)); });
    if (member)
      receiveRanks(std::move(**listener), **member, greeting, deadline);
    return member;
  }

  Attempt tryAsGuest() {
    Result<std::optional<Connection>> opened = Connection::open(name);
    if (!opened)
      return tl::unexpected(opened.error());
    if (!*opened)
      return nullptr;
    Connection &host = **opened;
    if (!host.peerIsSameUser())
      return makeError(cccInvalidUsage,
                       "another user holds the job's socket: all ranks must "
                       "run as one user");
    if (!host.send(encodedGreeting))
      return nullptr;

    Received answer = awaitAnswer(host);
    if (answer.kind != Received::Message)
      return nullptr;
    if (Status admitted = decodeAnswer(answer.bytes); !admitted)
      return tl::unexpected(admitted.error());
    if (!answer.attachment)
      return makeError(cccSystemError, "cannot receive the shared memory: ",
                       describeErrno(EMFILE));
    Attempt member = takeSeat(SharedFile(std::move(answer.attachment)));
    host.hangUp();
    return member;
  }

  Received awaitAnswer(Connection &host) const {
    for (;;) {
      pollfd event{host.descriptor(), POLLIN, 0};
      waitForEvents({&event, 1}, deadline);
      Received answer = host.receive();
      if (answer.kind != Received::NothingYet || Clock::now() >= deadline)
        return answer;
    }
  }

  Status awaitStart(Member &member) const {
    const Board &board = member.board();
    while (board.phase() == JobPhase::Gathering) {
      std::chrono::nanoseconds left = deadline - Clock::now();
      if (board.failed()) {
        // Whoever posted it may have died before ending the phase.
        board.endGathering(JobPhase::Abandoned);
      } else if (left > 0s) {
        board.waitWhileGathering(std::min<decltype(left)>(left, 200ms));
      } else {
        std::string absent = board.describeAbsent();
        member.fail(timedOut(absent.empty()
                                 ? "the first rank to arrive to start the job"
                                 : concat(absent, " to join")));
      }
    }
    if (board.phase() == JobPhase::Started)
      return {};
    return tl::unexpected(board.failure());
  }

  Error timedOut(const std::string &awaited) const {
    return {cccTimeout, concat(greeting.description, " timed out after ",
                               formatSeconds(timeout), " waiting for ", awaited,
                               " (see CCC_TIMEOUT)")};
  }

  std::string name;
  Greeting greeting;
  std::string encodedGreeting;
  std::chrono::nanoseconds timeout;
  Clock::time_point deadline;
};

} // namespace

Result<std::unique_ptr<Member>> meet(const JoinRequest &request) {
  return decodeUniqueId(request.id).and_then([&](const JobKey &key) {
    return Rendezvous(request, key).run();
  });
}

} // namespace ccc
