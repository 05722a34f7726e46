#include "tools/ccc/synth/Layout.h"

#include "format/Limits.h"

#include <algorithm>
#include <set>

namespace ccc::synth {
namespace {

/// A GPU's blocks then suffice for four channels, or with lanes by parent one.
constexpr uint32_t kUsualLanes = 16, kMostLanesByParent = 64;

/// Of the rank that has the most.
uint32_t lanesByParent(const Problem &problem, const Forest &forest) {
  uint32_t most = 0;
  for (uint32_t rank = 0; rank < problem.wiring.ranks; ++rank) {
    std::set<std::pair<uint32_t, uint32_t>> lanes;
    for (const Tree &tree : forest.trees)
      lanes.emplace(tree.arrivals[rank], tree.parents[rank]);
    most = std::max<uint32_t>(most, lanes.size());
  }
  return most * (problem.sums() + problem.copies());
}

} // namespace

std::string Layout::str() const {
  return byParent           ? "a lane for each hop and parent"
         : splitsRoot       ? "a lane for each hop, and two at the root"
         : levelsInLane > 1 ? concat("a lane for every ", levelsInLane, " hops")
                            : "a lane for each hop";
}

std::vector<Layout> layoutsFor(const Problem &problem,
                               std::span<const Forest> forests,
                               uint32_t mostLanes) {
  uint32_t depth = 0, byParent = 0;
  for (const Forest &forest : forests) {
    depth = std::max(depth, forest.steps());
    byParent = std::max(byParent, lanesByParent(problem, forest));
  }
  uint32_t levels = depth * (problem.sums() + problem.copies()) + 1;
  uint32_t lanes = mostLanes > 0 ? mostLanes : kUsualLanes;
  uint32_t fewest = (levels + lanes - 1) / lanes;
  std::vector<Layout> layouts{{fewest}};
  if (problem.sums() && problem.copies() && levels < lanes)
    layouts.push_back({.splitsRoot = true});
  if (byParent <= (mostLanes > 0 ? mostLanes : kMostLanesByParent) &&
      levels * problem.wiring.ranks <= limits::kPorts)
    layouts.push_back({.byParent = true});
  for (uint32_t shared = fewest; shared < levels;)
    layouts.push_back({shared = std::min(2 * shared, levels)});
  return layouts;
}

} // namespace ccc::synth
