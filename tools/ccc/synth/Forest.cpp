#include "tools/ccc/synth/Forest.h"

#include <algorithm>
#include <cmath>

namespace ccc::synth {
namespace {

/// The seconds that each wire works, for chunks of one byte.
class WireTimes {
public:
  explicit WireTimes(const Wiring &wiring)
      : wiring(wiring), seconds(wiring.capacities.size()) {}

  void add(uint32_t from, uint32_t to) {
    for (const auto &route : wiring.hops[wiring.hopOf(from, to)].routes)
      for (uint32_t wire : route)
        seconds[wire] += 1 / wiring.capacities[wire] / wiring.period;
  }

  /// The edges of one step, or with kNone all.
  void add(const Forest &forest, bool upwards, uint32_t step = kNone) {
    for (const Tree &tree : forest.trees)
      for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
        if (uint32_t parent = tree.parents[rank];
            parent != kNone && (step == kNone || tree.arrivals[rank] == step))
          add(upwards ? rank : parent, upwards ? parent : rank);
  }

  /// When one more chunk would have crossed.
  double endOfNext(uint32_t hop) const {
    double end = 0;
    for (uint32_t wire : wiring.hops[hop].routes.front())
      end = std::max(end, seconds[wire] + 1 / wiring.capacities[wire]);
    return end;
  }

  double longest() const { return std::ranges::max(seconds); }

private:
  const Wiring &wiring;
  std::vector<double> seconds;
};

} // namespace

Tree Tree::seed(uint32_t ranks, uint32_t root, uint32_t part) {
  return {root, part, std::vector<uint32_t>(ranks, kNone),
          std::vector<uint32_t>(ranks)};
}

std::vector<uint32_t> Tree::childrenOf(uint32_t rank) const {
  std::vector<uint32_t> children;
  for (uint32_t child = 0; child < parents.size(); ++child)
    if (parents[child] == rank)
      children.push_back(child);
  return children;
}

uint32_t Forest::steps() const {
  uint32_t most = 0;
  for (const Tree &tree : trees)
    most = std::max(most, std::ranges::max(tree.arrivals));
  return most;
}

Forest shortestTrees(const Problem &problem, uint32_t parts) {
  const Wiring &wiring = problem.wiring;
  Forest forest{parts};
  std::vector<WireTimes> ofStep(wiring.ranks, WireTimes(wiring));
  for (uint32_t part = 0; part < parts; ++part)
    for (uint32_t root : problem.roots) {
      Tree tree = Tree::seed(wiring.ranks, root, part);
      tree.arrivals = wiring.distancesFrom(root);
      for (uint32_t rank = 0; rank < wiring.ranks; ++rank) {
        WireTimes &times = ofStep[tree.arrivals[rank]];
        double soonest = INFINITY;
        for (uint32_t parent = 0; parent < wiring.ranks; ++parent)
          if (uint32_t hop = wiring.hopOf(parent, rank);
              hop != kNone &&
              tree.arrivals[parent] + 1 == tree.arrivals[rank] &&
              times.endOfNext(hop) < soonest) {
            soonest = times.endOfNext(hop);
            tree.parents[rank] = parent;
          }
        if (rank != root)
          times.add(tree.parents[rank], rank);
      }
      forest.trees.push_back(std::move(tree));
    }
  return forest;
}

double pipelinedRate(const Problem &problem, const Forest &forest) {
  WireTimes times(problem.wiring);
  if (problem.sums())
    times.add(forest, /*upwards=*/true);
  if (problem.copies())
    times.add(forest, /*upwards=*/false);
  return sizeOf(forest.trees) / times.longest();
}

double steppedRate(const Problem &problem, const Forest &forest) {
  double seconds = 0;
  for (uint32_t step = forest.steps(); step > 0; --step)
    for (bool upwards : {true, false})
      if (upwards ? problem.sums() : problem.copies()) {
        WireTimes times(problem.wiring);
        times.add(forest, upwards, step);
        seconds += times.longest();
      }
  return sizeOf(forest.trees) / seconds;
}

} // namespace ccc::synth
