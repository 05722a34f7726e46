#include "runtime/socket/Acceptor.h"

#include "runtime/base/Log.h"
#include "runtime/socket/Handshake.h"
#include "runtime/socket/Stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <list>

namespace ccc {
namespace {

using namespace std::chrono_literals;
using namespace handshake;

/// Of a process, beyond one for each acceptor. A stranger has not knocked yet.
constexpr size_t kMostStrangers = 32;
/// Of one acceptor. A guest's knock was genuine. Further clients stay queued.
constexpr size_t kMostGuests = 128;
constexpr auto kLongestVisit = 10s;
/// So that a flood of clients cannot keep the thread from its other work.
constexpr int kAcceptsPerCall = 64;
constexpr auto kRestAfterFailure = 100ms;

/// Counts itself among the process's strangers. Relaxed: the count guards no
/// memory.
class StrangerTicket {
public:
  StrangerTicket() { count.fetch_add(1, std::memory_order_relaxed); }
  StrangerTicket(const StrangerTicket &) = delete;
  ~StrangerTicket() { count.fetch_sub(1, std::memory_order_relaxed); }
  static bool areTooMany() {
    return count.load(std::memory_order_relaxed) > kMostStrangers;
  }

private:
  static inline std::atomic<size_t> count{0};
};

struct Client {
  WatchedSocket socket;
  IpAddress peer;
  Clock::time_point expires;
  std::optional<StrangerTicket> stranger{std::in_place};
  size_t received = 0;
  Knock knock;
  Digest response{};
  Digest expected{};
};

Result<FileDescriptor> listenOn(const IpAddress &address, uint16_t port) {
  SocketAddress local = address.withPort(port);
  int family = local.storage.ss_family;
  FileDescriptor listener(
      socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener)
    return makeSystemError("cannot create a socket");
  tuneSocket(listener.get());
  if (family == AF_INET6)
    setOption(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // The kernel holds a client until it speaks, so a rank is seldom a stranger.
  setOption(listener.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT,
            kLongestVisit.count());
  // The last job's connections may linger on the port. Both listeners must
  // allow it, but one that does so before it is bound may be given a used port.
  setOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, port != 0);
  // The kernel cuts the backlog to net.core.somaxconn.
  if (bind(listener.get(), local.get(), local.length) < 0 ||
      listen(listener.get(), UINT16_MAX) < 0)
    return makeSystemError("cannot listen on TCP port ", port);
  setOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  return listener;
}

uint16_t portOf(const FileDescriptor &listener) {
  // The port has the same place in both families.
  sockaddr_in6 local{};
  socklen_t length = sizeof local;
  getsockname(listener.get(), reinterpret_cast<sockaddr *>(&local), &length);
  return ntohs(local.sin6_port);
}

} // namespace

class Acceptor::State {
public:
  State(FileDescriptor socket, Interfaces interfaces)
      : own(std::move(interfaces)), contact(own.contact(portOf(socket))),
        listener(std::move(socket), watch) {}

  Status startWatching(Watch given) {
    watch = given;
    listener = WatchedSocket(listener.release(), watch);
    return listener.await(EPOLLIN);
  }

  Result<std::vector<Admitted>> advance(const SecretFinder &findSecret) {
    std::vector<Admitted> admitted = serveClients(findSecret);
    Status status;
    if (restsUntil && Clock::now() >= *restsUntil)
      restsUntil.reset();
    if (!restsUntil)
      status = acceptClients(findSecret);
    if (auto watched = listener.await(restsUntil || isFull() ? 0 : EPOLLIN);
        !watched)
      status = watched;
    if (status)
      return admitted;
    restsUntil = Clock::now() + kRestAfterFailure;
    std::ignore = listener.await(0);
    // If the want lasts, a later call reports it.
    if (!admitted.empty())
      return admitted;
    return tl::unexpected(status.error());
  }

  Clock::time_point deadline() const {
    auto never = Clock::time_point::max();
    return std::min(restsUntil.value_or(never),
                    clients.empty() ? never : clients.front().expires);
  }

  const Contact &whereabouts() const { return contact; }

private:
  static bool isStranger(const Client &client) {
    return client.stranger.has_value();
  }
  bool isFull() const {
    return clients.size() - std::ranges::count_if(clients, isStranger) >=
           kMostGuests;
  }

  std::vector<Admitted> serveClients(const SecretFinder &findSecret) {
    std::vector<Admitted> admitted;
    if (clients.empty())
      return admitted;
    std::vector<pollfd> events;
    events.reserve(clients.size());
    for (const Client &client : clients)
      events.push_back({.fd = client.socket.get(), .events = POLLIN});
    auto now = Clock::now();
    poll(events.data(), events.size(), 0);
    auto event = events.begin();
    for (Client &client : clients) {
      Status status;
      if ((event++)->revents != 0)
        status = client.stranger ? hearKnock(client, findSecret)
                                 : hearResponse(client, admitted);
      if (status && client.socket && now >= client.expires)
        status = makeError(cccRemoteError, "it is too slow");
      if (!status)
        turnAway(client, status.error());
    }
    clients.remove_if([](const Client &client) { return !client.socket; });
    return admitted;
  }

