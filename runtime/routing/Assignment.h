// Lays a schedule's channels onto the machine: an order of the ranks for each,
// so that its neighbours are joined by wires and the channels together fill
// them. It sees only who sends to whom, and so knows no algorithm. It is
// deterministic: every rank finds the same.

#ifndef CCC_RUNTIME_ROUTING_ASSIGNMENT_H
#define CCC_RUNTIME_ROUTING_ASSIGNMENT_H

#include "runtime/routing/ClusterMap.h"

#include <compare>

namespace ccc::topo {

/// Between two positions in their nodes. A Leaving flow is taken to go to the
/// next node, and an Entering one to come from the one before; each is booked
/// in this node only. A job of one node has neither.
struct Flow {
  enum class Kind : uint8_t { Within, Leaving, Entering };

  Kind kind = Kind::Within;
  uint32_t from = 0, to = 0;
  /// Relative to the pattern's other flows; the heaviest has 1.
  double weight = 1;

  auto operator<=>(const Flow &) const = default;
};

/// What one channel sends within one typical node, out of it and into it, when
/// the ranks are ordered node by node.
struct Pattern {
  uint32_t positions = 1;
  std::vector<Flow> flows;

  auto operator<=>(const Pattern &) const = default;
};

struct Assignment {
  /// For each channel, the rank at each position of the world. A node's ranks
  /// are together, and nodes are in order. A call with more channels goes round
  /// them, and one with fewer takes the first. There is at least one.
  std::vector<std::vector<uint32_t>> orders;
  /// What flows of weight 1 can carry on all these channels together, with no
  /// resource booked beyond its capacity. Infinite if they cross none.
  double bytesPerSecond = 0;
};

/// By node, then by socket and CPU, then by rank. Sockets and CPUs come in the
/// order of their first ranks, so ranks that are grouped already stay in order.
std::vector<uint32_t> groupedOrder(const ClusterMap &map);

/// With the fewest channels that reach the best rate found. Where no order is
/// better than `groupedOrder`, that is the only one, repeated if more channels
/// fill more NICs. Nodes that have another number of ranks than the pattern
/// keep it, and the rate counts them with the pattern stretched to fit.
Assignment assignChannels(const ClusterMap &map, const Pattern &pattern,
                          uint32_t mostChannels);

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_ASSIGNMENT_H
