// Every collective in managed memory, roots whose two buffers are in different
// kinds of memory, and counts that disagree.

#include "test/gpu/TestDriver.h"

#include <bit>
#include <cstring>

namespace ccc::test {
namespace {

/// Managed memory, in which the host reads and writes buffers directly.
class ManagedWorkspace final : public Workspace {
public:
  explicit ManagedWorkspace(int rank) : inner(workspaceOf(rank)) {
    must(gpu()->makeCurrent());
    if (callDriver("cuMemAllocManaged", "hipMallocManaged", &memory, kBytes,
                   /*attach globally*/ 1U) != 0)
      throw std::runtime_error("cannot allocate managed memory");
  }
  ManagedWorkspace(const ManagedWorkspace &) = delete;
  ~ManagedWorkspace() override {
    EXPECT_NO_THROW(
        EXPECT_EQ(callDriver("cuMemFree_v2", "hipFree", memory), 0));
  }

  cccStream_t stream() const override { return inner.stream(); }
  std::shared_ptr<std::byte> allocate(size_t bytes) override {
    size_t start = std::exchange(used, used + (bytes + 255) / 256 * 256);
    if (used > kBytes)
      throw std::runtime_error("the managed workspace is full");
    return {memory + start, [](std::byte *) {}};
  }
  void upload(std::byte *to, std::span<const std::byte> from) override {
    std::memcpy(to, from.data(), from.size());
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    synchronize();
    std::memcpy(to.data(), from, to.size());
  }
  void synchronize() override { inner.synchronize(); }

private:
  static constexpr size_t kBytes = 2 << 20;

  GpuWorkspace &inner;
  std::byte *memory = nullptr;
  size_t used = 0;
};

// The last rank's buffers are device memory.
TEST(ManagedMemory, ServesEveryCollective) {
  CCC_NEEDS_EMULATOR("allocate managed memory for this suite");
  std::array managed{ManagedWorkspace(0), ManagedWorkspace(1)};
  onGpu(3, [&](GpuComm &comm) {
    Workspace *space = comm.rank < 2 ? &managed[comm.rank] : comm.workspace;
    for (const CollectiveTraits &traits : kCollectives) {
      CheckedCall call({.collective = traits.collective,
                        .count = 3001,
                        .root = 1,
                        .placement = Placement::Mixed,
                        .seed = static_cast<uint64_t>(traits.collective)},
                       comm.rank, comm.ranks, space);
      ASSERT_TRUE(succeeds(call.issue(comm)));
      EXPECT_TRUE(ranOnGpu(comm));
      ASSERT_TRUE(call.verify());
    }
  });
}

/// Rank 0 scatters `all` to device memory, and gets it back in `all` by a
/// gatherv that reverses the ranks. No call names a stream, so it is the one
/// device buffer that makes it a GPU call.
void scatterAndGather(int *all) {
  std::ranges::copy(std::array{1, 2, 3, 4}, all);
  onGpu(2, [&](GpuComm &comm) {
    std::shared_ptr<std::byte> own = comm.space.allocate(2 * sizeof(int));
    std::array<size_t, 2> counts{2, 2}, offsets{2, 0};
    cccStream_t stream = comm.rank == 0 ? nullptr : comm.space.stream();
    ASSERT_TRUE(
        succeeds(cccScatter(all, own.get(), 2, cccInt, 0, comm, stream)));
    EXPECT_TRUE(ranOnGpu(comm));
    ASSERT_TRUE(succeeds(cccGatherv(own.get(), 2, all, counts.data(),
                                    offsets.data(), cccInt, 0, comm, stream)));
    EXPECT_TRUE(ranOnGpu(comm));
    // A communicator's launches run in order, whatever their streams.
    ASSERT_TRUE(succeeds(cccBarrier(comm, comm.space.stream())));
    ASSERT_TRUE(comm.finishes());
  });
  EXPECT_THAT(std::span(all, 4), testing::ElementsAre(3, 4, 1, 2));
}

TEST(MixedRoot, HasOneBufferInManagedMemory) {
  CCC_NEEDS_EMULATOR("allocate managed memory for this suite");
  ManagedWorkspace managed(0);
  scatterAndGather(reinterpret_cast<int *>(managed.allocate(16).get()));
}

TEST(MixedRoot, HasOneBufferInPinnedMemory) {
  CCC_NEEDS_EMULATOR("let two ranks use the default stream");
  alignas(4096) static std::array<int, 1024> page;
  DeviceMemory pinned =
      must(gpu()->pin(std::as_writable_bytes(std::span(page))));
  scatterAndGather(page.data());
}

TEST(MixedRoot, IsToldThatPageableMemoryIsOutOfReach) {
  onGpu(1, [](GpuComm &comm) {
    std::shared_ptr<std::byte> own = comm.space.allocate(sizeof(int));
    int all = 0;
    EXPECT_TRUE(
        fails(cccGather(own.get(), &all, 1, cccInt, 0, comm, nullptr),
              cccInvalidArgument,
              testing::ContainsRegex("cccGather: recvbuff is .* pageable host "
                                     "memory, but sendbuff is device memory")));
  });
}

TEST(UnevenCounts, TakeDisplacementsBeyond32Bits) {
  onGpu(2, [](GpuComm &comm) {
    constexpr size_t kFar = size_t{5} << 32;
    std::shared_ptr<std::byte> own = comm.space.allocate(1);
    std::shared_ptr<std::byte> all = comm.space.allocate(2);
    std::array found{std::byte(comm.rank + 1), std::byte{}};
    comm.space.upload(own.get(), std::span(found).first(1));
    std::array<size_t, 2> ones{1, 1}, offsets{kFar + 1, kFar};
    auto *base =
        std::bit_cast<std::byte *>(std::bit_cast<uintptr_t>(all.get()) - kFar);
    ASSERT_TRUE(
        succeeds(cccAllGatherv(own.get(), 1, base, ones.data(), offsets.data(),
                               cccUint8, comm, comm.space.stream())));
    comm.space.download(found, all.get());
    EXPECT_THAT(found, testing::ElementsAre(std::byte{2}, std::byte{1}));
  });
}

TEST(UnevenCounts, ThatDisagreeBreakTheJob) {
  onGpu(2, [](GpuComm &comm) {
    // The tables have the same sum, and each agrees with its own rank.
    std::array<size_t, 2> counts{2, 2}, offsets{0, 4};
    if (comm.rank == 1)
      counts = {3, 1};
    GuardedBuffer own(4 * counts[comm.rank], 0, comm.workspace);
    GuardedBuffer all(4 * (4 + counts[1]), 0, comm.workspace);
    cccAllGatherv(own.data(), counts[comm.rank], all.data(), counts.data(),
                  offsets.data(), cccInt, comm, comm.space.stream());
    EXPECT_TRUE(all.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage,
                      testing::HasSubstr("passed other counts than rank"));
  });
}

} // namespace
} // namespace ccc::test
