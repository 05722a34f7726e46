#include "runtime/bootstrap/Uplink.h"

#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Root.h"
#include "runtime/bootstrap/Wire.h"

#include <sys/epoll.h>

namespace ccc {

using namespace std::chrono_literals;

static constexpr auto kLongestPause = 200ms;
static constexpr auto kLongestDial = 30s;

Uplink::Uplink(const JoinRequest &request, const JobKey &key,
               const Greeting &greeting, Member &host,
               Clock::time_point firstDial)
    : request(request), key(key), greeting(greeting), host(host),
      board(host.board()), dialAt(firstDial) {
  // Now, so that a mistake shows however soon the ranks gather.
  if (request.interfaces.empty())
    return;
  if (Result<Interfaces> listed = interfacesFor(key, request.interfaces))
    interfaces = std::move(*listed);
  else
    host.fail({listed.error().code,
               concat(greeting.description, ": ", listed.error().message)});
}

void Uplink::advance() {
  if (!isClosed && !socket && Clock::now() >= dialAt)
    connect();
  if (socket)
    listen();
}

pollfd Uplink::event() const {
  if (socket)
    return {descriptor,
            static_cast<short>(socket->isFlushed() ? POLLIN : POLLIN | POLLOUT),
            0};
  return {door ? door->descriptor() : epoll.get(), POLLIN, 0};
}

Clock::time_point Uplink::nextAttempt() const {
  if (dialer)
    return dialer->deadline();
  return isClosed || socket || door ? Clock::time_point::max() : dialAt;
}

std::optional<Contact> Uplink::findRoot() {
  if (key.rootKind != RootKind::Local)
    return key.root;
  if (!door)
    door = Connection::open(doorOf(key)).value_or(std::nullopt);
  Received answer{Received::Closed};
  if (door && door->peerIsSameUser())
    answer = door->receive();
  if (answer.kind == Received::NothingYet)
    return std::nullopt;
  door.reset();
  std::string_view bytes = answer.bytes;
  std::optional<Contact> root = Contact::decode(bytes);
  if (!root)
    retryLater("");
  return root;
}

Status Uplink::beginDialling(Contact root) {
  if (!interfaces) {
    // There is no filter, or a bad one of which the other nodes should hear.
    Result<Interfaces> listed = interfacesFor(key, "");
    if (!listed)
      return tl::unexpected(listed.error());
    interfaces = std::move(*listed);
  }
  epoll.reset(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll)
    return makeSystemError("cannot create an epoll set");
  // In time for a timeout to say what was tried.
  auto patience =
      std::min<Clock::duration>(request.timeout / 4 * 3, kLongestDial);
  dialer.emplace(DialRequest{.contact = std::move(root),
                             .hello = {key.name, greeting.rank},
                             .secret = key.secret,
                             .giveUpAt = Clock::now() + patience},
                 *interfaces, Watch{epoll.get()});
  return {};
}

void Uplink::connect() {
  if (!dialer) {
    std::optional<Contact> root = findRoot();
    if (!root)
      return;
    if (Status begun = beginDialling(std::move(*root)); !begun)
      return retryLater(begun.error().message);
  }
  Result<std::optional<Socket>> dialled = dialer->advance();
  if (dialled && !*dialled)
    return;
  dialer.reset();
  epoll.reset();
  if (dialled)
    return greet(std::move(**dialled));
  // A root that has turned this node away may then give up and close its port.
  bool isTurnedAway = dialled.error().code == cccInvalidUsage;
  retryLater(isTurnedAway || !wasTurnedAway ? dialled.error().message : "");
  wasTurnedAway |= isTurnedAway;
}

void Uplink::retryLater(const std::string &cause) {
  if (!cause.empty())
    board.noteRootOutOfReach(cause);
  dialAt = Clock::now() + pause;
  pause = std::min(2 * pause, kLongestPause);
}

void Uplink::greet(Socket connected) {
  descriptor = connected.descriptor.get();
  auto framed =
      FramedSocket::open(std::move(connected), {}, kLongestControlMessage);
  if (!framed)
    return retryLater(framed.error().message);
  socket = std::move(*framed);
  wasTurnedAway = false;
  board.setOutlook(Outlook::Nothing);
  Greeting own = greeting;
  own.secret.clear();
  send(encode(RootWord::Hello, encodeGreeting(own),
              request.sharedMemory ? request.node : ""));
  for (const Seated &seated : arrivals)
    sendArrival(seated);
  if (!failure.empty())
    send(failure);
}

void Uplink::send(const std::string &message) {
  // A broken connection shows when it is read, after all that the root said.
  if (socket)
    std::ignore = socket->send(message);
}

void Uplink::listen() {
  std::ignore = socket->flush();
  for (;;) {
    Result<std::optional<std::string>> message = socket->receive();
    if (!message)
      return loseRoot(message.error().message);
    if (!*message)
      return;
    if (!hear(Reader(**message)))
      return loseRoot("it sent a malformed message");
  }
}

bool Uplink::hear(Reader reader) {
  RootWord word{};
  Error error;
  std::string_view roster;
  uint64_t session = 0;
  if (!reader.get(word))
    return false;
  if (word == RootWord::Several) {
    board.setOutlook(Outlook::SeveralNodes);
  } else if (word == RootWord::Complete && reader.get(session)) {
    grantedSession = session;
  } else if (word == RootWord::Roster && host.mesh() && reader.get(roster)) {
    return host.mesh()->spreadRoster(roster);
  } else if (word == RootWord::Failed && reader.get(error)) {
    rootHasFailed = true;
    if (board.phase() != JobPhase::Started)
      host.fail(error);
  } else {
    return false;
  }
  return true;
}

void Uplink::loseRoot(const std::string &cause) {
  socket.reset();
  if (!rootHasFailed && board.outlook() != Outlook::SeveralNodes)
    return retryLater(cause);
  isClosed = true;
  // The root hangs up when any node has started, and by then all have a roster.
  if (!host.mesh() || !host.mesh()->hasRoster())
    host.fail({cccRemoteError,
               concat(greeting.description, " lost the job's root, ",
                      key.rootKind == RootKind::Maker ? "which made the id, "
                      : key.rootKind == RootKind::FirstRank ? "rank 0, "
                                                            : "another rank, ",
                      "during start-up: ", cause)});
}

void Uplink::reportArrival(uint32_t seat) {
  arrivals.push_back({seat, Clock::now() + board.arrival(seat).patience});
  if (socket)
    sendArrival(arrivals.back());
}

void Uplink::sendArrival(const Seated &seated) {
  Arrival arrival = board.arrival(seated.seat);
  send(encode(RootWord::Arrived, arrival.rank, arrival.description,
              int64_t{arrival.timeout / 1ns},
              int64_t{(seated.deadline - Clock::now()) / 1ns}));
}

void Uplink::reportFailure(Clock::duration stay, uint32_t answered,
                           uint32_t expected) {
  failure = encode(RootWord::Failed, board.failure(), int64_t{stay / 1ns},
                   answered, expected);
  send(failure);
}

bool Uplink::reportCards() {
  if (hasSentCards)
    return true;
  Writer writer;
  writer.put(RootWord::Cards);
  for (uint32_t seat = 0; seat < board.seats(); ++seat) {
    std::string card = board.card(seat);
    if (card.empty())
      return false;
    writer.put(card);
  }
  send(writer.take());
  return hasSentCards = true;
}

void Uplink::close() {
  if (board.phase() == JobPhase::Started)
    send(encode(RootWord::Started));
  else if (board.failed() && failure.empty())
    reportFailure({}, 0, 0);
  // Closing with something unread might discard what was just sent.
  while (socket && socket->receive().value_or(std::nullopt))
    continue;
  isClosed = true;
  socket.reset();
  dialer.reset();
  epoll.reset();
  door.reset();
}

} // namespace ccc
