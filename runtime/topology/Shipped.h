// The nodes that ccc has descriptions of.

#ifndef CCC_RUNTIME_TOPOLOGY_SHIPPED_H
#define CCC_RUNTIME_TOPOLOGY_SHIPPED_H

#include "runtime/base/Error.h"
#include "runtime/topology/Topology.h"
#include "runtime/topology/Xml.h"

#include <array>
#include <string_view>

namespace ccc::topo {

inline constexpr std::array<std::string_view, 5> kShippedNodes = {
    "dgx-1", "dgx-a100", "dgx-h100", "mi250x", "mi300x"};

/// One of kShippedNodes, or else the path of an XML file.
Result<Topology> loadTopology(const std::string &nameOrPath);
/// The same as XML, whose meaning is not yet checked.
Result<Element> loadDescription(const std::string &nameOrPath);
Result<Element> readDescription(const std::string &path);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_SHIPPED_H
