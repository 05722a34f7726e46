// Splits and subsets.

#include "test/runtime/Children.h"

#include <latch>

namespace ccc::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;

void checkSubset(const Comm &comm, const std::vector<int> &members) {
  if (!std::ranges::count(members, comm.rank))
    return;
  cccComm_t child = nullptr;
  ASSERT_TRUE(succeeds(trySubset(comm, members, &child)));
  checkAndDestroy(child, comm.rank, members);
}

TEST(Split, RanksByKeyAndThenByOldRank) {
  onRanks(6, [](Comm &comm) {
    constexpr std::array kColors = {7, 0, 7, CCC_SPLIT_NOCOLOR, 7, 1 << 30};
    constexpr std::array kKeys = {5, 0, 5, 0, -3, 0};
    cccComm_t child = splitOf(comm, kColors[comm.rank], kKeys[comm.rank]);
    if (comm.rank == 3)
      EXPECT_EQ(child, nullptr);
    else
      checkAndDestroy(child, comm.rank,
                      kColors[comm.rank] == 7 ? std::vector{4, 0, 2}
                                              : std::vector{comm.rank});
    EXPECT_TRUE(runs(comm, {.count = 100}));
  });
}

TEST(Split, ChildrenOutliveTheirParentAndSplitAgain) {
  onRanks(4, [](Comm &comm) {
    cccComm_t child = splitOf(comm, 0, -comm.rank);
    EXPECT_TRUE(succeeds(comm.destroy()));
    cccComm_t grandchild = splitOf(child, comm.rank % 2);
    checkAndDestroy(child, comm.rank, {3, 2, 1, 0});
    checkAndDestroy(grandchild, comm.rank, {2 + comm.rank % 2, comm.rank % 2});
  });
}

TEST(Split, AnAbortBreaksNoRelative) {
  std::latch allSplit(2);
  onRanks(2, [&](Comm &comm) {
    cccComm_t doomed = splitOf(comm, 0), spared = splitOf(comm, 0);
    allSplit.arrive_and_wait();
    EXPECT_TRUE(succeeds(cccCommAbort(doomed)));
    cccComm_t late = splitOf(comm, 0);
    checkAndDestroy(late, comm.rank, {0, 1});
    EXPECT_TRUE(succeeds(cccCommAbort(comm)));
    comm.expectBroken(cccRemoteError, HasSubstr("aborted"));
    checkAndDestroy(spared, comm.rank, {0, 1});
  });
}

TEST(Split, KeepsTheNodesAndInheritsTheRestUnlessGivenAConfig) {
  onRanks(4, {.schedule = "ring", .nodeOf = {0, 1, 1, 0}}, [](Comm &comm) {
    cccConfig_t fresh = CCC_CONFIG_INITIALIZER;
    for (const cccConfig_t *config : {&fresh, {}}) {
      cccComm_t child = splitOf(comm, comm.rank == 0, 0, config);
      cccNodeInfo_t place{sizeof place};
      EXPECT_TRUE(succeeds(cccCommGetNodeInfo(child, &place)));
      EXPECT_EQ(place.nodes, comm.rank == 0 ? 1 : 2);
      EXPECT_EQ(place.localRanks, comm.rank % 3 == 0 ? 1 : 2);
      if (int value = 1; comm.rank != 0) {
        cccCallInfo_t call{sizeof call, ""};
        cccAllReduce(&value, &value, 1, cccInt, cccSum, child, nullptr);
        EXPECT_TRUE(succeeds(cccCommGetLastCall(child, &call)));
        EXPECT_EQ(call.schedule == std::string("ring_allreduce"), !config);
      }
      EXPECT_TRUE(succeeds(cccCommDestroy(child)));
    }
  });
}

