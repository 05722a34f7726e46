// Emulated GPUs that a topology file wires up: relays, and the distances up to
// which peer access is used.

#include "test/geography/TopologyFile.h"
#include "test/gpu/TestDriver.h"

namespace ccc::test {
namespace {

/// GPU 1 has an NVLink to GPU 0 and to GPU 2, which cannot reach each other.
class Chain : public testing::Test {
protected:
  void SetUp() override {
    CCC_NEEDS_EMULATOR("be wired at will");
    range.emplace("PEER_RANGE", "1");
  }

  static void sendBetweenTheEnds(GpuComm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      traffic.send(2 - comm.rank, large());
      traffic.receive(2 - comm.rank, large());
    });
  }

  TopologyFile file{cpuXml(0, "1", gpuXml(0) + gpuXml(1, {0, 2}) + gpuXml(2))};
  ScopedVariable setting{"CCC_TOPO_FILE", file.path};
  std::optional<Knob> range;
};

TEST_F(Chain, RelaysEveryProtocolButLendsNothing) {
  Scenario scenario{
      .schedule = "all_pairs_allgather", .gpus = 3, .registered = true};
  onGpu(3, scenario, [](GpuComm &comm) {
    EXPECT_TRUE(runs(comm, {Collective::AllGather, large() / 4}));
    EXPECT_STRNE(comm.lastCall().protocol, "direct");
  });
  for (const std::string &protocol : protocols()) {
    scenario.protocol = protocol;
    onGpu(3, scenario, [](GpuComm &comm) {
      EXPECT_TRUE(runs(comm, {Collective::AllGather, large() / 16}));
    });
  }
}

// The two ends have no memory in common but the relay's arena: each imports
// only that, and pins no host arena beside its mailbox and its staging buffer.
TEST_F(Chain, MeetsAtARelayThatRunsNothingAndHasEnded) {
  std::vector<int> statuses =
      inNewProcesses(3, [](int rank, const cccUniqueId &id) {
        GpuWorkspace &space = workspaceOf(0, rank);
        uint64_t pinned = counters().pinnedRanges;
        GpuComm comm(3, id, rank, Scenario{.gpus = 3}.optionsOf(rank), space);
        EXPECT_EQ(counters().imports, rank == 1 ? 2U : 1U);
        EXPECT_EQ(counters().pinnedRanges - pinned, 2U);
        if (rank == 1)
          EXPECT_TRUE(succeeds(comm.destroy()));
        // A second job, without GPUs, says when that is done.
        Comm later(3, id, rank, {.device = "host"});
        if (rank != 1)
          sendBetweenTheEnds(comm);
        EXPECT_TRUE(succeeds(cccBarrier(later, nullptr)));
        EXPECT_EQ(counters().launches == 0, rank == 1);
      });
  EXPECT_THAT(statuses, testing::Each(0));
}

std::string logOfASend(int from) {
  ScopedVariable level("CCC_LOG", "debug");
  testing::internal::CaptureStderr();
  onGpu(3, {.gpus = 3}, [&](GpuComm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      if (comm.rank == from)
        traffic.send(2, 100);
      if (comm.rank == 2)
        traffic.receive(from, 100);
    });
  });
  return testing::internal::GetCapturedStderr();
}

TEST_F(Chain, FollowsThePeerDistance) {
  EXPECT_THAT(logOfASend(0),
              HasSubstr("rank 0 sends to rank 2 through the GPU of rank 1"));
  // From here on only the setting keeps the ends apart.
  range.reset();
  for (std::string distance : {"NVL", "LOC"}) {
    ScopedVariable limit("CCC_PEER_DISTANCE", distance);
    std::string said = logOfASend(distance == "NVL" ? 0 : 1);
    EXPECT_THAT(said, HasSubstr("rank 0 sends to rank 2 through host"));
    EXPECT_EQ(said.find("rank 1 sends to rank 2 through host") != said.npos,
              distance == "LOC");
  }
}

TEST_F(Chain, FallsBackToTheHostIfTheDriverRefusesTheRelay) {
  Knob access("PEER_ACCESS", "0");
  EXPECT_THAT(logOfASend(0), HasSubstr("rank 0 sends to rank 2 through host"));
}

// The ranks' own order would take the diagonals, which have no link.
TEST(Square, RunsEveryCollectiveInOrdersThatFollowItsSides) {
  CCC_NEEDS_EMULATOR("be wired at will");
  TopologyFile file(cpuXml(
      0, "1", gpuXml(0, {2, 3}) + gpuXml(1, {2, 3}) + gpuXml(2) + gpuXml(3)));
  ScopedVariable setting("CCC_TOPO_FILE", file.path);
  ScopedVariable channels("CCC_CHANNELS", "2"), slice("CCC_SLICE_KIB", "1");
  ScopedVariable distance("CCC_PEER_DISTANCE", "nvl"), level("CCC_LOG", "info");
  testing::internal::CaptureStderr();
  onGpu(4, {.schedule = "ring,chain", .protocol = "simple", .gpus = 4},
        [](GpuComm &comm) {
          for (const CollectiveTraits &traits : kCollectives)
            EXPECT_TRUE(runs(comm, {.collective = traits.collective,
                                    .count = 5003,
                                    .root = traits.rooted() ? 1 : 0}));
        });
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      testing::ContainsRegex("runs ring_allreduce [^\n]*at most 1024 bytes, "
                             "2 channels in searched orders"));
}

} // namespace
} // namespace ccc::test
