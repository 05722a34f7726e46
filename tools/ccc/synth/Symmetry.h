// Renumberings of the ranks under which the wires look the same. A schedule
// that is asked to look the same too has fewer unknowns.

#ifndef CCC_TOOLS_CCC_SYNTH_SYMMETRY_H
#define CCC_TOOLS_CCC_SYNTH_SYMMETRY_H

#include "tools/ccc/synth/Wiring.h"

namespace ccc::synth {

/// For each rank, the one that takes its place.
using Permutation = std::vector<uint32_t>;
/// The identity is the first. No other leaves any rank in its place.
using Group = std::vector<Permutation>;

/// The identity alone, and then groups of which each holds the one before. They
/// keep the speeds along every route. The search is greedy and bounded.
std::vector<Group> findSymmetries(const Wiring &wiring);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_SYMMETRY_H
