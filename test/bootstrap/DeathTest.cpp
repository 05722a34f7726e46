// What the other ranks see when a process ends.

#include "runtime/bootstrap/Switchboard.h"
#include "test/bootstrap/Ranks.h"

#include <cstdlib>

namespace ccc::test {
namespace {

/// Several rounds of the watchdog.
constexpr auto kTimeToNotice = 350ms;

void expectDeathOf(Job &job, uint32_t rank) {
  ASSERT_TRUE(eventually([&] { return job.failed(); }));
  EXPECT_EQ(job.failure().code, cccRemoteError);
  EXPECT_THAT(job.failure().message,
              testing::StartsWith(job.describe(rank) + " died"));
}

/// The parameter is the most ranks that a node has.
class Death : public testing::TestWithParam<uint32_t> {
protected:
  static JoinRequest placed(const JoinRequest &request, uint32_t rank) {
    return GetParam() < request.ranks ? inNodesOf(GetParam(), request, rank)
                                      : request;
  }

  /// Runs a job in which `victim` calls `die` and the others call `survive`.
  static void runWithVictim(uint32_t ranks, uint32_t victim,
                            const std::function<void(Job &)> &die,
                            const std::function<void(Job &)> &survive) {
    JoinRequest request = requestFor(ranks);
    auto processes = startProcesses(ranks, [&](uint32_t rank) {
      auto job = join(placed(request, rank), rank);
      meetAt(*job, victim);
      (rank == victim ? die : survive)(*job);
    });
    for (uint32_t rank = 0; rank < ranks; ++rank)
      if (rank != victim)
        processes[rank].finish();
  }

