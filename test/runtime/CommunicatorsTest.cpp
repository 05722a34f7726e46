// Creations that are refused, finalisation, and communicators side by side.

#include "test/runtime/Children.h"
#include "test/runtime/Soak.h"

namespace ccc::test {
namespace {

using testing::ContainsRegex;

TEST(Finalize, ReturnsTheErrorThatBrokeTheCommunicator) {
  std::vector<cccComm_t> comms = makeInGroup(2);
  EXPECT_TRUE(succeeds(cccCommAbort(comms[1])));
  for (auto *end : {cccCommFinalize, cccCommDestroy})
    EXPECT_TRUE(fails(end(comms[0]), cccRemoteError, HasSubstr("aborted")));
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

TEST(Defaults, YieldToTheEnvironmentAndStayWithTheirThread) {
  auto create = [] {
    cccComm_t comm = nullptr;
    cccResult_t result = cccCommInitRank(&comm, 1, newId(), 0);
    return comm ? cccCommDestroy(comm) : result;
  };
  cccDefault_t bad{"CCC_SLICES", "99", "MY_SLICES"};
  ASSERT_TRUE(succeeds(cccSetDefaults(&bad, 1)));
  EXPECT_TRUE(fails(create(), cccInvalidUsage,
                    HasSubstr("MY_SLICES: CCC_SLICES must be")));
  inThreads(1, [&](int) { EXPECT_TRUE(succeeds(create())); });
  {
    ScopedVariable slices("CCC_SLICES", "2");
    EXPECT_TRUE(succeeds(create()));
  }
  ASSERT_TRUE(succeeds(cccSetDefaults(nullptr, 0)));
  EXPECT_TRUE(succeeds(create()));

  for (const char *name : {"CCC_SLICE", "CCC_RANK", "CCC_CONFIG_FILE"}) {
    cccDefault_t unknown{name, "1", "MINE"};
    EXPECT_TRUE(fails(cccSetDefaults(&unknown, 1), cccInvalidArgument,
                      HasSubstr(name)));
  }
  cccDefault_t partial{"CCC_SLICES"};
  EXPECT_TRUE(fails(cccSetDefaults(&partial, 1), cccInvalidArgument,
                    HasSubstr("NULL")));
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

TEST(Soak, OfThreadsInOneProcess) {
  onRanks(3, [](Comm &comm) { soak(comm, /*seed=*/1, /*steps=*/30); });
}

} // namespace
} // namespace ccc::test
