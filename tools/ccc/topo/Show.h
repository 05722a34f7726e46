// What `ccc topo` and `ccc draw` do once their options are parsed.

#ifndef CCC_TOOLS_CCC_TOPO_SHOW_H
#define CCC_TOOLS_CCC_TOPO_SHOW_H

#include <cstdint>
#include <optional>
#include <string>

namespace ccc {

struct ShowOptions {
  enum Form : uint8_t { Text, Json, Xml, Svg };

  /// A file or a shipped node; without it, this one.
  std::optional<std::string> node;
  Form form = Text;
  std::optional<std::string> output;
};

/// Returns the exit status.
int showNode(const ShowOptions &options);

} // namespace ccc

#endif // CCC_TOOLS_CCC_TOPO_SHOW_H
