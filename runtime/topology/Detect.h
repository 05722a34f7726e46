// Finds out what this node has. It never fails for want of a library or of
// files: what cannot be found is left out.

#ifndef CCC_RUNTIME_TOPOLOGY_DETECT_H
#define CCC_RUNTIME_TOPOLOGY_DETECT_H

#include "runtime/base/Error.h"
#include "runtime/topology/Topology.h"
#include "runtime/topology/Xml.h"

namespace ccc::topo {

enum class Scope : uint8_t {
  /// Only the CPUs, which is quick.
  Processors,
  /// Also the PCI tree with its GPUs and NICs, and the links between GPUs.
  Devices,
};

/// Each scope is detected once in a process; any thread may ask. Unless its
/// path is empty, `overlay` is read and laid over it, and only that can fail.
Result<Topology> describeThisNode(Scope scope, const std::string &overlay);
/// The same, as a `system` element.
Result<Element> describeThisNodeAsXml(Scope scope, const std::string &overlay);

/// The name of such a topology.
inline constexpr std::string_view kThisNode = "this node";

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_DETECT_H
