// What a stranger or a peer can send on a new connection and at start-up. An
// input's first byte says who reads the rest, from memory or a socket pair.

#include "runtime/bootstrap/Bulletin.h"
#include "runtime/bootstrap/Registrar.h"
#include "runtime/bootstrap/Wire.h"
#include "runtime/geography/MachineCodec.h"
#include "runtime/routing/NodeMap.h"
#include "runtime/socket/Handshake.h"
#include "runtime/topology/Cluster.h"
#include "runtime/topology/Shipped.h"
#include "test/fuzz/Target.h"

#include <sys/socket.h>

namespace ccc::fuzz {
namespace {

constexpr std::string_view kSecret = "open sesame";
constexpr uint32_t kRanks = 2;
constexpr size_t kNodes = 3;

struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) ==
                0,
            "a socket pair");
    near.reset(ends[0]);
    far.reset(ends[1]);
  }
  void say(std::string_view bytes) const {
    send(far.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  FileDescriptor near, far;
};

/// As an acceptor hears a knock and a dialer its answer, in two pieces each.
bool hearHandshake(std::string_view bytes) {
  SocketPair pair;
  auto hear = [&](auto &message) {
    size_t received = 0;
    bool isWhole = false;
    for (size_t piece : {size_t{7}, sizeof message - 7}) {
      pair.say(bytes.substr(0, piece));
      bytes.remove_prefix(std::min(piece, bytes.size()));
      isWhole = handshake::receive(pair.near.get(), message, received).value();
    }
    return isWhole;
  };
  handshake::Knock knock;
  handshake::Challenge challenge;
  if (!hear(knock) || !handshake::helloOf(knock))
    return false;
  require(!handshake::isGenuine(knock, "another secret"),
          "no knock to prove a secret that it was not made with");
  if (!handshake::isGenuine(knock, kSecret) || !hear(challenge))
    return false;
  return handshake::isGenuine(knock, challenge, kSecret);
}

Greeting greetingOf(uint32_t rank) {
  return {"", kRanks, rank, concat("rank ", rank), {{"the version", "1"}}};
}

bool hearGreeting(std::string_view bytes) {
  std::optional<Greeting> greeting = decodeGreeting(bytes, "");
  if (!greeting)
    return false;
  require(greeting->rank < greeting->ranks, "a rank that exists");
  findDifferences(*greeting, greetingOf(0));
  return true;
}

bool hearAnswer(std::string_view bytes) {
  Result<uint32_t> seat = decodeAnswer(bytes);
  require(seat || toErrorCode(seat.error().code), "an error code that exists");
  return seat.has_value();
}

bool hearRoster(std::string_view bytes) {
  std::optional<Roster> roster = Roster::decode(bytes, kRanks);
  for (uint32_t rank = 0; roster && rank < kRanks; ++rank) {
    require(roster->nodeOf(rank) < kRanks && !roster->describe(rank).empty(),
            "a roster to describe every rank");
    for (const IpAddress &address : roster->contactOf(rank).addresses)
      require(!address.text().empty(), "an address to have a spelling");
  }
  return roster.has_value();
}

bool hearNews(std::string_view bytes) {
  std::optional<News> news = News::decode(bytes, kRanks);
  if (!news)
    return false;
  Bulletin bulletin(kRanks);
  bulletin.learn(*news);
  require(bulletin.learn(*news).empty(), "news to be new only once");
  require(News::decode(bulletin.everything().encode(), kRanks).has_value(),
          "news to be fit to pass on");
  return true;
}

bool hearMachine(std::string_view bytes) {
  std::optional<topo::Topology> machine = topo::decodeMachine(bytes);
  if (!machine)
    return false;
  require(!machine->all(topo::PartKind::Cpu).empty(), "a node to have a CPU");
  std::vector<uint32_t> endpoints;
  for (const topo::Seat &seat : topo::Cluster::of(*machine, 3, 1).seats)
    endpoints.push_back(seat.gpu == kNone ? seat.cpu : seat.gpu);
  topo::NodeMap map(*machine, endpoints, {});
  require(map.nics() == 0 || map.nicOf(0, 1) < map.nics(),
          "every rank to have a NIC if the node has one");
  return true;
}

/// A turn is a byte for the node and the act, and then what the node says.
enum class Act : uint8_t { SendMessage, SendBytes, HangUp };
constexpr std::string_view kBetweenTurns = "\n=turn=\n";

bool hearAsRoot(std::string_view turns) {
  Registrar root;
  std::array<SocketPair, kNodes> nodes;
  for (uint32_t item = 0; SocketPair &pair : nodes)
    root.admit(item++, FramedSocket::open({std::move(pair.near), "pair"}, {},
                                          kLongestControlMessage)
                           .value());
  while (!turns.empty()) {
    std::string_view turn = turns.substr(0, turns.find(kBetweenTurns));
    turns.remove_prefix(
        std::min(turn.size() + kBetweenTurns.size(), turns.size()));
    if (turn.empty())
      continue;
    auto head = static_cast<uint8_t>(turn.front());
    SocketPair &node = nodes[head % kNodes];
    if (auto act = static_cast<Act>(head / kNodes % 3); act == Act::HangUp)
      node.far.reset();
    else
      node.say(act == Act::SendBytes ? turn.substr(1) : encode(turn.substr(1)));
    root.serve(head % kNodes);
  }
  return root.hasStartedAJob();
}

Card cardOf(uint32_t rank) {
  return {rank, 100, "host", "machine", {4000, 1, {IpAddress::loopback()}}, 3};
}

/// Two nodes come, and then `last` is said.
std::string startUp(const std::string &last) {
  constexpr int64_t kAnHour = 3'600'000'000'000;
  std::string turns;
  auto say = [&](uint32_t node, const auto &...fields) {
    turns += concat(static_cast<char>(node), encode(fields...), kBetweenTurns);
  };
  for (uint32_t node : {0, 1}) {
    say(node, RootWord::Hello, encodeGreeting(greetingOf(node)), concat(node));
    say(node, RootWord::Arrived, node, "rank", kAnHour, kAnHour);
  }
  for (uint32_t node : {0, 1})
    say(node, RootWord::Cards, cardOf(node).encode());
  return turns + '\0' + last;
}

constexpr std::array kHearers = {hearHandshake, hearGreeting, hearAnswer,
                                 hearRoster,    hearNews,     hearMachine,
                                 hearAsRoot};

} // namespace

