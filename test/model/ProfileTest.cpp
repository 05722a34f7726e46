// What the cost model reads from the rows of a few ranks, against what is known
// of the algorithms.

#include "test/model/DescribedJob.h"

namespace ccc::model {
namespace {

Profile profileOf(const std::string &name, Collective collective,
                  uint32_t ranks, uint32_t nodes) {
  DescribedJob job(topo::Cluster::of(plainNode(1e10), ranks, nodes),
                   defaultSettings(name));
  const Candidate &forced = *job.catalog.forced(collective, 0).value();
  // With nothing to pay but hops, the longest way has the most of them.
  Costs costs{.between = {.latency = 1}};
  costs.within.fill({.latency = 1});
  return makeProfile(forced.program(), forced.parameters(), Positions(job.map),
                     costs)
      .value();
}

double hopsOf(const Effort &path) {
  return path.hops[kWithin] + path.hops[kBetween];
}

TEST(Profile, FindsTheLongestChainWithoutPlanningEveryRank) {
  using enum Collective;
  struct Known {
    const char *name;
    Collective collective;
    double hops;
  };
  for (auto [name, collective, hops] :
       {Known{"ring", AllReduce, 2 * 4095},
        {"recursive:radix=2", AllReduce, 12},
        {"rabenseifner:radix=4", AllReduce, 2 * 6},
        {"tree", AllReduce, 2 * 12},
        {"two_shot", AllReduce, 2},
        {"chain", Broadcast, 4095},
        {"chain", Reduce, 4095},
        {"knomial", Broadcast, 6},
        {"knomial", Gather, 6},
        {"hierarchical_broadcast", Broadcast, 511 + 7},
        {"fan", Barrier, 2 * 4}})
    EXPECT_NEAR(hopsOf(profileOf(name, collective, 4096, 512).paths[0].whole),
                hops, 0.1 * hops)
        << name;
}

TEST(Profile, ExtendsAChainThatOutlastsItsBudget) {
  Profile profile =
      profileOf("hierarchical_broadcast", Collective::Broadcast, 32768, 4096);
  EXPECT_NEAR(profile.paths[0].whole.hops[kBetween], 4095, 400);
}

TEST(Profile, CountsOneHopInEightOfARingAsCrossing) {
  Profile profile = profileOf("ring", Collective::AllReduce, 4096, 512);
  EXPECT_NEAR(profile.paths[0].whole.hops[kBetween], 2 * 512, 120);
}

TEST(Profile, TellsAPipelineFromARoundTrip) {
  EXPECT_EQ(
      hopsOf(profileOf("chain", Collective::Broadcast, 16, 1).paths[0].loop),
      0);
  EXPECT_EQ(
      hopsOf(profileOf("ring", Collective::AllGather, 16, 1).paths[0].loop),
      15);
}

TEST(Profile, AddsUpWhatLeavesANodeWhoseRanksAreNotAllPlanned) {
  Profile profile = profileOf("all_pairs", Collective::AllToAll, 4096, 32);
  double leaving = 0;
  for (const Traffic &each : profile.traffic)
    if (each.own < 128 && each.peer >= 128 && each.direction == Direction::Send)
      leaving += each.chunks;
  EXPECT_EQ(leaving, 128 * (4096 - 128));
}

} // namespace
} // namespace ccc::model
