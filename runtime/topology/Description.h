// From the `system` element of NCCL's and RCCL's topology XML to a graph. Files
// and detection both give such a description, so one can be laid over the other
// and either can be written out.

#ifndef CCC_RUNTIME_TOPOLOGY_DESCRIPTION_H
#define CCC_RUNTIME_TOPOLOGY_DESCRIPTION_H

#include "runtime/topology/Topology.h"
#include "runtime/topology/Xml.h"

namespace ccc::topo {

/// The most CPUs, the most GPUs and the most NIC ports of a node.
inline constexpr size_t kMostOfAKind = 128;

/// `name` names the topology, and the file in errors.
Result<Topology> buildTopology(const Element &system, std::string_view name);
Result<Topology> parseTopology(std::string_view text, std::string_view name);

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_DESCRIPTION_H
