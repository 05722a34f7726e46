// Plots of time and bandwidth against size.

#ifndef CCC_TOOLS_CCC_PLOT_PLOT_H
#define CCC_TOOLS_CCC_PLOT_PLOT_H

#include "tools/ccc/plot/Curves.h"

namespace ccc::plot {

/// As SVG, one below the other.
std::string drawCharts(const std::vector<Chart> &charts);

/// `ccc plot`. For both, "-" is the standard stream. Returns the exit status.
int runPlot(const std::vector<std::string> &reports, const std::string &output);

} // namespace ccc::plot

#endif // CCC_TOOLS_CCC_PLOT_PLOT_H
