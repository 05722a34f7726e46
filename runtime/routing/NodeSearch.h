// Finds the fastest orders for one node that a number of steps allows.

#ifndef CCC_RUNTIME_ROUTING_NODESEARCH_H
#define CCC_RUNTIME_ROUTING_NODESEARCH_H

#include "runtime/routing/Packing.h"

namespace ccc::topo {

/// After so many channels, every seat is back at its first NIC. At most `most`.
uint32_t nicPeriodOf(const NodeMap &map, uint32_t most);

/// The fewest orders that reach the best rate found, with the fastest prefixes
/// that it finds. That is `start` unless others beat it.
Orders searchNode(const NodeProblem &problem, Orders start,
                  uint32_t mostChannels, int64_t steps);

/// One order for each channel of `pins`, which they obey. It stops at the rate
/// `enough`, and takes what it used from `steps`. Empty if it finds none.
Orders searchPinned(const NodeProblem &problem, const Pins &pins,
                    const Orders &hints, double enough, int64_t &steps);

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_NODESEARCH_H
