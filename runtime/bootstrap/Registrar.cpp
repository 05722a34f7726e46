#include "runtime/bootstrap/Registrar.h"

#include "format/Limits.h"
#include "runtime/bootstrap/Wire.h"

#include <sys/random.h>

#include <algorithm>

namespace ccc {

using namespace std::chrono_literals;

/// For a failure after which the rest are sure to come. The timeout ends it.
static constexpr auto kStayForAll = 24h * 365;

void Registrar::admit(uint32_t item, FramedSocket socket) {
  nodes.emplace(item, Node{std::move(socket)});
}

void Registrar::serve(uint32_t item) {
  if (!nodes.contains(item))
    return;
  // The only node so far may have turned out to be a whole job, and hung up.
  if (attempt.nodes == 1 && nodes.at(item).description.empty()) {
    auto only = std::ranges::find_if(nodes, [](const auto &entry) {
      return !entry.second.description.empty();
    });
    if (only != nodes.end())
      serveOne(only->first);
  }
  serveOne(item);
  tick();
}

void Registrar::serveOne(uint32_t item) {
  while (nodes.contains(item)) {
    Node &node = nodes.at(item);
    std::ignore = node.socket.flush();
    Result<std::optional<std::string>> message = node.socket.receive();
    // One who comes when all have is making a new attempt, and will try again.
    if (!message ||
        (*message && attempt.isComplete && node.description.empty()))
      return drop(item);
    if (!*message)
      return;
    if (!hear(item, Reader(**message))) {
      if (!node.description.empty())
        fail({cccRemoteError,
              concat(node.description, " sent the job's root a malformed "
                                       "message: is its ccc the same?")},
             kStayAfterMiscount);
      return drop(item);
    }
  }
}

bool Registrar::hear(uint32_t item, Reader reader) {
  Node &node = nodes.at(item);
  RootWord word{};
  if (!reader.get(word) ||
      (word == RootWord::Hello) != node.description.empty())
    return false;
  switch (word) {
  case RootWord::Hello:
    return hearHello(node, reader);
  case RootWord::Arrived:
    return hearArrival(item, reader);
  case RootWord::Failed:
    return hearFailure(node, reader);
  case RootWord::Cards:
    return hearCards(item, reader);
  case RootWord::Started:
    // Every rank has the roster, so the mesh deals with whatever comes now.
    hasServed = true;
    endAttempt();
    return true;
  default:
    return false;
  }
}

bool Registrar::hearHello(Node &node, Reader &reader) {
  std::string_view encoded;
  std::string name;
  std::optional<Greeting> greeting;
  if (reader.get(encoded, name))
    greeting = decodeGreeting(encoded, "");
  if (!greeting || greeting->ranks > limits::kRanks ||
      greeting->description.empty())
    return false;
  node.description = greeting->description;
  attempt.expected = std::max(attempt.expected, greeting->ranks);
  if (++attempt.nodes == 1)
    attempt.first = *greeting;
  std::string verdict = attempt.failure
                            ? encode(RootWord::Failed, *attempt.failure)
                            : encode(RootWord::Several);
  if (attempt.nodes == 2)
    tellAll(verdict);
  else if (isSeveral())
    std::ignore = node.socket.send(verdict);
  check(*greeting, name);
  return true;
}

void Registrar::check(const Greeting &greeting, const std::string &name) {
  if (greeting.ranks != attempt.first.ranks)
    return fail(makeMiscount(attempt.first, greeting), kStayAfterMiscount);
  if (std::string differences = findDifferences(attempt.first, greeting);
      !differences.empty())
    return fail({cccInvalidUsage, differences}, kStayForAll);
  if (name.empty())
    return;
  if (auto [known, isNew] = attempt.names.emplace(name, greeting.description);
      !isNew)
    fail({cccInvalidUsage, concat(known->second, " and ", greeting.description,
                                  " both name their node '", name,
                                  "', but cannot share memory (see CCC_NODE)")},
         kStayForAll);
}

void Registrar::count(Node &node, uint32_t answered) {
  if (answered > node.answered)
    attempt.answered += answered - std::exchange(node.answered, answered);
}

bool Registrar::hearArrival(uint32_t item, Reader &reader) {
  uint32_t rank = 0;
  std::string description;
  int64_t timeout = 0, patience = 0;
  if (!reader.get(rank, description, timeout, patience) ||
      rank >= attempt.expected)
    return false;
  Node &node = nodes.at(item);
  count(node, node.answered + 1);
  auto end = Clock::now() + std::clamp<std::chrono::nanoseconds>(
                                patience * 1ns, 0ns, 20 * kStayForAll);
  if (end < attempt.timeout.end)
    attempt.timeout = {end, timeout * 1ns, description};
  auto [known, isNew] = attempt.seats.emplace(rank, Seat{description, item});
  if (!isNew)
    fail(makeDuplicate(rank, known->second.description, description),
         kStayAfterMiscount);
  completeIfAllCame();
  return true;
}

void Registrar::completeIfAllCame() {
  if (!isSeveral() || attempt.failure || attempt.isComplete ||
      attempt.seats.size() < attempt.first.ranks)
    return;
  uint64_t session = 0;
  if (retryInterrupted([&] { return getrandom(&session, sizeof session, 0); }) <
      0)
    return fail(makeSystemError("cannot draw a random number").value(), 0s);
  attempt.isComplete = true;
  tellAll(encode(RootWord::Complete, session));
}

bool Registrar::hearFailure(Node &node, Reader &reader) {
  Error error;
  int64_t stay = 0;
  uint32_t answered = 0, expected = 0;
  if (!reader.get(error, stay, answered, expected))
    return false;
  node.hasFailed = true;
  count(node, answered);
  attempt.expected = std::max(attempt.expected, expected);
  fail(error,
       std::clamp<std::chrono::nanoseconds>(stay * 1ns, 0ns, kStayForAll));
  return true;
}

bool Registrar::hearCards(uint32_t item, Reader &reader) {
  while (!reader.atEnd()) {
    std::string_view encoded;
    std::optional<Card> card;
    if (reader.get(encoded))
      card = Card::decode(encoded);
    if (attempt.failure)
      return true;
    if (!card || !attempt.isComplete || !attempt.seats.contains(card->rank) ||
        attempt.seats.at(card->rank).node != item)
      return false;
    attempt.cards[card->rank] = std::move(*card);
  }
  if (attempt.isComplete && attempt.cards.size() == attempt.seats.size())
    sendRoster();
  return true;
}

void Registrar::sendRoster() {
  std::vector<Card> cards;
  std::vector<uint32_t> labels;
  for (const auto &[rank, card] : attempt.cards) {
    cards.push_back(card);
    labels.push_back(attempt.seats.at(rank).node);
  }
  if (auto first = nodes.find(labels[0]); first != nodes.end())
    std::ignore = first->second.socket.send(
        encode(RootWord::Roster, Roster(cards, labels).encode()));
}

void Registrar::drop(uint32_t item) {
  auto dropped = nodes.extract(item);
  const Node &node = dropped.mapped();
  if (node.description.empty())
    return;
  if (!isSeveral())
    endAttempt();
  else if (!node.hasFailed)
    fail({cccRemoteError, concat(node.description, " died during start-up")},
         kStayAfterDeath);
}

void Registrar::fail(const Error &error, Clock::duration stay) {
  if (attempt.failure || attempt.nodes == 0)
    return;
  attempt.failure = error;
  attempt.closingTime = Clock::now() + stay;
  if (isSeveral())
    tellAll(encode(RootWord::Failed, error));
}

void Registrar::tellAll(std::string_view message) {
  for (auto &[item, node] : nodes)
    if (!node.description.empty())
      std::ignore = node.socket.send(message);
}

Error Registrar::describeTimeout() const {
  std::vector<bool> isPresent(attempt.first.ranks);
  for (uint32_t rank = 0; rank < isPresent.size(); ++rank)
    isPresent[rank] = attempt.isComplete ? attempt.cards.contains(rank)
                                         : attempt.seats.contains(rank);
  std::string absent = describeAbsent(isPresent);
  return makeJoinTimeout(attempt.timeout.description, attempt.timeout.length,
                         absent.empty() ? "the ranks to connect to each other"
                                        : concat(absent, " to join"));
}

void Registrar::tick() {
  if (!isSeveral())
    return;
  auto now = Clock::now();
  if (now >= attempt.timeout.end)
    fail(describeTimeout(), 0s);
  if (attempt.failure &&
      (attempt.answered >= attempt.expected ||
       now >= std::min(attempt.closingTime, attempt.timeout.end)))
    endAttempt();
}

void Registrar::endAttempt() {
  std::erase_if(nodes, [](const auto &entry) {
    return !entry.second.description.empty();
  });
  attempt = {};
}

} // namespace ccc