  /// Only `waiter` waits for the others.
  static void meetAt(Job &job, uint32_t waiter) {
    Exchange exchange = exchangeOf(job);
    exchange.postValue(1);
    EXPECT_TRUE(job.rank() != waiter || exchange.await("the test"));
  }
};
using NoDeath = Death;

INSTANTIATE_TEST_SUITE_P(InNodesOf, Death, testing::Values(1, 2, 8),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(InNodesOf, NoDeath, testing::Values(1, 8),
                         testing::PrintToStringParamName());

void killSelf(Job &) { raise(SIGKILL); }

TEST_P(Death, EverySurvivorNamesAKilledRank) {
  for (uint32_t victim : {0, 3, 7})
    runWithVictim(8, victim, killSelf,
                  [&](Job &job) { expectDeathOf(job, victim); });
}

TEST_P(Death, IsSeenAfterTheRanksBetweenHaveLeft) {
  runWithVictim(
      6, 2,
      [](Job &job) {
        for (uint32_t rank : {0, 1, 3, 4})
          eventually([&] { return job.hasLeft(rank); });
        killSelf(job);
      },
      [](Job &job) {
        if (job.rank() != 5)
          return;
        ASSERT_TRUE(eventually([&] { return job.failed(); }));
        // Between nodes, only the victim may have known that the others left.
        EXPECT_THAT(
            job.failure().message,
            testing::AnyOf(testing::StartsWith(job.describe(2) + " died"),
                           testing::ContainsRegex(
                               "was lost with ranks? (2|1-[234]|1, 2)")));
      });
}

TEST_P(Death, IsSeenInEveryJobOfTheProcess) {
  std::array requests = {requestFor(2), requestFor(2), requestFor(2)};
  auto processes = startProcesses(2, [&](uint32_t rank) {
    auto oldest = join(placed(requests[0], rank), rank),
         middle = join(placed(requests[1], rank), rank),
         newest = join(placed(requests[2], rank), rank);
    meetAt(*newest, 1);
    if (rank == 1) {
      middle.reset();
      killSelf(*newest);
    }
    expectDeathOf(*oldest, 1);
    expectDeathOf(*newest, 1);
    EXPECT_TRUE(middle->hasLeft(1));
    EXPECT_FALSE(middle->failed());
  });
  processes[0].finish();
}

TEST_P(Death, IsSeenDuringStartUp) {
  // The victim is the first to arrive, and then the last. Rank 0 never comes.
  for (uint32_t victim : {0, 2}) {
    JoinRequest request = requestFor(4);
    std::vector<Process> processes;
    for (uint32_t index = 0; index < 3; ++index) {
      processes.emplace_back([&] {
        expectError(tryJoin(placed(request, index + 1), index + 1),
                    cccRemoteError,
                    testing::MatchesRegex(
                        concat("rank ", victim + 1, " .* during start-up.*")));
      });
      // A rank starts its service thread once it has been admitted.
      std::string threads = concat("/proc/", processes[index].pid(), "/task");
      ASSERT_TRUE(eventually([&] { return countEntries(threads) > 1; }));
      std::this_thread::sleep_for(100ms);
    }
    processes[victim].kill();
    processes[1].finish();
    processes[2 - victim].finish();
  }
}

TEST(RootsDeath, EndsTheStartUpOfOtherNodes) {
  JoinRequest request = requestFor(
      4,
      deriveUniqueId("password", "job", "127.0.0.1", findFreePort()).value());
  // Rank 3 never comes.
  auto processes = startProcesses(3, [&](uint32_t rank) {
    expectError(tryJoin(inNodesOf(1, request, rank), rank), cccRemoteError,
                HasSubstr("lost the job's root, rank 0, during start-up"));
  });
  for (const Process &process : processes)
    ASSERT_TRUE(eventually([&] {
      return countEntries(concat("/proc/", process.pid(), "/task")) > 1;
    }));
  // Nothing shows from outside that the root has answered.
  std::this_thread::sleep_for(1s);
  processes[0].kill();
  processes[1].finish();
  processes[2].finish();
}

TEST_P(Death, IsNotHiddenByAForkedChild) {
  runWithVictim(
      2, 1,
      [](Job &job) {
        if (fork() != 0)
          killSelf(job);
        eventually([&] { return job.hasLeft(0); });
        _exit(0);
      },
      [](Job &job) { expectDeathOf(job, 1); });
}

TEST_P(Death, IncludesExec) {
  runWithVictim(
      2, 1, [](Job &) { execlp("sleep", "sleep", "60", nullptr); },
      [](Job &job) { expectDeathOf(job, 1); });
}

TEST_P(NoDeath, WhenAProcessExitsWithoutDestroyingItsJob) {
  runWithVictim(
      3, 1, [](Job &) { std::exit(0); },
      [](Job &job) {
        EXPECT_TRUE(eventually([&] { return job.hasLeft(1); }));
        EXPECT_FALSE(job.failed());
      });
}

TEST_P(NoDeath, WhenExitInterruptsTheHolderOfALock) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    auto job = join(placed(request, rank), rank);
    meetAt(*job, 1);
    if (rank == 1) {
      // As a signal handler might, while the service thread waits for it.
      Switchboard::ofThisProcess().mutex.lock();
      std::this_thread::sleep_for(kTimeToNotice);
      std::exit(0);
    }
    // Without that lock, it cannot say goodbye to other nodes.
    EXPECT_TRUE(eventually(
        [&] { return job->hasLeft(1) || (job->mesh() && job->failed()); }));
  });
}

TEST_P(NoDeath, WhenAForkedChildCleansUpAndExits) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    auto job = join(placed(request, rank), rank);
    Process([&] {
      job->fail({cccRemoteError, "the child aborted"});
      job.reset();
      std::exit(0);
    }).wait();
    meetAt(*job, rank);
    std::this_thread::sleep_for(kTimeToNotice);
    EXPECT_FALSE(job->hasLeft(rank));
    EXPECT_FALSE(job->failed());
  });
}

TEST_P(NoDeath, WhenTheThreadThatJoinedEnds) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    std::unique_ptr<Job> job;
    std::thread([&] { job = join(placed(request, rank), rank); }).join();
    std::this_thread::sleep_for(kTimeToNotice);
    EXPECT_FALSE(job->failed());
  });
}

} // namespace
} // namespace ccc::test
