#include "runtime/bootstrap/Rendezvous.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Reception.h"
#include "runtime/bootstrap/Root.h"
#include "runtime/socket/Digest.h"

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// Null means that the attempt is worth repeating.
using Attempt = Result<std::unique_ptr<Member>>;

/// How soon a waiting rank looks whether the poster of a failure has died, and
/// a host whether the root has anything to say.
constexpr auto kSlice = 200ms;

std::string socketNameOf(const JobKey &key, const std::string &node) {
  if (node.empty())
    return key.name;
  auto hash =
      std::bit_cast<std::array<uint64_t, 4>>(keyedDigest(key.name, node));
  return concat(key.name, '-', hash[0]);
}

class Rendezvous {
public:
  Rendezvous(const JoinRequest &request, const JobKey &key)
      : request(request), key(key), name(socketNameOf(key, request.node)),
        greeting(makeGreeting(request, key.secret)),
        encodedGreeting(encodeGreeting(greeting)), pacer(request, key) {}

  Result<std::unique_ptr<Member>> run() {
    // An answer may quote two greetings.
    if (encodedGreeting.size() > kMessageBytes / 4)
      return makeError(cccInvalidUsage,
                       "the settings that ranks compare are longer than ",
                       kMessageBytes / 4, " bytes");
    if (isCutOffFromMaker())
      return makeError(
          cccSystemError, greeting.description,
          " cannot join: the id serves only the machine and network namespace "
          "where it was made, since cccGetUniqueId could not listen for other "
          "nodes; CCC_LOG=info there says why");
    Attempt member = findSeat();
    Status status =
        member ? awaitStart(**member) : tl::unexpected(member.error());
    if (uplink)
      uplink->close();
    if (status && (*member)->mesh())
      (*member)->mesh()->spreadBoard();
    else if (status && uplink)
      dismissRoot(key);
    pacer.finish(status);
    return status.map([&] { return std::move(*member); });
  }

private:
  bool isCutOffFromMaker() const {
    if (key.rootKind != RootKind::Local || key.maker <= kUnknownNamespace ||
        request.ranks == 1)
      return false;
    uint32_t own = networkNamespace();
    return own != kUnknownNamespace && own != key.maker;
  }

  Attempt findSeat() {
    if (!request.sharedMemory)
      return host(std::nullopt);
    for (auto pause = 100us;;
         pause = std::min<decltype(pause)>(2 * pause, 10ms)) {
      Attempt member = tryAsHost();
      if (member && !*member)
        member = tryAsGuest();
      if (!member || *member)
        return member;
      if (Clock::now() >= pacer.deadline())
        return tl::unexpected(
            pacer.isAborted() ? makeAbort(greeting.description)
                              : timedOut("the first rank to arrive to answer"));
      pacer.wait({}, Clock::now() + pause);
    }
  }

  Attempt takeSeat(std::shared_ptr<Segment> segment, uint32_t seat) {
    return Member::takeSeat(std::move(segment), seat,
                            {greeting.rank, greeting.description,
                             request.timeout, pacer.timeLeft()});
  }

  Attempt tryAsHost() {
    Result<std::optional<Listener>> listener = Listener::open(socketName());
    if (!listener)
      return tl::unexpected(listener.error());
    return *listener ? host(std::move(*listener)) : nullptr;
  }

  Attempt host(std::optional<Listener> listener) {
    Attempt member =
        SharedFile::create()
            .and_then([&](SharedFile file) {
              return Segment::open(std::move(file), greeting.ranks);
            })
            .and_then([&](const std::shared_ptr<Segment> &segment) {
              return segment->addSeat().and_then(
                  [&](uint32_t seat) { return takeSeat(segment, seat); });
            });
    if (!member)
      return member;
    pacer.becomeHost();
    uplink.emplace(request, key, greeting, **member, pacer.networkTime());
    receiveRanks(std::move(listener), **member, greeting, *uplink, pacer);
    return member;
  }

  Attempt tryAsGuest() {
    Result<std::optional<Connection>> opened = Connection::open(socketName());
    if (!opened)
      return tl::unexpected(opened.error());
    if (!*opened)
      return nullptr;
    Connection &host = **opened;
    if (!host.peerIsSameUser())
      return passOverOtherUser();
    if (!host.send(encodedGreeting))
      return nullptr;

    Received answer = awaitAnswer(host);
    if (answer.kind != Received::Message)
      return nullptr;
    Result<uint32_t> seat = decodeAnswer(answer.bytes);
    if (!seat)
      return tl::unexpected(seat.error());
    if (!answer.attachment)
      return makeError(cccSystemError, "cannot receive the shared memory: ",
                       describeErrno(EMFILE));
    Attempt member =
        Segment::open(SharedFile(std::move(answer.attachment)), greeting.ranks)
            .and_then([&](std::shared_ptr<Segment> segment) {
              return takeSeat(std::move(segment), *seat);
            });
    host.hangUp();
    return member;
  }

