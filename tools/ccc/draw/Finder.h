// Finds the schedule that `ccc draw` is asked for, and the shape to show it in.

#ifndef CCC_TOOLS_CCC_DRAW_FINDER_H
#define CCC_TOOLS_CCC_DRAW_FINDER_H

#include "tools/ccc/Command.h"
#include "tools/ccc/draw/Draw.h"
#include "tools/ccc/draw/Exhibit.h"

namespace ccc::draw {

struct Specimen {
  /// The parameters that the user has set are now its defaults.
  Exhibit exhibit;
  Shape shape;
};

/// Otherwise the options are about a schedule.
bool asksForNode(const Options &options);

/// It reports its own errors.
tl::expected<Specimen, ExitStatus> findSpecimen(const Options &options);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_FINDER_H