std::vector<std::string> makeSeeds() {
  std::vector<std::string> seeds;
  auto add = [&](auto *hearer, const std::string &bytes) {
    auto index = std::ranges::find(kHearers, hearer) - kHearers.begin();
    seeds.push_back(static_cast<char>(index) + bytes);
  };
  auto knock = handshake::makeKnock({"job", 1, 0, 2, 3}, kSecret).value();
  add(hearHandshake,
      encode(knock, handshake::makeChallenge(knock, kSecret).value()));
  add(hearGreeting, encodeGreeting(greetingOf(1)));
  add(hearAnswer, encodeAnswer(1));
  add(hearAnswer, encodeAnswer(makeError(cccTimeout, "late")));
  add(hearRoster,
      Roster(std::array{cardOf(0), cardOf(1)}, std::array{0U, 1U}).encode());
  Error late{cccTimeout, "late"};
  add(hearNews, News{late, 1, 2, {{3, 1, 4, "notice"}}, {0}, {1}}.encode());
  add(hearMachine, topo::encodeMachine(topo::loadTopology("dgx-1").value()));
  add(hearAsRoot, startUp(encode(RootWord::Started)));
  add(hearAsRoot, startUp(encode(RootWord::Failed, late, int64_t{1}, 1U, 2U)));
  return seeds;
}

bool feed(std::string_view input) {
  return !input.empty() &&
         kHearers[static_cast<uint8_t>(input.front()) % kHearers.size()](
             input.substr(1));
}

} // namespace ccc::fuzz
