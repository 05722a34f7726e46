// What every link must do, whatever its protocol.

#include "runtime/transport/LinkTable.h"

#include <gtest/gtest.h>

#include <deque>
#include <optional>
#include <random>
#include <thread>
#include <vector>

namespace ccc {
namespace {

using Bytes = std::vector<std::byte>;

Bytes pattern(uint64_t length, uint64_t seed) {
  Bytes bytes(length);
  for (uint64_t i = 0; i < length; ++i)
    bytes[i] = static_cast<std::byte>(i * 31 + seed * 7 + i / 251);
  return bytes;
}

bool trySend(SharedLink &link, uint32_t call, const Bytes &payload) {
  if (!link.hasRoom(0))
    return false;
  // No longer than the payload, so that a sanitizer sees an access past it.
  Bytes staging(payload.size());
  std::ranges::copy(payload, link.stages(payload.size())
                                 ? staging.data()
                                 : link.outgoing(0, payload.size()));
  link.publish({{call, ~call}, payload.size()}, staging.data(), payload.size());
  return true;
}

/// Reads a message without releasing it.
std::optional<Bytes> tryRead(SharedLink &link, uint32_t call,
                             uint32_t ahead = 0) {
  const MessageHeader *header = link.peek(ahead);
  if (!header || !link.isWhole(ahead, header->blockBytes))
    return std::nullopt;
  EXPECT_EQ(header->stamp, (Stamp{call, ~call}));
  uint64_t length = header->blockBytes;
  Bytes staging(length);
  if (link.stages(length))
    link.unpack(ahead, staging.data(), length);
  const std::byte *start =
      link.stages(length) ? staging.data() : link.fetch(ahead, length);
  return Bytes(start, start + length);
}

template <uint32_t Ranks>
struct Node {
  Node() {
    cccUniqueId id = makeUniqueId().value();
    std::array<std::jthread, Ranks> joining;
    for (uint32_t rank = 0; rank < Ranks; ++rank)
      joining[rank] = std::jthread([this, id, rank] {
        jobs[rank] = Job::join({.id = id,
                                .ranks = Ranks,
                                .rank = rank,
                                .timeout = std::chrono::seconds(30)})
                         .value();
        tables[rank].emplace(*jobs[rank]);
      });
  }

  std::array<std::unique_ptr<Job>, Ranks> jobs;
  std::array<std::optional<LinkTable>, Ranks> tables;
};

class Link : public testing::TestWithParam<Protocol>, protected Node<2> {
protected:
  /// Rank 0 sends to rank 1.
  SharedLink &end(Direction direction, uint32_t depth = 1, uint16_t port = 0,
                  uint32_t channel = 0) {
    uint32_t rank = direction == Direction::Send ? 0 : 1;
    return *tables[rank]
                ->connect({1 - rank, port, GetParam(), direction}, channel,
                          depth)
                .value();
  }
};

TEST_P(Link, CarriesEveryLengthInOrder) {
  std::vector<uint64_t> lengths;
  uint64_t capacity = SharedLink::capacity(GetParam());
  for (uint64_t i = 0; i <= 300; ++i)
    lengths.insert(lengths.end(), {capacity - i, i});
  SharedLink &sender = end(Direction::Send);
  SharedLink &receiver = end(Direction::Receive);

  std::jthread sending([&] {
    for (uint32_t call = 0; call < lengths.size(); ++call)
      while (!trySend(sender, call, pattern(lengths[call], call)))
        std::this_thread::yield();
  });
  for (uint32_t call = 0; call < lengths.size(); ++call) {
    std::optional<Bytes> message;
    while (!(message = tryRead(receiver, call)))
      std::this_thread::yield();
    EXPECT_EQ(*message, pattern(lengths[call], call)) << "message " << call;
    receiver.release(lengths[call]);
  }
  EXPECT_EQ(receiver.peek(0), nullptr);
}

TEST_P(Link, HoldsAtLeastItsDepthAndThenPushesBack) {
  constexpr uint32_t kDepth = 100;
  SharedLink &sender = end(Direction::Send, kDepth);
  uint32_t sent = 0;
  while (sent < 10 * kDepth && trySend(sender, sent, pattern(200, sent)))
    ++sent;
  EXPECT_GE(sent, kDepth);
  EXPECT_LT(sent, 2 * kDepth);

  // The receiver connects only now, and has lost nothing.
  SharedLink &receiver = end(Direction::Receive, kDepth);
  for (uint32_t call = 0; call < sent; ++call)
    EXPECT_EQ(tryRead(receiver, call, call), pattern(200, call));
  receiver.release(200);
  EXPECT_TRUE(sender.hasRoom(0));
  EXPECT_FALSE(sender.hasRoom(1));
}

// The two ways trade buffers, and must neither share one nor lose one.
TEST_P(Link, BothWaysKeepTheirDataAndTheirDepth) {
  struct Way {
    SharedLink &sender, &receiver;
    std::deque<Bytes> inFlight;
  };
  auto connect = [&](uint32_t rank, Direction direction) -> SharedLink & {
    return *tables[rank]
                ->connect({1 - rank, 0, GetParam(), direction}, 0, 1)
                .value();
  };
  std::array<Way, 2> ways = {
      {{connect(0, Direction::Send), connect(1, Direction::Receive)},
       {connect(1, Direction::Send), connect(0, Direction::Receive)}}};
  std::mt19937 random(3);
  for (int burst = 0; burst < 2000; ++burst) {
    Way &way = ways[random() % 2];
    bool sends = random() % 2;
    for (uint32_t left = 1 + random() % 20; left > 0; --left) {
      if (sends) {
        Bytes payload = pattern(random() % 100, random());
        bool hasRoom = way.inFlight.size() < SharedLink::slotsFor(1);
        ASSERT_EQ(trySend(way.sender, 0, payload), hasRoom);
        if (hasRoom)
          way.inFlight.push_back(payload);
      } else if (!way.inFlight.empty()) {
        ASSERT_EQ(tryRead(way.receiver, 0), way.inFlight.front());
        way.receiver.release(way.inFlight.front().size());
        way.inFlight.pop_front();
      }
    }
  }
}

TEST_P(Link, PortsAndChannelsAreApart) {
  ASSERT_TRUE(trySend(end(Direction::Send, 1, /*port=*/1), 5, pattern(8, 5)));
  EXPECT_EQ(end(Direction::Receive).peek(0), nullptr);
  EXPECT_EQ(end(Direction::Receive, 1, 1, /*channel=*/1).peek(0), nullptr);
  EXPECT_EQ(tryRead(end(Direction::Receive, 1, 1), 5), pattern(8, 5));
}

INSTANTIATE_TEST_SUITE_P(SharedMemory, Link,
                         testing::Values(Protocol::Simple, Protocol::LL),
                         [](const auto &info) {
                           return std::string(nameOf(info.param));
                         });

/// Of 1,280 writes at these prices, how many stream.
int countStreamed(ColdWrites &writes, uint64_t ordinary, uint64_t streaming) {
  int streamed = 0;
  for (int write = 0; write < 1280; ++write) {
    streamed += writes.streams();
    // Every other one is interrupted.
    writes.note(32768, (writes.streams() ? streaming : ordinary) +
                           uint64_t{1000000} * (write % 2));
  }
  return streamed;
}

/// Rank 0 sends to ranks 1 and 2.
class FannedOut : public testing::Test, protected Node<3> {
protected:
  SharedLink &end(uint32_t rank, uint32_t peer, Direction direction) {
    // Deeper than the FanOut, which then fills first.
    return *tables[rank]
                ->connect({peer, 0, Protocol::Simple, direction}, 0,
                          2 * FanOut::kBuffers)
                .value();
  }
  SharedLink &to(uint32_t peer) { return end(0, peer, Direction::Send); }

