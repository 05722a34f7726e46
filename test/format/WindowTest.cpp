// The prover finds a window from one order of one tile. A model that runs
// two tiles in random interleavings checks it, on random plans.

#include "format/prover/Order.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

namespace ccc {
namespace {

constexpr uint32_t kRanks = 3, kLanes = 2, kTiles = 2;

/// The tiles that a row runs in: none if its guard stops it, and only the first
/// if its block of an uneven collective is short.
using Lifetime = uint32_t;

struct RandomPlans {
  std::vector<Plan> plans;
  /// Parallel to each plan's rows.
  std::vector<std::vector<Lifetime>> lifetimes;
};

/// A link's sender, its receiver, and the lane that uses it at both ends.
using LinkKey = std::array<uint32_t, 3>;

LinkKey keyOf(uint32_t rank, const LinkEnd &end) {
  return end.direction == Direction::Send ? LinkKey{rank, end.peer, end.port}
                                          : LinkKey{end.peer, rank, end.port};
}

/// Writes down an execution on endless links, so the plans can run.
class PlanWriter {
public:
  explicit PlanWriter(uint32_t seed) : random(seed) {
    made.plans.assign(kRanks, {.lanes = std::vector<Lane>(kLanes),
                               .guards = {{.above = true}}});
    made.lifetimes.resize(kRanks);
  }

  RandomPlans write() {
    for (int i = 0; i < 9; ++i)
      addStep(draw(kRanks), draw(4) == 0, /*maySend=*/true);
    for (const auto &[link, messages] : inFlight)
      while (!messages.empty())
        addStep(link[1], link[2], /*maySend=*/false);
    return made;
  }

private:
  uint32_t draw(uint32_t bound) { return random() % bound; }

  Range addLink(Plan &plan, const LinkEnd &end) {
    if (std::ranges::count(plan.links, end) == 0)
      plan.links.push_back(end);
    auto index = std::ranges::find(plan.links, end) - plan.links.begin();
    plan.operands.push_back({static_cast<uint32_t>(index)});
    return {sizeOf(plan.operands) - 1, 1};
  }

  /// It may receive from `peer`, and may send to it.
  void addRow(uint32_t rank, uint16_t lane, uint32_t peer, bool maySend) {
    Plan &plan = made.plans[rank];
    Row row;
    Lifetime lifetime = std::min(draw(6), kTiles);
    std::deque<Lifetime> &waiting = inFlight[{peer, rank, lane}];
    if (!waiting.empty() && (!maySend || draw(4) == 0)) {
      lifetime = waiting.front();
      waiting.pop_front();
      row.sources = addLink(plan, {peer, lane, {}, Direction::Receive});
    }
    if (maySend && draw(3) != 0) {
      inFlight[{rank, peer, lane}].push_back(lifetime);
      row.destinations = addLink(plan, {peer, lane, {}, Direction::Send});
    }
    row.guard = lifetime == 0 ? 0 : kNone;
    plan.rows.push_back(row);
    made.lifetimes[rank].push_back(lifetime);
  }

  void addStep(uint32_t rank, uint16_t lane, bool maySend) {
    Plan &plan = made.plans[rank];
    Step step{{sizeOf(plan.rows), kRanks - 1}, {sizeOf(plan.waits), 0}};
    for (uint32_t k = 1; k < kRanks; ++k)
      addRow(rank, lane, (rank + k) % kRanks, maySend);
    if (draw(3) == 0) {
      uint32_t other = (lane + 1) % kLanes;
      plan.waits.push_back(
          {other, sizeOf(plan.lanes[other].steps), draw(2) == 0});
      ++step.waits.count;
    }
    plan.lanes[lane].steps.push_back(step);
  }

  std::mt19937 random;
  RandomPlans made;
  std::map<LinkKey, std::deque<Lifetime>> inFlight;
};

struct Model {
  struct Cursor {
    /// Counted over all tiles, as is `sendingSteps`.
    uint32_t step = 0;
    /// A bit for each row of the step.
    uint32_t rowsDone = 0;
    uint32_t sendingSteps = 0;
  };
  struct State {
    std::array<std::array<Cursor, kLanes>, kRanks> cursors;
    /// For each message, the sender's `sendingSteps` when it was sent.
    std::map<LinkKey, std::deque<uint32_t>> links;
  };

  const RandomPlans &made;
  uint32_t depth;
  uint32_t window;
  /// If set, the runtime's pool stands in for the window's definition: a lane
  /// has so many buffers, for its links to other nodes.
  std::vector<uint32_t> nodeOf;

  uint32_t sendsOf(uint32_t rank, const Step &step, uint32_t tile) const {
    uint32_t sends = 0;
    const Plan &plan = made.plans[rank];
    for (uint32_t row = step.rows.first; row < step.rows.end(); ++row)
      for (const Operand &to : plan.rows[row].destinations.of(plan.operands))
        sends += tile < made.lifetimes[rank][row] &&
                 isPooled(rank, plan.links[to.link].peer);
    return sends;
  }

  bool isPooled(uint32_t rank, uint32_t peer) const {
    return nodeOf.empty() || nodeOf[rank] != nodeOf[peer];
  }

  /// The messages that a lane holds, from its first `steps` sending steps.
  uint32_t held(const State &state, uint32_t rank, uint32_t lane,
                int64_t steps) const {
    uint32_t count = 0;
    for (const auto &[link, messages] : state.links)
      if (link[0] == rank && link[2] == lane && isPooled(rank, link[1]))
        count += std::ranges::count_if(
            messages, [&](uint32_t step) { return step < steps; });
    return count;
  }

