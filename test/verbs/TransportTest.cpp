// What the verbs transport does beyond the transports' conformance suite.

#include "runtime/network/verbs/Handshake.h"
#include "runtime/network/verbs/Queues.h"
#include "test/verbs/Pages.h"
#include "test/verbs/SoftRoce.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <cstring>

namespace ccc::test {
namespace {

using namespace net;
using namespace net::verbs;
using testing::StartsWith;

constexpr uint32_t kBytes = 32 << 10;

std::array<Socket, 2> makeSockets() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
                       ends.data()),
            0);
  return {{{FileDescriptor(ends[0]), "lo"}, {FileDescriptor(ends[1]), "lo"}}};
}

NetworkSettings on(const char *devices) { return {.verbsDevices = devices}; }

struct End {
  End(const NetworkSettings &settings, Socket socket, const Path &path = {})
      : transport(openVerbs(settings).value()),
        region(
            path.onDevice
                ? transport
                      ->enrol(DeviceMemoryRange{
                          reinterpret_cast<uintptr_t>(bytes().data()), kBytes})
                      .value()
                : transport->enrol(bytes()).value()),
        connection(transport->connect(std::move(socket), path).value()) {}

  Connection *operator->() const { return connection.get(); }
  Bytes bytes() const { return memory.bytes(); }
  Payload payload() const { return {bytes().data(), region.get()}; }
  std::string awaitFailure() const {
    eventually([&] {
      if (connection->peek())
        connection->accept(payload());
      return connection->failure().has_value();
    });
    return connection->failure().value_or(Error{}).message;
  }

  Mapping memory = mapFilled(kBytes);
  std::unique_ptr<Transport> transport;
  std::unique_ptr<Region> region;
  std::unique_ptr<Connection> connection;
};

struct Pair {
  explicit Pair(const NetworkSettings &first = on("rxe0"),
                const NetworkSettings &second = on("rxe1"),
                const Path &path = {})
      : from(first, std::move(sockets[0]), path),
        to(second, std::move(sockets[1]), path) {}

  bool await(const std::function<bool()> &condition) {
    return eventually([&] {
      from->sent();
      to->received();
      return condition();
    });
  }
  void grant(uint32_t bytes) {
    ASSERT_TRUE(from->announce({.bytes = bytes}));
    ASSERT_TRUE(await([&] { return to->peek(); }));
    to->accept(to.payload());
    ASSERT_TRUE(await([&] { return from->isGranted(); }));
  }
  /// Fills `source` afresh, and expects the same at the other end.
  void carry(Payload source, uint32_t bytes = kBytes) {
    Bytes sent(source.data, bytes);
    fill(sent, ++messages);
    grant(bytes);
    ASSERT_TRUE(from->deliver(source));
    ASSERT_TRUE(await([&] {
      return from->sent() == messages && to->received() == messages;
    }));
    EXPECT_EQ(std::memcmp(sent.data(), to.bytes().data(), bytes), 0);
  }
  void carry() { carry(from.payload()); }

  std::array<Socket, 2> sockets = makeSockets();
  End from, to;
  uint32_t messages = 0;
};

class Verbs : public SoftRoce {};

TEST_F(Verbs, ReadsThePortsAndFollowsTheSettings) {
  auto describe = [](const NetworkSettings &settings) {
    auto transport = openVerbs(settings);
    return transport ? (*transport)->describe() : transport.error().message;
  };
  EXPECT_THAT(describe({}),
              testing::MatchesRegex("verbs on rxe0:1 .RoCE v2, GID 1, [1-9][0-"
                                    "9.]* Gbit/s, MTU 4096., rxe1:1 .*"));
  EXPECT_THAT(describe(on("rxe1:1,rxe0")), StartsWith("verbs on rxe1:1"));
  EXPECT_THAT(describe(on("^rxe0")), Not(HasSubstr("rxe0")));
  EXPECT_THAT(describe(on("rxe0:2")),
              HasSubstr("CCC_IB_HCA leaves out rxe0:1"));
  EXPECT_THAT(describe({.gidIndex = 0}), HasSubstr("GID 0"));
  EXPECT_THAT(describe({.gidIndex = 3}), HasSubstr("rxe0:1 has no GID 3"));
  // Soft-RoCE has neither.
  GpuDirect ways = openVerbs({}).value()->gpuDirect();
  EXPECT_FALSE(ways.byDmabuf || ways.byAddress);
}

