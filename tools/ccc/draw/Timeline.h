// Ranks against simulated time: when each row runs and each message arrives.

#ifndef CCC_TOOLS_CCC_DRAW_TIMELINE_H
#define CCC_TOOLS_CCC_DRAW_TIMELINE_H

#include "runtime/base/Error.h"
#include "tools/ccc/draw/Page.h"
#include "tools/ccc/model/Scenario.h"

namespace ccc::draw {

/// Plays the scenario's first call with a proven schedule. If that fails, the
/// page stays as it was.
Status drawTimeline(Page &page, Scenario &scenario, const Schedule &schedule);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_TIMELINE_H
