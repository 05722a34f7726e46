// The built-in schedules for several nodes, on layouts that no sweep has.

#include "format/Bundle.h"
#include "format/Text.h"
#include "format/planner/Planner.h"
#include "format/prover/Prover.h"
#include "runtime/catalog/BuiltinBundle.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace ccc {
namespace {

const Schedule &builtinCalled(std::string_view name) {
  static const Bundle kBundle = decodeForHost(builtinBundleBytes()).value();
  for (const Schedule &schedule : kBundle.schedules)
    if (schedule.program.name == name)
      return schedule;
  throw std::out_of_range(std::string(name));
}

/// Mostly uneven and interleaved, with any root, channels and slices.
std::vector<Shape> awkwardShapes(const Program &program) {
  std::vector<Shape> shapes = {{.ranks = 4, .nodeOf = {0, 0, 1, 1}},
                               {.ranks = 6, .nodeOf = {7, 2, 5, 7, 2, 5}}};
  std::mt19937 random(1);
  auto draw = [&](uint32_t bound) -> uint32_t { return random() % bound; };
  while (shapes.size() < 40) {
    Shape shape{.ranks = 2 + draw(13),
                .tuning = {Protocol::Simple, 1 + draw(2), 1 + draw(3)}};
    uint32_t nodes = 2 + draw(4);
    for (uint32_t rank = 0; rank < shape.ranks; ++rank)
      shape.nodeOf.push_back(draw(1 + draw(nodes)));
    if (traitsOf(program.collective).rooted())
      shape.root = draw(shape.ranks);
    shapes.push_back(shape);
  }
  return shapes;
}

/// What all rows send between nodes, in blocks.
double blocksBetweenNodes(const Program &program, const Shape &shape) {
  double blocks = 0;
  for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel)
    for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
      Plan plan = makePlan(program, shape, rank, channel).value();
      double piece = 1.0 / plan.parts / plan.slices / plan.shares;
      for (const ProxyLink &link :
           networkEndsOf(plan, shape.nodeOf, rank).links)
        for (const ProxyMessage &message : link.messages)
          if (link.end.direction == Direction::Send)
            blocks += message.extents.count * piece;
    }
  return blocks;
}

/// Every block must reach or leave each node but one. In an allreduce it must
/// do both.
double fewestBlocks(Collective collective, const Shape &shape) {
  auto otherNodes = static_cast<double>(
      std::set(shape.nodeOf.begin(), shape.nodeOf.end()).size() - 1);
  if (collective == Collective::AllReduce)
    return 2 * otherNodes;
  return traitsOf(collective).rooted() ? otherNodes : otherNodes * shape.ranks;
}

class Hierarchy : public testing::TestWithParam<const char *> {};

TEST_P(Hierarchy, IsRightOnAnyLayout) {
  const Schedule &schedule = builtinCalled(GetParam());
  ASSERT_TRUE(schedule.proxy);
  for (const Shape &shape : awkwardShapes(schedule.program)) {
    auto proof = prove(schedule.program, schedule.proxy, shape);
    EXPECT_TRUE(proof) << proof.error().diagnostic.str();
  }
}

TEST_P(Hierarchy, SendsTheLeastBetweenNodes) {
  const Program &program = builtinCalled(GetParam()).program;
  for (const Shape &shape : awkwardShapes(program))
    EXPECT_NEAR(blocksBetweenNodes(program, shape),
                fewestBlocks(program.collective, shape), 1e-6)
        << "on nodes " << commaSeparated(shape.nodeOf);
}

// A wider bound would shorten every message that crosses the network.
TEST_P(Hierarchy, FillsItsSlots) {
  const Program &program = builtinCalled(GetParam()).program;
  for (const Shape &shape : awkwardShapes(program))
    EXPECT_EQ(makePlan(program, shape, 0, 0).value().width, 1U);
}

INSTANTIATE_TEST_SUITE_P(
    , Hierarchy,
    testing::Values("hierarchical_allreduce", "leaders_allreduce",
                    "hierarchical_allgather", "hierarchical_reduce_scatter",
                    "hierarchical_broadcast", "hierarchical_reduce"),
    [](const auto &info) { return std::string(info.param); });

/// The window times the most sends in one of rank 0's steps.
uint32_t poolOf(std::string_view name, uint32_t ranks) {
  const Program &program = builtinCalled(name).program;
  Shape shape{.ranks = ranks, .tuning = kBandwidthTuning};
  Plan plan = makePlan(program, shape, 0, 0).value();
  uint32_t most = 0;
  for (const Step &step : plan.lanes[0].steps) {
    uint32_t sends = 0;
    for (const Row &row : step.rows.of(plan.rows))
      sends += std::ranges::count_if(row.destinations.of(plan.operands),
                                     &Operand::isLink);
    most = std::max(most, sends);
  }
  return prove(program, shape).value().window * most;
}

TEST(Pairwise, NeedsAPoolThatDoesNotGrowWithTheRanks) {
  for (uint32_t ranks : {8, 21, 64}) {
    EXPECT_EQ(poolOf("pairwise_alltoall", ranks), 8U);
    EXPECT_EQ(poolOf("pairwise_alltoallv", ranks), 8U);
    EXPECT_EQ(poolOf("all_pairs_alltoall", ranks), 2 * (ranks - 1));
  }
}

TEST(UsesNodes, IgnoresPreferClauses) {
  EXPECT_FALSE(builtinCalled("pairwise_alltoall").program.usesNodes);
  EXPECT_FALSE(builtinCalled("one_shot_allreduce").program.usesNodes);
  EXPECT_TRUE(builtinCalled("leaders_allreduce").program.usesNodes);
}

} // namespace
} // namespace ccc
