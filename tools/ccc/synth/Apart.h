// Runs work that cannot be interrupted in a child process. So a deadline is
// kept whatever it is doing, and its memory is given back. The caller has one
// thread.

#ifndef CCC_TOOLS_CCC_SYNTH_APART_H
#define CCC_TOOLS_CCC_SYNTH_APART_H

#include "tools/ccc/synth/Progress.h"

#include <functional>
#include <optional>

namespace ccc::synth {

/// What `work` returns; nothing after `seconds`, or once the progress is over.
/// Errors call it `name`.
Result<std::optional<std::string>>
runApart(std::string_view name, const std::function<std::string()> &work,
         double seconds, Progress &progress);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_APART_H