  static Bytes payloadOf(uint32_t call) {
    return pattern(kShortestFanOut + call, call);
  }

  bool trySendToBoth(uint32_t call) {
    std::array links{&to(1), &to(2)};
    FanOut &fanOut = tables[0]->fanOut();
    std::byte *buffer = fanOut.outgoing();
    if (!buffer)
      return false;
    Bytes payload = payloadOf(call);
    std::ranges::copy(payload, buffer);
    for (SharedLink *link : links) {
      EXPECT_TRUE(link->hasRoom(0));
      fanOut.publish(*link, {{call, ~call}, payload.size()});
    }
    fanOut.advance();
    return true;
  }

  void expectMessage(uint32_t rank, uint32_t peer, uint32_t call) {
    SharedLink &link = end(rank, peer, Direction::Receive);
    ASSERT_EQ(tryRead(link, call), payloadOf(call)) << "message " << call;
    link.release(payloadOf(call).size());
  }
};

TEST_F(FannedOut, ABufferIsKeptUntilItsLastReaderHasFinished) {
  for (uint32_t call = 0; call < FanOut::kBuffers; ++call) {
    ASSERT_TRUE(trySendToBoth(call));
    expectMessage(2, 0, call);
  }
  EXPECT_FALSE(trySendToBoth(FanOut::kBuffers));
  expectMessage(1, 0, 0);
  EXPECT_TRUE(trySendToBoth(FanOut::kBuffers));
  EXPECT_FALSE(trySendToBoth(FanOut::kBuffers + 1));
  for (uint32_t call = 1; call <= FanOut::kBuffers; ++call)
    expectMessage(1, 0, call);
}

TEST_F(FannedOut, MessagesMixWithThoseInTradedBuffers) {
  SharedLink &back = end(1, 0, Direction::Send);
  for (uint32_t call = 0; call < 400; call += 2) {
    ASSERT_TRUE(trySendToBoth(call));
    ASSERT_TRUE(trySend(to(1), call + 1, payloadOf(call + 1)));
    expectMessage(1, 0, call);
    ASSERT_TRUE(trySend(back, call + 1, payloadOf(call + 1)));
    expectMessage(1, 0, call + 1);
    expectMessage(0, 1, call + 1);
    expectMessage(2, 0, call);
  }
}

TEST(ColdWrites, StreamOnlyWhileThatIsMuchFaster) {
  ColdWrites writes;
  EXPECT_EQ(countStreamed(writes, 2000, 5000), 20);
  EXPECT_GT(countStreamed(writes, 15000, 5000), 1200);
  EXPECT_LT(countStreamed(writes, 6000, 5000), 80);
}

} // namespace
} // namespace ccc
