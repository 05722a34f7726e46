// Tagged messages.

#include "test/runtime/Letters.h"

#include <thread>

namespace ccc::test {
namespace {

constexpr std::array<size_t, 8> kTaggedLengths = {0,    1,     41,     4096,
                                                  4097, 32769, 300001, 40};

TEST(Tagged, MessagesOfAnyLengthNeedNoGroup) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    for (size_t bytes : kTaggedLengths)
      for (int sender : {0, 1})
        if (comm.rank == sender)
          letters.send(1 - sender, INT32_MAX, bytes, bytes);
        else
          letters.receive(sender, INT32_MAX, {sender, INT32_MAX, bytes}, bytes);
  });
}

TEST(Tagged, ReceivesPickTheirTagsAndNoneIsOvertaken) {
  for (int ranks : {1, 3})
    onRanks(ranks, [](Comm &comm) {
      Letters letters(comm);
      int from = (comm.rank + comm.ranks - 1) % comm.ranks;
      // More short ones than a receiver keeps.
      constexpr int kMessages = 150;
      auto lengthOf = [](int i) -> size_t {
        return i < 24 ? kTaggedLengths[i % 8] : i;
      };
      Request sends = started([&] {
        for (int i = 0; i < kMessages; ++i)
          letters.send((comm.rank + 1) % comm.ranks, i % 3, lengthOf(i), i);
        letters.send((comm.rank + 1) % comm.ranks, 9, 5);
      });
      letters.receive(from, 9, {from, 9, 5});
      for (int i = 2; i < kMessages; i += 3)
        letters.receive(CCC_ANY_RANK, 2, {from, 2, lengthOf(i)}, i);
      inGroup([&] {
        for (int i = 0; i < kMessages; ++i)
          if (i % 3 != 2)
            letters.receive(from, CCC_ANY_TAG, {from, i % 3, lengthOf(i)}, i);
      });
    });
}

TEST(Tagged, TheEarliestReceiveThatFitsGetsTheMessage) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    Request receives = started([&] {
      letters.receive(1, 7, {1, 7, 30000}, 3);
      letters.receive(CCC_ANY_RANK, CCC_ANY_TAG, {1, 5, 10}, 1);
      letters.receive(1, 5, {1, 5, 20}, 2);
    });
    meet(comm);
    for (int to = 0; comm.rank == 1 && to < 2; ++to) {
      letters.send(to, 5, 10, 1);
      letters.send(to, 5, 20, 2);
      letters.send(to, 7, 30000, 3);
    }
  });
}

TEST(Tagged, AnyRankHearsFromAllBesideUntaggedMessages) {
  onRanks(4, [](Comm &comm) {
    Traffic traffic(comm);
    constexpr int kEach = 100;
    Request untagged = started([&] {
      traffic.send((comm.rank + 1) % 4, 4);
      traffic.receive((comm.rank + 3) % 4, 4);
    });
    for (int i = 0; comm.rank != 0 && i < kEach; ++i)
      ASSERT_TRUE(succeeds(cccSendTagged(&i, 1, cccInt, 0, comm.rank, comm)));
    std::array<int, 4> heard{};
    for (int i = 0; comm.rank == 0 && i < 3 * kEach; ++i) {
      int value = -1;
      cccEnvelope_t envelope{};
      ASSERT_TRUE(succeeds(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK,
                                         CCC_ANY_TAG, comm, &envelope)));
      ASSERT_EQ(envelope.tag, envelope.peer);
      EXPECT_EQ(envelope.count, 1U);
      EXPECT_EQ(value, heard.at(envelope.peer)++);
    }
  });
}

TEST(Tagged, ShortSendsWaitForTheirReceivesOnlyPastALimit) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    // Twice, since received messages no longer count.
    for (int round = 0; round < 2; ++round) {
      if (comm.rank == 1) {
        letters.receive(0, 2, {0, 2, 5000});
        meet(comm);
        for (uint64_t i = 0; i < 65; ++i)
          letters.receive(0, 1, {0, 1, 4096}, i);
        letters.send(0, 3, 0);
        continue;
      }
      for (uint64_t i = 0; i < 48; ++i)
        letters.send(1, 1, 4096, i);
      Request rest = started([&] {
        for (uint64_t i = 48; i < 65; ++i)
          letters.send(1, 1, 4096, i);
      });
      letters.send(1, 2, 5000);
      EXPECT_FALSE(isDone(rest.get()));
      meet(comm);
      letters.receive(1, 3, {1, 3, 0});
    }
  });
}

