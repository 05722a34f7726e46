// Splits, subsets, non-blocking changes, and communicators side by side.

#include "test/runtime/Traffic.h"

#include <latch>

namespace ccc::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::ElementsAreArray;

/// Whether `child` works, and has these of the parent's ranks in this order.
void expectMembers(cccComm_t child, int own, const std::vector<int> &members) {
  int rank = -1, ranks = 0;
  ASSERT_TRUE(succeeds(cccCommUserRank(child, &rank)));
  ASSERT_TRUE(succeeds(cccCommCount(child, &ranks)));
  EXPECT_EQ(rank, std::ranges::find(members, own) - members.begin());
  std::vector<int> found(ranks, -1);
  EXPECT_TRUE(
      succeeds(cccAllGather(&own, found.data(), 1, cccInt, child, nullptr)));
  EXPECT_THAT(found, ElementsAreArray(members));
}

void checkAndDestroy(cccComm_t child, int own,
                     const std::vector<int> &members) {
  expectMembers(child, own, members);
  EXPECT_TRUE(succeeds(cccCommDestroy(child)));
}

cccComm_t splitOf(cccComm_t parent, int color, int key = 0,
                  const cccConfig_t *config = nullptr) {
  cccComm_t child = parent;
  EXPECT_TRUE(succeeds(cccCommSplit(parent, color, key, &child, config)));
  return child;
}

cccResult_t trySubset(cccComm_t parent, const std::vector<int> &members,
                      cccComm_t *child) {
  return cccCommSubset(parent, static_cast<int>(members.size()), members.data(),
                       child, nullptr);
}

void checkSubset(const Comm &comm, const std::vector<int> &members) {
  if (!std::ranges::count(members, comm.rank))
    return;
  cccComm_t child = nullptr;
  ASSERT_TRUE(succeeds(trySubset(comm, members, &child)));
  checkAndDestroy(child, comm.rank, members);
}

cccResult_t stateOf(cccComm_t comm) {
  cccResult_t state = cccInternalError;
  EXPECT_TRUE(succeeds(cccCommGetAsyncError(comm, &state)));
  return state;
}

cccResult_t outcomeOf(cccComm_t comm) {
  EXPECT_TRUE(eventually([&] { return stateOf(comm) != cccInProgress; }));
  return stateOf(comm);
}

cccConfig_t nonBlockingConfig() {
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.nonBlocking = 1;
  return config;
}

