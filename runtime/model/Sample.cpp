#include "runtime/model/Sample.h"

#include "format/planner/Planner.h"
#include "runtime/model/Effort.h"

#include <algorithm>

namespace ccc::model {
namespace {

/// Budgets are in planner instructions. Each phase has this much.
uint64_t budgetFor(uint32_t ranks) { return 40'000 + 250 * uint64_t{ranks}; }
constexpr uint64_t kInstructionsForOperand = 10;
/// If the budget lasts, so many nodes and so small a job are planned whole.
constexpr uint32_t kMostWholeNodes = 4, kMostRanksOfWholeJob = 256;
/// Once one chain of waits is whole, others are followed for so many ranks.
constexpr size_t kRanksOnSideChains = 48;

/// The peers that a lane waits for before it has sent anything, in order.
void addAwaited(const Plan &plan, const Lane &lane,
                std::vector<uint32_t> &peers) {
  for (const Step &step : lane.steps)
    for (uint32_t index : eagerOrder(plan, step)) {
      const Row &row = plan.rows[index];
      for (const Operand &source : row.sources.of(plan.operands))
        if (source.isLink())
          peers.push_back(plan.links[source.link].peer);
      if (std::ranges::any_of(row.destinations.of(plan.operands),
                              &Operand::isLink))
        return;
    }
}

class Sampler {
public:
  Sampler(const Program &program, const Shape &shape,
          std::span<const uint32_t> nodeOf)
      : program(program), shape(shape), nodeOf(nodeOf) {
    sample.indexOf.assign(shape.ranks, kNone);
  }

  tl::expected<Sample, Diagnostic> run() {
    refill();
    planNode(0);
    // Data flows to the root or away from it, so chains end at one of these.
    for (uint32_t end : {shape.ranks - 1, 0U}) {
      refill();
      followWaits(end);
    }
    refill();
    uint32_t nodes = nodeOf.back() + 1;
    for (uint32_t node : {1U, nodes - 1, nodes / 2})
      if (node < nodes && sample.nodeStarts.size() < kMostWholeNodes)
        planNode(node);
    if (shape.ranks <= kMostRanksOfWholeJob)
      for (uint32_t rank = 0; rank < shape.ranks && isAffordable(); ++rank)
        plan(rank);
    if (failure)
      return tl::unexpected(*failure);
    return std::move(sample);
  }

private:
  /// A schedule whose plans are dear gets no more than the first node.
  void refill() { limit = spent + budgetFor(shape.ranks) * !hasDearPlans(); }
  bool hasDearPlans() const {
    constexpr uint64_t kFewestPlansInBudget = 16;
    return waitsOnlyForEchoes &&
           spent * kFewestPlansInBudget >
               budgetFor(shape.ranks) * sample.members.size();
  }
  bool isAffordable() const { return spent < limit && !failure; }

  void plan(uint32_t rank) {
    if (sample.indexOf[rank] != kNone)
      return;
    auto made = makePlan(program, shape, rank, 0, {.fuelUsed = &spent});
    if (!made) {
      failure = made.error();
      return;
    }
    spent += kInstructionsForOperand * made->operands.size();
    std::vector<uint32_t> &peers = awaited.emplace_back();
    for (const Lane &lane : made->lanes)
      addAwaited(*made, lane, peers);
    waitsOnlyForEchoes &= peers.empty();
    sample.indexOf[rank] = sizeOf(sample.members);
    sample.members.push_back({rank, std::move(*made)});
  }

  void planNode(uint32_t node) {
    auto first = static_cast<uint32_t>(std::ranges::lower_bound(nodeOf, node) -
                                       nodeOf.begin());
    if (!isAffordable() || std::ranges::count(sample.nodeStarts, first))
      return;
    sample.nodeStarts.push_back(first);
    for (uint32_t rank = first;
         rank < shape.ranks && nodeOf[rank] == node && isAffordable(); ++rank)
      plan(rank);
  }

  /// Depth first, and the last awaited first, since that tends to come latest.
  void followWaits(uint32_t start) {
    std::vector<uint32_t> stack{start};
    std::vector<bool> visited(shape.ranks);
    bool reachedAnEnd = false;
    size_t enough = sample.members.size() + kRanksOnSideChains;
    while (!stack.empty() && isAffordable() &&
           !(reachedAnEnd && sample.members.size() >= enough)) {
      uint32_t rank = stack.back();
      stack.pop_back();
      if (visited[rank])
        continue;
      visited[rank] = true;
      plan(rank);
      if (failure)
        return;
      const std::vector<uint32_t> &peers = awaited[sample.indexOf[rank]];
      reachedAnEnd |= peers.empty();
      stack.insert(stack.end(), peers.begin(), peers.end());
    }
    sample.isCutShort |= visited[start] && !reachedAnEnd;
  }

  const Program &program;
  const Shape &shape;
  std::span<const uint32_t> nodeOf;
  Sample sample;
  /// For each member.
  std::vector<std::vector<uint32_t>> awaited;
  /// So far every lane sends before it receives, as if all ranks were alike.
  bool waitsOnlyForEchoes = true;
  uint64_t spent = 0, limit = 0;
  std::optional<Diagnostic> failure;
};

} // namespace

tl::expected<Sample, Diagnostic> takeSample(const Program &program,
                                            const Shape &shape,
                                            std::span<const uint32_t> nodeOf) {
  return Sampler(program, shape, nodeOf).run();
}

} // namespace ccc::model