TEST(Tagged, MessagesOutliveTheirSender) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    // The receiver returns credits to a rank that may have gone.
    for (uint64_t i = 0; i < 60; ++i) {
      if (comm.rank == 0) {
        letters.send(1, 1, 1000, i);
        continue;
      }
      if (i % 16 == 1)
        std::this_thread::sleep_for(20ms);
      letters.receive(0, 1, {0, 1, 1000}, i);
    }
    EXPECT_TRUE(succeeds(comm.destroy()));
  });
}

TEST(Tagged, AMessageThatDoesNotFitIsAnErrorAndIsNotWritten) {
  struct Misfit {
    size_t sent, room;
    cccDataType_t type;
    int sender;
    const char *text;
  };
  for (const Misfit &misfit :
       {Misfit{9, 8, cccInt, 1, "room for 8 i32 elements"},
        Misfit{50001, 50000, cccInt, 1, "sent 50001 i32 elements"},
        Misfit{2, 8, cccFloat, 1, "room for 8 f32 elements"},
        Misfit{9, 8, cccInt, 0, "(36 bytes) with tag 4"}})
    onRanks(2, [&](Comm &comm) {
      std::vector<int> data(misfit.sent, 1);
      GuardedBuffer buffer(4 * misfit.room, 0);
      cccGroupStart();
      if (comm.rank == misfit.sender)
        cccSendTagged(data.data(), data.size(), cccInt, 0, 4, comm);
      if (comm.rank == 0)
        cccRecvTagged(buffer.data(), misfit.room, misfit.type, CCC_ANY_RANK,
                      CCC_ANY_TAG, comm, nullptr);
      cccResult_t result = cccGroupEnd();
      if (comm.rank == 0)
        EXPECT_EQ(result, cccInvalidUsage);
      EXPECT_TRUE(buffer.verify());
      comm.expectBroken(cccInvalidUsage, HasSubstr(misfit.text));
    });
}

TEST(Tagged, HopelessWaitsSayWhatTheyAreFor) {
  int value = 0;
  onRanks(1, {.timeout = 0.1}, [&](Comm &comm) {
    EXPECT_TRUE(
        fails(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK, 5, comm, nullptr),
              cccTimeout, HasSubstr("waits to receive tag 5 from any rank")));
    EXPECT_EQ(comm.destroy(), cccTimeout);
  });
  onRanks(3, [&](Comm &comm) {
    if (comm.rank != 0)
      return;
    EXPECT_TRUE(
        fails(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK, 5, comm, nullptr),
              cccRemoteError, HasSubstr("has left")));
    EXPECT_EQ(comm.destroy(), cccRemoteError);
  });
}

TEST(Tagged, ArgumentsAreChecked) {
  onRanks(1, [](Comm &comm) {
    int value = 0;
    auto refused = [](cccResult_t result, const char *text) {
      return fails(result, cccInvalidArgument, HasSubstr(text));
    };
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, 0, CCC_ANY_TAG, comm),
                        "cccSendTagged: tag is -1"));
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, CCC_ANY_RANK, 0, comm),
                        "cccSendTagged: peer is -1"));
    EXPECT_TRUE(refused(cccRecvTagged(&value, 1, cccInt, 0, -2, comm, nullptr),
                        "cccRecvTagged: tag is -2"));
    EXPECT_TRUE(refused(cccRecvTagged(&value, 1, cccInt, 1, 0, comm, nullptr),
                        "cccRecvTagged: peer is 1"));
    EXPECT_TRUE(refused(cccRecvTagged(nullptr, 1, cccInt, 0, 0, comm, nullptr),
                        "cccRecvTagged: recvbuff is NULL"));
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, 0, 0, nullptr),
                        "cccSendTagged: comm is NULL"));
  });
}

} // namespace
} // namespace ccc::test
