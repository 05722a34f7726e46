// What both searches find: a spanning tree for each chunk. An allgather or a
// broadcast copies the chunk down its tree, a reduce-scatter sums it up the
// tree, and an allreduce does the one after the other.

#ifndef CCC_TOOLS_CCC_SYNTH_FOREST_H
#define CCC_TOOLS_CCC_SYNTH_FOREST_H

#include "format/Collective.h"
#include "tools/ccc/synth/Wiring.h"

namespace ccc::synth {

struct Tree {
  uint32_t root = 0;
  /// Which of the root's chunks it carries.
  uint32_t part = 0;
  /// For each rank; kNone at the root.
  std::vector<uint32_t> parents;
  /// For each rank, the steps after which it has the chunk: 0 at the root, and
  /// more than at its parent.
  std::vector<uint32_t> arrivals;

  /// Of a root alone.
  static Tree seed(uint32_t ranks, uint32_t root, uint32_t part = 0);
  std::vector<uint32_t> childrenOf(uint32_t rank) const;
};

struct Forest {
  /// Each root has so many trees.
  uint32_t parts = 1;
  std::vector<Tree> trees;

  uint32_t steps() const;
};

/// The ranks that have data of their own, on the wires that join them.
struct Problem {
  const Wiring &wiring;
  Collective collective;
  /// All ranks, or a broadcast's root.
  std::vector<uint32_t> roots;

  bool isRooted() const { return traitsOf(collective).rooted(); }
  bool sums() const { return traitsOf(collective).reduces; }
  bool copies() const { return collective != Collective::ReduceScatter; }
};

/// Trees of the least depth, each edge of which takes the idlest wires.
Forest shortestTrees(const Problem &problem, uint32_t parts);

/// The bytes of the larger buffer a second that the busiest wire allows, if all
/// steps overlap.
double pipelinedRate(const Problem &problem, const Forest &forest);
/// The same if each step waits for the one before.
double steppedRate(const Problem &problem, const Forest &forest);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_FOREST_H