/// One thread's ranks, which are all of a job.
std::vector<cccComm_t> makeInGroup(int ranks, const Options &options = {}) {
  std::vector<cccComm_t> comms(ranks);
  cccUniqueId id = newId();
  inGroup([&] {
    for (int rank = 0; rank < ranks; ++rank)
      EXPECT_TRUE(succeeds(tryCreate(&comms[rank], ranks, id, rank, options)));
  });
  return comms;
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
      int value = 1;
      cccCallInfo_t call{sizeof call, ""};
      cccAllReduce(&value, &value, 1, cccInt, cccSum, child, nullptr);
      EXPECT_TRUE(succeeds(cccCommGetLastCall(child, &call)));
      if (comm.rank != 0)
        EXPECT_EQ(call.schedule == std::string("ring_allreduce"), !config);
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

/// Its parameter is whether each rank is a node.
class NonBlocking : public testing::TestWithParam<bool> {
protected:
  cccComm_t begin(int rank, int ranks = 2) {
    cccConfig_t config = nonBlockingConfig();
    std::string node = concat(rank);
    config.node = GetParam() ? node.c_str() : nullptr;
    config.onIdle = [](void *owner) {
      EXPECT_EQ(std::this_thread::get_id(),
                *static_cast<std::thread::id *>(owner));
    };
    config.onIdleContext = &owner;
    cccComm_t comm = nullptr;
    EXPECT_EQ(cccCommInitRankConfig(&comm, ranks, id, rank, &config),
              cccInProgress);
    return comm;
  }

  std::array<cccComm_t, 2> readyPair() {
    std::array comms = {begin(0), begin(1)};
    for (cccComm_t comm : comms)
      EXPECT_EQ(outcomeOf(comm), cccSuccess);
    return comms;
  }

  static void useAndDestroy(const std::array<cccComm_t, 2> &comms) {
    std::array values = {1, 2};
    inGroup([&] {
      for (int rank : {0, 1})
        cccAllReduce(&values[rank], &values[rank], 1, cccInt, cccSum,
                     comms[rank], nullptr);
    });
    EXPECT_THAT(values, ElementsAre(3, 3));
    for (cccComm_t comm : comms)
      EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
  }

  static void expectNotReady(cccComm_t comm) {
    EXPECT_EQ(stateOf(comm), cccInProgress);
    cccComm_t child = nullptr;
    for (cccResult_t result : {cccBarrier(comm, nullptr), cccCommFinalize(comm),
                               cccCommSplit(comm, 0, 0, &child, nullptr)})
      EXPECT_TRUE(fails(result, cccInvalidUsage, HasSubstr("is not ready")));
  }

  static void abortAndExpectIt(cccComm_t comm) {
    EXPECT_TRUE(succeeds(cccCommAbort(comm)));
    EXPECT_TRUE(
        fails(cccBarrier(comm, nullptr), cccRemoteError, HasSubstr("aborted")));
  }

  cccUniqueId id = newId();
  std::thread::id owner = std::this_thread::get_id();
};
INSTANTIATE_TEST_SUITE_P(OnNodes, NonBlocking, testing::Bool());

TEST_P(NonBlocking, CreationRefusesCallsUntilAllHaveJoined) {
  cccComm_t first = begin(0);
  expectNotReady(first);
  int count = 0;
  EXPECT_TRUE(fails(cccCommCount(first, &count), cccInvalidUsage,
                    HasSubstr("is not ready")));
  cccComm_t second = begin(1);
  EXPECT_EQ(outcomeOf(first), cccSuccess);
  EXPECT_EQ(outcomeOf(second), cccSuccess);
  useAndDestroy({first, second});
}

TEST_P(NonBlocking, AFailedCreationKeepsItsError) {
  for (cccComm_t comm : {begin(0), begin(1, 3), begin(2, 3)}) {
    EXPECT_EQ(outcomeOf(comm), cccInvalidUsage);
    EXPECT_TRUE(fails(cccCommDestroy(comm), cccInvalidUsage,
                      HasSubstr("disagree on the number of ranks")));
  }
}

// With the default timeout, a wait that an abort did not end would be noticed.
TEST_P(NonBlocking, AnAbortEndsACreation) {
  for (auto pause : {0ms, 30ms}) {
    std::array comms = {begin(0, 3), begin(1, 3)};
    std::this_thread::sleep_for(pause);
    for (cccComm_t comm : comms)
      abortAndExpectIt(comm);
    id = newId();
  }
}

TEST_P(NonBlocking, ASplitOccupiesParentAndChild) {
  std::array<cccComm_t, 2> parents = readyPair(), children{};
  EXPECT_EQ(cccCommSplit(parents[0], 0, 0, &children[0], {}), cccInProgress);
  expectNotReady(parents[0]);
  expectNotReady(children[0]);
  cccGroupStart();
  EXPECT_TRUE(succeeds(cccCommSplit(parents[1], 0, 0, &children[1], {})));
  EXPECT_EQ(cccGroupEnd(), cccInProgress);
  // Either one tells of both.
  EXPECT_EQ(outcomeOf(parents[0]), cccSuccess);
  EXPECT_EQ(outcomeOf(children[1]), cccSuccess);
  useAndDestroy(children);
  useAndDestroy(parents);
}

TEST_P(NonBlocking, AnAbortOfTheChildEndsASplit) {
  std::array parents = readyPair();
  cccComm_t child = nullptr;
  EXPECT_EQ(trySubset(parents[0], {0, 1}, &child), cccInProgress);
  abortAndExpectIt(child);
  for (cccComm_t parent : parents) {
    EXPECT_TRUE(eventually([&] { return stateOf(parent) == cccRemoteError; }));
    EXPECT_EQ(cccCommDestroy(parent), cccRemoteError);
  }
}

TEST_P(NonBlocking, FinalisationLeavesNothingToFree) {
  size_t descriptors = countEntries("/proc/self/fd");
  std::array comms = readyPair();
  for (cccComm_t comm : comms) {
    EXPECT_EQ(cccCommFinalize(comm), cccInProgress);
    EXPECT_EQ(outcomeOf(comm), cccSuccess);
    for (cccResult_t result : {cccBarrier(comm, {}), cccCommFinalize(comm)})
      EXPECT_TRUE(fails(result, cccInvalidUsage, HasSubstr("been finalised")));
  }
  // Loading the bundle may have kept one, and the id's two have gone.
  EXPECT_TRUE(
      eventually([&] { return countEntries("/proc/self/fd") <= descriptors; }));
  for (cccComm_t comm : comms)
    EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
}

TEST(Abort, EndsABlockingSplit) {
  std::vector<cccComm_t> comms = makeInGroup(2);
  std::jthread watchdog([&] {
    std::this_thread::sleep_for(20ms);
    EXPECT_EQ(stateOf(comms[0]), cccSuccess);
    EXPECT_TRUE(succeeds(cccCommAbort(comms[0])));
  });
  cccComm_t child = nullptr;
  EXPECT_TRUE(fails(cccCommSplit(comms[0], 0, 0, &child, nullptr),
                    cccRemoteError, HasSubstr("aborted")));
  EXPECT_TRUE(succeeds(cccCommAbort(comms[1])));
}

TEST(Finalize, ReturnsTheErrorThatBrokeTheCommunicator) {
  std::vector<cccComm_t> comms = makeInGroup(2);
  EXPECT_TRUE(succeeds(cccCommAbort(comms[1])));
  for (auto *end : {cccCommFinalize, cccCommDestroy})
    EXPECT_TRUE(fails(end(comms[0]), cccRemoteError, HasSubstr("aborted")));
}

TEST(Config, AnOlderOneHasNoLaterFields) {
  cccConfig_t config = nonBlockingConfig();
  config.device = "no such device";
  config.size = offsetof(cccConfig_t, device);
  cccComm_t comm = nullptr;
  ASSERT_TRUE(succeeds(cccCommInitRankConfig(&comm, 1, newId(), 0, &config)));
  config.device = nullptr;
  config.size = offsetof(cccConfig_t, nonBlocking);
  checkAndDestroy(splitOf(comm, 0, 0, &config), 0, {0});
  checkAndDestroy(comm, 0, {0});
}

TEST(Refusal, OfABadBundleReachesRanksThatComeEarlierOrLater) {
  for (int badRank : {0, 2}) {
    cccUniqueId id = newId();
    inThreads(3, [&](int rank) {
      std::this_thread::sleep_for(rank * 20ms);
      cccComm_t comm = nullptr;
      bool isBad = rank == badRank;
      EXPECT_TRUE(fails(
          tryCreate(&comm, 3, id, rank, {.bundles = isBad ? "/no.cccb" : ""}),
          cccInvalidUsage,
          ContainsRegex(
              concat(isBad ? "^" : concat("rank ", badRank, ".* cannot join: "),
                     "cannot use the bundle /no.cccb"))));
    });
  }
}

TEST(Refusal, OfABadSettingReachesTheOthers) {
  cccUniqueId id = newId();
  inProcesses(2, [&](int rank) {
    ScopedVariable slices("CCC_SLICES", rank == 1 ? "99" : "");
    cccComm_t comm = nullptr;
    EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank), cccInvalidUsage,
                      HasSubstr("CCC_SLICES must be")));
  });
}

