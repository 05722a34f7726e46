// Creations, splits and finalisations that go on in the background.

#include "test/runtime/Children.h"

namespace ccc::test {
namespace {

using testing::ElementsAre;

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

} // namespace
} // namespace ccc::test
