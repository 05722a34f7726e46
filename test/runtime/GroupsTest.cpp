// Sends, receives and groups.

#include "test/runtime/Traffic.h"

#include <deque>

namespace ccc::test {
namespace {

/// More than a link holds, so a send cannot finish before its receive starts.
constexpr size_t kLarge = 1'000'003;
constexpr std::array<size_t, 8> kLengths = {kLarge, 0,     1,     40,
                                            41,     32768, 32769, 5};

TEST(Transfers, NeedNoGroup) {
  onRanks(2, [](Comm &comm) {
    Traffic traffic(comm);
    for (size_t bytes : kLengths)
      for (int sender : {0, 1})
        if (comm.rank == sender)
          traffic.send(1 - sender, bytes, bytes);
        else
          traffic.receive(sender, bytes, bytes);
  });
}

TEST(Transfers, KeepTheirOrderForEachPeerAndForTheRankItself) {
  for (int ranks : {1, 2, 5})
    onRanks(ranks, [](Comm &comm) {
      Traffic traffic(comm);
      inGroup([&] {
        for (int peer = 0; peer < comm.ranks; ++peer)
          for (size_t i = 0; i < 2 * kLengths.size(); ++i)
            traffic.receive(peer, kLengths[i / 2], i);
        for (size_t i = 0; i < 2 * kLengths.size(); ++i)
          for (int peer = 0; peer < comm.ranks; ++peer)
            traffic.send(peer, kLengths[i / 2], i);
      });
    });
}

TEST(Transfers, MayBeGroupedDifferentlyAtTheTwoEnds) {
  onRanks(2, [](Comm &comm) {
    Traffic traffic(comm);
    size_t groupSize = comm.rank == 0 ? 3 : 8;
    for (size_t first = 0; first < 24; first += groupSize)
      inGroup([&] {
        for (size_t i = first; i < first + groupSize; ++i)
          if (comm.rank == 0)
            traffic.send(1, kLengths[i % kLengths.size()], i);
          else
            traffic.receive(0, kLengths[i % kLengths.size()], i);
      });
  });
}

TEST(Transfers, DoNotInvolveOtherRanksOrCountAsCollectives) {
  onRanks(3, [](Comm &comm) {
    Traffic traffic(comm);
    if (comm.rank == 0)
      traffic.send(2, 100);
    if (comm.rank == 2)
      traffic.receive(0, 100);
    traffic.call({.count = 100});
  });
}

TEST(Groups, RunEveryCollectiveInOrderBesideTransfers) {
  onRanks(4, [](Comm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      // Ranks post the transfers at different places among the collectives.
      if (comm.rank % 2 == 0)
        traffic.send((comm.rank + 1) % 4, kLarge);
      for (uint64_t count : {3, 70001})
        for (const CollectiveTraits &traits : kCollectives)
          traffic.call({.collective = traits.collective,
                        .count = count,
                        .root = 2,
                        .placement = Placement::Mixed,
                        .seed = count});
      if (comm.rank % 2 == 1)
        traffic.receive(comm.rank - 1, kLarge);
    });
  });
}

TEST(Groups, LetACollectiveUseTheResultOfTheOneBefore) {
  onRanks(3, [](Comm &comm) {
    int value = 1;
    inGroup([&] {
      for (int i = 0; i < 4; ++i)
        cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr);
    });
    EXPECT_EQ(value, 81);
  });
}

TEST(Groups, HoldMoreDistinctCallsThanTheCache) {
  onRanks(2, [](Comm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      for (uint64_t count = 0; count < 600; ++count)
        traffic.call({.count = count, .seed = count});
    });
  });
}

TEST(Groups, NestAndRunAtTheOutermostEnd) {
  onRanks(2, [](Comm &comm) {
    int value = 1;
    inGroup([&] {
      inGroup([&] {
        cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr);
      });
      EXPECT_EQ(value, 1);
    });
    EXPECT_EQ(value, 2);
  });
}

TEST(Groups, BelongToOneThread) {
  inGroup([] {
    onRanks(2, [](Comm &comm) {
      EXPECT_TRUE(runs(comm, {}));
      EXPECT_EQ(cccGroupEnd(), cccInvalidUsage);
    });
  });
}

TEST(Groups, SpanCommunicatorsInAnyOrder) {
  cccUniqueId second = newId();
  onRanks(3, [&](Comm &comm) {
    Comm other(3, second, 2 - comm.rank);
    Traffic one(comm), two(other);
    inGroup([&] {
      (comm.rank == 1 ? one : two).call({.count = kLarge});
      (comm.rank == 1 ? two : one).call({.count = kLarge});
    });
  });
}

