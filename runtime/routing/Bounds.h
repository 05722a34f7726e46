// What no schedule and no order can beat. Only the wires and NIC ports that
// some route of the map uses count: so not PCI beside NVLink, nor a NIC that is
// no rank's nearest while connections may cross rails. Traffic between nodes is
// unlimited if one of them has no NIC, and so is that within one GPU or CPU.

#ifndef CCC_RUNTIME_ROUTING_BOUNDS_H
#define CCC_RUNTIME_ROUTING_BOUNDS_H

#include "runtime/routing/ClusterMap.h"

namespace ccc::topo {

/// Some ranks of one node, against all others of the job.
struct Cut {
  uint32_t ranksInside = 0;
  double outBytesPerSecond = 0, inBytesPerSecond = 0;
};

/// The least that can cross one way, over all cuts that separate the ranks. It
/// bounds the rate of rings and of broadcasts. Infinite if there is no cut.
double cutBound(const ClusterMap &map);

/// A bound on the rate of an allreduce: p groups of ranks must send 2 (p - 1)
/// blocks between them. It tries the groups that routes of each width or more
/// hold together. Infinite if there is no cut.
double groupBound(const ClusterMap &map);

/// By rising size, the cut of each size that lets least out, and those of whole
/// nodes against the network. A size that would split a GPU or a CPU has none.
/// Past 16 GPUs or CPUs in a node the cuts are real, but narrower ones may
/// exist. With 16 it takes about a tenth of a second.
std::vector<Cut> narrowCuts(const ClusterMap &map);

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_BOUNDS_H