  bool mayStart(const State &state, uint32_t rank, uint32_t lane,
                const Step &step, uint32_t tile) const {
    const Plan &plan = made.plans[rank];
    for (const Wait &wait : step.waits.of(plan.waits)) {
      int64_t tilesBefore = int64_t{tile} - wait.previousTile;
      if (state.cursors[rank][wait.lane].step <
          tilesBefore * sizeOf(plan.lanes[wait.lane].steps) + wait.steps)
        return false;
    }
    int64_t earlier = state.cursors[rank][lane].sendingSteps;
    return !nodeOf.empty() || sendsOf(rank, step, tile) == 0 ||
           held(state, rank, lane, earlier - (window - 1)) == 0;
  }

  bool fitsPool(const State &state, uint32_t rank, uint32_t lane) const {
    uint32_t most = 0;
    for (const Step &step : made.plans[rank].lanes[lane].steps)
      most = std::max(most, sendsOf(rank, step, 0));
    return nodeOf.empty() ||
           held(state, rank, lane, INT64_MAX) <= window * most;
  }

  /// False if the row is not ready, which spoils `state`.
  bool move(State &state, uint32_t rank, uint32_t lane, const Row &row) const {
    const Plan &plan = made.plans[rank];
    for (const Operand &from : row.sources.of(plan.operands)) {
      auto &messages = state.links[keyOf(rank, plan.links[from.link])];
      if (messages.empty())
        return false;
      messages.pop_front();
    }
    for (const Operand &to : row.destinations.of(plan.operands)) {
      auto &messages = state.links[keyOf(rank, plan.links[to.link])];
      messages.push_back(state.cursors[rank][lane].sendingSteps);
      if (messages.size() > depth)
        return false;
    }
    return fitsPool(state, rank, lane);
  }

  /// Adds the states that one row of the lane leads to. False if it has ended.
  bool expand(const State &state, uint32_t rank, uint32_t lane,
              std::vector<State> &out) const {
    const std::vector<Step> &steps = made.plans[rank].lanes[lane].steps;
    const Cursor &at = state.cursors[rank][lane];
    if (at.step == steps.size() * kTiles)
      return false;
    uint32_t tile = at.step / steps.size();
    const Step &step = steps[at.step % steps.size()];
    if (!mayStart(state, rank, lane, step, tile))
      return true;
    for (uint32_t i = 0; i < step.rows.count; ++i) {
      uint32_t row = step.rows.first + i;
      State next = state;
      if ((at.rowsDone >> i & 1) != 0 ||
          (tile < made.lifetimes[rank][row] &&
           !move(next, rank, lane, made.plans[rank].rows[row])))
        continue;
      Cursor &cursor = next.cursors[rank][lane];
      cursor.rowsDone |= 1U << i;
      if (cursor.rowsDone + 1 == 1U << step.rows.count)
        cursor = {at.step + 1, 0,
                  at.sendingSteps + (sendsOf(rank, step, tile) > 0)};
      out.push_back(std::move(next));
    }
    return true;
  }

  bool deadlocks(uint32_t seed) const {
    std::minstd_rand random(seed);
    for (State state;;) {
      std::vector<State> successors;
      bool isUnfinished = false;
      for (uint32_t rank = 0; rank < kRanks; ++rank)
        for (uint32_t lane = 0; lane < kLanes; ++lane)
          isUnfinished |= expand(state, rank, lane, successors);
      if (successors.empty())
        return isUnfinished;
      state = std::move(successors[random() % successors.size()]);
    }
  }

  bool deadlocks() const {
    constexpr std::array kSeeds = {1U, 2U, 3U, 4U};
    return std::ranges::any_of(kSeeds,
                               [&](uint32_t seed) { return deadlocks(seed); });
  }
};

Proof needsOf(const RandomPlans &made) {
  const Program program;
  const Shape shape{.ranks = kRanks};
  prover::Subject subject{.program = program,
                          .shape = shape,
                          .traits = traitsOf(Collective::AllToAllV),
                          .plans = made.plans,
                          .firstRow = {0},
                          .sizes = {{0}}};
  for (const Plan &plan : made.plans)
    subject.firstRow.push_back(subject.firstRow.back() + sizeOf(plan.rows));
  prover::Order order = prover::findOrder(subject).value();
  return {order.depth, prover::findWindow(subject, order, order.depth).value()};
}

TEST(Window, IsTheLeastThatDoesNotDeadlock) {
  std::map<uint32_t, int> plansWith;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomPlans made = PlanWriter(seed).write();
    Proof needs = needsOf(made);
    uint32_t depth = needs.depth, window = needs.window;
    ++plansWith[std::min(window, 3U)];
    EXPECT_FALSE((Model{made, depth, window}.deadlocks()));
    EXPECT_TRUE(window == 1 || (Model{made, depth, window - 1}.deadlocks()));
    std::vector<uint32_t> nodeOf = {0, seed % 2, seed % 3};
    EXPECT_FALSE((Model{made, depth, window, nodeOf}.deadlocks()));
  }
  for (uint32_t window : {1, 2, 3})
    EXPECT_GE(plansWith[window], 3) << "few plans need a window of " << window;
}

} // namespace
} // namespace ccc
