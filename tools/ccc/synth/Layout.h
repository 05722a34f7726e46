// The ways to deal a forest's rows to lanes. On a GPU each lane of each channel
// is a block, and a row holds its block until its wires have carried it. More
// lanes keep more wires busy, but their links leave room for fewer channels.

#ifndef CCC_TOOLS_CCC_SYNTH_LAYOUT_H
#define CCC_TOOLS_CCC_SYNTH_LAYOUT_H

#include "tools/ccc/synth/Forest.h"

namespace ccc::synth {

/// A row's level is the hops that lie before it on the longest way. Messages go
/// from each level to the next.
struct Layout {
  // At most one of these differs from its default.
  uint32_t levelsInLane = 1;
  /// An allreduce's root sums at one level, and sends the sum at the next.
  bool splitsRoot = false;
  /// A level has a lane for each of the rank's parents.
  bool byParent = false;

  std::string str() const;
};

/// Those worth trying, the plainest first. None gives a rank more than
/// `mostLanes`; 0 leaves that open.
std::vector<Layout> layoutsFor(const Problem &problem,
                               std::span<const Forest> forests,
                               uint32_t mostLanes);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_LAYOUT_H
