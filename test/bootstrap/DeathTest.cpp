// What the other ranks see when a process ends.

#include "test/bootstrap/Ranks.h"

#include <cstdlib>

namespace ccc::test {
namespace {

/// Several rounds of the watchdog.
constexpr auto kTimeToNotice = 350ms;

void expectDeathOf(Job &job, uint32_t rank) {
  ASSERT_TRUE(eventually([&] { return job.failed(); }));
  EXPECT_EQ(job.failure().code, cccRemoteError);
  EXPECT_EQ(job.failure().message, job.describe(rank) + " died");
}

/// Runs a job in which `victim` calls `die` and the others call `survive`.
void runWithVictim(uint32_t ranks, uint32_t victim,
                   const std::function<void(Job &)> &die,
                   const std::function<void(Job &)> &survive) {
  JoinRequest request = requestFor(ranks);
  auto processes = startProcesses(ranks, [&](uint32_t rank) {
    (rank == victim ? die : survive)(*join(request, rank));
  });
  for (uint32_t rank = 0; rank < ranks; ++rank)
    if (rank != victim)
      processes[rank].finish();
}

void killSelf(Job &) { raise(SIGKILL); }

TEST(Death, EverySurvivorNamesAKilledRank) {
  for (uint32_t victim : {0, 3, 7})
    runWithVictim(8, victim, killSelf,
                  [&](Job &job) { expectDeathOf(job, victim); });
}

TEST(Death, IsSeenAfterTheRanksBetweenHaveLeft) {
  runWithVictim(
      6, 2,
      [](Job &job) {
        for (uint32_t rank : {0, 1, 3, 4})
          eventually([&] { return job.hasLeft(rank); });
        killSelf(job);
      },
      [](Job &job) {
        if (job.rank() == 5)
          expectDeathOf(job, 2);
      });
}

TEST(Death, IsSeenInEveryJobOfTheProcess) {
  JoinRequest request = requestFor(2);
  auto processes = startProcesses(2, [&](uint32_t rank) {
    auto oldest = join(request, rank), middle = join(request, rank),
         newest = join(request, rank);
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

TEST(Death, IsSeenDuringStartUp) {
  // The victim is the first to arrive, and then the last. Rank 0 never comes.
  for (uint32_t victim : {0, 2}) {
    JoinRequest request = requestFor(4);
    std::vector<Process> processes;
    for (uint32_t index = 0; index < 3; ++index) {
      processes.emplace_back([&] {
        expectError(tryJoin(request, index + 1), cccRemoteError,
                    testing::MatchesRegex(
                        concat("rank ", victim + 1, " .* during start-up")));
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

TEST(Death, IsNotHiddenByAForkedChild) {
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

TEST(Death, IncludesExec) {
  runWithVictim(
      2, 1, [](Job &) { execlp("sleep", "sleep", "60", nullptr); },
      [](Job &job) { expectDeathOf(job, 1); });
}

TEST(NoDeath, WhenAProcessExitsWithoutDestroyingItsJob) {
  runWithVictim(
      3, 1, [](Job &) { std::exit(0); },
      [](Job &job) {
        EXPECT_TRUE(eventually([&] { return job.hasLeft(1); }));
        EXPECT_FALSE(job.failed());
      });
}

TEST(NoDeath, WhenAForkedChildCleansUpAndExits) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    auto job = join(request, rank);
    Process([&] {
      job->fail({cccRemoteError, "the child aborted"});
      job.reset();
      std::exit(0);
    }).wait();
    barrier(*job, 0);
    std::this_thread::sleep_for(kTimeToNotice);
    EXPECT_FALSE(job->hasLeft(rank));
    EXPECT_FALSE(job->failed());
  });
}

TEST(NoDeath, WhenTheThreadThatJoinedEnds) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    std::unique_ptr<Job> job;
    std::thread([&] { job = join(request, rank); }).join();
    std::this_thread::sleep_for(kTimeToNotice);
    EXPECT_FALSE(job->failed());
  });
}

} // namespace
} // namespace ccc::test
