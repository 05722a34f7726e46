// The rows of every built-in schedule against its algorithm's textbook cost.

#include "format/Bundle.h"
#include "format/Forwarding.h"
#include "format/Text.h"
#include "format/planner/Planner.h"
#include "runtime/catalog/BuiltinBundle.h"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>
#include <map>

namespace ccc {
namespace {

/// A party is a rank or, for an algorithm that works by nodes, a node. Data
/// count in units of a rank's larger buffer, and a signal counts as one.
struct Cost {
  /// Messages between parties on the longest path through a tile.
  double hops = 0;
  /// By the party that does so most.
  double sent = 0, received = 0;
};

struct Setting {
  uint32_t parties, radix, window;
};

constexpr uint32_t kRanksInNode = 3;

/// The levels that multiply one party into `parties`.
double levels(uint32_t parties, uint32_t radix) {
  double count = 0;
  for (uint32_t reached = 1; reached < parties; reached *= radix)
    ++count;
  return count;
}

/// Of a tree in which every parent has `radix` children.
double height(uint32_t parties, uint32_t radix) {
  return levels(parties * (radix - 1) + 1, radix) - 1;
}

std::map<std::string, Cost> textbookCosts(const Setting &setting) {
  const double p = setting.parties, k = setting.radix;
  const double log = levels(setting.parties, setting.radix);
  const double log2 = levels(setting.parties, 2);
  const double windows = std::ceil((p - 1) / setting.window);
  const double pairings = std::ceil(p / setting.window);
  // The share of a buffer that belongs to the other parties.
  const double f = (p - 1) / p;
  const double guests = std::pow(k, log) == p ? 0 : 1;
  const double fan = (k - 1) * log;
  const double bruck = (1 + guests / k) * fan / k;
  return {
      {"one_shot_allreduce", {1, p - 1, p - 1}},
      {"two_shot_allreduce", {2, 2 * f, 2 * f}},
      {"ring_allreduce", {2 * (p - 1), 2 * f, 2 * f}},
      {"multi_ring_allreduce", {2 * (p - 1), 2 * f, 2 * f}},
      {"sliding_window_allreduce", {2 * windows, 2 * f, 2 * f}},
      {"tree_allreduce",
       {2 * height(setting.parties, setting.radix), k + 1, k + 1}},
      {"double_tree_allreduce", {2 * log2, 2, 2}},
      {"recursive_allreduce", {log + 2 * guests, fan + guests, fan + guests}},
      {"rabenseifner_allreduce", {2 * log, 2 * f, 2 * f}},
      {"leaders_allreduce", {2 * height(setting.parties, 4), 5, 5}},
      // Another node sends its ranks' inputs, and has a level less to serve.
      {"central_allreduce",
       {1 + log, std::max<double>(fan, kRanksInNode + fan - (k - 1)),
        kRanksInNode * (p - 1)}},
      {"hierarchical_allreduce", {2 * (p - 1), 2 * f, 2 * f}},

      {"all_pairs_allgather", {1, f, f}},
      {"linear_allgather", {windows, f, f}},
      {"ring_allgather", {p - 1, f, f}},
      {"neighbour_allgather", {p / 2, f, f}},
      {"bruck_allgather", {log, f, f}},
      {"sparbit_allgather", {log, f, f}},
      {"recursive_allgather", {log + 2 * guests, f + 2 * guests, f}},
      {"hierarchical_allgather", {p - 1, f, f}},

      {"all_pairs_reduce_scatter", {1, f, f}},
      {"ring_reduce_scatter", {p - 1, f, f}},
      {"bidirectional_reduce_scatter", {std::floor(p / 2), f, f}},
      {"sparbit_reduce_scatter", {log, f, f}},
      {"recursive_reduce_scatter",
       {log + 2 * guests, f + guests / p, f + 2 * guests}},
      {"hierarchical_reduce_scatter", {p - 1, f, f}},

      {"all_pairs_alltoall", {1, f, f}},
      {"pairwise_alltoall", {pairings, f, f}},
      {"bruck_alltoall", {log, bruck, bruck}},
      {"hybrid_alltoall", {log, bruck, bruck}},
      {"by_node_alltoall", {1, kRanksInNode * f, kRanksInNode * f}},

      {"chain_broadcast", {p - 1, 1, 1}},
      {"knomial_broadcast", {log, fan, 1}},
      {"double_tree_broadcast", {log2, 1, 1}},
      // With a radix of 2, the last leaf's first partner is its parent, which
      // lacks nothing of it.
      {"scatter_allgather_broadcast",
       {2 * log - (k == 2 ? 1 - guests : 0), 2 * f, 1}},
      {"hierarchical_broadcast", {p - 1, 1, 1}},

      {"linear_reduce", {1, 1, p - 1}},
      {"spread_reduce", {2, 1, 2 * f}},
      {"chain_reduce", {p - 1, 1, 1}},
      {"knomial_reduce", {log, 1, fan}},
      {"double_tree_reduce", {log2, 1, 1}},
      // The root's children send it a subtree's chunks on top of their share.
      {"rabenseifner_reduce", {2 * log, f + (1 + guests * k) / k, 2 * f}},
      {"hierarchical_reduce", {p - 1, 1, 1}},

      {"linear_gather", {1, 1 / p, f}},
      {"knomial_gather", {log, (1 + guests * k) / k, f}},
      {"linear_scatter", {1, f, 1 / p}},
      {"knomial_scatter", {log, f, (1 + guests * k) / k}},

      {"dissemination_barrier", {log, fan, fan}},
      {"fan_barrier", {2 * log, fan, fan}},
      {"two_level_barrier", {log, fan, fan}},
  };
}

/// Runs one tile of all ranks' rows on links that never fill, with a clock that
/// only a message between parties advances.
class CostMeter {
public:
  using Pass = std::vector<Plan> ForwardingPasses::*;