/// What the threads of a process share is new to each of them: bundles, plans,
/// the service thread, roots.
TEST(Threads, UseDifferentCommunicatorsAtOnce) {
  constexpr int kThreads = 3;
  onRanks(2, [](Comm &comm) {
    std::array<cccComm_t, kThreads> children{};
    for (cccComm_t &child : children)
      child = splitOf(comm, 0);
    std::jthread usesParent([&] { EXPECT_TRUE(runs(comm, {.count = 5000})); });
    inThreads(kThreads, [&](uint32_t thread) {
      cccComm_t own = children[thread];
      for (int round = 0; round < (isQuick() ? 1 : 3); ++round) {
        for (const CollectiveTraits &traits : kCollectives)
          Traffic(own, comm.rank, 2)
              .call({.collective = traits.collective,
                     .count = uint64_t{30} << 4 * thread});
        {
          Traffic traffic(own, comm.rank, 2);
          inGroup([&] {
            traffic.send(1 - comm.rank, 50000, thread);
            traffic.receive(1 - comm.rank, 50000, thread);
          });
        }
        // Errors are each thread's own.
        int peer = 10 + static_cast<int>(thread);
        EXPECT_TRUE(fails(cccSend(nullptr, 0, cccInt, peer, own, nullptr),
                          cccInvalidArgument, HasSubstr(concat(peer))));
        checkAndDestroy(splitOf(own, 0, -comm.rank), comm.rank, {1, 0});
      }
      EXPECT_TRUE(succeeds(cccCommDestroy(own)));
    });
  });
}

} // namespace
} // namespace ccc::test
