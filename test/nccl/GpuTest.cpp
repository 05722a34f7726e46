// Calls on the emulated GPU.

#include "emulator/Hooks.h"
#include "runtime/device/Library.h"
#include "test/nccl/Harness.h"

namespace ccc::test {
namespace {

using testing::ElementsAre;

bool isRccl() { return std::string_view(kEmulator).ends_with("hip"); }

bool setKnob(const char *knob, const char *value) {
  auto driver = device::Library::loadTestDriver(isRccl() ? "libamdhip64.so"
                                                         : "libcuda.so.1");
  return reinterpret_cast<decltype(&cccEmulatorSet)>(
      driver.value().find("cccEmulatorSet"))(knob, value);
}

ncclResult_t sumOn(cudaStream_t stream, std::span<int> data, ncclComm_t comm) {
  return ncclAllReduce(data.data(), data.data(), data.size(), ncclInt, ncclSum,
                       comm, stream);
}

/// A driver does not survive a fork, so ctest runs this by itself.
TEST(ForkedGpu, RunsEveryCall) {
  onNcclRanks(
      Memory::Gpu, 2,
      [](Rank &own) {
        checkCollectives(own);
        checkTransfers(own);
      },
      inProcesses);
}

TEST(Gpu, RunsEveryCall) {
  onNcclRanks(Memory::Gpu, 3, [](Rank &own) {
    int ordinal = -1;
    EXPECT_OK(ncclCommCuDevice(own.comm, &ordinal));
    EXPECT_EQ(ordinal, own.rank);
    EXPECT_EQ(own.device->classify(own.allocate<int>(1).data()).kind,
              MemoryKind::Device);
    checkCollectives(own);
    checkTransfers(own);
    checkChildren(own);
  });
}

TEST(Gpu, HasEveryTypeAndOperator) {
  onNcclRanks(Memory::Gpu, 2, checkOperators);
}

/// Two ranks of one thread, as in nccl-tests.
class GpuPair : public testing::Test {
protected:
  GpuPair() {
    ncclUniqueId id = uniqueId();
    EXPECT_OK(grouped([&] {
      for (int rank = 0; rank < 2; ++rank) {
        data[rank] = places.emplace_back(rank).allocate(1, rank + 1);
        EXPECT_OK(ncclCommInitRank(&comms[rank], 2, id, rank));
      }
    }));
  }
  ~GpuPair() override { destroyAll(comms); }

  std::vector<Place> places;
  std::array<ncclComm_t, 2> comms{};
  std::array<std::span<int>, 2> data;
};

TEST_F(GpuPair, ReplaysAGraph) {
  std::array<Owned, 2> graphs;
  for (const Place &place : places)
    EXPECT_TRUE(place.device->beginCapture(place.stream()));
  EXPECT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank)
      EXPECT_OK(sumOn(places[rank].stream(), data[rank], comms[rank]));
  }));
  for (int rank = 0; rank < 2; ++rank)
    graphs[rank] =
        places[rank].device->endCapture(places[rank].stream()).value();
  for (int rank : {0, 1, 0, 1})
    EXPECT_TRUE(places[rank].device->launchGraph(graphs[rank].get(),
                                                 places[rank].stream()));
  for (int rank = 0; rank < 2; ++rank) {
    places[rank].synchronize();
    EXPECT_EQ(data[rank][0], 6);
  }
}

TEST_F(GpuPair, PutsPinnedMemoryOnTheDefaultStream) {
  alignas(4096) static std::array<int, 1024> pinned;
  pinned[0] = 10;
  DeviceMemory pin =
      places[0].device->pin(std::as_writable_bytes(std::span(pinned))).value();
  // As a host call it would wait here, and not match the other.
  EXPECT_OK(sumOn(nullptr, std::span(pinned).first(1), comms[0]));
  EXPECT_OK(sumOn(nullptr, data[1], comms[1]));
  for (const Place &place : places)
    EXPECT_TRUE(place.device->synchronize(nullptr));
  EXPECT_THAT((std::array{pinned[0], data[1][0]}), ElementsAre(12, 12));
}

TEST_F(GpuPair, RunsPageableMemoryOnTheHost) {
  std::array values{1, 2};
  EXPECT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank)
      EXPECT_OK(sumOn(places[rank].stream(), {&values[rank], 1}, comms[rank]));
  }));
  EXPECT_THAT(values, ElementsAre(3, 3));
  EXPECT_TRUE(refused(ncclAllReduce(&values, data[0].data(), 1, ncclInt,
                                    ncclSum, comms[0], nullptr),
                      ncclInvalidArgument, "pageable host memory"));
}