  /// Each user's ranks are a node of their own. The names cannot simply hold
  /// the user's id, since in containers different users have the same.
  Attempt passOverOtherUser() {
    if (key.rootKind == RootKind::Local)
      return makeError(cccInvalidUsage,
                       "another user holds the job's socket: all ranks must "
                       "run as one user");
    ++otherUsers;
    return nullptr;
  }

  std::string socketName() const {
    return otherUsers == 0 ? name : concat(name, '+', otherUsers);
  }

  Received awaitAnswer(Connection &host) {
    // A rank that is aborted needs a seat from which to say so.
    auto deadline = [this, asked = Clock::now()] {
      return std::max(pacer.deadline(), asked + kSlice);
    };
    for (;;) {
      pollfd event{host.descriptor(), POLLIN, 0};
      pacer.wait({&event, 1}, deadline());
      Received answer = host.receive();
      if (answer.kind != Received::NothingYet || Clock::now() >= deadline())
        return answer;
    }
  }

  Status awaitStart(Member &member) {
    const Board &board = member.board();
    for (JobPhase phase; (phase = board.phase()) < JobPhase::Started;) {
      if (board.failed())
        // Whoever posted it may have died before ending the phase.
        board.abandon();
      else if (phase == JobPhase::Linking && !member.mesh())
        link(member);
      else if (Clock::now() < deadlineOf(pacer, board))
        waitOnce(member, phase);
      else
        member.fail(pacer.isAborted() ? makeAbort(greeting.description)
                                      : explainTimeout(board));
    }
    if (board.phase() == JobPhase::Started)
      return {};
    return tl::unexpected(board.failure());
  }

  void link(Member &member) {
    Status linked =
        interfacesFor(key, request.interfaces).and_then([&](Interfaces own) {
          return member.link({member.board().session(), key.secret,
                              std::move(own), request.timeout});
        });
    if (!linked)
      member.fail({linked.error().code,
                   concat(greeting.description, ": ", linked.error().message)});
  }

  void waitOnce(Member &member, JobPhase phase) {
    const Board &board = member.board();
    auto until = std::min(deadlineOf(pacer, board), Clock::now() + kSlice);
    if (uplink && member.mesh()) {
      bool hasAllCards = uplink->reportCards();
      if (!hasAllCards) {
        cardPause = std::min<decltype(cardPause)>(2 * cardPause, kSlice);
        until = Clock::now() + cardPause;
      }
      if (!hasAllCards ||
          (awaitsRoster(board) && !member.mesh()->hasRoster())) {
        pollfd event = uplink->event();
        pacer.wait({&event, 1}, until);
        return uplink->advance();
      }
      uplink->advance();
    }
    board.waitWhile(phase, pacer.attend(until) - Clock::now());
  }

  static bool awaitsRoster(const Board &board) {
    for (uint32_t seat = 0; seat < board.seats(); ++seat)
      if (board.rankAt(seat) == 0)
        return true;
    return false;
  }

  Error explainTimeout(const Board &board) const {
    Outlook outlook = board.outlook();
    if (outlook == Outlook::SeveralNodes)
      return timedOut("the job's root to answer");
    std::vector<bool> isPresent(board.ranks());
    for (uint32_t seat = 0; seat < board.seats(); ++seat)
      if (board.presence(seat) != Presence::Absent)
        isPresent[board.rankAt(seat)] = true;
    std::string absent = describeAbsent(isPresent);
    if (absent.empty())
      return timedOut("the first rank to arrive to start the job");
    Error error = timedOut(concat(absent, " to join"));
    if (!pacer.rootProblem().empty())
      error.message += concat("; no other node can join, since the job's root ",
                              pacer.rootProblem());
    else if (outlook == Outlook::RootIsOutOfReach)
      error.message +=
          concat("; this node cannot reach the job's root, where nodes meet: ",
                 board.whyRootIsOutOfReach());
    else if (key.rootKind == RootKind::Local)
      error.message +=
          "; this id serves only one machine and network namespace";
    return error;
  }

  Error timedOut(std::string_view awaited) const {
    return makeJoinTimeout(greeting.description, request.timeout, awaited);
  }

  const JoinRequest &request;
  const JobKey &key;
  std::string name;
  uint32_t otherUsers = 0;
  Greeting greeting;
  std::string encodedGreeting;
  Pacer pacer;
  /// Only a host has one.
  std::optional<Uplink> uplink;
  std::chrono::microseconds cardPause{100};
};

} // namespace

Result<std::unique_ptr<Member>> rendezvous(const JoinRequest &request) {
  return decodeUniqueId(request.id).and_then([&](const JobKey &key) {
    return Rendezvous(request, key).run();
  });
}

} // namespace ccc