TEST(Split, OneThreadSplitsSeveralRanksSeveralWaysInAGroup) {
  std::vector<cccComm_t> grid = makeInGroup(4), rows(4), columns(4);
  inGroup([&] {
    for (int rank = 0; rank < 4; ++rank) {
      EXPECT_TRUE(
          succeeds(cccCommSplit(grid[rank], rank / 2, 0, &rows[rank], {})));
      EXPECT_TRUE(succeeds(
          trySubset(grid[rank], {rank % 2, rank % 2 + 2}, &columns[rank])));
      EXPECT_TRUE(succeeds(cccCommFinalize(grid[rank])));
      EXPECT_EQ(cccCommDestroy(grid[rank]), cccInvalidUsage);
    }
  });
  std::array<int, 4> ranks = {0, 1, 2, 3}, inRow{}, inColumn{};
  inGroup([&] {
    for (int rank : ranks) {
      cccAllReduce(&ranks[rank], &inRow[rank], 1, cccInt, cccSum, rows[rank],
                   nullptr);
      cccAllReduce(&ranks[rank], &inColumn[rank], 1, cccInt, cccSum,
                   columns[rank], nullptr);
    }
  });
  EXPECT_THAT(inRow, ElementsAre(1, 1, 5, 5));
  EXPECT_THAT(inColumn, ElementsAre(2, 4, 2, 4));
  for (const auto &comms : {grid, rows, columns})
    for (cccComm_t comm : comms)
      EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
}

TEST(Split, ManyInARowLeaveNoThreadOrDescriptor) {
  auto cycle = [](int rounds) {
    onRanks(3, [rounds](Comm &comm) {
      for (int round = 0; round < rounds; ++round) {
        int alone = round % 3, first = alone == 0, last = 2 - (alone == 2);
        checkAndDestroy(splitOf(comm, comm.rank == alone), comm.rank,
                        comm.rank == alone ? std::vector{alone}
                                           : std::vector{first, last});
        checkSubset(comm, {last, first});
      }
    });
  };
  cycle(1);
  size_t descriptors = countEntries("/proc/self/fd");
  size_t threads = countEntries("/proc/self/task");
  cycle(isQuick() ? 3 : 12);
  EXPECT_TRUE(eventually([&] {
    return countEntries("/proc/self/fd") <= descriptors &&
           countEntries("/proc/self/task") <= threads;
  }));
}

TEST(Split, WorksBetweenProcesses) {
  cccUniqueId id = newId();
  inProcesses(4, [&](int rank) {
    Comm comm(4, id, rank);
    checkAndDestroy(splitOf(comm, rank % 2), rank, {rank % 2, rank % 2 + 2});
    checkSubset(comm, {3, 0, 1});
  });
}

TEST(Split, NamesARankThatHasLeft) {
  onRanks(2, [](Comm &comm) {
    cccComm_t child = comm;
    if (comm.rank == 1)
      return;
    auto message = ContainsRegex("cccCommSplit cannot finish: rank 1 .* left");
    EXPECT_TRUE(
        fails(cccCommSplit(comm, 0, 0, &child, {}), cccRemoteError, message));
    EXPECT_EQ(child, nullptr);
    comm.expectBroken(cccRemoteError, message);
  });
}

TEST(Split, AChildThatCannotBeMadeSparesTheParent) {
  onRanks(3, [](Comm &comm) {
    cccConfig_t config = CCC_CONFIG_INITIALIZER;
    config.bundles = comm.rank == 1 ? "/no/such.cccb" : nullptr;
    cccComm_t child = comm;
    EXPECT_TRUE(fails(cccCommSplit(comm, 0, 0, &child, &config),
                      cccInvalidUsage, HasSubstr("/no/such.cccb")));
    EXPECT_EQ(child, nullptr);
    checkAndDestroy(splitOf(comm, 0), comm.rank, {0, 1, 2});
  });
}

TEST(Subset, OverlappingOnesNeedOnlyTheirMembers) {
  onRanks(5, [](Comm &comm) {
    for (const std::vector<int> &members :
         {std::vector{0, 1}, {3, 2}, {3, 2}, {2, 0, 3}, {1}, {1, 0, 2, 3}})
      checkSubset(comm, members);
  });
}

