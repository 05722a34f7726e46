// What a GPU's proxy puts on the wire and takes from it. The test plays the
// kernel on rank 0, and the proxy of rank 1.

#include "runtime/gpu/proxy/Proxy.h"
#include "runtime/gpu/proxy/Ring.h"
#include "runtime/network/tcp/Tcp.h"
#include "test/bootstrap/Ranks.h"

#include <numeric>

namespace ccc::test {
namespace {

constexpr uint32_t kStride = 128, kSlots = 2, kHash = 77;
/// A message has its four parts: two whole ones, a short one and an empty one.
constexpr uint32_t kParts = 4;
constexpr MessageHeader kHeader{{1, kHash}, 2 * kStride + 10};

/// Makes the connections that the test wants: unless told otherwise TCP's, also
/// for "device" memory, which here is the host's.
struct PliantTransport : net::Transport {
  using Made = Result<std::unique_ptr<net::Connection>>;

  std::string describe() const override { return tcp->describe(); }
  uint32_t rails() const override { return 1; }
  std::vector<net::Nic> nics() const override { return tcp->nics(); }
  Made connect(Socket socket, const net::Path &) override {
    return instead ? instead() : tcp->connect(std::move(socket), {});
  }
  using Transport::enrol;
  Result<std::unique_ptr<net::Region>>
  enrol(std::span<std::byte> memory) override {
    return tcp->enrol(memory);
  }

  std::unique_ptr<net::Transport> tcp = net::openTcp({}).value();
  std::function<Made()> instead;
};

/// Carries nothing, and tells how it ended.
struct MuteConnection : net::Connection {
  explicit MuteConnection(bool &wasAbandoned) : wasAbandoned(wasAbandoned) {}
  ~MuteConnection() override { wasAbandoned = abandoned; }

  bool takesAnyMemory(uint32_t) const override { return true; }
  bool announce(const net::Envelope &) override { return false; }
  bool isGranted() override { return false; }
  bool deliver(net::Payload) override { return false; }
  uint64_t sent() override { return 0; }
  const net::Envelope *peek() override { return nullptr; }
  void accept(net::Payload) override {}
  uint64_t received() override { return 0; }
  const std::optional<Error> &failure() const override { return none; }
  bool reportsEnd() const override { return false; }
  pollfd awaited(bool, bool) override { return {-1, 0, 0}; }

  bool &wasAbandoned;
  std::optional<Error> none;
};

class Relaying : public testing::Test {
protected:
  Relaying() {
    JoinRequest request = requestFor(2);
    request.sharedMemory = false;
    inThreads(2, [&](uint32_t rank) { jobs[rank] = join(request, rank); });
  }

  void prepare(Direction direction, bool onDevice, uint64_t blockBytes) {
    region =
        transports[0].enrol(std::as_writable_bytes(std::span(slots))).value();
    ring.emplace(reinterpret_cast<std::byte *>(words.data()), kSlots, 0,
                 direction);
    routes.plans = {{.links = {{{.peer = 1, .direction = direction},
                                {{.extents = {0, kParts}}}}}}};
    for (uint32_t part = 0; part < kParts; ++part)
      routes.plans[0].extents.push_back({Buffer::Input, part});
    routes.routes = {{.plan = routes.plans.data(),
                      .link = routes.plans[0].links.data(),
                      .ring = &*ring,
                      .payloads = reinterpret_cast<std::byte *>(slots.data()),
                      .slotBytes = kParts * kStride,
                      .chunkStride = kStride}};
    orders.calls = {{&routes, kHash, 1, Geometry(routes.grid, blockBytes)}};
    setting.emplace(*jobs[0], transports[0], *region, onDevice,
                    [](uint32_t, uint32_t) { return 0U; });
    far.emplace(*jobs[1], transports[1], 0, uint64_t{1} << 63, net::Path{});
  }

  void start(Direction direction, bool onDevice, uint64_t blockBytes) {
    prepare(direction, onDevice, blockBytes);
    relay.emplace(*setting, routes.routes[0]);
    relay->add(orders, orders.calls[0], routes.routes[0]);
    driveUntil([&] { return far->get() != nullptr; });
  }

  void driveUntil(const std::function<bool()> &condition) {
    bool holds = eventually([&] {
      if (status)
        status = relay->advance().and_then(
            [&](bool) { return relay->checkPeer(Clock::now()); });
      return condition();
    });
    if (!holds)
      throw std::runtime_error(status ? "nothing happens"
                                      : status.error().message);
  }

  void sendFromFar(const MessageHeader &header, uint32_t bytes) {
    incoming.assign(bytes, 9);
    driveUntil([&] { return far->get()->announce({header, bytes}); });
    driveUntil([&] {
      return far->get()->isGranted() &&
             far->get()->deliver(
                 {reinterpret_cast<std::byte *>(incoming.data())});
    });
  }

