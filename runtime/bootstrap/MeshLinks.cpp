#include "runtime/base/Log.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Switchboard.h"
#include "runtime/bootstrap/Tree.h"
#include "runtime/bootstrap/Wire.h"

#include <algorithm>

namespace ccc {

using namespace std::chrono_literals;

/// How long the tree must have been at rest before a rank that is gone is taken
/// for dead: its goodbye may be coming another way.
static constexpr auto kDoubtAfterBreak = 100ms;
static constexpr auto kDoubtAfterRefusal = 400ms;
/// How long a neighbour that is slow to answer prolongs that doubt.
static constexpr auto kLongestRepair = 3s;
/// How long a neighbour may take to answer an inquiry before it is bypassed.
static constexpr auto kTimeUntilBypass = 180ms;
static constexpr uint32_t kTicksPerSecond = 10;

Dialer Mesh::makeDialer(uint32_t peer, Purpose purpose, uint64_t key,
                        uint32_t item) const {
  // A rank that waits for the dial should hear what was tried before it times
  // out. Nobody waits for a repair, and its peer may only be stopped.
  bool isRepair = purpose == kLink && bulletin.hasStarted();
  auto patience = isRepair
                      ? std::max<std::chrono::nanoseconds>(settings.timeout, 1h)
                      : settings.timeout / 4 * 3;
  return {{.contact = roster().contactOf(peer),
           .hello = {jobName(), rank, peer, purpose, key},
           .secret = settings.secret,
           .giveUpAt = Clock::now() + patience},
          settings.interfaces,
          switchboard.watch({owner, item})};
}

void Mesh::serve(uint32_t item) {
  if (item == 0)
    acceptCalls();
  else if (links.contains(item))
    serveLink(item);
  else if (calls.contains(item))
    serveCall(item);
  else if (meetings.serve(item))
    member.doorbell().wake();
}

void Mesh::acceptCalls() {
  if (!acceptor)
    return;
  auto admitted =
      acceptor->advance([&](const Hello &hello) -> std::optional<std::string> {
        if (hello.job != jobName() || hello.to != rank || hello.from >= ranks)
          return std::nullopt;
        return settings.secret;
      });
  if (!admitted) {
    Error want{admitted.error().code,
               concat(describe(rank), ' ', admitted.error().message)};
    // It may be a stranger who calls. A rank stays queued until there is room.
    if (!bulletin.hasStarted())
      fail(want);
    else if (!std::exchange(hasWarnedOfWant, true))
      log(LogLevel::Warn, want.message, "; will keep trying");
    return;
  }
  for (auto &[hello, socket] : *admitted) {
    if (hello.purpose == kLink) {
      addLink(hello.from, std::move(socket));
    } else {
      meetings.arrive({hello.from, hello.key}, std::move(socket));
      member.doorbell().wake();
    }
  }
}

void Mesh::serveCall(uint32_t item) {
  uint32_t peer = calls.at(item).peer;
  Result<std::optional<Socket>> socket = calls.at(item).dialer.advance();
  if (socket && !*socket)
    return;
  calls.erase(item);
  if (socket) {
    Link *link = addLink(peer, std::move(**socket));
    if (link && !bulletin.hasStarted())
      send(*link, encode(Say::Roster, rounds + 1, roster().encode()));
  } else if (!isInTouchWith(peer)) {
    losses.insert({peer, {socket.error().message, /*wasLinked=*/false}});
    mayLackLinks = true;
  }
}

Mesh::Link *Mesh::addLink(uint32_t peer, Socket socket) {
  uint32_t item = ++lastItem;
  auto framed =
      FramedSocket::open(std::move(socket), switchboard.watch({owner, item}),
                         kLongestControlMessage);
  if (!framed) {
    fail({framed.error().code,
          concat(describe(rank), ' ', framed.error().message)});
    return nullptr;
  }
  losses.erase(peer);
  Link &link =
      links.emplace(item, Link{peer, std::move(*framed)}).first->second;
  send(link, encode(Say::News, bulletin.everything().encode()));
  return &link;
}

void Mesh::send(Link &link, std::string_view message) {
  // A broken link shows when it is read, after all that the peer sent.
  std::ignore = link.socket.send(message);
}

void Mesh::serveLink(uint32_t item) {
  Link &link = links.at(item);
  std::ignore = link.socket.flush();
  for (;;) {
    Result<std::optional<std::string>> message = link.socket.receive();
    if (!message)
      return dropLink(item, message.error());
    if (!*message)
      return;
    if (!std::exchange(link.isHeard, true))
      lastRepair = Clock::now();
    if (!hear(link, **message))
      fail(
          {cccRemoteError, concat(describe(link.peer),
                                  " sent a malformed message to rank ", rank)});
  }
}

void Mesh::dropLink(uint32_t item, const Error &cause) {
  auto dropped = links.extract(item);
  const Link &link = dropped.mapped();
  mayLackLinks = true;
  if (bulletin.isExiting(link.peer))
    announce({.left = {link.peer}});
  else if (!hasLeft(link.peer) && !isInTouchWith(link.peer))
    losses.insert({link.peer, {cause.message, link.isHeard}});
}

void Mesh::dropSilentLinks() {
  for (auto next = links.begin(); next != links.end();) {
    auto link = next++;
    if (Status alive = link->second.socket.checkAlive(); !alive)
      dropLink(link->first, alive.error());
  }
}

bool Mesh::isInTouchWith(uint32_t peer) const {
  auto leadsThere = [peer](const auto &entry) {
    return entry.second.peer == peer;
  };
  return std::ranges::any_of(links, leadsThere) ||
         std::ranges::any_of(calls, leadsThere);
}

void Mesh::dialNeighbours(bool alsoLower) {
  auto isGone = [&](uint32_t peer) {
    auto debt = debts.find(peer);
    return hasLeft(peer) || hasDied(peer) || losses.contains(peer) ||
           (debt != debts.end() && debt->second.isOverdue) ||
           (isHandingOver() && bulletin.isExiting(peer));
  };
  // A dial may be refused at once, which changes the tree again.
  bool isParentLeftOut = false;
  do {
    mayLackLinks = false;
    for (uint32_t peer : neighboursOf(rank, ranks, isGone)) {
      if (isInTouchWith(peer))
        continue;
      if (peer < rank && !alsoLower) {
        isParentLeftOut = true;
        continue;
      }
      uint32_t item = ++lastItem;
      calls.emplace(item, Call{peer, makeDialer(peer, kLink, 0, item)});
      serveCall(item);
    }
  } while (mayLackLinks);
  mayLackLinks = isParentLeftOut;
}

void Mesh::reviewDebts() {
  std::erase_if(debts, [&](const auto &debt) {
    return bulletin.versionOf(kAnsweredTopic, debt.first) !=
           debt.second.lastAnswered;
  });
  auto review = [&](uint32_t peer) {
    uint64_t answered = bulletin.versionOf(kAnsweredTopic, peer);
    if (answered >= bulletin.inquiry())
      return;
    Debt &debt = debts.try_emplace(peer, Debt{answered}).first->second;
    if (Clock::now() > debt.since + kTimeUntilBypass)
      mayLackLinks |= !std::exchange(debt.isOverdue, true);
  };
  for (const auto &[item, link] : links)
    review(link.peer);
  for (const auto &[item, call] : calls)
    review(call.peer);
}

Error Mesh::explainLoss(uint32_t peer, const Loss &loss) const {
  std::string text = concat(
      describe(peer), " died", bulletin.hasStarted() ? "" : " during start-up",
      ", or rank ", rank,
      loss.wasLinked ? " lost its connection to it (" : " cannot reach it (",
      loss.cause, ')');
  // A rank may die just after it has taken over the goodbyes of others.
  std::vector<bool> isAccountedFor(ranks, true);
  for (const auto &[other, unused] : losses)
    isAccountedFor[other] = other == peer || hasLeft(other);
  std::string others = describeAbsent(isAccountedFor);
  if (!loss.wasLinked && bulletin.hasStarted() && !others.empty())
    text += concat("; or it left, and word of that was lost with ", others);
  return {cccRemoteError, text};
}

void Mesh::judgeLosses() {
  auto now = Clock::now();
  bool isRepairing =
      std::ranges::any_of(calls,
                          [&](const auto &entry) {
                            return now < entry.second.opened + kLongestRepair;
                          }) ||
      std::ranges::any_of(links, [&](const auto &entry) {
        return !entry.second.isHeard &&
               now < entry.second.opened + kLongestRepair;
      });
  for (const auto &[peer, loss] : losses) {
    auto quiet = now - std::max(loss.noticed, lastRepair);
    bool isOverdue = loss.wasLinked
                         ? quiet > kDoubtAfterBreak
                         : quiet > kDoubtAfterRefusal && !isRepairing;
    if (bulletin.isExiting(peer)) {
      announce({.left = {peer}});
    } else if (isOverdue && !hasLeft(peer)) {
      if (!bulletin.hasFailed())
        fail(explainLoss(peer, loss));
      announce({.died = {peer}});
    }
  }
  std::erase_if(losses, [&](const auto &loss) { return hasLeft(loss.first); });
}

void Mesh::settle() {
  if (!acceptor)
    return;
  // The lower end of a new link dials first, so that there is seldom a second.
  if (mayLackLinks && knownRoster && !hasLeft(rank))
    dialNeighbours(/*alsoLower=*/false);
  if (knownRoster && !isReady)
    reportReadiness();
  for (auto &[item, link] : links)
    if (!link.unsent.empty())
      send(link, encode(Say::News, std::exchange(link.unsent, {}).encode()));
  if (isHandingOver())
    continueHandover();
}

void Mesh::tick() {
  auto now = Clock::now();
  announceBoard();
  if (acceptor && acceptor->deadline() <= now)
    acceptCalls();
  if (meetings.tick())
    member.doorbell().wake();
  for (auto next = calls.begin(); next != calls.end();)
    if (auto call = next++; call->second.dialer.deadline() <= now)
      serveCall(call->first);
  if (++ticks % kTicksPerSecond == 0)
    dropSilentLinks();
  if (!hasLeft(rank)) {
    reviewDebts();
    if (mayLackLinks && knownRoster)
      dialNeighbours(/*alsoLower=*/true);
    if (!losses.empty())
      judgeLosses();
  }
  settle();
}

} // namespace ccc