TEST(Subset, LeavesMessagesAndCallNumbersAlone) {
  onRanks(3, [](Comm &comm) {
    int value = comm.rank == 0 ? 42 : 0;
    EXPECT_TRUE(runs(comm, {}));
    // A receive that has not begun yet, as well as one that has.
    if (comm.rank == 2)
      EXPECT_TRUE(succeeds(cccRecv(&value, 1, cccInt, 0, comm, nullptr)));
    checkSubset(comm, {0, 1});
    for (int peer : {1, 2})
      if (comm.rank == 0)
        EXPECT_TRUE(succeeds(cccSend(&value, 1, cccInt, peer, comm, nullptr)));
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(cccRecv(&value, 1, cccInt, 0, comm, nullptr)));
    EXPECT_EQ(value, 42);
    EXPECT_TRUE(runs(comm, {.count = 100}));
  });
}

TEST(Subset, RefusesABadList) {
  onRanks(3, [](Comm &comm) {
    cccComm_t child = nullptr;
    int own = comm.rank, other = (own + 1) % 3;
    for (const auto &[list, text] :
         {std::pair<std::vector<int>, const char *>{{}, "nranks is 0"},
          {{0, 1, 2, 3}, "nranks is 4, but must be from 1 to 3"},
          {{own, 3}, "ranks[1] is 3, but must be from 0 to 2"},
          {{-1, own}, "ranks[0] is -1"},
          {{other, own, other}, "ranks[0] and ranks[2] are both"},
          {{other}, "does not list the caller"}})
      EXPECT_TRUE(fails(trySubset(comm, list, &child), cccInvalidArgument,
                        HasSubstr(text)));
    EXPECT_TRUE(fails(cccCommSubset(comm, 1, nullptr, &child, nullptr),
                      cccInvalidArgument, HasSubstr("ranks is NULL")));
    EXPECT_TRUE(fails(trySubset(comm, {own}, nullptr), cccInvalidArgument,
                      HasSubstr("newcomm is NULL")));
    EXPECT_TRUE(fails(cccCommSplit(nullptr, 0, 0, &child, nullptr),
                      cccInvalidArgument, HasSubstr("comm is NULL")));
    checkSubset(comm, {2, 1, 0});
  });
}

TEST(Subset, ListsThatDisagreeAreQuoted) {
  for (const auto &[odd, text] : {std::pair{std::vector{1, 0}, "ranks 1, 0"},
                                  {{2, 1, 0}, "ranks 2, 1"}}) {
    std::latch ready(3);
    onRanks(3, [&](Comm &comm) {
      auto message = AllOf(HasSubstr("cccCommSubset does not match"),
                           HasSubstr("passed ranks 0, 1"), HasSubstr(text));
      cccComm_t child = nullptr;
      ready.arrive_and_wait();
      if (comm.rank != 2)
        EXPECT_TRUE(
            fails(trySubset(comm, comm.rank ? odd : std::vector{0, 1}, &child),
                  cccInvalidUsage, message));
      comm.expectBroken(cccInvalidUsage, message);
    });
  }
}

TEST(SubsetTimeout, SaysWhereTheMissingRankWaits) {
  std::vector<cccComm_t> comms = makeInGroup(3, {.timeout = 1}), children(3);
  cccGroupStart();
  for (int rank = 0; rank < 3; ++rank)
    trySubset(comms[rank], {rank, (rank + 1) % 3}, &children[rank]);
  EXPECT_TRUE(fails(cccGroupEnd(), cccTimeout,
                    ContainsRegex("cccCommSubset of ranks ., . timed out after "
                                  "1 s: rank . .* has not arrived, but waits "
                                  "in a cccCommSubset of ranks ., .")));
  for (cccComm_t comm : comms)
    EXPECT_EQ(cccCommDestroy(comm), cccTimeout);
}

} // namespace
} // namespace ccc::test