TEST_F(Verbs, ChannelsGoRoundEachEndsOwnRails) {
  for (uint32_t channel : {2, 3}) {
    uint64_t before = readCounter("rxe1", "sent_pkts");
    Pair({}, on("rxe0"), {.rail = channel}).carry();
    EXPECT_EQ(readCounter("rxe1", "sent_pkts") > before, channel == 3);
  }
}

TEST_F(Verbs, UsesTheSmallerMtu) {
  LinkChange smaller("mtu 1500");
  Pair pair;
  EXPECT_THAT(pair.from.transport->describe(), HasSubstr("MTU 4096"));
  EXPECT_THAT(pair.to.transport->describe(), HasSubstr("MTU 1024"));
  pair.carry();
}

TEST_F(Verbs, GrantsAWholeWindowAtOnce) {
  Pair pair;
  for (uint32_t i = 0; i < kWindow; ++i)
    pair.grant(kBytes);
  EXPECT_FALSE(pair.from->announce({.bytes = kBytes}));
  for (uint32_t i = 0; i < kWindow; ++i)
    ASSERT_TRUE(
        pair.await([&] { return pair.from->deliver(pair.from.payload()); }));
  EXPECT_TRUE(pair.await([&] { return pair.to->received() == kWindow; }));
}

TEST_F(Verbs, FlushesEachPayloadInAGpusMemory) {
  // What rxe1 has received, but not from rxe0.
  auto loopedBack = [] {
    return readCounter("rxe1", "rcvd_pkts") - readCounter("rxe0", "sent_pkts");
  };
  Pair pair(on("rxe0"), on("rxe1"), {.onDevice = true});
  EXPECT_FALSE(pair.from->takesAnyMemory(1));
  uint64_t before = loopedBack();
  for (uint32_t bytes : {1U, 300U, kBytes})
    pair.carry(pair.from.payload(), bytes);
  // A request and a response for each.
  EXPECT_TRUE(eventually([&] { return loopedBack() - before == 6; }))
      << loopedBack() - before;
}

TEST_F(Verbs, NeverSendsPagesThatWereReplaced) {
  Pair pair;
  Transport &transport = *pair.from.transport;
  Mapping mapping = mapFilled(kBytes);
  Bytes memory = mapping.bytes();
  transport.adopt(memory);
  for (const Replacement &replacement : kReplacements) {
    SCOPED_TRACE(replacement.name);
    for (bool deregisters : {true, false}) {
      if (deregisters)
        transport.disown(memory);
      replacement.apply(memory);
      EXPECT_FALSE(transport.find(memory));
      transport.adopt(memory);
      ASSERT_TRUE(transport.find(memory));
      pair.carry({memory.data(), transport.find(memory)});
    }
  }
}

TEST_F(Verbs, AForkedChildDisturbsNothing) {
  auto pair = std::make_unique<Pair>();
  Mapping mapping = mapFilled(kBytes, 7);
  Bytes memory = mapping.bytes();
  pair->from.transport->adopt(memory);
  pair->carry();
  Process child([&] {
    EXPECT_EQ(memory[0], std::byte{7});
    pair.reset();
    Pair().carry();
  });
  // Copy-on-write must not part these pages from the device.
  pair->carry({memory.data(), pair->from.transport->find(memory)});
  child.finish();
  pair->carry();
}

