// A node as text, JSON and SVG, and the words that they share.

#ifndef CCC_TOOLS_CCC_TOPO_VIEWS_H
#define CCC_TOOLS_CCC_TOPO_VIEWS_H

#include "runtime/topology/Paths.h"

namespace ccc::topo {

std::string reportNodeAsText(const Topology &node, const Policy &policy);
std::string reportNodeAsJson(const Topology &node, const Policy &policy);
std::string drawNode(const Topology &node);

/// "GPU 3", "PCI switch".
std::string labelOf(const Part &part);
/// "2 CPUs, 8 GPUs, 4 NICs".
std::string countParts(const Topology &node);
/// "20.6", in GB/s.
std::string formatGigabytes(double bytesPerSecond);
/// "2 NVLinks", "1 XGMI link".
std::string countLinks(const Wire &wire);

/// In the PCI tree.
std::vector<uint32_t> childrenOf(const Topology &node, uint32_t part);
/// That of the wire from its parent.
double uplinkSpeed(const Topology &node, uint32_t part);
/// The NVLink and XGMI wires, one way each, from the GPU with the lower number.
std::vector<Wire> gpuLinksOf(const Topology &node);

struct Reach {
  Distance distance = Distance::None;
  /// With a NIC, no more than its port's.
  double bytesPerSecond = 0;
  bool gpuDirect = false;
};

/// The best way that `policy` allows.
Reach reachBetween(const Topology &node, const Paths &paths,
                   const Policy &policy, uint32_t from, uint32_t to);

} // namespace ccc::topo

#endif // CCC_TOOLS_CCC_TOPO_VIEWS_H
