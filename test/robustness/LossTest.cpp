// Ranks that are killed, stopped or late, and how the others go on.

#include "test/robustness/Fabric.h"
#include "test/runtime/Children.h"

namespace ccc::test {
namespace {

CCC_SUITE_ON(allFabrics(), Loss);

/// `comm` is broken. The child has these of its ranks, and works.
void expectShrink(Comm &comm, const std::vector<int> &excluded, int flags,
                  const std::vector<int> &members) {
  cccComm_t child = nullptr;
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.timeoutSeconds = 20;
  ASSERT_TRUE(succeeds(cccCommShrink(comm, static_cast<int>(excluded.size()),
                                     excluded.data(), flags, &child, &config)));
  comm.destroy();
  Traffic(
      child,
      static_cast<int>(std::ranges::find(members, comm.rank) - members.begin()),
      static_cast<int>(members.size()), comm.workspace)
      .call({.count = 3000});
  checkAndDestroy(child, comm.rank, members);
}

TEST_P(Loss, AKillMidCallIsNamedByAllWithinASecondAndTheyGoOn) {
  Gate running;
  Moment kill;
  auto ranks = start(6, {.schedule = "ring"}, [&](Comm &comm) {
    Case call{.count = isOnDevice() ? 3000U : 100000U};
    EXPECT_EQ(complete(comm, call), cccSuccess);
    running.arrive();
    while (complete(comm, call) == cccSuccess) {
    }
    EXPECT_LT(kill.secondsAgo(), 1);
    EXPECT_THAT(cccGetLastError(comm), names(3, " died"));
    expectShrink(comm, {}, CCC_SHRINK_GONE, {0, 1, 2, 4, 5});
  });
  running.await(6);
  kill.mark();
  ranks[3].kill();
  finish(std::move(ranks), 3);
}

TEST_P(Loss, AKillDuringStartUpIsNamedByAllWithinASecond) {
  cccUniqueId id = newId();
  Gate coming;
  Moment kill;
  auto ranks = startProcesses(4, [&](int rank) {
    cccComm_t comm = nullptr;
    coming.arrive();
    EXPECT_TRUE(fails(tryCreate(&comm, 5, id, rank, optionsOn(GetParam(), 5)),
                      cccRemoteError, names(2, " died")));
    EXPECT_LT(kill.secondsAgo(), 1);
  });
  coming.await(4);
  std::this_thread::sleep_for(700ms);
  kill.mark();
  ranks[2].kill();
  finish(std::move(ranks), 2);
}

TEST_P(Loss, TheTimeoutNamesAStoppedRankAndTheOthersGoOn) {
  Gate warm;
  finish(start(5, {.schedule = "ring", .timeout = 1.5},
               [&](Comm &comm) {
                 EXPECT_EQ(complete(comm, {}), cccSuccess);
                 warm.meet(comm.ranks);
                 if (comm.rank == 2)
                   raise(SIGSTOP);
                 EXPECT_EQ(complete(comm, {}), cccTimeout);
                 EXPECT_THAT(cccGetLastError(comm),
                             testing::AnyOf(names(2, " is stopped"),
                                            HasSubstr("no word from rank 2;")));
                 expectShrink(comm, {2}, 0, {0, 1, 3, 4});
               }),
         2);
}

TEST_P(Loss, TheTimeoutNamesALateRank) {
  finish(start(5, {.schedule = "ring", .timeout = 1.5}, [](Comm &comm) {
    EXPECT_EQ(complete(comm, {}), cccSuccess);
    if (comm.rank != 2)
      EXPECT_EQ(complete(comm, {}), cccTimeout);
    comm.expectBroken(cccTimeout, names(2, " has not arrived"));
  }));
}

TEST_P(Loss, AnAbortFromAnotherThreadEndsTheWaitWithinASecond) {
  finish(start(3, {},
               [](Comm &comm) {
                 if (comm.rank == 2)
                   raise(SIGSTOP);
                 std::jthread caller(
                     [&] { EXPECT_NE(complete(comm, {}), cccSuccess); });
                 if (comm.rank == 0) {
                   std::this_thread::sleep_for(300ms);
                   Moment abort;
                   abort.mark();
                   EXPECT_TRUE(succeeds(cccCommAbort(comm)));
                   caller.join();
                   EXPECT_LT(abort.secondsAgo(), 1);
                 } else {
                   caller.join();
                 }
                 comm.destroy();
               }),
         2);
}

TEST_P(Loss, ARankThatDiesDuringAShrinkIsLeftOutToo) {
  Gate shrinking;
  auto ranks = start(5, {}, [&](Comm &comm) {
    if (comm.rank == 0)
      raise(SIGKILL);
    EXPECT_EQ(complete(comm, {}), cccRemoteError);
    if (comm.rank == 1) {
      shrinking.await(3);
      std::this_thread::sleep_for(100ms);
      raise(SIGKILL);
    }
    shrinking.arrive();
    expectShrink(comm, {}, CCC_SHRINK_GONE, {2, 3, 4});
  });
  for (int rank : {2, 3, 4})
    ranks[rank].finish();
}

TEST_P(Loss, AShrinkThatKeepsADeadRankNamesIt) {
  finish(start(3, {},
               [](Comm &comm) {
                 if (comm.rank == 1)
                   raise(SIGKILL);
                 EXPECT_EQ(complete(comm, {}), cccRemoteError);
                 cccComm_t child = nullptr;
                 EXPECT_TRUE(
                     fails(cccCommShrink(comm, 0, nullptr, 0, &child, nullptr),
                           cccRemoteError, names(1, " died")));
                 expectShrink(comm, {1}, 0, {0, 2});
               }),
         1);
}

TEST_P(Loss, AllRanksMayStartAgainAfterARevocation) {
  finish(start(3, {}, [](Comm &comm) {
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(cccCommRevoke(comm)));
    EXPECT_NE(complete(comm, {}), cccSuccess);
    expectShrink(comm, {}, 0, {0, 1, 2});
  }));
}

TEST(Shrink, RefusesBadLists) {
  onRanks(2, [](Comm &comm) {
    auto refuses = [&](int excluded, int flags, const char *words) {
      cccComm_t child = comm;
      EXPECT_TRUE(
          fails(cccCommShrink(comm, 1, &excluded, flags, &child, nullptr),
                cccInvalidArgument, HasSubstr(words)));
      EXPECT_EQ(child, nullptr);
    };
    refuses(comm.rank, 0, "excluded lists the caller");
    refuses(2, 0, "excluded[0] is 2, but must be from 0 to 1");
    refuses(1 - comm.rank, 2, "flags is 2");
  });
}

double secondsOfCpu() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) +
         static_cast<double>(time.tv_nsec) / 1e9;
}

TEST(LatePeer, CostsUnderFivePercentOfACore) {
  constexpr std::chrono::seconds kDelay{5};
  const std::array<CommBody, 3> ways{
      [](Comm &comm) { Traffic(comm).call({.count = 100000}); },
      [](Comm &comm) {
        Traffic traffic(comm);
        Request request = started([&] { traffic.call({}); });
      },
      [](Comm &comm) {
        Traffic traffic(comm);
        comm.rank == 0 ? traffic.send(1, 8) : traffic.receive(0, 8);
      }};
  // The jobs wait side by side.
  std::vector<std::vector<Process>> jobs;
  for (Fabric fabric : hostFabrics())
    for (const CommBody &way : ways)
      jobs.push_back(startRanks(fabric, 2, {}, [&](Comm &comm) {
        if (comm.rank == 0)
          std::this_thread::sleep_for(kDelay);
        double before = secondsOfCpu();
        way(comm);
        double share = (secondsOfCpu() - before) / kDelay.count();
        if (comm.rank == 1)
          std::printf("waiting took %.1f%% of a core\n", 100 * share);
        EXPECT_LT(share, 0.05);
      }));
  for (std::vector<Process> &job : jobs)
    finish(std::move(job));
}

} // namespace
} // namespace ccc::test
