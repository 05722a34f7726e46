// The arguments of gathers, scatters and the v-forms: what is refused, what is
// ignored, and counts that disagree between ranks.

#include "test/runtime/ForwardedCounts.h"

#include <deque>
#include <numeric>

namespace ccc::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using Counts = std::array<size_t, 3>;

testing::AssertionResult isInvalid(cccResult_t result, const char *pattern) {
  return fails(result, cccInvalidArgument, ContainsRegex(pattern));
}

TEST(UnevenArguments, AreRefusedByNameAndSendNothing) {
  onRanks(3, [](Comm &comm) {
    std::array<float, 32> storage{};
    float *own = storage.data(), *all = own + 16;
    Counts twos{2, 2, 2}, packed{0, 2, 4};
    auto gather = [&](const float *in, size_t count, const Counts &offsets) {
      return cccAllGatherv(in, count, all, twos.data(), offsets.data(),
                           cccFloat, comm, nullptr);
    };
    auto reduce = [&](const Counts &counts, const Counts &offsets, float *out) {
      return cccReduceScatterv(all, counts.data(), offsets.data(), out, 2,
                               cccFloat, cccSum, comm, nullptr);
    };
    if (comm.rank == 1) {
      EXPECT_TRUE(isInvalid(gather(own, 2, {0, 2, 3}),
                            "cccAllGatherv: the block from rank 2 .rdispls.2.*"
                            "overlaps the block from rank 1"));
      EXPECT_TRUE(isInvalid(gather(all + 3, 2, packed),
                            "sendbuff .8 bytes at .* overlaps the block from"));
      EXPECT_TRUE(isInvalid(gather(own, 3, packed),
                            "sendcount is 3 but recvcounts.1. is 2"));
      EXPECT_TRUE(isInvalid(gather(nullptr, 2, packed), "sendbuff is NULL"));
      EXPECT_TRUE(isInvalid(gather(own, SIZE_MAX, packed),
                            "sendcount is 18446744073709551615.*overflows"));
      EXPECT_TRUE(isInvalid(reduce({SIZE_MAX, 2, SIZE_MAX}, packed, own),
                            "sendcounts.0. is 18446744073709551615"));
      EXPECT_TRUE(isInvalid(reduce({2, 1, 2}, packed, own),
                            "sendcounts.1. is 1 but recvcount is 2"));
      // In place, but the result would overwrite a block for another rank.
      EXPECT_TRUE(isInvalid(reduce(twos, {0, 2, 3}, all + 2),
                            "the block for rank 2 .* overlaps recvbuff"));
      EXPECT_TRUE(isInvalid(cccAllGatherv(own, 2, all, nullptr, packed.data(),
                                          cccFloat, comm, nullptr),
                            "recvcounts is NULL"));
      EXPECT_TRUE(isInvalid(cccGatherv(own, 2, all, twos.data(), nullptr,
                                       cccFloat, 1, comm, nullptr),
                            "cccGatherv: rdispls is NULL"));
      EXPECT_TRUE(isInvalid(cccScatterv(all, twos.data(), packed.data(), own, 2,
                                        cccFloat, 3, comm, nullptr),
                            "cccScatterv: root is 3"));
      EXPECT_TRUE(
          isInvalid(cccGather(all, all, 2, cccFloat, 1, comm, nullptr),
                    "in place only if sendbuff == recvbuff . root . count"));
      EXPECT_TRUE(
          isInvalid(cccScatter(nullptr, own, 2, cccFloat, 1, comm, nullptr),
                    "cccScatter: sendbuff is NULL"));
    }
    for (const CollectiveTraits &traits : kCollectives)
      ASSERT_TRUE(runs(comm, {.collective = traits.collective, .count = 4}));
  });
}

TEST(UnevenArguments, OfTheRootAreIgnoredElsewhere) {
  onRanks(3, [](Comm &comm) {
    // Every rank gets the same two elements, and they come back in reverse.
    std::array<int, 6> all{7, 8};
    std::array<int, 2> own{};
    Counts twos{2, 2, 2}, zeros{}, reversed{4, 2, 0};
    bool isRoot = comm.rank == 2;
    auto table = [&](const Counts &counts) {
      return isRoot ? counts.data() : nullptr;
    };
    int *rootBuffer = isRoot ? all.data() : own.data() + 1;
    ASSERT_TRUE(succeeds(cccScatterv(rootBuffer, table(twos), table(zeros),
                                     own.data(), 2, cccInt, 2, comm, nullptr)));
    own[0] += 10 * comm.rank;
    ASSERT_TRUE(
        succeeds(cccGatherv(own.data(), 2, rootBuffer, table(twos),
                            table(reversed), cccInt, 2, comm, nullptr)));
    if (isRoot)
      EXPECT_THAT(all, ElementsAre(27, 8, 17, 8, 7, 8));
  });
}

