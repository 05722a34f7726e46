#include "tools/ccc/synth/Roots.h"

#include <algorithm>
#include <optional>

namespace ccc::synth {
namespace {

/// With its nodes and their seats turned until its root is `root`. Nothing if
/// the nodes are uneven, or an edge is left without a hop.
std::optional<Forest> turnedTo(uint32_t root, const Forest &forest,
                               const Wiring &wiring) {
  uint32_t ranks = wiring.ranks, seats = std::ranges::max(wiring.seatOf) + 1;
  if (seats * (wiring.nodeOf.back() + 1) != ranks)
    return std::nullopt;
  uint32_t from = forest.trees.front().root;
  auto turn = [&](uint32_t rank) {
    auto shifted = [&](const std::vector<uint32_t> &of, uint32_t count) {
      return (of[rank] + of[root] + count - of[from]) % count;
    };
    return shifted(wiring.nodeOf, ranks / seats) * seats +
           shifted(wiring.seatOf, seats);
  };
  Forest turned{forest.parts};
  for (const Tree &tree : forest.trees) {
    Tree &image = turned.trees.emplace_back(Tree::seed(ranks, root, tree.part));
    for (uint32_t rank = 0; rank < ranks; ++rank) {
      if (rank == from)
        continue;
      if (wiring.hopOf(turn(tree.parents[rank]), turn(rank)) == kNone)
        return std::nullopt;
      image.parents[turn(rank)] = turn(tree.parents[rank]);
      image.arrivals[turn(rank)] = tree.arrivals[rank];
    }
  }
  return turned;
}

} // namespace

std::vector<Forest> coverRoots(const Problem &problem, const Forest &found,
                               RateOf rateOf, const SearchForest &search,
                               Progress &progress) {
  constexpr double kRounding = 1 - 1e-9;
  double enough = kRounding * rateOf(problem, found);
  std::vector<Forest> searched{found}, forests;
  for (uint32_t root = 0; root < problem.wiring.ranks; ++root) {
    progress.setErrand(concat("the trees of root ", root));
    Problem other{problem.wiring, problem.collective, {root}};
    Forest &best = forests.emplace_back();
    double fastest = 0;
    auto consider = [&](const Forest &forest) {
      if (double rate = rateOf(other, forest); rate > fastest) {
        fastest = rate;
        best = forest;
      }
    };
    if (other.roots == problem.roots)
      consider(found);
    for (const Forest &known : searched)
      if (auto turned = turnedTo(root, known, problem.wiring);
          turned && fastest < enough)
        consider(*turned);
    if (fastest < enough)
      consider(searched.emplace_back(search(other)));
  }
  progress.setErrand("");
  return forests;
}

} // namespace ccc::synth
