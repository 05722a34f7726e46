// What runtime/network/Transport.h promises, on every transport that opens.
// CCC_TEST_TRANSPORT=NAME picks those whose names start so, and they must open.

#include "runtime/network/plugin/Plugin.h"
#include "runtime/network/tcp/Tcp.h"
#include "runtime/network/verbs/Verbs.h"
#include "runtime/socket/Stream.h"
#include "test/network/Allocations.h"
#include "test/network/Harness.h"

#include <sys/wait.h>

#include <cstdlib>
#include <random>

namespace ccc::test {
namespace {

using namespace net;
using testing::IsEmpty;
using testing::Not;

struct Subject {
  std::string name;
  Opener open;
};

void PrintTo(const Subject &subject, std::ostream *out) {
  *out << subject.name;
}

std::string_view wantedSubjects() {
  const char *name = std::getenv("CCC_TEST_TRANSPORT");
  return name ? name : "";
}

std::vector<Subject> subjects() {
  std::vector<Subject> all = {
      {"tcp", [] { return openTcp({}); }},
      {"loopback11", [] { return openPlugin({.plugin = CCC_LOOPBACK_V11}); }},
      {"loopback12", [] { return openPlugin({.plugin = CCC_LOOPBACK_V12}); }},
      {"plugin", [] { return openPlugin(must(readSettings()).network); }},
      {"verbs", [] { return openVerbs(must(readSettings()).network); }},
  };
  std::erase_if(all, [](const Subject &subject) {
    return !subject.name.starts_with(wantedSubjects());
  });
  return all;
}

constexpr uint32_t kShort = 8;
/// Too long for any transport to move ahead in memory of its own.
constexpr uint32_t kLong = 100'003;

class Conformance : public testing::TestWithParam<Subject>, public Pair {
protected:
  void SetUp() override {
    auto opened = GetParam().open();
    if (!opened && wantedSubjects().empty())
      GTEST_SKIP() << opened.error().message;
    near.transport = must(std::move(opened));
    far.transport = must(GetParam().open());
    connect();
  }

  /// Lets both ends set themselves up, with a message from far to near.
  void settle() { carry(far, near, {kShort}); }

