// The search for bandwidth, after ForestColl: find the narrowest cut, round the
// wires to whole trees, remove the switches, and pack the trees.

#ifndef CCC_TOOLS_CCC_SYNTH_BANDWIDTH_H
#define CCC_TOOLS_CCC_SYNTH_BANDWIDTH_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/Progress.h"

namespace ccc::synth {

/// The trees of a root, and so the chunks of a block, for which a file stays
/// within the language's limits.
uint32_t mostParts(const Problem &problem);

/// The bytes of the larger buffer a second that no schedule can beat on these
/// routes.
double cutBoundOf(const Problem &problem);

/// With `parts` trees a root or, if that is 0, the fewest that come within a
/// quarter of a percent of the narrowest cut. It always has an answer: the
/// best so far. `bound` is only for the display.
Forest searchBandwidth(const Problem &problem, uint32_t parts, double bound,
                       Progress &progress);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_BANDWIDTH_H