  /// The pieces of the one message that the kernel sends.
  std::vector<std::vector<uint8_t>> receiveAtFar(uint64_t blockBytes) {
    std::iota(slots.begin(), slots.end(), 0);
    ring->publish(0, {kHeader.stamp, blockBytes});
    std::vector<std::vector<uint8_t>> pieces;
    net::Connection &connection = *far->get();
    for (uint64_t total = 0; total < blockBytes;) {
      driveUntil([&] { return connection.peek() != nullptr; });
      total += pieces.emplace_back(connection.peek()->bytes).size();
      connection.accept({reinterpret_cast<std::byte *>(pieces.back().data())});
      driveUntil([&] { return connection.received() == pieces.size(); });
    }
    driveUntil([&] { return relay->isIdle(); });
    return pieces;
  }

  std::array<std::unique_ptr<Job>, 2> jobs;
  std::array<PliantTransport, 2> transports;
  std::array<uint8_t, size_t{kSlots} * kParts * kStride> slots{};
  std::array<uint64_t, proxy::Ring::bytesFor(kSlots) / 8> words{};
  std::vector<uint8_t> incoming;
  std::unique_ptr<net::Region> region;
  std::optional<proxy::Ring> ring;
  proxy::Routes routes{.grid = {.parts = kParts, .longestSlice = kStride}};
  proxy::Orders orders;
  std::optional<proxy::Setting> setting;
  std::optional<proxy::Relay> relay;
  std::optional<net::Line> far;
  Status status;
};

using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;

TEST_F(Relaying, PacksShortChunksInHostMemory) {
  start(Direction::Send, /*onDevice=*/false, 130);
  auto pieces = receiveAtFar(130);
  ASSERT_THAT(pieces, ElementsAre(SizeIs(130)));
  EXPECT_EQ(pieces[0][63], 63);
  EXPECT_EQ(pieces[0][64], kStride);
  EXPECT_EQ(pieces[0][129], 1);
}

TEST_F(Relaying, LeavesChunksInDeviceMemoryWhereTheyAre) {
  start(Direction::Send, /*onDevice=*/true, 130);
  EXPECT_THAT(receiveAtFar(130),
              ElementsAre(SizeIs(64), SizeIs(64), SizeIs(2)));
  EXPECT_EQ(slots[64], 64);
}

TEST_F(Relaying, JoinsChunksThatHaveNoGap) {
  start(Direction::Send, /*onDevice=*/true, kHeader.blockBytes);
  EXPECT_THAT(receiveAtFar(kHeader.blockBytes),
              ElementsAre(SizeIs(kHeader.blockBytes)));
}

TEST_F(Relaying, RefusesALengthThatTheCallDoesNotHave) {
  start(Direction::Receive, /*onDevice=*/false, kHeader.blockBytes);
  sendFromFar(kHeader, 5000);
  driveUntil([&] { return !status; });
  expectError(status, cccInvalidUsage,
              AllOf(HasSubstr("rank 1"), HasSubstr("5000 bytes"),
                    HasSubstr("expected 266")));
  EXPECT_THAT(slots, Each(0));
  EXPECT_FALSE(ring->holds(0));
}

TEST_F(Relaying, ShowsTheKernelOnlyTheHeaderOfAnotherCall) {
  start(Direction::Receive, /*onDevice=*/false, kHeader.blockBytes);
  MessageHeader other{kHeader.stamp, 5000};
  sendFromFar(other, 5000);
  driveUntil([&] { return ring->holds(0); });
  EXPECT_EQ(ring->read(0), other);
  EXPECT_THAT(slots, Each(0));
}

TEST_F(Relaying, NamesThePeerAndTheDeviceOfALostConnection) {
  start(Direction::Receive, /*onDevice=*/false, kHeader.blockBytes);
  far->close();
  driveUntil([&] { return !status; });
  expectError(status, cccRemoteError,
              testing::ContainsRegex("connection to rank 1 .*: [a-z0-9]+: "));
}

TEST_F(Relaying, AProxyWithoutMemoryBreaksTheJob) {
  transports[0].instead = []() -> PliantTransport::Made {
    throw std::bad_alloc();
  };
  prepare(Direction::Receive, /*onDevice=*/false, kHeader.blockBytes);
  auto inbox = proxy::Inbox::create().value();
  proxy::Proxy proxy(*setting, *inbox, kPatience);
  inbox->post(orders);
  std::jthread thread([&] { proxy.run(); });
  EXPECT_TRUE(eventually([&] { return jobs[1]->failed(); }));
  inbox->close();
  EXPECT_THAT(jobs[1]->failure().message,
              testing::ContainsRegex("rank 0 .* out of memory in its proxy"));
}

TEST_F(Relaying, ALineIsAbandonedOnlyIfItsPeerHasLeft) {
  for (bool leaves : {false, true}) {
    bool wasAbandoned = !leaves;
    transports[0].instead = [&] {
      return std::make_unique<MuteConnection>(wasAbandoned);
    };
    net::Line line(*jobs[0], transports[0], 1, leaves, {});
    far.emplace(*jobs[1], transports[1], 0, leaves, net::Path{});
    ASSERT_TRUE(eventually([&] { return far->get() && line.get(); }));
    if (leaves) {
      far.reset();
      jobs[1].reset();
      ASSERT_TRUE(eventually([&] { return jobs[0]->hasLeft(1); }));
    }
    line.close();
    EXPECT_EQ(wasAbandoned, leaves);
  }
}

} // namespace
} // namespace ccc::test