TEST_F(Verbs, ALowLockLimitGivesAnErrorOrCopies) {
  Process([] {
    rlimit limit{512 << 10, 512 << 10};
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
    ASSERT_EQ(setuid(65534), 0);
    Pair pair;
    Transport &transport = *pair.from.transport;
    Mapping large = Mapping::anonymous(1 << 20).value();
    expectError(
        transport.enrol(large.bytes()), cccSystemError,
        AllOf(StartsWith("rxe0:1: cannot register 1048576 bytes"),
              HasSubstr("only 512 KiB may be locked: raise ulimit -l")));
    transport.adopt(large.bytes());
    EXPECT_FALSE(transport.find(large.bytes()));
    Bytes small = large.bytes().first(kBytes);
    transport.adopt(small);
    ASSERT_TRUE(transport.find(small));
    pair.carry({small.data(), transport.find(small)});
  }).finish();
}

TEST_F(Verbs, LeavesNoDescriptorOrThreadBehind) {
  size_t descriptors = countEntries("/proc/self/fd");
  size_t threads = countEntries("/proc/self/task");
  Pair().carry();
  EXPECT_EQ(countEntries("/proc/self/fd"), descriptors);
  EXPECT_TRUE(
      eventually([&] { return countEntries("/proc/self/task") <= threads; }));
}

TEST_F(Verbs, AFailedWriteNamesTheDeviceAndTheStatus) {
  Pair pair;
  pair.grant(kBytes);
  pair.to.region.reset();
  ASSERT_TRUE(pair.from->deliver(pair.from.payload()));
  EXPECT_THAT(pair.from.awaitFailure(),
              StartsWith("rxe0:1: a write failed: remote access error"));
  EXPECT_THAT(pair.to.awaitFailure(), StartsWith("rxe1:1: "));
  EXPECT_EQ(pair.to->received(), 0U);
}

TEST_F(Verbs, APeerThatClosesSaysSoAfterItsLastFlush) {
  Pair pair(on("rxe0"), on("rxe1"), {.onDevice = true});
  pair.grant(kBytes);
  ASSERT_TRUE(pair.from->deliver(pair.from.payload()));
  pair.from.connection.reset();
  EXPECT_TRUE(eventually([&] { return pair.to->received() == 1; }));
  EXPECT_FALSE(pair.to->failure());
  EXPECT_EQ(pair.to.awaitFailure(), "rxe1:1: the peer closed the connection");
}

TEST_F(Verbs, APayloadOutsideItsRegionIsRefused) {
  Pair pair;
  pair.grant(kBytes);
  EXPECT_FALSE(pair.from->deliver(
      {pair.from.bytes().data() + 1, pair.from.region.get()}));
  EXPECT_THAT(pair.from.awaitFailure(), HasSubstr("lies in no region"));
}

TEST_F(Verbs, APortThatGoesDownWakesAnEndThatOnlyReceives) {
  Pair pair;
  pair.carry();
  pair.to->peek();
  pollfd source = pair.to->awaited(false, true);
  ASSERT_EQ(poll(&source, 1, 20), 0);
  LinkChange down("down");
  EXPECT_EQ(poll(&source, 1, std::chrono::milliseconds(kPatience).count()), 1);
  EXPECT_EQ(pair.to.awaitFailure(), "rxe1:1: the port went down");
  expectError(openVerbs(on("rxe1")), cccSystemError,
              HasSubstr("rxe1:1 is not active"));
}

/// A peer on rxe1 that writes whatever it is told to, and says no farewell.
struct Mock {
  explicit Mock(const NetworkSettings &settings = on("rxe0"))
      : end(settings, std::move(sockets[0])) {
    EXPECT_TRUE(handshake.introduce(queues->introduction()));
    EXPECT_TRUE(queues->join(*handshake.peer(rail.address).value()).value());
    EXPECT_TRUE(handshake.sayReady());
    EXPECT_TRUE(eventually(
        [&] { return !end->peek() && handshake.isPeerReady().value(); }));
  }

  void record(size_t index, uint32_t announced, uint32_t written) {
    Envelope envelope{.bytes = announced};
    std::byte *place = &queues->outbox().ring[index * recordBytes(0)];
    std::memcpy(place, &envelope, sizeof envelope);
    EXPECT_TRUE(queues->mirror(place, sizeof envelope + written,
                               {Signal::Kind::Record}));
  }

