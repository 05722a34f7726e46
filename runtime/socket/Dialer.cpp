#include "runtime/socket/Dialer.h"

#include "runtime/base/Log.h"
#include "runtime/socket/Handshake.h"
#include "runtime/socket/Stream.h"

#include <sys/epoll.h>

#include <algorithm>
#include <map>

namespace ccc {
namespace {

using namespace std::chrono_literals;
using namespace handshake;

constexpr auto kHeadStart = 250ms;
/// Silence there means a busy machine, which more attempts would not help.
constexpr auto kLoopbackHeadStart = 3s;
constexpr auto kFirstPause = 10ms;
constexpr auto kLongestPause = 500ms;
/// For the other addresses, in case the refusal came from another host.
constexpr auto kAfterRefusal = 5s;
/// A crowded acceptor may drop a connection before it has read the knock.
constexpr uint32_t kRetriesAfterDrop = 4;

/// What is awaited on one address.
enum class Stage : uint8_t { Turn, Connection, Challenge, Welcome, Retry, End };

struct Attempt {
  IpAddress address;
  Stage stage = Stage::Turn;
  WatchedSocket socket;
  /// Until then it holds the next back, or, at Stage::Retry, rests.
  Clock::time_point until;
  uint32_t failures = 0;
  std::string cause = "not tried";
  size_t received = 0;
  Knock knock;
  Challenge challenge;
};

/// Lower is better.
int rankOf(const IpAddress &address, const Interfaces &own, bool isNeighbour) {
  constexpr int kShared = 0, kSharedBridge = 1, kRouted = 2, kOwn = 3;
  int rank = kRouted;
  for (const Interface &interface : own.usable) {
    // Such as docker0's, which is the same on every host.
    if (interface.address == address && !isNeighbour)
      return kOwn;
    if (interface.sharesSubnetWith(address))
      rank = std::min(rank, interface.isLastResort ? kSharedBridge : kShared);
  }
  return rank;
}

std::vector<Attempt> planAttempts(const Contact &contact,
                                  const Interfaces &own) {
  bool isNeighbour = contact.network != 0 && contact.network == own.network;
  // A peer that lists nothing can be reached in no other way.
  bool byLoopback = isNeighbour || (contact.addresses.empty() &&
                                    contact.network == networkNamespace());
  std::multimap<int, IpAddress> ranked;
  for (const IpAddress &address : contact.addresses)
    if (!byLoopback || address != IpAddress::loopback())
      ranked.emplace(rankOf(address, own, isNeighbour), address);
  std::vector<Attempt> attempts;
  if (byLoopback)
    attempts.push_back({.address = IpAddress::loopback()});
  for (const auto &[rank, address] : ranked)
    attempts.push_back({.address = address});
  return attempts;
}

/// Null if the wanted peer has proved itself.
const char *findFault(const Attempt &attempt, std::string_view secret) {
  if (attempt.challenge.magic != kAnswerMagic)
    return "answered by something other than ccc";
  switch (attempt.challenge.verdict) {
  case Verdict::NotHere:
    return "answered by another job or rank";
  case Verdict::WrongSecret:
    return "the peer has a different secret";
  case Verdict::WrongInterface:
    return "the peer's CCC_SOCKET_IFNAME rules this address out";
  default:
    return isGenuine(attempt.knock, attempt.challenge, secret)
               ? nullptr
               : "answered by something that lacks the secret";
  }
}

} // namespace

class Dialer::State {
public:
  State(DialRequest given, const Interfaces &own, Watch watch)
      : request(std::move(given)), own(own), watch(watch),
        attempts(planAttempts(request.contact, own)) {}

  Result<std::optional<Socket>> advance() {
    now = Clock::now();
    bool isNextsTurn = true;
    for (Attempt &attempt : attempts) {
      if (attempt.stage == Stage::Turn
              ? isNextsTurn
              : attempt.stage == Stage::Retry && now >= attempt.until)
        start(attempt);
      if (attempt.socket && drive(attempt))
        return finish(attempt);
      if (attempt.stage == Stage::Welcome)
        break;
      isNextsTurn = isNextsTurn && !holdsBackNext(attempt);
    }
    auto hasEnded = [](const Attempt &a) { return a.stage == Stage::End; };
    if (now < request.giveUpAt && !std::ranges::all_of(attempts, hasEnded))
      return std::nullopt;
    return giveUp();
  }

  Clock::time_point deadline() const {
    if (!now)
      return Clock::now();
    Clock::time_point next = request.giveUpAt;
    for (const Attempt &attempt : attempts) {
      if (attempt.stage == Stage::Welcome)
        return request.giveUpAt;
      if (attempt.stage == Stage::Retry || holdsBackNext(attempt))
        next = std::min(next, attempt.until);
    }
    return next;
  }

private:
  bool holdsBackNext(const Attempt &attempt) const {
    return attempt.socket && attempt.failures == 0 && now < attempt.until;
  }

