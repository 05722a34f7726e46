// Schedules that forward, whose kernels and proxies learn lengths while they
// run. The sweeps over the built-in schedules check their results.

#include "test/gpu/Gpu.h"
#include "test/runtime/ForwardedCounts.h"

#include <deque>

namespace ccc::test {
namespace {

std::vector<std::vector<int>> forwardingLayouts() {
  return {{0, 0, 0, 0}, {0, 1, 0, 1}};
}

TEST(Forwarding, NamesCountsThatDisagree) {
  for (size_t turn = 0; const Disagreement &each : kDisagreements)
    onGpu(
        Disagreement::kRanks,
        {.schedule = each.schedule, .nodeOf = forwardingLayouts()[turn++ % 2]},
        [&](GpuComm &comm) { each.provoke(comm); });
}

// Rank 2 passes on rank 3's block. It replays before any other rank has called.
TEST(Forwarding, LearnsOtherLengthsInEachReplay) {
  constexpr size_t kMost = 6000;
  for (const std::vector<int> &nodeOf : forwardingLayouts())
    onGpu(4, {.schedule = "knomial_gatherv:radix=2", .nodeOf = nodeOf},
          [](GpuComm &comm) {
            std::vector<int> values(kMost + 3);
            std::iota(values.begin(), values.end(), 10000 * comm.rank);
            auto own = comm.space.allocate(sizeof(int) * values.size());
            auto all = comm.space.allocate(sizeof(int) * values.size());
            comm.space.upload(own.get(), std::as_bytes(std::span(values)));
            auto gather = [&](size_t last) {
              std::array<size_t, 4> counts{1, 1, 1, last}, offsets{0, 1, 2, 3};
              EXPECT_TRUE(succeeds(cccGatherv(
                  own.get(), counts[comm.rank], all.get(), counts.data(),
                  offsets.data(), cccInt, 0, comm, comm.space.stream())));
            };
            gather(0);
            Owned graph = comm.rank == 2
                              ? comm.space.capture([&] { gather(0); })
                              : nullptr;
            for (size_t last : {size_t{5}, kMost, size_t{0}}) {
              if (graph)
                comm.space.replay(graph);
              comm.meet();
              if (!graph)
                gather(last);
              std::vector<int> found(3 + last), expected(3 + last);
              comm.space.download(std::as_writable_bytes(std::span(found)),
                                  all.get());
              std::ranges::copy(std::array{0, 10000, 20000}, expected.begin());
              std::iota(expected.begin() + 3, expected.end(), 30000);
              EXPECT_TRUE(comm.rank != 0 || found == expected) << last;
            }
          });
}

TEST(Forwarding, JoinsAGroupThatNoPeerHasReachedYet) {
  for (const std::vector<int> &nodeOf : forwardingLayouts())
    onGpu(4,
          {.schedule = "hybrid_alltoallv:radix=2,knomial_scatterv:radix=2",
           .nodeOf = nodeOf},
          [](GpuComm &comm) {
            // The first round connects the links.
            for (uint64_t round = 0; round < 2; ++round) {
              std::deque<CheckedCall> calls;
              for (Collective collective :
                   {Collective::AllToAllV, Collective::AllReduce,
                    Collective::ScatterV, Collective::AllToAllV})
                calls.emplace_back(Case{.collective = collective,
                                        .count = 100,
                                        .seed = calls.size() + round},
                                   comm);
              bool isLate = round == 1 && comm.rank != 0;
              if (isLate)
                comm.meet();
              inGroup([&] {
                for (CheckedCall &call : calls)
                  EXPECT_TRUE(succeeds(call.issue(comm)));
              });
              if (round == 1 && !isLate)
                comm.meet();
              for (const CheckedCall &call : calls)
                EXPECT_TRUE(call.verify());
            }
          });
}

TEST(Forwarding, LetsOneThreadDriveAllRanks) {
  constexpr int kRanks = 3;
  std::array<GpuWorkspace *, kRanks> spaces{};
  for (int rank = 0; rank < kRanks; ++rank)
    spaces[rank] = &workspaceOf(rank);
  ScopedVariable device("CCC_DEVICE", deviceName());
  ScopedVariable timeout("CCC_TIMEOUT", "20");
  ScopedVariable schedule("CCC_SCHEDULE", "hybrid_alltoallv:radix=2");
  std::array<cccComm_t, kRanks> comms{};
  std::array<int, kRanks> ordinals{};
  ASSERT_TRUE(succeeds(cccCommInitAll(comms.data(), kRanks, ordinals.data())));
  {
    std::deque<Traffic> traffic;
    inGroup([&] {
      for (int rank = 0; rank < kRanks; ++rank)
        traffic.emplace_back(comms[rank], rank, kRanks, spaces[rank])
            .call({.collective = Collective::AllToAllV, .count = 100});
    });
  }
  inGroup([&] {
    for (cccComm_t comm : comms)
      EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
  });
}

} // namespace
} // namespace ccc::test
