// What `ccc draw` does once its options are parsed.

#ifndef CCC_TOOLS_CCC_DRAW_DRAW_H
#define CCC_TOOLS_CCC_DRAW_DRAW_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccc::draw {

/// As typed. A zero or an empty string leaves the choice open.
struct Options {
  /// A node, a source file, a bundle, or a schedule's name.
  std::optional<std::string> subject;
  std::optional<std::string> output;

  /// One of the options below, if any was given. No node has them.
  std::string scheduleOption;
  /// NAME[:param=value...].
  std::string schedule;
  std::vector<std::string> bundles, importFolders, parameters;
  uint32_t ranks = 0, nodes = 0, root = 0;
  /// "steps" or "timeline".
  std::string only;
  std::string topology = "dgx-h100", size = "1M";
  double netGigabits = 0;
};

/// Returns the exit status.
int runDraw(const Options &options);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_DRAW_H