  void start(Attempt &attempt) {
    auto knock = makeKnock(request.hello, request.secret);
    if (!knock)
      return fail(attempt, knock.error().message, false);
    attempt.knock = *knock;
    attempt.received = 0;
    SocketAddress remote = attempt.address.withPort(request.contact.port);
    FileDescriptor made(socket(remote.storage.ss_family,
                               SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (made)
      tuneSocket(made.get());
    if (!made || (connect(made.get(), remote.get(), remote.length) < 0 &&
                  errno != EINPROGRESS))
      return fail(attempt, describeErrno(errno), false);
    attempt.socket = WatchedSocket(std::move(made), watch);
    attempt.stage = Stage::Connection;
    attempt.until =
        *now + (attempt.address.isLoopback() ? kLoopbackHeadStart : kHeadStart);
  }

  /// Returns whether this end has been admitted.
  bool drive(Attempt &attempt) {
    if (attempt.stage == Stage::Welcome)
      return hearWelcome(attempt);
    if (attempt.stage == Stage::Connection)
      knock(attempt);
    else
      hearChallenge(attempt);
    if (!attempt.socket)
      return false;
    bool toWrite = attempt.stage == Stage::Connection;
    if (auto watched = attempt.socket.await(toWrite ? EPOLLOUT : EPOLLIN);
        !watched)
      fail(attempt, watched.error().message, false);
    return false;
  }

  /// Sending tells whether the connection has been made, or why it failed.
  void knock(Attempt &attempt) {
    auto bytes = std::as_bytes(std::span(&attempt.knock, 1));
    auto sent = sendSome(attempt.socket.get(), bytes);
    if (!sent)
      fail(attempt, sent.error().message, false);
    else if (*sent == bytes.size())
      attempt.stage = Stage::Challenge;
    else if (*sent != 0)
      fail(attempt, describeErrno(ENOBUFS), true);
  }

  void hearChallenge(Attempt &attempt) {
    int socket = attempt.socket.get();
    auto isWhole = receive(socket, attempt.challenge, attempt.received);
    if (!isWhole)
      return fail(attempt, isWhole.error().message,
                  attempt.failures < kRetriesAfterDrop);
    if (!*isWhole)
      return;
    if (const char *fault = findFault(attempt, request.secret)) {
      wasTurnedAway = true;
      // Waiting will not change the peer's secret.
      bool isRefused = attempt.challenge.magic == kAnswerMagic &&
                       attempt.challenge.verdict == Verdict::WrongSecret;
      if (isRefused)
        request.giveUpAt = std::min(request.giveUpAt, *now + kAfterRefusal);
      return fail(attempt, fault, false);
    }
    auto sent = send(
        socket, makeResponse(attempt.knock, attempt.challenge, request.secret));
    if (!sent)
      return fail(attempt, sent.error().message, true);
    attempt.stage = Stage::Welcome;
    withdrawAllBut(attempt);
  }

  bool hearWelcome(Attempt &attempt) {
    char word = 0;
    auto isWhole = receive(attempt.socket.get(), word, attempt.received);
    if (!isWhole)
      fail(attempt, isWhole.error().message, true);
    else if (*isWhole && word != kWelcome)
      fail(attempt, "a malformed welcome", false);
    return word == kWelcome;
  }

  /// So that the peer admits this end only once.
  void withdrawAllBut(const Attempt &winner) {
    for (Attempt &attempt : attempts) {
      if (&attempt == &winner)
        continue;
      if (attempt.socket)
        attempt.cause = "no answer";
      attempt.socket.close();
      attempt.stage = Stage::End;
    }
  }

  void fail(Attempt &attempt, std::string cause, bool mayRetry) {
    attempt.socket.close();
    attempt.cause = std::move(cause);
    attempt.stage = mayRetry ? Stage::Retry : Stage::End;
    auto pause = kFirstPause * (1 << std::min(attempt.failures++, 8U));
    attempt.until = *now + std::min(pause, kLongestPause);
  }

  std::string describe(const Attempt &attempt) const {
    return concat(attempt.address.text(request.contact.port), ": ",
                  attempt.socket ? "no answer" : attempt.cause);
  }

  Socket finish(Attempt &winner) {
    std::string interface = own.nameOf(localAddressOf(winner.socket.get()));
    std::string passedOver;
    for (const Attempt *other = attempts.data(); other != &winner; ++other)
      passedOver +=
          concat(passedOver.empty() ? ", after " : "; ", describe(*other));
    log(passedOver.empty() ? LogLevel::Debug : LogLevel::Info, "reached ",
        winner.address.text(request.contact.port), " by ", interface,
        passedOver);
    return {winner.socket.release(), interface};
  }

  tl::unexpected<Error> giveUp() {
    if (attempts.empty())
      return makeError(cccRemoteError,
                       "the peer has only loopback, and is in another network");
    std::string causes = joined(
        attempts, "; ", [this](const Attempt &a) { return describe(a); });
    attempts.clear();
    return makeError(wasTurnedAway ? cccInvalidUsage : cccRemoteError, causes);
  }

  DialRequest request;
  const Interfaces &own;
  Watch watch;
  std::vector<Attempt> attempts;
  bool wasTurnedAway = false;
  /// When `advance` was last called.
  std::optional<Clock::time_point> now;
};

Dialer::Dialer(DialRequest request, const Interfaces &own, Watch watch)
    : state(std::make_unique<State>(std::move(request), own, watch)) {}
Dialer::Dialer(Dialer &&) noexcept = default;
Dialer &Dialer::operator=(Dialer &&) noexcept = default;
Dialer::~Dialer() = default;

Result<std::optional<Socket>> Dialer::advance() { return state->advance(); }
Clock::time_point Dialer::deadline() const { return state->deadline(); }

} // namespace ccc