  /// Of a schedule that forwards, it measures one pass.
  CostMeter(const Program &program, const Shape &shape,
            Pass pass = &ForwardingPasses::forwarded) {
    const CollectiveTraits &traits = traitsOf(program.collective);
    blocks = std::max(blockCount(traits.input, shape.ranks),
                      blockCount(traits.output, shape.ranks));
    for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
      Plan plan = makePlan(program, shape, rank, /*channel=*/0).value();
      if (plan.forwardsUpTo)
        plan =
            (ForwardingPasses({&plan, 1}, program.collective, shape).*pass)[0];
      ranks.push_back(
          {.number = rank,
           .party = shape.nodeOf.empty() ? rank : shape.nodeOf[rank],
           .rowTimes = std::vector(plan.rows.size(), kNone),
           .stepTimes = {plan.lanes.size(), {0}},
           .plan = std::move(plan)});
    }
  }

  Cost measure() {
    for (bool moved = true; std::exchange(moved, false);)
      for (Rank &rank : ranks)
        for (uint32_t lane = 0; lane < rank.plan.lanes.size(); ++lane)
          while (advance(rank, lane))
            moved = true;
    for (const Rank &rank : ranks)
      EXPECT_EQ(std::ranges::count(rank.rowTimes, kNone), 0);
    return most;
  }

private:
  struct Rank {
    uint32_t number, party;
    /// When each row ran, or kNone.
    std::vector<uint32_t> rowTimes;
    /// For each lane, when it had finished 0, 1, 2... steps.
    std::vector<std::vector<uint32_t>> stepTimes;
    Plan plan;
  };

  /// When the link's messages arrive.
  std::deque<uint32_t> &arrivals(const Rank &rank, const Operand &operand) {
    const LinkEnd &end = rank.plan.links[operand.link];
    return end.direction == Direction::Send
               ? links[{rank.number, end.peer, end.port}]
               : links[{end.peer, rank.number, end.port}];
  }

