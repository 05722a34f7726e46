// One pattern on one node, in the form that the search works on. Weights are
// whole numbers here, so rates are in a unit that depends on the pattern. Every
// flow to or from the network is taken to use NodeMap::nicOf its own end, which
// it does once the rails are aligned.

#ifndef CCC_RUNTIME_ROUTING_NODEPROBLEM_H
#define CCC_RUNTIME_ROUTING_NODEPROBLEM_H

#include "runtime/routing/Layout.h"
#include "runtime/routing/WireGraph.h"

namespace ccc::topo {

using Load = int64_t;

class NodeProblem {
public:
  /// Resources that must carry `demand` of each channel between them, whatever
  /// its order. Groups are booked like resources, and numbered after them.
  struct Group {
    std::vector<uint32_t> resources;
    Load demand = 0;
  };
  /// A flow between a position and one that is filled before it.
  struct Tie {
    uint32_t other = 0;
    bool isOutward = false;
    Load weight = 0;
  };
  struct Position {
    uint32_t index = 0;
    std::vector<Tie> ties;
    /// To and from the network.
    Load leaving = 0, entering = 0;
    /// Those and all other flows.
    Load sent = 0, received = 0;

    bool usesNetwork() const { return leaving + entering > 0; }
  };
  /// The groups that all traffic of a seat crosses; kNone if it shares a place.
  struct Ports {
    uint32_t out = kNone, in = kNone;
  };

  /// The pattern has a position for each seat. The map must outlive this.
  NodeProblem(const NodeMap &map, const Pattern &pattern);

  const NodeMap &map() const { return *node; }
  uint32_t resources() const { return sizeOf(node->capacities()); }
  const std::vector<Group> &groups() const { return allGroups; }
  /// In the order in which they are filled: the most constrained first.
  const std::vector<Position> &positions() const { return sequence; }
  Ports portsOf(uint32_t seat) const { return ports[node->placeOf(seat)]; }

  /// Calls `visit(resources and groups, weight)` for each flow that `position`
  /// adds to those before it.
  template <typename Visit>
  void forEachFlow(const Position &position, const Order &order,
                   uint32_t channel, Visit visit) const {
    uint32_t seat = order[position.index], own = node->placeOf(seat);
    for (const Tie &tie : position.ties) {
      uint32_t other = node->placeOf(order[tie.other]);
      visit(inside[tie.isOutward ? own * places + other : other * places + own],
            tie.weight);
    }
    if (!position.usesNetwork())
      return;
    uint32_t route = own * node->nics() + node->nicOf(seat, channel);
    if (position.leaving)
      visit(outward[route], position.leaving);
    if (position.entering)
      visit(inward[route], position.entering);
  }

  /// Adds `times` that order's flows to the loads of resources and groups.
  void book(const Order &order, uint32_t channel, Load times,
            std::vector<Load> &loads) const;
  std::vector<Load> noLoads() const;
  double rateOf(const std::vector<Load> &loads, uint32_t channels) const;
  double rateOf(const Orders &orders) const;
  /// The most that a resource may carry if the channels are to reach `rate`.
  Load limitOf(uint32_t resource, uint32_t channels, double rate) const;
  /// No orders for so many channels are faster.
  double bound(uint32_t channels) const;

private:
  void arrange(const std::vector<Flow> &flows);
  void findGroups(const std::vector<Flow> &flows);
  void expandRoutes();

  const NodeMap *node;
  uint32_t places;
  std::vector<Position> sequence;
  std::vector<Group> allGroups;
  std::vector<Ports> ports;
  std::vector<std::vector<uint32_t>> inside, outward, inward;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_NODEPROBLEM_H