  std::array<Socket, 2> sockets = makeSockets();
  End end;
  Rail rail = findRails(on("rxe1")).value()[0];
  std::unique_ptr<Queues> queues =
      Queues::create(rail, {.ackTimeout = 20}, false).value();
  Handshake handshake{std::move(sockets[1])};
};

TEST_F(Verbs, RetriesEndWhenThePeerIsGone) {
  Mock peer({.verbsDevices = "rxe0", .ackTimeout = 12});
  peer.queues.reset();
  ASSERT_TRUE(peer.end->announce({.bytes = kBytes}));
  EXPECT_THAT(peer.end.awaitFailure(),
              StartsWith("rxe0:1: a write failed: transport retry counter"));
}

TEST_F(Verbs, AnEndThatOnlyReceivesLearnsThatThePeerIsGone) {
  Mock peer({.verbsDevices = "rxe0", .ackTimeout = 16});
  // A peer that is there answers, and its user sees nothing.
  uint64_t before = readCounter("rxe0", "rcvd_pkts");
  ASSERT_TRUE(eventually([&] {
    return peer.end->peek() || readCounter("rxe0", "rcvd_pkts") > before;
  }));
  Queues::Harvest harvest;
  EXPECT_TRUE(peer.queues->poll(harvest));
  EXPECT_EQ(harvest.count, 0U);
  EXPECT_FALSE(peer.end->peek() || peer.end->failure());
  peer.queues.reset();
  EXPECT_THAT(peer.end.awaitFailure(),
              StartsWith("rxe0:1: a write failed: transport retry counter"));
}

TEST_F(Verbs, ChecksLengthsFromThePeer) {
  for (auto [announced, written] :
       {std::pair{kLongestPayload + 1, 0U}, {100, 99}, {kBytes, 8}}) {
    Mock peer;
    peer.record(0, announced, written);
    EXPECT_THAT(peer.end.awaitFailure(),
                HasSubstr(concat("the peer announced ", announced, " bytes")));
    EXPECT_EQ(peer.end->received(), 0U);
  }
  Mock peer;
  for (uint32_t index = 0; index <= kWindow; ++index)
    peer.record(index, kBytes, 0);
  EXPECT_THAT(peer.end.awaitFailure(), HasSubstr("more than it may"));
}

TEST_F(Verbs, ChecksSignalsFromThePeer) {
  using Kind = Signal::Kind;
  for (auto [signal, complaint] :
       {std::pair{Signal{Kind::Grant}, "out of turn"},
        {{Kind::Payload}, "out of turn"},
        {std::bit_cast<Signal>(200U), "out of turn"},
        {{Kind::Grant, kWindow}, "malformed"},
        {{Kind::Credit, 0, 1}, "malformed"}}) {
    Mock peer;
    ASSERT_TRUE(peer.queues->notify(signal));
    EXPECT_THAT(peer.end.awaitFailure(), HasSubstr(complaint));
  }
}

TEST_F(Verbs, ChecksThePeersIntroduction) {
  auto answer = [](std::optional<Introduction> introduction) {
    std::array<Socket, 2> sockets = makeSockets();
    End end(on("rxe0"), std::move(sockets[0]));
    if (introduction)
      EXPECT_TRUE(Handshake(std::move(sockets[1])).introduce(*introduction));
    sockets[1].descriptor.reset();
    return end.awaitFailure();
  };
  PortAddress port{.fabric = Fabric::RoceV2, .mtu = IBV_MTU_1024};
  EXPECT_THAT(answer({}), StartsWith("rxe0:1: cannot set the connection up"));
  EXPECT_THAT(answer({{.magic = 1, .port = port}}), HasSubstr("version"));
  EXPECT_THAT(answer({{.port = {.mtu = 200}}}), HasSubstr("version"));
  EXPECT_THAT(answer({{.port = {.mtu = port.mtu}}}),
              HasSubstr("on RoCE v2 and the peer's on InfiniBand"));
}

} // namespace
} // namespace ccc::test