  /// Until all is sent. The far end takes nothing.
  void sendAhead(const Sizes &sizes) {
    Sender sender{*near.connection, near.filledArena(sizes)};
    until([&] {
      far.idle();
      return sender.step();
    });
  }
};

TEST_P(Conformance, StartsEmpty) {
  EXPECT_THAT(near.transport->describe(), Not(IsEmpty()));
  EXPECT_GE(near.transport->rails(), 1U);
  EXPECT_EQ(near.transport->nics().size(), near.transport->rails());
  for (const Nic &nic : near.transport->nics())
    EXPECT_THAT(near.transport->describe(), testing::HasSubstr(nic.name));
  forAWhile([&] {
    for (Connection *end : {near.connection.get(), far.connection.get()}) {
      ASSERT_EQ(end->peek(), nullptr);
      ASSERT_EQ(end->sent() + end->received(), 0U);
      ASSERT_FALSE(end->failure());
    }
  });
}

TEST_P(Conformance, CarriesEverySizeInOrder) {
  Sizes sizes = {0, 0, 1, 0, (512 << 10) + 3, 0};
  for (uint32_t power = 64; power <= 32 << 10; power *= 2)
    for (int offset : {-33, -32, -31, -25, -24, -23, -1, 0, 1})
      sizes.push_back(power + offset);
  carry(near, far, sizes);
}

TEST_P(Conformance, CarriesTheLongestPayload) {
  carry(near, far, {kShort, kLongestPayload, kShort});
}

TEST_P(Conformance, CarriesManyBothWaysWithOnlyTheRegionsItNeeds) {
  std::minstd_rand random(1);
  Sizes sizes;
  while (sizes.size() < 600)
    sizes.push_back(random() % (random() % 16 == 0 ? 20'000 : 200));
  std::array senders = {Sender{*near.connection, near.filledArena(sizes), true},
                        Sender{*far.connection, far.filledArena(sizes), true}};
  std::array receivers = {Receiver{*far.connection, far.arena(sizes), true},
                          Receiver{*near.connection, near.arena(sizes), true}};
  std::array<bool, 4> isDone{};
  until([&] {
    size_t turn = random() % 4;
    isDone[turn] = turn < 2 ? senders[turn].step() : receivers[turn - 2].step();
    return isDone == std::array{true, true, true, true};
  });
  for (const Receiver &receiver : receivers)
    EXPECT_TRUE(receiver.arena.holds(sizes.size()));
}

TEST_P(Conformance, AskingForWhatIsAwaitedIsEnough) {
  Sizes sizes = {kShort, kLong, 0, kLong};
  sizes.resize(80, kShort);
  Arena &source = near.filledArena(sizes), &target = far.arena(sizes);
  Connection &from = *near.connection, &to = *far.connection;
  size_t sending = 0, receiving = 0;
  auto send = [&](size_t index, size_t stage) {
    return stage == 0   ? from.announce(source.envelope(index))
           : stage == 1 ? from.isGranted()
           : stage == 2 ? from.deliver(source.payload(index))
                        : from.sent() > index;
  };
  auto receive = [&](size_t index, size_t stage) {
    if (stage == 1)
      return to.received() > index;
    bool isAnnounced = to.peek() != nullptr;
    if (isAnnounced)
      to.accept(target.payload(index));
    return isAnnounced;
  };
  until([&] {
    bool isSent = sending == 4 * sizes.size();
    bool isReceived = receiving == 2 * sizes.size();
    sending += !isSent && send(sending / 4, sending % 4);
    receiving += !isReceived && receive(receiving / 2, receiving % 2);
    return isSent && isReceived;
  });
  EXPECT_TRUE(target.holds(sizes.size()));
}

TEST_P(Conformance, PayloadMayMoveUntilItIsDelivered) {
  // TCP takes a part and refuses the rest only once its buffers are full.
  Sizes sizes = {GetParam().name == "tcp" ? kLongestPayload : kLong};
  std::array copies = {&near.arena(sizes), &near.arena(sizes)};
  Receiver receiver{*far.connection, far.arena(sizes)};
  Connection &from = *near.connection;
  auto driving = [&](auto step) {
    until([&] {
      receiver.step();
      return step();
    });
  };
  driving([&] { return from.announce(copies[0]->envelope(0)); });
  driving([&] { return from.isGranted(); });
  driving([&] {
    std::swap(copies[0], copies[1]);
    copies[0]->fill(0);
    copies[1]->spoil(0);
    return from.deliver(copies[0]->payload(0));
  });
  driving([&] { return from.sent() == 1; });
  until([&] { return receiver.step(); });
  EXPECT_TRUE(receiver.arena.holds(1));
}

TEST_P(Conformance, WaitsForALateReceiver) {
  Sizes sizes = {kLong, kShort, kLong};
  sizes.resize(200, 100);
  Sender sender{*near.connection, near.filledArena(sizes)};
  Receiver receiver{*far.connection, far.arena(sizes)};
  forAWhile([&] { sender.step(); });
  until([&] {
    sender.step();
    return far.connection->peek() != nullptr;
  });
  forAWhile([&] {
    sender.step();
    ASSERT_EQ(*far.connection->peek(), receiver.arena.envelope(0));
    ASSERT_EQ(far.connection->received(), 0U);
  });
  until([&] {
    bool isSent = sender.step();
    return receiver.step() && isSent;
  });
  EXPECT_TRUE(receiver.arena.holds(sizes.size()));
}

TEST_P(Conformance, WaitsForAPeerThatConnectsLate) {
  auto [first, second] = connectedSockets();
  near.connection =
      must(near.transport->connect(std::move(first), {.leads = true}));
  forAWhile([&] { near.idle(); });
  far.connection = must(far.transport->connect(std::move(second), {}));
  carry(near, far, {kShort, kLong});
}

TEST_P(Conformance, OneWayFlowsWhileTheOtherIsNotTaken) {
  Sender ignored{*far.connection, far.filledArena(Sizes(200, kShort))};
  forAWhile([&] {
    ignored.step();
    near.idle();
  });
  Sizes sizes(100, kShort);
  sizes[0] = sizes[50] = sizes[99] = kLong;
  carry(near, far, sizes);
}

TEST_P(Conformance, LoneShortMessageDoesNotWaitForItsReceive) {
  sendAhead({kShort});
  Receiver receiver{*far.connection, far.arena({kShort})};
  until([&] { return receiver.step(); });
  EXPECT_TRUE(receiver.arena.holds(1));
}

TEST_P(Conformance, TheEndsMayUseDifferentDevices) {
  connect({.rail = 0}, /*farRail=*/1);
  carry(near, far, {kShort, kLong});
  carry(far, near, {kShort, kLong});
}

TEST_P(Conformance, ChannelsAreIndependent) {
  // One more than the rails, so that two share a device.
  uint32_t channels = near.transport->rails() + 1;
  std::vector<std::unique_ptr<Connection>> kept;
  std::vector<Sender> senders;
  std::vector<Receiver> receivers;
  for (uint32_t channel = 0; channel < channels; ++channel) {
    Sizes sizes = {kShort + channel, kLong + channel};
    // Enrolled before the connection exists, and after.
    Arena &source = near.filledArena(sizes);
    connect({channel});
    senders.push_back({*near.connection, source});
    receivers.push_back({*far.connection, far.arena(sizes)});
    kept.push_back(std::move(near.connection));
    kept.push_back(std::move(far.connection));
  }
  for (uint32_t channel = channels; channel-- > 0;) {
    until([&] {
      for (Sender &sender : senders)
        sender.step();
      return receivers[channel].step() && senders[channel].step();
    });
    EXPECT_TRUE(receivers[channel].arena.holds(2));
  }
}

TEST_P(Conformance, PeersEndComesAfterAllThatItSent) {
  // The near end leaves this unread, which makes a careless close a reset.
  Sender unread{*far.connection, far.filledArena({kShort})};
  until([&] {
    near.idle();
    return unread.step();
  });
  Sizes sizes = {kShort, 0, 40, kShort};
  sendAhead(sizes);
  near.connection.reset();
  Receiver receiver{*far.connection, far.arena(sizes)};
  forAWhile([&] {
    far.idle();
    ASSERT_FALSE(far.connection->failure());
  });
  until([&] { return receiver.step(); });
  EXPECT_TRUE(receiver.arena.holds(sizes.size()));
  if (far.connection->reportsEnd())
    EXPECT_THAT(awaitFailure(far), testing::HasSubstr(": "));
}

TEST_P(Conformance, SendingToAPeerThatHasEndedFails) {
  settle();
  if (!near.connection->reportsEnd())
    GTEST_SKIP() << "this transport does not report ends";
  far.connection.reset();
  Arena &source = near.filledArena({kLong});
  Connection &from = *near.connection;
  bool isAnnounced = false;
  until([&] {
    if (!isAnnounced)
      isAnnounced = from.announce(source.envelope(0));
    else if (from.isGranted() && from.deliver(source.payload(0)))
      isAnnounced = false;
    return from.failure().has_value();
  });
}

TEST_P(Conformance, FailsIfThePeerNeverConnects) {
  near.connection =
      must(near.transport->connect(connectedSockets().first, {.leads = true}));
  EXPECT_THAT(awaitFailure(near), Not(IsEmpty()));
}

TEST_P(Conformance, FailsOnGarbage) {
  auto [first, second] = connectedSockets();
  std::vector<std::byte> garbage(4096, std::byte{0xff});
  ASSERT_EQ(must(sendSome(second.descriptor.get(), garbage)), garbage.size());
  near.connection =
      must(near.transport->connect(std::move(first), {.leads = true}));
  EXPECT_THAT(awaitFailure(near), Not(IsEmpty()));
}

TEST_P(Conformance, FailsOnAnOverlongEnvelope) {
  settle();
  bool isAnnounced = false;
  until([&] {
    isAnnounced = isAnnounced ||
                  near.connection->announce({.bytes = kLongestPayload + 1});
    near.idle();
    EXPECT_EQ(far.connection->peek(), nullptr);
    return near.connection->failure() || far.connection->failure();
  });
}

TEST_P(Conformance, WritesNothingOnceDestroyed) {
  Sender sender{*near.connection, near.filledArena({kLong})};
  Receiver receiver{*far.connection, far.arena({kLong})};
  until([&] {
    sender.step();
    receiver.step();
    return receiver.accepted == 1;
  });
  far.connection.reset();
  receiver.arena.spoil(0);
  forAWhile([&] {
    if (sender.delivered == 0 && near.connection->isGranted())
      sender.delivered += near.connection->deliver(sender.arena.payload(0));
    near.connection->sent();
  });
  EXPECT_TRUE(receiver.arena.holds(0));
}

TEST_P(Conformance, AbandonedMessageIsWholeOrNeverReceived) {
  Sender sender{*near.connection, near.filledArena({kLong})};
  Receiver receiver{*far.connection, far.arena({kLong})};
  until([&] {
    receiver.step();
    sender.step();
    return sender.delivered == 1;
  });
  near.connection->abandon();
  near.connection.reset();
  sender.arena.spoil(0);
  Connection &to = *far.connection;
  auto hasEnded = [&] {
    if (to.peek())
      to.accept(receiver.arena.payload(0));
    return to.received() == 1 || to.failure();
  };
  to.reportsEnd() ? until(hasEnded) : forAWhile(hasEnded);
  EXPECT_TRUE(to.received() == 0 || receiver.arena.holds(1));
}

TEST_P(Conformance, ForkedChildNeitherEndsItNorKeepsItOpen) {
  settle();
  auto [release, wait] = connectedSockets();
  auto inChild = [](const std::function<void()> &body) {
    pid_t child = fork();
    if (child == 0) {
      body();
      _exit(0);
    }
    return child;
  };
  auto expectCleanExit = [](pid_t child) {
    int status = -1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
  };
  expectCleanExit(inChild([&] { near.connection.reset(); }));
  carry(near, far, {kShort, kLong});

  pid_t holder = inChild([&] {
    release = {};
    pollfd event{wait.descriptor.get(), POLLIN};
    poll(&event, 1, -1);
  });
  near.connection.reset();
  if (far.connection->reportsEnd())
    EXPECT_THAT(awaitFailure(far), Not(IsEmpty()));
  release = {};
  expectCleanExit(holder);
}

TEST_P(Conformance, SleeperIsWokenByAMessage) {
  settle();
  forAWhile([&] { far.idle(); });
  pollfd event = far.connection->awaited(false, true);
  if (event.fd < 0)
    GTEST_SKIP() << "this transport must be polled";
  EXPECT_EQ(poll(&event, 1, 0), 0);
  Sender sender{*near.connection, near.filledArena({kShort})};
  until([&] {
    sender.step();
    return poll(&event, 1, 0) == 1;
  });
  until([&] { return far.connection->peek() != nullptr; });
}

TEST_P(Conformance, AllocatesNothingOnceItCarries) {
  if (!countAllocations())
    GTEST_SKIP() << "a sanitizer owns operator new";
  Sizes sizes(100, kShort);
  sizes[3] = sizes[70] = kLong;
  Sender sender{*near.connection, near.filledArena(sizes)};
  Receiver receiver{*far.connection, far.arena(sizes)};
  settle();
  std::function<bool()> step = [&] {
    bool isSent = sender.step();
    return receiver.step() && isSent;
  };
  auto before = countAllocations();
  until(step);
  EXPECT_EQ(countAllocations(), before);
}

TEST_P(Conformance, FindsOnlyAdoptedMemory) {
  Mapping memory = must(Mapping::anonymous(4 * pageBytes()));
  std::span<std::byte> half = memory.bytes().first(2 * pageBytes());
  Transport &transport = *near.transport;
  EXPECT_EQ(transport.find(half), nullptr);
  transport.adopt(half);
  EXPECT_EQ(transport.find(memory.bytes()), nullptr);
  transport.disown(half);
  EXPECT_EQ(transport.find(half), nullptr);
}

INSTANTIATE_TEST_SUITE_P(Transports, Conformance, testing::ValuesIn(subjects()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace ccc::test