#ifdef NCCL_SUSPEND_MEM
TEST_F(GpuPair, SuspendsButKeepsItsMemory) {
  auto statistics = [&] {
    std::array<uint64_t, 4> all{};
    for (size_t i = 0; i < all.size(); ++i)
      EXPECT_OK(ncclCommMemStats(comms[0], static_cast<ncclCommMemStat_t>(i),
                                 &all[i]));
    return all;
  };
  EXPECT_OK(ncclCommSuspend(comms[0], NCCL_SUSPEND_MEM));
  EXPECT_THAT(statistics(), ElementsAre(0, 1, 16 << 20, 16 << 20));
  EXPECT_OK(ncclCommResume(comms[0]));
  EXPECT_EQ(statistics()[ncclStatGpuMemSuspended], 0U);
  EXPECT_TRUE(
      refused(ncclCommResume(comms[0]), ncclInvalidUsage, "not suspended"));
}
#endif

TEST_F(GpuPair, AbortEndsAKernelThatWaits) {
  EXPECT_OK(sumOn(places[0].stream(), data[0], comms[0]));
  EXPECT_OK(ncclCommAbort(comms[0]));
  places[0].synchronize();
  EXPECT_TRUE(refused(asyncError(comms[1]), ncclRemoteError, "rank 0"));
  EXPECT_OK(ncclCommAbort(comms[1]));
}

TEST_F(GpuPair, ShrinkEndsAKernelThatWaits) {
  EXPECT_OK(sumOn(places[1].stream(), data[1], comms[1]));
  int excluded = 0, ordinal = -1;
  ncclComm_t child = nullptr;
  ASSERT_OK(ncclCommShrink(comms[1], &excluded, 1, &child, nullptr,
                           NCCL_SHRINK_ABORT));
  places[1].synchronize();
  EXPECT_OK(ncclCommCuDevice(child, &ordinal));
  EXPECT_EQ(ordinal, 1);
  EXPECT_OK(ncclCommDestroy(child));
  EXPECT_OK(ncclCommAbort(comms[0]));
}

TEST(Gpu, InitAllTakesTheListedOnes) {
  std::array ordinals{3, 1};
  std::array<Place, 2> places{Place(3), Place(1)};
  std::array data{places[0].allocate(1, 1), places[1].allocate(1, 2)};
  std::array<ncclComm_t, 2> comms{};
  ASSERT_OK(ncclCommInitAll(comms.data(), 2, ordinals.data()));
  EXPECT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank)
      EXPECT_OK(sumOn(places[rank].stream(), data[rank], comms[rank]));
  }));
  for (int rank = 0; rank < 2; ++rank) {
    places[rank].synchronize();
    EXPECT_EQ(data[rank][0], 3);
  }
  destroyAll(comms);
}

TEST(Gpu, IsTheFirstOnAThreadThatHasChosenNone) {
  Place place(2);
  inThreads(1, [](int) {
    Rank own({}, 1, uniqueId(), 0);
    int ordinal = -1;
    EXPECT_OK(ncclCommCuDevice(own.comm, &ordinal));
    EXPECT_EQ(ordinal, 0);
  });
}

TEST(Gpu, MemoryIsRefusedByAHostRank) {
  Place place(0);
  std::span data = place.allocate(1, 1);
  ScopedVariable host("CCC_DEVICE", "host");
  Rank own({}, 1, uniqueId(), 0);
  EXPECT_TRUE(refused(sumOn(place.stream(), data, own.comm),
                      ncclInvalidArgument, "has no GPU"));
}

TEST(Gpu, RefusesFp8ReductionsWhereRcclHasOtherFormats) {
  if (!isRccl())
    GTEST_SKIP() << "only AMD's GPUs have them";
  ASSERT_TRUE(setKnob("TARGET", "gfx942"));
  onNcclRanks(Memory::Gpu, 1, [](Rank &own) {
    uint8_t *data = own.allocate<uint8_t>(1).data();
    EXPECT_TRUE(refused(ncclAllReduce(data, data, 1, ncclFloat8e4m3, ncclSum,
                                      own.comm, own.stream()),
                        ncclInvalidUsage, "fnuz"));
  });
  setKnob("TARGET", nullptr);
}

} // namespace
} // namespace ccc::test
