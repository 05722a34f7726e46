// What the cost model chooses, on machines that are only described.

#include "format/prover/Prover.h"
#include "test/model/DescribedJob.h"

#include <filesystem>
#include <set>

namespace ccc::model {
namespace {

using enum Collective;
using testing::HasSubstr;
using testing::StartsWith;

constexpr uint64_t kLong = 256 << 20;

/// The rank after each, on one channel.
std::map<uint32_t, uint32_t> successorsOn(const Shape &shape,
                                          uint32_t channel) {
  const std::vector<uint32_t> &order = shape.orderOn(channel);
  std::map<uint32_t, uint32_t> next;
  for (size_t i = 0; i < order.size(); ++i)
    next[order[i]] = order[(i + 1) % order.size()];
  return next;
}

TEST(Selector, LaysSixRingsOnTheCubeMesh) {
  DescribedJob job(gpuCluster("dgx-1"));
  Choice choice = job.choose(AllReduce, kLong);
  EXPECT_EQ(choice.candidate->name(), "ring_allreduce");
  ASSERT_EQ(choice.tuning.channels % 6, 0U);
  Shape shape = job.selector.shapeOf(choice, 0);
  for (uint32_t channel = 0; channel < choice.tuning.channels; ++channel)
    for (auto [from, to] : successorsOn(shape, channel))
      EXPECT_EQ(job.map.mapOf(0).between(from, to).medium,
                topo::Medium::GpuLink);
}

TEST(Selector, KeepsTheShapesThatBundlesProveWhereNoOrderIsBetter) {
  for (const topo::Cluster &cluster :
       {gpuCluster("dgx-h100"), topo::Cluster::of(plainNode(), 8, 1)}) {
    DescribedJob job(cluster);
    for (uint64_t bytes : {uint64_t{8}, kLong})
      EXPECT_THAT(
          job.selector.shapeOf(job.choose(AllReduce, bytes), 0).channelOrders,
          testing::IsEmpty());
  }
}

TEST(Selector, LetsRegistrationChangeNothingOnTheWire) {
  DescribedJob job(gpuCluster("dgx-h100"));
  std::set<Protocol> used;
  for (Collective collective : {AllReduce, AllGather, AllToAll})
    for (uint64_t bytes = 1024; bytes <= kLong; bytes *= 4) {
      Question question = job.ask(collective, bytes);
      Choice expected = job.selector.choose(question).value();
      if (expected.tuning.protocol == Protocol::Simple)
        expected.tuning.protocol = Protocol::Direct;
      question.registered = true;
      EXPECT_TRUE(job.selector.choose(question).value() == expected) << bytes;
      used.insert(expected.tuning.protocol);
    }
  EXPECT_THAT(used, testing::IsSupersetOf({Protocol::LL, Protocol::Direct}));
}

TEST(Selector, GivesShortCallsOnOneNodeAStraightKernel) {
  for (uint32_t ranks : {2, 4, 8}) {
    DescribedJob job(
        topo::Cluster::of(topo::loadTopology("dgx-h100").value(), ranks, 1));
    Choice choice = job.choose(AllReduce, 1024);
    EXPECT_EQ(choice.candidate->name(), "one_shot_allreduce");
    EXPECT_EQ(choice.tuning, kLatencyTuning);
    EXPECT_FALSE(choice.sliceBytes);
  }
}

TEST(Selector, BringsInterleavedRanksTogetherByNodeAndSocket) {
  topo::Topology node = plainNode(1e9);
  node.parts.front().number = node.parts.front().socket = 0;
  node.parts.push_back({.number = 1, .socket = 1});
  node.join({0, 2, topo::WireKind::BetweenCpus, 1, 1e10});
  topo::Cluster cluster = topo::Cluster::of(node, 8, 2);
  for (uint32_t rank = 0; rank < 8; ++rank)
    cluster.seats[rank] = {rank % 2, rank / 2 % 2 == 0 ? 0U : 2U};
  DescribedJob job(cluster, defaultSettings("ring"));
  EXPECT_THAT(job.selector.shapeOf(job.choose(AllReduce, kLong), 0).orderOn(0),
              testing::ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
}

TEST(Selector, FollowsTheSpeedOfTheNetwork) {
  auto crossingChunks = [](double bytesPerSecond) {
    DescribedJob job(topo::Cluster::of(plainNode(bytesPerSecond), 8, 2));
    const Candidate &chosen = *job.choose(AllReduce, 4096).candidate;
    Profile profile = makeProfile(chosen.program(), chosen.parameters(),
                                  Positions(job.map), {})
                          .value();
    double chunks = 0;
    for (const Traffic &each : profile.traffic)
      if (each.own < 4 && each.peer >= 4 && each.direction == Direction::Send)
        chunks += each.chunks;
    return chunks / profile.outline.parts;
  };
  EXPECT_EQ(crossingChunks(1e7), 1);
  EXPECT_GT(crossingChunks(1e12), 1);
}

TEST(Selector, DoesNotDependOnEarlierCalls) {
  std::vector<uint64_t> sizes{8, 5000, 1 << 20, kLong};
  auto choices = [&](const std::vector<uint64_t> &order) {
    DescribedJob job(gpuCluster("dgx-1", 2));
    std::map<uint64_t, std::tuple<std::string, Shape, std::optional<uint32_t>>>
        all;
    for (uint64_t bytes : order) {
      Choice choice = job.choose(ReduceScatter, bytes);
      all[bytes] = {choice.candidate->name(), job.selector.shapeOf(choice, 0),
                    choice.sliceBytes};
    }
    return all;
  };
  EXPECT_TRUE(choices(sizes) == choices({sizes.rbegin(), sizes.rend()}));
}

TEST(Selector, KeepsToWhatIsForcedAndPicksTheRest) {
  Settings settings = defaultSettings("tree:radix=3");
  settings.channels = 5;
  settings.sliceKibibytes = 2;
  DescribedJob job(gpuCluster("dgx-a100"), settings);
  Choice choice = job.choose(AllReduce, kLong);
  EXPECT_EQ(choice.candidate->name(), "tree_allreduce:radix=3");
  EXPECT_EQ(choice.tuning.channels, 5U);
  EXPECT_EQ(choice.sliceBytes, 2048U);
  EXPECT_EQ(job.choose(AllGather, 8).tuning.channels, 5U);
  EXPECT_EQ(job.choose(AllGather, 8).tuning.protocol, Protocol::LL);
}

TEST(Selector, TakesOnlyReproducibleSumsIfAsked) {
  Settings settings = defaultSettings();
  settings.reproducible = true;
  DescribedJob job(topo::Cluster::of(plainNode(1e9), 24, 3), settings);
  for (Collective collective : {AllReduce, Reduce, ReduceScatter})
    for (uint64_t bytes : {uint64_t{96}, uint64_t{1} << 18, kLong})
      EXPECT_TRUE(
          job.choose(collective, bytes).candidate->schedule().reproducible);
}

TEST(Selector, ExplainsEveryCandidate) {
  DescribedJob job(topo::Cluster::of(plainNode(), 5, 1));
  std::vector<Verdict> verdicts =
      job.selector.explain(job.ask(AllGather, 5 << 20)).value();
  ASSERT_EQ(verdicts.size(), job.catalog.candidates(AllGather).size());
  EXPECT_EQ(verdicts.front().appraisal.choice, job.choose(AllGather, 5 << 20));
  EXPECT_EQ(verdicts.front().reason, "chosen: the fastest");
  EXPECT_EQ(verdicts.back().reason, "it requires(size mod 2 == 0)");
  for (const Verdict &verdict : std::span(verdicts).subspan(1)) {
    EXPECT_GE(verdict.appraisal.score, verdicts.front().appraisal.score);
    EXPECT_FALSE(verdict.reason.empty());
  }
}

TEST(Selector, PassesOverWhatThePoolCannotHold) {
  Settings settings = defaultSettings();
  settings.network.poolMebibytes = 8;
  DescribedJob job(topo::Cluster::of(plainNode(1e10), 64, 64), settings);
  EXPECT_THAT(job.nameFor(AllToAll, kLong), StartsWith("pairwise"));
  EXPECT_THAT(job.selector.explain(job.ask(AllToAll, kLong)).value(),
              testing::Contains(testing::Field(
                  &Verdict::reason,
                  HasSubstr("network buffers, and the pool has 32"))));
}

void expectProven(DescribedJob &job, Collective collective, uint64_t bytes) {
  uint32_t root = traitsOf(collective).rooted() ? job.map.ranks() / 3 : 0;
  Choice choice = job.selector.choose(job.ask(collective, bytes, root)).value();
  ASSERT_EQ(job.selector.objectionTo(choice), "");
  Shape shape = job.selector.shapeOf(choice, root);
  shape.nodeOf = job.cluster.nodeOf();
  const Schedule &schedule = choice.candidate->schedule();
  auto proof = prove(schedule.program, schedule.proxy, shape);
  EXPECT_TRUE(proof) << choice.candidate->name() << ": "
                     << proof.error().diagnostic.str();
}

TEST(Choices, AreProvenWithTheirOrders) {
  for (auto [name, nodes] :
       {std::pair{"dgx-1", 1}, {"mi300x", 1}, {"dgx-h100", 3}}) {
    DescribedJob job(gpuCluster(name, nodes));
    for (const CollectiveTraits &traits : kCollectives)
      for (uint64_t bytes : {uint64_t{4096}, kLong})
        expectProven(job, traits.collective, bytes);
  }
}

TEST(Choices, ExistOnEveryPublicTopology) {
  if (!std::filesystem::exists(CCC_SHARED_TOPOLOGIES))
    GTEST_SKIP() << "the public topology files are not there";
  for (const auto &file :
       std::filesystem::directory_iterator(CCC_SHARED_TOPOLOGIES)) {
    if (file.path().extension() != ".xml" ||
        topo::loadTopology(file.path())->all(topo::PartKind::Gpu).empty())
      continue;
    SCOPED_TRACE(file.path());
    DescribedJob job(gpuCluster(file.path()));
    expectProven(job, AllGather, kLong);
  }
}

TEST(Choices, AreLogarithmicForShortCallsOnThousandsOfRanks) {
  DescribedJob job(gpuCluster("dgx-h100", 512));
  for (Collective collective :
       {AllReduce, Broadcast, AllGather, AllToAll, Barrier}) {
    Choice choice = job.choose(collective, 4096);
    EXPECT_EQ(job.selector.objectionTo(choice), "");
    const Candidate &chosen = *choice.candidate;
    Profile profile =
        makeProfile(chosen.program(), chosen.parameters(), Positions(job.map),
                    job.selector.target().costs)
            .value();
    EXPECT_LE(profile.paths[0].whole.hops[kBetween], 12) << chosen.name();
  }
}

} // namespace
} // namespace ccc::model
