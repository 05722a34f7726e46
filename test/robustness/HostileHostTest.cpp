// Processes that have few rights and little room, that fork, and that are
// showered with signals.

#include "test/robustness/Fabric.h"
#include "test/runtime/Children.h"

#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <fstream>

namespace ccc::test {
namespace {

CCC_SUITE_ON(allFabrics(), AnyProcess);
CCC_SUITE_ON(hostFabrics(), Confined);

void runEveryCollective(Comm &comm) {
  for (const CollectiveTraits &traits : kCollectives)
    for (uint64_t count : {3, comm.workspace ? 1000 : 300000})
      EXPECT_TRUE(runs(comm, {traits.collective, count}));
}

void setLimit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = value;
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

TEST_P(Confined, WorksWithoutDevShmRootPtraceOrLockedMemory) {
  Process([] {
    constexpr uid_t kNobody = 65534;
    if (unshare(CLONE_NEWNS) == 0 &&
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0)
      ASSERT_EQ(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k"), 0);
    else
      std::puts("/dev/shm keeps its size: mounting needs root");
    if (geteuid() == 0)
      ASSERT_EQ(setuid(kNobody), 0);
    prctl(PR_SET_DUMPABLE, 0);
    setLimit(RLIMIT_MEMLOCK, 0);
    finish(start(4, {}, runEveryCollective));
  }).finish();
}

/// Raises a limit from `first` on, until a job works. Until then, every rank
/// must end with an error that has `words`, or with one about its peer.
void expectErrorsUntilItFits(Fabric fabric, int resource,
                             const std::function<rlim_t(int step)> &limitAt,
                             const testing::Matcher<std::string> &words) {
  Shared<std::atomic<int>> successes, explained;
  for (int step = 0; *successes != 2; ++step) {
    SCOPED_TRACE(concat("at step ", step));
    ASSERT_LT(step, 64);
    *successes = 0;
    cccUniqueId id = newId();
    inProcesses(2, [&](int rank) {
      CheckedCall call({.count = 300000}, rank, 2);
      Options options = optionsOn(fabric, 2, {.timeout = 1});
      rlimit before{};
      getrlimit(resource, &before);
      setLimit(resource, limitAt(step));
      cccComm_t comm = nullptr;
      bool works = tryCreate(&comm, 2, id, rank, options) == cccSuccess &&
                   call.issue(comm) == cccSuccess;
      setrlimit(resource, &before);
      if (works)
        EXPECT_TRUE(call.verify());
      *successes += works;
      *explained += !works && words.Matches(cccGetLastError(nullptr));
      cccCommDestroy(comm);
    });
  }
  EXPECT_GT(*explained, 0);
}

TEST_P(Confined, TooFewDescriptorsAreAnError) {
  expectErrorsUntilItFits(
      GetParam(), RLIMIT_NOFILE,
      [](int step) { return countEntries("/proc/self/fd") - 1 + step; },
      HasSubstr("Too many open files"));
}

TEST_P(Confined, TooLittleMemoryIsAnError) {
  expectErrorsUntilItFits(
      GetParam(), RLIMIT_AS,
      [](int step) {
        rlim_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        return pages * getpagesize() + (rlim_t{1} << (18 + step));
      },
      HasSubstr("memory"));
}

TEST_P(Confined, ALimitOnFileSizesIsAnError) {
  expectErrorsUntilItFits(
      GetParam(), RLIMIT_FSIZE,
      [](int step) { return rlim_t{1} << (12 + 2 * step); },
      HasSubstr("ulimit -f"));
}

TEST_P(AnyProcess, IsUnharmedByAChildThatExits) {
  finish(start(2, {}, [](Comm &comm) {
    for (int round = 0; round < 3; ++round) {
      EXPECT_TRUE(runs(comm, {.count = 1000}));
      // A data loader's worker runs the handlers of exit().
      Process([] { std::exit(0); }).finish();
    }
    std::this_thread::sleep_for(300ms);
    EXPECT_TRUE(runs(comm, {.count = 1000}));
  }));
}

TEST_P(AnyProcess, IsMissedThoughItsChildLivesOn) {
  Gate warm, noticed;
  Moment death;
  finish(start(3, {},
               [&](Comm &comm) {
                 EXPECT_TRUE(runs(comm, {}));
                 warm.meet(comm.ranks);
                 if (comm.rank == 1 && fork() == 0) {
                   noticed.await(2);
                   _exit(0);
                 }
                 if (comm.rank == 1) {
                   death.mark();
                   raise(SIGKILL);
                 }
                 EXPECT_EQ(complete(comm, {}), cccRemoteError);
                 EXPECT_LT(death.secondsAgo(), 1);
                 comm.expectBroken(cccRemoteError, names(1, " died"));
                 noticed.arrive();
               }),
         1);
}

std::atomic<int> signalsTaken;

TEST_P(AnyProcess, FailsNoCallUnderAProfilersSignals) {
  cccUniqueId id = newId();
  inProcesses(3, [&](int rank) {
    // Without SA_RESTART.
    struct sigaction action{};
    action.sa_handler = [](int) { ++signalsTaken; };
    sigaction(SIGALRM, &action, nullptr);
    itimerval often{{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    Comm comm(3, id, rank, optionsOn(GetParam(), 3), workspaceOn(GetParam()));
    if (rank == 0)
      std::this_thread::sleep_until(Clock::now() + 100ms);
    runEveryCollective(comm);
    checkAndDestroy(splitOf(comm, 0), rank, {0, 1, 2});
    EXPECT_GT(signalsTaken, 50);
  });
}

} // namespace
} // namespace ccc::test
