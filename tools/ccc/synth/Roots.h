// A broadcast's schedule must serve every root, and a search serves one.

#ifndef CCC_TOOLS_CCC_SYNTH_ROOTS_H
#define CCC_TOOLS_CCC_SYNTH_ROOTS_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/Progress.h"

#include <functional>

namespace ccc::synth {

using RateOf = double (*)(const Problem &, const Forest &);
/// Of as many parts as the first root's.
using SearchForest = std::function<Forest(const Problem &)>;

/// A forest for each root, given that of the problem's. Where the wires look
/// the same from two roots, they get the same trees; others are searched.
std::vector<Forest> coverRoots(const Problem &problem, const Forest &found,
                               RateOf rateOf, const SearchForest &search,
                               Progress &progress);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_ROOTS_H
