// How ranks reach each other's memory: on one GPU or several, in one process or
// several, through the host, and in registered buffers.

#include "test/gpu/TestDriver.h"

#include <set>

namespace ccc::test {
namespace {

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
                     GpuWorkspace::get(0, rank % scenario.gpus));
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