  /// Whether a row of the lane's current step ran.
  bool advance(Rank &rank, uint32_t lane) {
    std::vector<uint32_t> &times = rank.stepTimes[lane];
    const std::vector<Step> &steps = rank.plan.lanes[lane].steps;
    if (times.size() > steps.size())
      return false;
    const Step &step = steps[times.size() - 1];
    uint32_t start = times.back();
    for (const Wait &wait : step.waits.of(rank.plan.waits)) {
      if (wait.previousTile)
        continue;
      if (wait.steps >= rank.stepTimes[wait.lane].size())
        return false;
      start = std::max(start, rank.stepTimes[wait.lane][wait.steps]);
    }
    bool ran = false;
    for (uint32_t row = step.rows.first; row < step.rows.end(); ++row)
      ran |= rank.rowTimes[row] == kNone && tryRow(rank, row, start);
    if (uint32_t end = std::ranges::max(step.rows.of(rank.rowTimes));
        end != kNone)
      times.push_back(end);
    return ran;
  }

  bool tryRow(Rank &rank, uint32_t index, uint32_t time) {
    const Plan &plan = rank.plan;
    const Row &row = plan.rows[index];
    for (uint32_t earlier : row.after.of(plan.after))
      time = std::max(time, rank.rowTimes[earlier]);
    std::map<std::deque<uint32_t> *, size_t> wanted;
    for (const Operand &source : row.sources.of(plan.operands))
      if (source.isLink()) {
        std::deque<uint32_t> &queue = arrivals(rank, source);
        size_t place = wanted[&queue]++;
        time = std::max(time, place < queue.size() ? queue[place] : kNone);
      }
    if (time == kNone)
      return false;
    for (auto [queue, count] : wanted)
      for (; count > 0; --count)
        queue->pop_front();
    rank.rowTimes[index] = time;
    most.hops = std::max<double>(most.hops, time);
    for (const Operand &destination : row.destinations.of(plan.operands))
      if (destination.isLink())
        send(rank, row, destination, time);
    return true;
  }

  void send(const Rank &rank, const Row &row, const Operand &link,
            uint32_t time) {
    uint32_t receiver = ranks[rank.plan.links[link.link].peer].party;
    arrivals(rank, link).push_back(time + (receiver != rank.party));
    if (receiver == rank.party)
      return;
    double amount =
        blocks == 0 ? 1 : 1.0 * row.width / rank.plan.parts / blocks;
    most.sent = std::max(most.sent, sent[rank.party] += amount);
    most.received = std::max(most.received, received[receiver] += amount);
  }

  uint32_t blocks;
  std::vector<Rank> ranks;
  /// By sender, receiver and port.
  std::map<std::array<uint32_t, 3>, std::deque<uint32_t>> links;
  std::map<uint32_t, double> sent, received;
  Cost most;
};

std::vector<const Program *> programsToCost() {
  static const Bundle kBundle = decodeForHost(builtinBundleBytes()).value();
  std::vector<const Program *> programs;
  programs.reserve(kBundle.schedules.size());
  for (const Schedule &schedule : kBundle.schedules)
    programs.push_back(&schedule.program);
  return programs;
}

class Textbook : public testing::TestWithParam<const Program *> {
protected:
  static Shape shapeFor(const Setting &setting) {
    const Program &program = *GetParam();
    Shape shape{.ranks =
                    setting.parties * (program.usesNodes ? kRanksInNode : 1)};
    for (uint32_t rank = 0; program.usesNodes && rank < shape.ranks; ++rank)
      shape.nodeOf.push_back(rank / kRanksInNode);
    if (traitsOf(program.collective).rooted())
      shape.root = 1;
    for (const Parameter &parameter : program.parameters)
      shape.parameters.push_back(parameter.name == "radix" ? setting.radix
                                 : parameter.name == "window"
                                     ? setting.window
                                     : parameter.defaultValue);
    return shape;
  }

