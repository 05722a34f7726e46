// The orders of one node, and what those of all nodes achieve together.

#ifndef CCC_RUNTIME_ROUTING_LAYOUT_H
#define CCC_RUNTIME_ROUTING_LAYOUT_H

#include "runtime/routing/Assignment.h"

namespace ccc::topo {

/// The seat at each position of a node.
using Order = std::vector<uint32_t>;
/// One for each channel.
using Orders = std::vector<Order>;

struct Layout {
  const NodeMap *map = nullptr;
  Orders orders;

  bool operator==(const Layout &) const = default;

  /// The seat at a position of a pattern. In a node of another size the first
  /// and the last stay so, and the others spread evenly.
  uint32_t seatAt(uint32_t channel, uint32_t position,
                  uint32_t positions) const;
};

/// A layout for each node, all with as many channels.
struct Layouts {
  std::vector<Layout> distinct;
  std::vector<uint32_t> indexOfNode;

  /// Its index in `distinct`, where it is added if it is new.
  uint32_t intern(Layout layout);
  const Layout &of(uint32_t node) const { return distinct[indexOfNode[node]]; }
  uint32_t channels() const { return sizeOf(distinct.front().orders); }
};

struct Rating {
  /// Of the first channel, of the first two, and so on.
  std::vector<double> bytesPerSecond;
  bool crossesRails = false;
};

/// Books every flow as ClusterMap::route does.
Rating rateLayouts(const ClusterMap &map, const Pattern &pattern,
                   const Layouts &layouts);

/// By more than rounding.
inline bool isFaster(double rate, double other) {
  return rate > other * (1 + 1e-7);
}

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_LAYOUT_H
