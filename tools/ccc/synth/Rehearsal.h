// Hands a synthesised file to the compiler, which proves it, and to the
// simulator. The wires' loads say what a forest allows; only playing the rows
// shows whether a layout's blocks and links keep those wires busy.

#ifndef CCC_TOOLS_CCC_SYNTH_REHEARSAL_H
#define CCC_TOOLS_CCC_SYNTH_REHEARSAL_H

#include "runtime/routing/ClusterMap.h"
#include "tools/ccc/model/Commands.h"
#include "tools/ccc/synth/Progress.h"

namespace ccc::synth {

bool hasCompiler();

/// As `ccc check` does, for the map's ranks and nodes.
Status proveSource(const std::string &source, const topo::ClusterMap &map);

/// The bytes of the larger buffer a second, as `ccc simulate` finds them at the
/// job's size.
Result<double> simulatedRate(const std::string &source,
                             const ModelArguments &described,
                             Progress &progress);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_REHEARSAL_H