  Status acceptClients(const SecretFinder &findSecret) {
    for (int turn = 0; turn < kAcceptsPerCall && !isFull(); ++turn) {
      SocketAddress peer;
      FileDescriptor socket(accept4(listener.get(), peer.get(), &peer.length,
                                    SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (socket) {
        greet(std::move(socket), *IpAddress::from(peer.get()), findSecret);
        continue;
      }
      if (errno == EAGAIN)
        break;
      // Other errors are those of one client.
      bool isWant = errno == EMFILE || errno == ENFILE || errno == ENOBUFS ||
                    errno == ENOMEM;
      if (isWant && !dropOldestStranger(0))
        return makeSystemError("cannot accept a connection");
    }
    return {};
  }

  void greet(FileDescriptor socket, const IpAddress &peer,
             const SecretFinder &findSecret) {
    Client &client = clients.emplace_back();
    client.socket = WatchedSocket(std::move(socket), watch);
    client.peer = peer;
    client.expires = Clock::now() + kLongestVisit;
    Status status = hearKnock(client, findSecret).and_then([&] {
      return client.socket.await(EPOLLIN);
    });
    if (!status) {
      turnAway(client, status.error());
      clients.pop_back();
    }
    if (StrangerTicket::areTooMany())
      dropOldestStranger(1);
  }

  bool dropOldestStranger(ptrdiff_t spared) {
    if (std::ranges::count_if(clients, isStranger) <= spared)
      return false;
    clients.erase(std::ranges::find_if(clients, isStranger));
    return true;
  }

  Status hearKnock(Client &client, const SecretFinder &findSecret) {
    auto isWhole = receive(client.socket.get(), client.knock, client.received);
    if (!isWhole || !*isWhole)
      return isWhole.map([](bool) {});
    auto hello = helloOf(client.knock);
    if (!hello)
      return makeError(cccRemoteError, "it does not speak ccc's protocol");
    auto refuse = [&](Verdict verdict, std::string_view cause) {
      std::ignore = send(client.socket.get(), Challenge{kAnswerMagic, verdict});
      return makeError(cccRemoteError, cause);
    };
    auto secret = findSecret(*hello);
    if (!secret)
      return refuse(Verdict::NotHere, "it wants another job or rank");
    if (!isGenuine(client.knock, *secret))
      return refuse(Verdict::WrongSecret, "it has another secret");
    if (!listensOn(localAddressOf(client.socket.get())))
      return refuse(Verdict::WrongInterface, "it came by another interface");
    return makeChallenge(client.knock, *secret)
        .and_then([&](const Challenge &challenge) {
          client.expected = makeResponse(client.knock, challenge, *secret);
          client.stranger.reset();
          return send(client.socket.get(), challenge);
        });
  }

  Status hearResponse(Client &client, std::vector<Admitted> &admitted) {
    int socket = client.socket.get();
    auto isWhole = receive(socket, client.response, client.received);
    if (!isWhole || !*isWhole)
      return isWhole.map([](bool) {});
    if (!areSame(client.response, client.expected))
      return makeError(cccRemoteError, "it failed the challenge");
    return send(socket, kWelcome).map([&] {
      std::string interface = own.nameOf(localAddressOf(socket));
      admitted.push_back(
          {*helloOf(client.knock), {client.socket.release(), interface}});
    });
  }

  bool listensOn(const IpAddress &local) const {
    return !own.isFiltered || (local.isLoopback() && own.network != 0) ||
           std::ranges::count(contact.addresses, local) != 0;
  }

  void turnAway(Client &client, const Error &why) const {
    log(LogLevel::Debug, "port ", contact.port, " turned away ",
        client.peer.text(), ": ", why.message);
    client.socket.close();
  }

  Interfaces own;
  Contact contact;
  Watch watch;
  WatchedSocket listener;
  /// Oldest first.
  std::list<Client> clients;
  std::optional<Clock::time_point> restsUntil;
};

Result<Acceptor> Acceptor::open(Interfaces own, uint16_t port) {
  bool onlyLoopback =
      own.isFiltered &&
      std::ranges::all_of(own.usable, [](const Interface &each) {
        return each.address.isLoopback();
      });
  // One socket for IPv6 and IPv4, or for IPv4 where there is no IPv6.
  auto listener =
      listenOn(onlyLoopback ? IpAddress::loopback() : IpAddress{}, port);
  if (!listener && !onlyLoopback)
    listener = listenOn(*IpAddress::parse("0.0.0.0"), port);
  if (!listener)
    return tl::unexpected(listener.error());
  if (localAddressOf(listener->get()).isV4())
    std::erase_if(own.usable,
                  [](const Interface &each) { return !each.address.isV4(); });
  return Acceptor(
      std::make_unique<State>(std::move(*listener), std::move(own)));
}

Acceptor::Acceptor(std::unique_ptr<State> state) : state(std::move(state)) {}
Acceptor::Acceptor(Acceptor &&) noexcept = default;
Acceptor &Acceptor::operator=(Acceptor &&) noexcept = default;
Acceptor::~Acceptor() = default;

const Contact &Acceptor::contact() const { return state->whereabouts(); }
Status Acceptor::watch(Watch watch) { return state->startWatching(watch); }
Clock::time_point Acceptor::deadline() const { return state->deadline(); }

Result<std::vector<Admitted>>
Acceptor::advance(const SecretFinder &findSecret) {
  return state->advance(findSecret);
}

} // namespace ccc
