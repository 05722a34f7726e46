// Packs spanning trees into edges between ranks. By Edmonds' theorem they fit
// if every cut is wide enough, and a maximum flow tells how many copies of a
// tree may take an edge so that this stays true. Copies grow as one batch until
// an edge parts them.

#ifndef CCC_TOOLS_CCC_SYNTH_TREEPACKING_H
#define CCC_TOOLS_CCC_SYNTH_TREEPACKING_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/Progress.h"

#include <optional>

namespace ccc::synth {

/// `room` has the trees that may use each hop. Nothing if `parts` from each
/// root do not fit, or the time is over.
std::optional<Forest> packTrees(const Problem &problem,
                                std::vector<int64_t> room, uint32_t parts,
                                Progress &progress);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_TREEPACKING_H
