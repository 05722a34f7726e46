// What a job leaves behind, when it ends well and when it is killed.

#include "test/robustness/Fabric.h"

#include <malloc.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <fstream>
#include <random>

namespace {

/// The process dies at the allocation that takes this from 1 to 0.
std::atomic<int64_t> allocationsToLive{0};

} // namespace

void *operator new(size_t bytes) {
  if (allocationsToLive.fetch_sub(1) == 1)
    raise(SIGKILL);
  if (void *memory = std::malloc(bytes))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void *memory) noexcept { std::free(memory); }

namespace ccc::test {
namespace {

CCC_SUITE_ON(allFabrics(), Leaks);

size_t countLines(const char *path) {
  std::ifstream file(path);
  return std::count(std::istreambuf_iterator(file), {}, '\n');
}

struct Holdings {
  size_t descriptors = countEntries("/proc/self/fd");
  size_t threads = countEntries("/proc/self/task");
  size_t mappings = countLines("/proc/self/maps");
  size_t heapBytes = mallinfo2().uordblks + mallinfo2().hblkhd;
};

TEST_P(Leaks, NoneInAThousandCyclesWith64Descriptors) {
  constexpr int kWarmCycles = 50;
  // The emulator loads a kernel for each communicator.
  const int cycles = isOnDevice() ? 200 : 1000;
  cccUniqueId id = newId();
  Gate rounds;
  auto ranks = startProcesses(2, [&](int rank) {
    rlimit few{64, 64};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
    auto cycle = [&] {
      Comm comm(2, id, rank, optionsOn(GetParam(), 2), workspaceOn(GetParam()));
      EXPECT_TRUE(runs(comm, {.count = 100}));
      if (rank == 0)
        id = newId();
      cccBroadcast(&id, &id, sizeof id, cccUint8, 0, comm, nullptr);
    };
    for (int i = 0; i < kWarmCycles; ++i)
      cycle();
    Holdings early;
    for (int i = kWarmCycles; i < cycles && !HasFailure(); ++i) {
      cycle();
      rounds.arrive();
    }
    // The thread that served the last id may take a moment to end.
    EXPECT_TRUE(eventually([&] {
      Holdings now;
      return now.descriptors <= early.descriptors &&
             now.threads <= early.threads;
    }));
    Holdings late;
    EXPECT_LE(late.mappings, early.mappings + 8);
    EXPECT_LE(late.heapBytes, early.heapBytes + (32 << 10));
  });
  for (int done = 100; done <= cycles - kWarmCycles && !HasFailure();
       done += 100)
    rounds.await(2 * done);
  finish(std::move(ranks));
}

constexpr size_t kPhases = 4;

/// Lives through a job's phases, as far as they succeed. `enter` comes before
/// each, and after the last.
void live(Fabric fabric, const cccUniqueId &id, int rank, double timeout,
          const std::function<void(size_t phase)> &enter) {
  CheckedCall call({.count = 3000}, rank, 3, workspaceOn(fabric));
  cccComm_t comm = nullptr, child = nullptr;
  enter(0);
  if (tryCreate(&comm, 3, id, rank,
                optionsOn(fabric, 3, {.timeout = timeout})) != cccSuccess)
    return;
  enter(1);
  call.issue(comm);
  enter(2);
  cccCommSplit(comm, 0, 0, &child, nullptr);
  enter(3);
  cccCommDestroy(child);
  cccCommDestroy(comm);
  enter(kPhases);
}

void killAtSeededPoints(Fabric fabric) {
  Shared<std::array<int64_t, kPhases + 1>> counts;
  cccUniqueId id = newId();
  inProcesses(3, [&](int rank) {
    live(fabric, id, rank, Options().timeout, [&](size_t phase) {
      if (rank == 0)
        (*counts)[phase] = -allocationsToLive;
    });
  });
  std::minstd_rand random(8);
  for (int kills = 0, point = 0; kills < 100;) {
    ASSERT_LT(point, 300);
    // Survivors of a rank that never came wait out their timeouts together.
    std::vector<Process> batch;
    for (int end = point + 12; point < end; ++point) {
      size_t fatal = point % kPhases;
      int64_t nth =
          1 + static_cast<int64_t>(
                  random() % std::max<int64_t>(
                                 (*counts)[fatal + 1] - (*counts)[fatal], 1));
      id = newId();
      std::ranges::move(
          startProcesses(3,
                         [&](int rank) {
                           live(fabric, id, rank, 1.5, [&](size_t phase) {
                             if (rank == point % 3 && phase == fatal)
                               allocationsToLive = nth;
                           });
                         }),
          std::back_inserter(batch));
    }
    for (Process &process : batch) {
      int status = process.wait();
      ASSERT_THAT(status, testing::AnyOf(0, SIGKILL))
          << "before point " << point;
      kills += status == SIGKILL;
    }
  }
}

TEST_P(Leaks, NoneAfterKillsAtAHundredSeededPoints) {
  auto isolate = [] {
    return unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("tmpfs", "/dev/shm", "tmpfs", 0, nullptr) == 0;
  };
  if (Process([&] { _exit(isolate() ? 0 : 1); }).wait() != 0)
    GTEST_SKIP() << "needs root, for a /dev/shm and segments of its own";
  ScratchFolder folder;
  Process watcher([&] {
    ASSERT_TRUE(isolate());
    std::filesystem::current_path(folder.path);
    for (const char *name : {"HOME", "TMPDIR", "XDG_RUNTIME_DIR"})
      setenv(name, folder.path.c_str(), /*overwrite=*/1);
    // Whatever the ranks started, and outlived them, becomes its child.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    killAtSeededPoints(GetParam());
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
    EXPECT_EQ(countEntries("/dev/shm"), 0U);
    EXPECT_EQ(countEntries(folder.path), 0U);
    // It has a heading.
    EXPECT_EQ(countLines("/proc/sysvipc/shm"), 1U);
  });
  int status = -1;
  for (int patience = 0; status == -1 && patience < 8; ++patience)
    status = watcher.wait();
  EXPECT_EQ(status, 0);
}

} // namespace
} // namespace ccc::test