  /// Calls `compare` with each figure of the rows, and the textbook's.
  template <typename Compare>
  static void forEachFigure(const std::vector<Setting> &settings,
                            Compare compare) {
    const Program &program = *GetParam();
    // With blocks of equal length, a v-form costs what its even form does.
    std::string name = program.name;
    if (traitsOf(program.collective).uneven)
      name.pop_back();
    for (const Setting &setting : settings) {
      SCOPED_TRACE(concat(setting.parties, " parties, radix ", setting.radix,
                          ", window ", setting.window));
      std::map<std::string, Cost> costs = textbookCosts(setting);
      ASSERT_TRUE(costs.contains(name)) << "add it to textbookCosts";
      Shape shape = shapeFor(setting);
      if (!applies(program, shape).value())
        continue;
      Cost found = CostMeter(program, shape).measure();
      compare("hops", found.hops, costs[name].hops);
      compare("sent", found.sent, costs[name].sent);
      compare("received", found.received, costs[name].received);
    }
  }

  static constexpr double kRounding = 1e-9;
};

TEST_P(Textbook, CostIsMetOnPowersOfTheRadix) {
  forEachFigure({{16, 2, 1}, {16, 4, 4}, {27, 3, 5}},
                [](const char *figure, double found, double expected) {
                  EXPECT_NEAR(found, expected, kRounding) << figure;
                });
}

TEST_P(Textbook, CostIsNotExceededOnOtherCounts) {
  forEachFigure({{3, 4, 4}, {7, 2, 2}, {10, 3, 4}, {22, 4, 3}},
                [](const char *figure, double found, double expected) {
                  EXPECT_LE(found, expected + kRounding) << figure;
                });
}

INSTANTIATE_TEST_SUITE_P(, Textbook, testing::ValuesIn(programsToCost()),
                         [](const auto &info) { return info.param->name; });

const Program &programNamed(std::string_view name) {
  std::vector<const Program *> programs = programsToCost();
  auto found = std::ranges::find(programs, name, &Program::name);
  return *programs.at(found - programs.begin());
}

Plan firstPlanOf(std::string_view name, const Shape &shape) {
  return makePlan(programNamed(name), shape, 0, 0).value();
}

TEST(Hybrid, ForwardsEveryLengthAndSendsLongBlocksOnce) {
  auto costOf = [](CostMeter::Pass pass) {
    return CostMeter(programNamed("hybrid_alltoallv"), {.ranks = 16}, pass)
        .measure();
  };
  Cost lengths = costOf(&ForwardingPasses::lengths);
  EXPECT_EQ(lengths.hops, 2);
  EXPECT_EQ(lengths.sent, 2 * 3.0 / 4);
  Cost direct = costOf(&ForwardingPasses::guarded);
  EXPECT_EQ(direct.hops, 4);
  EXPECT_EQ(direct.sent, 15.0 / 16);
}

// A slot holds `width` chunks.
TEST(Sparbit, NeedsOneSlotOfScratchForEach128Ranks) {
  for (uint32_t ranks : {5, 128, 1000}) {
    Plan plan = firstPlanOf("sparbit_reduce_scatter", {.ranks = ranks});
    EXPECT_LE(plan.scratchExtents.size(), (ranks + 127) / 128 * plan.width);
  }
}

TEST(MultiRing, GivesEachRingLinksOfItsOwn) {
  Plan plan =
      firstPlanOf("multi_ring_allreduce", {.ranks = 12, .parameters = {4}});
  std::vector<uint32_t> receivers;
  for (const LinkEnd &link : plan.links)
    if (link.direction == Direction::Send)
      receivers.push_back(link.peer);
  EXPECT_EQ(receivers, (std::vector<uint32_t>{1, 11, 5, 7}));
}

} // namespace
} // namespace ccc