TEST(UnevenArguments, TakeDisplacementsBeyond32Bits) {
  onRanks(2, [](Comm &comm) {
    constexpr size_t kFar = size_t{5} << 32;
    std::array<uint8_t, 2> all{};
    std::array<size_t, 2> ones{1, 1}, offsets{kFar + 1, kFar};
    auto own = static_cast<uint8_t>(comm.rank + 1);
    auto *base =
        std::bit_cast<uint8_t *>(std::bit_cast<uintptr_t>(all.data()) - kFar);
    ASSERT_TRUE(succeeds(cccAllGatherv(
        &own, 1, base, ones.data(), offsets.data(), cccUint8, comm, nullptr)));
    EXPECT_THAT(all, ElementsAre(2, 1));
  });
}

// The second table has the usual sum, so only the messages' hash tells.
TEST(Mismatch, OfSharedCounts) {
  for (Counts odd : {Counts{4, 8, 60000}, Counts{8, 4, 6}})
    for (bool reduces : {false, true})
      onRanks(3, [&](Comm &comm) {
        Counts counts = comm.rank == 2 ? odd : Counts{4, 8, 6}, offsets{};
        std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(),
                            size_t{0});
        size_t own = counts[comm.rank];
        GuardedBuffer one(4 * own, 0), all(4 * (offsets[2] + counts[2]), 0);
        if (reduces)
          cccReduceScatterv(all.data(), counts.data(), offsets.data(),
                            one.data(), own, cccInt, cccSum, comm, nullptr);
        else
          cccAllGatherv(one.data(), own, all.data(), counts.data(),
                        offsets.data(), cccInt, comm, nullptr);
        EXPECT_TRUE(one.guardsAreIntact() && all.guardsAreIntact());
        comm.expectBroken(
            cccInvalidUsage,
            ContainsRegex("v #1 does not match: rank . .* passed other counts "
                          "than rank ."));
      });
}

TEST(Mismatch, OfACountWithTheRoots) {
  for (size_t odd : {0, 5, 100000})
    for (bool gathers : {false, true})
      onRanks(3, [&](Comm &comm) {
        Counts counts{4, 4, 4}, offsets{0, 4, 8};
        size_t own = comm.rank == 2 ? odd : 4;
        GuardedBuffer one(4 * own, 0), all(4 * 12, 0);
        if (gathers)
          cccGatherv(one.data(), own, all.data(), counts.data(), offsets.data(),
                     cccInt, 0, comm, nullptr);
        else
          cccScatterv(all.data(), counts.data(), offsets.data(), one.data(),
                      own, cccInt, 0, comm, nullptr);
        EXPECT_TRUE(one.guardsAreIntact() && all.guardsAreIntact());
        comm.expectBroken(
            cccInvalidUsage,
            ContainsRegex(gathers ? concat("rank 2 .* sent ", odd,
                                           " i32 .*rank 0 expected 4 i32")
                                  : concat("rank 0 .* sent 4 i32 .*rank 2 "
                                           "expected ",
                                           odd, " i32")));
      });
}

TEST(Mismatch, OfForwardedCounts) {
  for (const Disagreement &each : kDisagreements)
    onRanks(Disagreement::kRanks, {.schedule = each.schedule},
            [&](Comm &comm) { each.provoke(comm); });
}

TEST(Mismatch, OfAForwardingCallWithAnother) {
  onRanks(3, {.schedule = "bruck_alltoallv"}, [](Comm &comm) {
    CheckedCall call({.collective = comm.rank == 1 ? Collective::AllToAll
                                                   : Collective::AllToAllV,
                      .count = 2},
                     comm);
    call.issue(comm);
    EXPECT_TRUE(call.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, ContainsRegex("#1 does not match"));
  });
}

// Blocks lie on both sides of the hybrid's limit, which is 64 of these
// elements.
TEST(Forwarding, ServesManyRanksAndGroups) {
  for (const char *schedule :
       {"hybrid_alltoallv:radix=3,knomial_gatherv:radix=3,knomial_scatterv",
        "by_node_alltoallv"})
    onRanks(10,
            {.schedule = schedule, .nodeOf = {0, 1, 1, 2, 0, 0, 2, 1, 0, 0}},
            [](Comm &comm) {
              std::deque<CheckedCall> calls;
              for (uint64_t count : {64, 65, 3000})
                for (Collective collective :
                     {Collective::AllToAllV, Collective::GatherV,
                      Collective::ScatterV})
                  calls.emplace_back(Case{.collective = collective,
                                          .count = count,
                                          .root = 7,
                                          .seed = count},
                                     comm);
              cccGroupStart();
              for (CheckedCall &call : calls)
                call.issue(comm);
              ASSERT_TRUE(succeeds(cccGroupEnd()));
              for (const CheckedCall &call : calls)
                EXPECT_TRUE(call.verify());
            });
}

TEST(UnevenSelection, FollowsTheCountsOnlyWhereAllRanksHaveThem) {
  onRanks(3, [](Comm &comm) {
    auto protocolOf = [&](Collective collective, uint64_t count) {
      EXPECT_TRUE(runs(comm, {.collective = collective, .count = count}));
      return std::string(comm.lastCall().protocol);
    };
    EXPECT_EQ(protocolOf(Collective::AllGatherV, 4), "ll");
    EXPECT_EQ(protocolOf(Collective::AllGatherV, 100000), "simple");
    EXPECT_EQ(protocolOf(Collective::GatherV, 4), "simple");
  });
}

} // namespace
} // namespace ccc::test