TEST(Groups, LetOneThreadCreateAndDriveAllRanks) {
  constexpr int kRanks = 4;
  std::array<cccComm_t, kRanks> comms{};
  cccUniqueId id = newId();
  inGroup([&] {
    for (int rank = 0; rank < kRanks; ++rank)
      EXPECT_TRUE(succeeds(tryCreate(&comms[rank], kRanks, id, rank)));
  });
  std::deque<Traffic> traffic;
  inGroup([&] {
    for (int rank = 0; rank < kRanks; ++rank) {
      Traffic &own = traffic.emplace_back(comms[rank], rank, kRanks);
      own.call({.count = kLarge});
      own.call({.collective = Collective::AllToAllV, .count = 1000});
      own.send((rank + 1) % kRanks, kLarge);
      own.receive((rank + kRanks - 1) % kRanks, kLarge);
    }
  });
  for (cccComm_t comm : comms)
    EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
}

TEST(Groups, MustBeBalanced) {
  inGroup([] {});
  EXPECT_TRUE(fails(cccGroupEnd(), cccInvalidUsage,
                    "cccGroupEnd: this thread has no open group"));
}

TEST(Groups, ThatAreLeftOpenRunNothingAndSaySo) {
  onRanks(1, [](Comm &comm) {
    int input = 1, output = 0;
    testing::internal::CaptureStderr();
    std::jthread([&] {
      cccGroupStart();
      inGroup([&] {
        cccAllReduce(&input, &output, 1, cccInt, cccSum, comm, nullptr);
      });
    }).join();
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                HasSubstr("each cccGroupStart needs a cccGroupEnd"));
    EXPECT_EQ(output, 0);
    EXPECT_TRUE(runs(comm, {}));
  });
}

TEST(Groups, RunNothingAfterAnInvalidCall) {
  onRanks(2, [](Comm &comm) {
    int value = 1;
    if (comm.rank == 0) {
      cccGroupStart();
      cccSend(&value, 1, cccInt, 1, comm, nullptr);
      cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr);
      cccGroupStart();
      EXPECT_EQ(cccSend(&value, 1, cccInt, 2, comm, nullptr),
                cccInvalidArgument);
      EXPECT_EQ(cccGroupEnd(), cccSuccess);
      EXPECT_TRUE(fails(cccGroupEnd(), cccInvalidArgument,
                        AllOf(HasSubstr("cccGroupEnd ran nothing"),
                              HasSubstr("cccSend: peer is 2"))));
    }
    Traffic traffic(comm);
    inGroup([&] {
      traffic.send(1 - comm.rank, 9);
      traffic.receive(1 - comm.rank, 9);
      traffic.call({.count = 5});
    });
    EXPECT_EQ(value, 1);
  });
}

TEST(Groups, RefuseSelfTransfersThatDoNotPairUp) {
  onRanks(1, [](Comm &comm) {
    std::array<int, 4> values = {1, 2, 3, 4};
    EXPECT_TRUE(fails(cccSend(values.data(), 1, cccInt, 0, comm, nullptr),
                      cccInvalidArgument,
                      HasSubstr("no cccRecv in the same group")));
    EXPECT_TRUE(fails(cccRecv(values.data(), 1, cccInt, 0, comm, nullptr),
                      cccInvalidArgument,
                      HasSubstr("no cccSend in the same group")));
    cccGroupStart();
    cccSend(&values[0], 2, cccInt, 0, comm, nullptr);
    cccRecv(&values[2], 1, cccInt, 0, comm, nullptr);
    EXPECT_TRUE(fails(cccGroupEnd(), cccInvalidArgument,
                      HasSubstr("sends itself 2 i32 elements (8 bytes) but "
                                "expects 1 i32 element (4 bytes)")));
    EXPECT_THAT(values, testing::ElementsAre(1, 2, 3, 4));
  });
}

TEST(Groups, KeepTheirCommunicatorsFromBeingDestroyed) {
  onRanks(1, [](Comm &comm) {
    inGroup([&] {
      cccBarrier(comm, nullptr);
      EXPECT_TRUE(fails(cccCommDestroy(comm), cccInvalidUsage,
                        HasSubstr("an open group holds calls")));
    });
  });
}

} // namespace
} // namespace ccc::test
