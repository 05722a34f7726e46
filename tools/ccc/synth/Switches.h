// Removes the switches by edge splitting: capacity moves from the wires of a
// route to an edge that joins its two ranks, as long as every cut stays wide
// enough. Only whole routes are split off, since the runtime takes no others.

#ifndef CCC_TOOLS_CCC_SYNTH_SWITCHES_H
#define CCC_TOOLS_CCC_SYNTH_SWITCHES_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/Progress.h"

#include <optional>

namespace ccc::synth {

/// For each hop, how many trees may use it; together they admit `parts` trees
/// from each root. `wires` has what each wire holds, where a tree takes one on
/// each of its hop's routes. Nothing if the splitting gets stuck, or the time
/// is over.
std::optional<std::vector<int64_t>>
removeSwitches(const Problem &problem, const std::vector<int64_t> &wires,
               uint32_t parts, Progress &progress);

/// How often the routes of a hop cross each wire.
std::vector<std::pair<uint32_t, int64_t>> crossingsOf(const Hop &hop);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_SWITCHES_H
