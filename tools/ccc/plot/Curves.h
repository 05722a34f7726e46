// Times against sizes, as the JSON reports of `ccc bench`, `ccc simulate` and
// `scripts/compare` have them.

#ifndef CCC_TOOLS_CCC_PLOT_CURVES_H
#define CCC_TOOLS_CCC_PLOT_CURVES_H

#include <tl/expected.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ccc::plot {

// The limits, which docs/pictures.md states.
inline constexpr size_t kMostCurves = 16;
inline constexpr size_t kMostCharts = 16;
inline constexpr size_t kMostPoints = 1024;
inline constexpr uint64_t kMostReportBytes = 16 << 20;

struct Point {
  double seconds = 0;
  /// In GB/s.
  std::optional<double> busBandwidth;
};

struct Curve {
  std::string name;
  /// Simulated or emulated, which its name then says.
  bool isEstimate = false;
  /// What no schedule can beat. At small sizes it lies far below the others.
  bool isBound = false;
  /// By bytes, which are positive.
  std::map<double, Point> points;
};

struct Chart {
  std::string collective;
  /// Where and how each report was made.
  std::vector<std::string> jobs;
  std::vector<Curve> curves;
};

/// Adds a report's curves to their collectives' charts. A `label` starts their
/// names, to tell several reports apart.
tl::expected<void, std::string> addReport(std::vector<Chart> &charts,
                                          std::string_view json,
                                          const std::string &label = {});

} // namespace ccc::plot

#endif // CCC_TOOLS_CCC_PLOT_CURVES_H
