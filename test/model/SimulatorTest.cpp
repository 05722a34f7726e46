// The simulator against times that can be worked out by hand, against the lower
// bound, and against its own short cuts.

#include "runtime/simulator/Simulator.h"
#include "runtime/simulator/LowerBound.h"
#include "test/model/DescribedJob.h"

#include <numeric>

namespace ccc::model {
namespace {

using simulator::Conditions;
using simulator::LowerBound;
using simulator::Simulation;

constexpr double kNicRate = 1e9;
constexpr uint64_t kMebibyte = 1 << 20;

Simulation simulateOn(DescribedJob &job, Collective collective, uint64_t bytes,
                      const Conditions &conditions = {}) {
  return simulator::simulate(job.selector, job.ask(collective, bytes),
                             job.choose(collective, bytes), conditions)
      .value();
}

/// Where only the wires take time.
double secondsOnWires(const char *schedule, Collective collective,
                      uint32_t ranks, uint32_t nodes, uint64_t bytes) {
  DescribedJob job(topo::Cluster::of(plainNode(kNicRate), ranks, nodes),
                   defaultSettings(schedule), Costs{});
  return simulateOn(job, collective, bytes).seconds;
}

TEST(Simulator, TakesAsLongAsTheBusiestWire) {
  double once = 8 * kMebibyte / kNicRate;
  auto expectTimes = [&](double times, const char *schedule,
                         Collective collective, uint32_t ranks,
                         uint32_t nodes) {
    EXPECT_NEAR(
        secondsOnWires(schedule, collective, ranks, nodes, 8 * kMebibyte),
        times * once, 0.02 * times * once)
        << schedule;
  };
  expectTimes(1.5, "ring", Collective::AllReduce, 4, 4);
  expectTimes(1, "hierarchical", Collective::AllReduce, 8, 2);
  // Four ranks share a NIC, and each sends half its buffer through it.
  expectTimes(2, "all_pairs", Collective::AllToAll, 8, 2);
  expectTimes(16, "one_shot", Collective::AllReduce, 8, 2);
  // All senders meet at the root's NIC.
  expectTimes(7.0 / 8, "linear", Collective::Gather, 8, 8);
}

TEST(Simulator, AddsTheLatencyOfEachHop) {
  Costs costs{.between = {.latency = 1e-3}};
  DescribedJob job(topo::Cluster::of(plainNode(kNicRate), 6, 6),
                   defaultSettings("chain"), costs);
  EXPECT_NEAR(simulateOn(job, Collective::Broadcast, 8).seconds, 5e-3, 1e-6);
}

TEST(Simulator, LetsATokenBucketSaveUpWhileTheOtherWayIsBusy) {
  DescribedJob job(topo::Cluster::of(plainNode(kNicRate), 2, 2),
                   defaultSettings("central"), Costs{});
  auto with = [&](double burstBytes) {
    return simulateOn(job, Collective::AllReduce, 1000, {burstBytes}).seconds;
  };
  EXPECT_NEAR(with(0), 2e-6, 1e-8);
  EXPECT_NEAR(with(4000), 1e-6, 1e-8);
}

TEST(Simulator, MakesRanksShareTheThreadsThatThereAre) {
  auto secondsWith = [](uint32_t threads) {
    Costs costs;
    costs.localByte.points.fill(1e-9);
    topo::Cluster cluster = topo::Cluster::of(plainNode(), 4, 1);
    cluster.threadsOf = {threads};
    DescribedJob job(cluster, defaultSettings("all_pairs"), costs);
    return simulateOn(job, Collective::AllToAll, kMebibyte).seconds;
  };
  EXPECT_NEAR(secondsWith(4), 2e-9 * kMebibyte, 1e-5);
  EXPECT_NEAR(secondsWith(1), 4 * secondsWith(4), 1e-5);
}

TEST(Simulator, ShortCutsChangeLittle) {
  for (const char *schedule : {"ring", "hierarchical"}) {
    DescribedJob job(gpuCluster("dgx-a100", 4), defaultSettings(schedule));
    auto with = [&](const Conditions &conditions) {
      return simulateOn(job, Collective::AllGather, 2048 * kMebibyte,
                        conditions);
    };
    Simulation whole = with({}), folded = with({.planning = 1'000'000}),
               extrapolated = with({.playing = 1});
    EXPECT_FALSE(whole.isFolded || whole.isExtrapolated);
    EXPECT_TRUE(folded.isFolded && extrapolated.isExtrapolated);
    EXPECT_NEAR(folded.seconds / whole.seconds, 1, 0.05) << schedule;
    EXPECT_NEAR(extrapolated.seconds / whole.seconds, 1, 0.05) << schedule;
  }
}

TEST(Simulator, RefusesWhatItCanNeitherPlayNorFold) {
  DescribedJob job(gpuCluster("dgx-a100", 4), defaultSettings("chain"));
  auto refused = simulator::simulate(
      job.selector, job.ask(Collective::Broadcast, kMebibyte),
      job.choose(Collective::Broadcast, kMebibyte), {.planning = 1});
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, testing::HasSubstr("too many rows"));
}

TEST(LowerBound, IsKnownForTheCubeMeshAndForANetwork) {
  DescribedJob mesh(gpuCluster("dgx-1"));
  EXPECT_DOUBLE_EQ(
      LowerBound(mesh.selector.target()).seconds(Collective::AllReduce, 120e6),
      2 * 7.0 / 8 * 1e-3);
  DescribedJob network(topo::Cluster::of(plainNode(kNicRate), 8, 4),
                       defaultSettings(), Costs{});
  LowerBound bound(network.selector.target());
  for (auto [collective, blocks] : {std::pair{Collective::AllReduce, 1.5},
                                    {Collective::Broadcast, 1},
                                    {Collective::AllGather, 6},
                                    {Collective::ReduceScatter, 6},
                                    {Collective::AllToAll, 12},
                                    {Collective::Gather, 6}})
    EXPECT_DOUBLE_EQ(bound.seconds(collective, kNicRate), blocks);
}

// The estimate reads a few ranks' rows, and the simulator plays them all.
TEST(LowerBound, OfAnAllreduceCountsWhatGroupsOfGpusMustExchange) {
  // Four packages send 2 * 3 blocks, and five links of 36 GB/s leave each.
  DescribedJob packages(gpuCluster("mi250x"));
  EXPECT_DOUBLE_EQ(LowerBound(packages.selector.target())
                       .seconds(Collective::AllReduce, 36e9),
                   6.0 / (4 * 5));
}

TEST(Estimates, PickWhatTheSimulatorFindsNearlyFastestAndNeverBeatTheBound) {
  std::vector<double> logs;
  for (auto [name, nodes] :
       {std::pair{"dgx-1", 1}, {"dgx-h100", 2}, {"mi300x", 1}}) {
    DescribedJob job(gpuCluster(name, nodes));
    LowerBound bound(job.selector.target());
    for (Collective collective :
         {Collective::AllReduce, Collective::AllGather, Collective::Broadcast})
      for (uint64_t bytes : {uint64_t{8192}, kMebibyte, 64 * kMebibyte}) {
        SCOPED_TRACE(
            concat(traitsOf(collective).name, " of ", bytes, " on ", name));
        Question question = job.ask(collective, bytes);
        std::vector<double> seconds;
        std::vector<Verdict> verdicts = job.selector.explain(question).value();
        for (const Verdict &verdict : verdicts) {
          seconds.push_back(simulator::simulate(job.selector, question,
                                                verdict.appraisal.choice)
                                .value()
                                .seconds);
          EXPECT_GE(seconds.back(),
                    bound.seconds(collective, question.blockBytes));
        }
        double regret = seconds.front() / std::ranges::min(seconds);
        EXPECT_LE(regret, 2);
        logs.push_back(std::log(regret));
      }
  }
  double mean =
      std::exp(std::reduce(logs.begin(), logs.end()) / double(logs.size()));
  EXPECT_LE(mean, 1.15);
  std::printf("The choice takes %.2f times the fastest, and at worst %.2f.\n",
              mean, std::exp(std::ranges::max(logs)));
}

} // namespace
} // namespace ccc::model
