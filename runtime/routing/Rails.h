// Lays out the nodes one after another, each so that its flows use the NICs
// with the same numbers as those at their other ends. A node takes orders that
// are known, or their mirror images, if it can, and is searched only if not.

#ifndef CCC_RUNTIME_ROUTING_RAILS_H
#define CCC_RUNTIME_ROUTING_RAILS_H

#include "runtime/routing/NodeProblem.h"

#include <map>

namespace ccc::topo {

/// The best orders for a node by itself.
struct NodeSolution {
  NodeProblem problem;
  Orders orders;
};
/// Only for look-up: the order of its keys differs between ranks.
using NodeSolutions = std::map<const NodeMap *, NodeSolution>;

/// Nodes without a solution keep their first order in `grouped`. What it uses
/// is taken from `steps`.
Layouts alignRails(const ClusterMap &map, const Pattern &pattern,
                   const Layouts &grouped, const NodeSolutions &solutions,
                   uint32_t channels, int64_t &steps);

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_RAILS_H
