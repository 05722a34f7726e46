// What calls cost in memory. This program replaces operator new and moves
// gigabytes, so it is not built with sanitizers.

#include "test/runtime/CheckedCall.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <latch>
#include <map>
#include <new>

namespace {

thread_local uint64_t allocations = 0;
/// The allocation of this number fails.
thread_local uint64_t doomedAllocation = 0;

void *allocate(size_t bytes, size_t alignment) {
  void *memory = nullptr;
  if (++allocations == doomedAllocation ||
      posix_memalign(&memory, std::max(alignment, sizeof(void *)), bytes) != 0)
    throw std::bad_alloc();
  return memory;
}

} // namespace

void *operator new(size_t bytes) {
  return allocate(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__);
}
void *operator new(size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::align_val_t) noexcept {
  std::free(memory);
}

namespace ccc::test {
namespace {

uint64_t allocationsOf(const std::function<void()> &body) {
  uint64_t before = allocations;
  body();
  return allocations - before;
}

/// The first round shows that the library's allocations are counted at all.
void expectOnlyFirstRoundAllocates(const std::function<void()> &round) {
  EXPECT_GT(allocationsOf(round), 0U);
  EXPECT_EQ(allocationsOf(round), 0U);
}

std::deque<CheckedCall> callsOfEverySize(const Comm &comm) {
  std::deque<CheckedCall> calls;
  for (const CollectiveTraits &traits : kCollectives)
    for (uint64_t count : {0, 2, 1000, 100000})
      calls.emplace_back(Case{.collective = traits.collective, .count = count},
                         comm.rank, comm.ranks);
  return calls;
}

TEST(Allocation, NoneInARepeatedCallEvenIfItWaitsLong) {
  onRanks(3, [](Comm &comm) {
    std::deque<CheckedCall> calls = callsOfEverySize(comm);
    for (CheckedCall &call : calls)
      call.issue(comm);
    for (CheckedCall &call : calls) {
      if (comm.rank == 0)
        std::this_thread::sleep_for(10ms);
      EXPECT_EQ(allocationsOf([&] { call.issue(comm); }), 0U);
      EXPECT_TRUE(call.verify());
    }
  });
}

TEST(Allocation, NoneInANewCallWhosePlanIsBound) {
  onRanks(2, [](Comm &comm) {
    std::vector<int> values(2000);
    cccRedOp_t op = cccSum;
    // More calls than the cache holds, and other ones in the second round.
    expectOnlyFirstRoundAllocates([&] {
      for (size_t count = 0; count < values.size(); ++count)
        ASSERT_EQ(cccAllReduce(values.data(), values.data(), count, cccInt, op,
                               comm, nullptr),
                  cccSuccess);
      op = cccMax;
    });
  });
}

TEST(Allocation, NoneInARepeatedCallThatForwards) {
  onRanks(3, {.schedule = "hybrid_alltoallv:radix=2"}, [](Comm &comm) {
    CheckedCall call({.collective = Collective::AllToAllV, .count = 100}, comm);
    expectOnlyFirstRoundAllocates([&] { call.issue(comm); });
    EXPECT_TRUE(call.verify());
  });
}

TEST(Allocation, NoneInARepeatedGroup) {
  onRanks(3, [](Comm &comm) {
    std::deque<CheckedCall> calls = callsOfEverySize(comm);
    std::array<int, 6> values{};
    expectOnlyFirstRoundAllocates([&] {
      cccGroupStart();
      for (CheckedCall &call : calls)
        call.issue(comm);
      for (int peer = 0; peer < 3; ++peer) {
        cccSend(&values[peer], 1, cccInt, peer, comm, nullptr);
        cccRecv(&values[3 + peer], 1, cccInt, peer, comm, nullptr);
      }
      ASSERT_EQ(cccGroupEnd(), cccSuccess);
    });
  });
}

TEST(Allocation, NoneInARepeatedRequestOrInStartingAPersistentOne) {
  onRanks(3, [](Comm &comm) {
    std::deque<CheckedCall> calls = callsOfEverySize(comm);
    std::array<int, 12> values{};
    auto body = [&] {
      for (CheckedCall &call : calls)
        call.issue(comm);
      for (int i = 2; i < 12; ++i)
        cccAllReduce(&values[i], &values[i], 1, cccInt, cccSum, comm, nullptr);
      cccSend(&values[0], 1, cccInt, (comm.rank + 1) % 3, comm, nullptr);
      cccRecv(&values[1], 1, cccInt, (comm.rank + 2) % 3, comm, nullptr);
    };
    cccRequest_t request = nullptr;
    cccGroupStart();
    body();
    ASSERT_EQ(cccGroupEndPersistent(&request), cccSuccess);
    auto start = [&] {
      ASSERT_EQ(cccRequestStart(request), cccSuccess);
      ASSERT_EQ(cccRequestWait(request), cccSuccess);
    };
    cccNodeInfo_t info{sizeof info};
    cccCommGetNodeInfo(comm, &info);
    // Connections are made only once both ends have asked.
    if (info.nodes > 1)
      start();
    EXPECT_EQ(allocationsOf(start), 0U);
    expectOnlyFirstRoundAllocates([&] {
      cccRequest_t once = nullptr;
      cccGroupStart();
      body();
      ASSERT_EQ(cccGroupEndAsync(&once), cccSuccess);
      ASSERT_EQ(cccRequestFree(once), cccSuccess);
    });
    cccRequestFree(request);
  });
}

TEST(Allocation, NoneInRepeatedStaging) {
  onRanks(
      2,
      {.schedule = "overwriting", .bundles = CCC_TEST_BUNDLES "/custom.cccb"},
      [](Comm &comm) {
        CheckedCall call({.count = 100000, .placement = Placement::InPlace},
                         comm.rank, comm.ranks);
        expectOnlyFirstRoundAllocates(
            [&] { ASSERT_EQ(call.issue(comm), cccSuccess); });
      });
}

TEST(Allocation, NoneInRepeatedLending) {
  onRanks(2, [](Comm &comm) {
    constexpr size_t kCount = 100000;
    void *memory = nullptr, *handle = nullptr;
    ASSERT_TRUE(succeeds(cccHostAlloc(&memory, 2 * kCount)));
    ASSERT_TRUE(succeeds(cccCommRegister(comm, memory, 2 * kCount, &handle)));
    char *in = static_cast<char *>(memory), *out = in + kCount;
    expectOnlyFirstRoundAllocates([&] {
      cccAllReduce(in, out, kCount, cccInt8, cccSum, comm, nullptr);
      cccGroupStart();
      cccSend(in, kCount, cccInt8, 1 - comm.rank, comm, nullptr);
      cccRecv(out, kCount, cccInt8, 1 - comm.rank, comm, nullptr);
      ASSERT_EQ(cccGroupEnd(), cccSuccess);
    });
    cccNodeInfo_t spread{sizeof spread};
    cccCommGetNodeInfo(comm, &spread);
    EXPECT_STREQ(comm.lastCall().protocol,
                 spread.nodes == 1 ? "direct" : "simple");
    EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    EXPECT_TRUE(succeeds(cccHostFree(memory)));
  });
}

TEST(Allocation, NoneForAPreMultipliedSumThatIsMadeAnewEachTime) {
  onRanks(2, [](Comm &comm) {
    std::vector<CheckedCall> calls;
    for (const CollectiveTraits &traits : kCollectives)
      if (traits.reduces)
        calls.emplace_back(
            Case{traits.collective, 999, ElementType::F32, Operator::PreMulSum},
            comm);
    expectOnlyFirstRoundAllocates([&] {
      for (CheckedCall &call : calls)
        ASSERT_EQ(call.issue(comm), cccSuccess);
    });
  });
}

TEST(Allocation, ThatFailsIsAnErrorOnEveryRank) {
  bool reached = true;
  for (uint64_t nth = 1; reached; nth += 1 + nth / 4) {
    SCOPED_TRACE(nth);
    std::latch returned(2);
    onRanks(2, [&](Comm &comm) {
      CheckedCall call({.count = 1000}, comm.rank, comm.ranks);
      if (comm.rank == 0)
        doomedAllocation = allocations + nth;
      if (nth % 2 == 0)
        cccGroupStart();
      cccResult_t result = call.issue(comm);
      if (nth % 2 == 0)
        result = cccGroupEnd();
      if (comm.rank == 0)
        reached = allocations >= std::exchange(doomedAllocation, 0);
      returned.arrive_and_wait();
      if (result == cccSuccess)
        EXPECT_TRUE(call.verify());
      else
        comm.expectBroken(cccSystemError, HasSubstr("out of memory"));
    });
  }
}

/// The memory behind all of this process's shared-memory files.
uint64_t sharedBytes() {
  std::map<ino_t, uint64_t> files;
  for (const auto &entry :
       std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    struct stat status{};
    if (read_symlink(entry, ignored).string().starts_with("/memfd:") &&
        stat(entry.path().c_str(), &status) == 0)
      files[status.st_ino] = status.st_blocks * 512;
  }
  uint64_t total = 0;
  for (const auto &[inode, bytes] : files)
    total += bytes;
  return total;
}

TEST(SharedMemory, StaysUnder32MiBARank) {
  constexpr int kRanks = 8;
  uint64_t before = sharedBytes();
  std::latch finished(kRanks), measured(1);
  onRanks(kRanks, [&](Comm &comm) {
    for (const CollectiveTraits &traits : kCollectives)
      for (int root = 0; root < (traits.rooted() ? kRanks : 1); ++root)
        for (uint64_t count = 1; count <= 1 << 20; count *= 4)
          EXPECT_TRUE(runs(comm, {.collective = traits.collective,
                                  .count = count,
                                  .root = root,
                                  .placement = Placement::InPlace}));
    std::vector<int> values(2 * kRanks);
    cccGroupStart();
    for (int peer = 0; peer < kRanks; ++peer) {
      cccSend(&values[peer], 1, cccInt, peer, comm, nullptr);
      cccRecv(&values[kRanks + peer], 1, cccInt, peer, comm, nullptr);
    }
    EXPECT_TRUE(succeeds(cccGroupEnd()));
    finished.arrive_and_wait();
    if (comm.rank == 0) {
      uint64_t perRank = (sharedBytes() - before) / kRanks;
      std::printf("%lu KiB of shared memory a rank\n", perRank >> 10);
      EXPECT_GT(perRank, 64U << 10) << "the links were not found";
      EXPECT_LT(perRank, 32U << 20);
      measured.count_down();
    }
    measured.wait();
  });
}

TEST(HugeCount, IsBeyondTwoToThe31) {
  constexpr size_t kCount = (size_t{1} << 31) + 17;
  uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (memory < 3 * kCount)
    GTEST_SKIP() << "needs a machine with 6 GiB of memory";
  onRanks(2, [](Comm &comm) {
    const Patterns &patterns = Patterns::of(ElementType::U8, Operator::Sum, 2);
    void *mapped = mmap(nullptr, kCount + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(mapped, MAP_FAILED);
    madvise(mapped, kCount, MADV_HUGEPAGE);
    auto *data = static_cast<std::byte *>(mapped);
    patterns.inputs[comm.rank].copy(0, {data, kCount});
    data[kCount] = std::byte{1};
    EXPECT_TRUE(succeeds(
        cccAllReduce(data, data, kCount, cccUint8, cccSum, comm, nullptr)));

    std::vector<std::byte> expected(256 * Sequence::kPeriod);
    patterns.reduced->copy(0, expected);
    size_t wrongPieces = 0;
    for (size_t at = 0; at < kCount; at += expected.size())
      wrongPieces += std::memcmp(data + at, expected.data(),
                                 std::min(expected.size(), kCount - at)) != 0;
    EXPECT_EQ(wrongPieces, 0U);
    EXPECT_EQ(data[kCount], std::byte{1});
    munmap(mapped, kCount + 1);
  });
}

TEST(HugeCount, OfAGatherIsBeyond4GiB) {
  constexpr size_t kCount = (size_t{1} << 28) + 17, kStride = 4099;
  constexpr size_t kBytes = kCount * sizeof(uint64_t);
  if (uint64_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) <
      3 * kBytes)
    GTEST_SKIP() << "needs a machine with 6 GiB of memory";
  // The root's own block stays untouched, and the other ends beyond 4 GiB.
  onRanks(2, [](Comm &comm) {
    void *mapped = mmap(nullptr, 2 * kBytes + 8, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(mapped, MAP_FAILED);
    auto *all = static_cast<uint64_t *>(mapped), *second = all + kCount;
    if (comm.rank == 0)
      madvise(mapped, 2 * kBytes, MADV_HUGEPAGE);
    auto isMarked = [](size_t at) { return (kCount - 1 - at) % kStride == 0; };
    for (size_t at = (kCount - 1) % kStride; comm.rank && at < kCount;
         at += kStride)
      second[at] = at + 1;
    EXPECT_TRUE(succeeds(cccGather(comm.rank ? second : all, all, kCount,
                                   cccUint64, 0, comm, nullptr)));
    size_t wrong = 0;
    for (size_t at = 0; comm.rank == 0 && at < kCount; ++at)
      wrong += second[at] != (isMarked(at) ? at + 1 : 0);
    EXPECT_EQ(wrong, 0U);
    EXPECT_EQ(second[kCount], 0U);
    munmap(mapped, 2 * kBytes + 8);
  });
}

} // namespace
} // namespace ccc::test
