// How ranks reach each other's memory: on one GPU or several, in one process or
// several, through the host, and in registered buffers.

#include "test/gpu/TestDriver.h"

#include <sys/mman.h>

#include <set>

namespace ccc::test {
namespace {

TEST(DeviceMemory, ComesFromTheGpuThatACommunicatorWouldTake) {
  ScopedVariable device("CCC_DEVICE", deviceName());
  cccDeviceInfo_t info{sizeof info};
  ASSERT_TRUE(succeeds(cccGetDeviceInfo(&info)));
  EXPECT_EQ(info.name, deviceName() + ":0");
  EXPECT_EQ(info.target, gpu()->info().target);
  void *buffer = nullptr;
  ASSERT_TRUE(succeeds(cccDeviceAlloc(&buffer, 100)));
  onGpu(1, [&](GpuComm &comm) {
    size_t bytes = 0;
    EXPECT_TRUE(succeeds(cccCommGetDeviceMemory(comm, &bytes)));
    EXPECT_EQ(bytes >> 20, isEmulated() ? 16U : 256U);
    cccMemoryKind_t kind{};
    EXPECT_TRUE(succeeds(cccCommGetMemoryKind(comm, buffer, &kind)));
    EXPECT_EQ(kind, cccMemoryDevice);
    EXPECT_TRUE(succeeds(cccCommGetMemoryKind(comm, &kind, &kind)));
    EXPECT_EQ(kind, cccMemoryPageable);
  });
  EXPECT_TRUE(succeeds(cccDeviceFree(buffer)));
  EXPECT_TRUE(fails(cccDeviceFree(buffer), cccInvalidArgument,
                    HasSubstr("already freed")));

  ScopedVariable none("CCC_DEVICE", "host");
  ASSERT_TRUE(succeeds(cccGetDeviceInfo(&info)));
  EXPECT_STREQ(info.name, "host");
  EXPECT_TRUE(
      fails(cccDeviceAlloc(&buffer, 1), cccInvalidUsage, HasSubstr("no GPU")));
}

TEST(Registration, TurnsLendingOnAndOff) {
  if (!gpu()->info().lends)
    GTEST_SKIP() << gpu()->info().name << " cannot lend";
  onGpu(2, [](GpuComm &comm) {
    auto protocol = [&] {
      EXPECT_TRUE(runs(comm, {.count = large()}));
      comm.meet();
      return std::string(comm.lastCall().protocol);
    };
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(protocol(), "simple");
      void *handle = comm.registerWorkspace();
      EXPECT_EQ(protocol(), "direct");
      EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    }
  });
}

TEST(Registration, NeedNotCoverEveryRanksBuffers) {
  onGpu(3, {.protocol = "direct"}, [](GpuComm &comm) {
    // The first buffer of a call starts within 1,000 bytes, and ends outside.
    std::span<std::byte> memory = comm.space.memory();
    void *handle = nullptr;
    ASSERT_TRUE(succeeds(cccCommRegister(
        comm, memory.data(), comm.rank == 1 ? 1000 : memory.size(), &handle)));
    for (const Case &call : mixedCases())
      ASSERT_TRUE(runs(comm, call));
  });
}

/// Rank 0 replays what it captured before a change that rank 1 calls after.
void replayAcross(bool deregisters) {
  if (!gpu()->info().lends)
    GTEST_SKIP() << gpu()->info().name << " cannot lend";
  onGpu(2, [&](GpuComm &comm) {
    Case gather{Collective::AllGather, large()};
    void *handle = deregisters ? comm.registerWorkspace() : nullptr;
    ASSERT_TRUE(runs(comm, gather));
    CheckedCall call(gather, comm);
    auto issue = [&] { EXPECT_TRUE(succeeds(call.issue(comm))); };
    Owned graph = comm.rank == 0 ? comm.space.capture(issue) : nullptr;
    if (deregisters)
      EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    else
      comm.registerWorkspace();
    for (uint64_t round = 0; round < 2; ++round) {
      call.refill(round);
      graph ? comm.space.replay(graph) : issue();
      ASSERT_TRUE(call.verify());
    }
    EXPECT_STREQ(comm.lastCall().protocol,
                 deregisters == (comm.rank == 0) ? "direct" : "simple");
  });
}

TEST(Registration, MayFollowOneRanksCapture) { replayAcross(false); }

TEST(Registration, MayEndAfterOneRanksCapture) { replayAcross(true); }

TEST(Registration, StopsAGraphsLendingWhenItEnds) {
  if (!gpu()->info().lends)
    GTEST_SKIP() << gpu()->info().name << " cannot lend";
  if (gpu()->info().target.ends_with("tsan"))
    GTEST_SKIP() << "it changes a buffer under a running kernel, on purpose";
  std::byte received{};
  onGpu(2, {.protocol = "direct"}, [&](GpuComm &comm) {
    void *handle = comm.registerWorkspace();
    std::shared_ptr<std::byte> data = comm.space.allocate(16);
    Owned graph = comm.space.capture([&] {
      EXPECT_TRUE(succeeds(cccBroadcast(data.get(), data.get(), 16, cccInt8, 0,
                                        comm, comm.space.stream())));
    });
    // The root's buffer changes while its kernel waits for the reader.
    auto readerSeesTheChange = [&] {
      if (comm.rank == 0) {
        comm.space.upload(data.get(), std::array{std::byte{1}});
        comm.space.replay(graph);
        EXPECT_FALSE(comm.space.isIdle());
        comm.space.upload(data.get(), std::array{std::byte{2}});
      }
      comm.meet();
      if (comm.rank == 1) {
        comm.space.replay(graph);
        comm.space.download({&received, 1}, data.get());
      }
      comm.space.synchronize();
      comm.meet();
      return received == std::byte{2};
    };
    EXPECT_TRUE(readerSeesTheChange());
    EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    // A kernel that starts late copies the change too.
    bool sees = true;
    for (int attempt = 0; sees && attempt < 100; ++attempt)
      sees = readerSeesTheChange();
    EXPECT_FALSE(sees);
  });
}

TEST(HostMemory, IsUsedAtItsAddressOnTheDevice) {
  CCC_NEEDS_EMULATOR("be told to give host memory another address");
  constexpr size_t kBytes = 4096;
  void *page = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::span<int> words(static_cast<int *>(page), 8);
  words[0] = 3;
  words[4] = 4;
  DeviceMemory pinned = [&] {
    Knob aliases("ALIASES", "1");
    return must(gpu()->pin({static_cast<std::byte *>(page), kBytes}));
  }();
  // As on a real GPU, a kernel faults at the host's address.
  mprotect(page, kBytes, PROT_NONE);
  onGpu(2, [&](GpuComm &comm) {
    int *own = &words[4 * comm.rank];
    int peer = 1 - comm.rank;
    Stream stream = comm.space.stream();
    std::array<size_t, 2> counts{}, offsets{};
    counts[peer] = 1;
    inGroup([&] {
      cccAllReduce(own, own + 1, 1, cccInt, cccSum, comm, stream);
      cccSend(own, 1, cccInt, peer, comm, stream);
      cccRecv(own + 2, 1, cccInt, peer, comm, stream);
      cccAlltoAllv(own, counts.data(), offsets.data(), own + 3, counts.data(),
                   offsets.data(), cccInt, comm, stream);
    });
  });
  mprotect(page, kBytes, PROT_READ);
  EXPECT_THAT(words, testing::ElementsAre(3, 7, 4, 4, 4, 7, 3, 3));
  pinned = {};
  munmap(page, kBytes);
}

TEST(HostMemory, IncludesManagedMemoryUnlessThereIsAStream) {
  CCC_NEEDS_EMULATOR("allocate managed memory for this suite");
  int *words = nullptr;
  must(gpu()->makeCurrent());
  ASSERT_EQ(callDriver("cuMemAllocManaged", "hipMallocManaged", &words,
                       2 * sizeof(int), /*attach globally*/ 1U),
            0);
  words[0] = words[1] = 1;
  onGpu(2, [&](GpuComm &comm) {
    int *own = words + comm.rank;
    int expected = 1;
    for (Stream stream : {Stream(), comm.space.stream(), Stream()}) {
      EXPECT_TRUE(
          succeeds(cccAllReduce(own, own, 1, cccInt, cccSum, comm, stream)));
      ASSERT_EQ(ranOnGpu(comm), stream != nullptr);
      if (stream)
        comm.space.synchronize();
      EXPECT_EQ(*own, expected *= 2);
    }
  });
  EXPECT_EQ(callDriver("cuMemFree_v2", "hipFree", words), 0);
}

/// Lengths that select each protocol that the ranks can use, which it returns.
std::set<std::string> runEveryProtocol(GpuComm &comm) {
  std::set<std::string> used;
  for (bool registered : {false, true}) {
    void *handle = registered ? comm.registerWorkspace() : nullptr;
    for (uint64_t count : {uint64_t{64}, tileBytes({}) / 8, large() / 4}) {
      EXPECT_TRUE(runs(comm, {Collective::AllGather, count}));
      used.insert(comm.lastCall().protocol);
      EXPECT_TRUE(runs(comm, {.count = count, .alignedRanks = kAllRanks}));
    }
    if (handle)
      EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
  }
  Traffic traffic(comm);
  inGroup([&] {
    traffic.send((comm.rank + 1) % comm.ranks, large());
    traffic.receive((comm.rank + comm.ranks - 1) % comm.ranks, large());
  });
  return used;
}

TEST(Peers, OnOneGpuUseEveryProtocol) {
  onGpu(2, [](GpuComm &comm) {
    std::set<std::string> used = runEveryProtocol(comm);
    for (const std::string &protocol : protocols())
      EXPECT_EQ(used.contains(protocol),
                protocol != "direct" || gpu()->info().lends)
          << protocol;
    EXPECT_EQ(used.contains("ll128"), isNvidia());
  });
}

TEST(Peers, OnSeveralGpus) {
  if (!gpu(1))
    GTEST_SKIP() << "there is only one GPU";
  onGpu(3, {.gpus = 2}, runEveryProtocol);
}

void expectOnlyCopies(GpuComm &comm) {
  EXPECT_THAT(runEveryProtocol(comm), testing::ElementsAre("ll", "simple"));
}

TEST(Peers, KeepTheirGpusInAChild) {
  int gpus = gpu(1) ? 2 : 1;
  onGpu(3, {.gpus = gpus}, [gpus](GpuComm &comm) {
    cccConfig_t fresh = CCC_CONFIG_INITIALIZER;
    cccComm_t child = nullptr;
    ASSERT_TRUE(succeeds(cccCommSplit(comm, 0, -comm.rank, &child,
                                      comm.rank == 1 ? &fresh : nullptr)));
    int ordinal = -1;
    EXPECT_TRUE(succeeds(cccCommDevice(child, &ordinal)));
    EXPECT_EQ(ordinal, comm.rank % gpus);
    comm.meet();
    Traffic(child, 2 - comm.rank, 3, &comm.space)
        .call({.collective = Collective::AllGather, .count = 1000});
    comm.meet();
    EXPECT_TRUE(succeeds(cccCommFinalize(child)));
    EXPECT_TRUE(succeeds(cccCommDestroy(child)));
    comm.meet();
    EXPECT_TRUE(runs(comm, {.count = 1000}));
  });
}

TEST(Peers, MeetInHostMemoryIfToldTo) {
  ScopedVariable access("CCC_PEER_ACCESS", "0");
  onGpu(3, {.gpus = gpu(1) ? 2 : 1}, expectOnlyCopies);
}

TEST(Peers, MeetInHostMemoryWithoutPeerAccess) {
  CCC_NEEDS_EMULATOR("take peer access away");
  Knob access("PEER_ACCESS", "0");
  onGpu(3, {.gpus = 2}, expectOnlyCopies);
}

void runInProcesses() {
  std::vector<int> statuses =
      inNewProcesses(3, [](int rank, const cccUniqueId &id) {
        Scenario scenario{.gpus = gpu(1) ? 2 : 1};
        GpuComm comm(3, id, rank, scenario.optionsOf(rank),
                     workspaceOf(0, rank % scenario.gpus));
        EXPECT_EQ(counters().imports > 0,
                  isEmulated() && !std::getenv("CCC_PEER_ACCESS"));
        runEveryProtocol(comm);
      });
  EXPECT_THAT(statuses, testing::Each(0));
}

TEST(Peers, InOtherProcesses) { runInProcesses(); }

TEST(Peers, InOtherProcessesWithoutPeerAccess) {
  ScopedVariable access("CCC_PEER_ACCESS", "0");
  runInProcesses();
}

} // namespace
} // namespace ccc::test
