// The wires and NIC ports of a node that some route uses, and their narrowest
// cuts.

#ifndef CCC_RUNTIME_ROUTING_WIREGRAPH_H
#define CCC_RUNTIME_ROUTING_WIREGRAPH_H

#include "runtime/routing/NodeMap.h"

namespace ccc::topo {

/// What joins some of a node's seats to its others and to the network.
struct Border {
  uint32_t seatsInside = 0;
  /// Indices into NodeMap::capacities.
  std::vector<uint32_t> out, in;
};

/// Whose routes to the network count.
enum class NicUse : uint8_t { None, Nearest, Any };

class WireGraph {
public:
  /// The map must outlive the graph.
  WireGraph(const NodeMap &map, NicUse use);

  /// The border of exactly the places that are marked, drawn through the
  /// switches and CPUs where least can leave. It is quickest when they differ
  /// little from the last call's.
  Border around(const std::vector<bool> &places);
  /// Among these is the narrowest of all borders, each way.
  std::vector<Border> bottlenecks();

private:
  enum class Side : uint8_t { Free, Inside, Outside };
  /// Arcs come in pairs: one for a resource, and one that undoes its flow.
  struct Arc {
    uint32_t to = 0, resource = 0;
    double spare = 0;
  };

  void addArc(uint32_t from, uint32_t to, uint32_t resource);
  uint32_t tailOf(uint32_t arc) const { return arcs[arc ^ 1].to; }
  bool augment();
  Border cut(bool wantsComplement);

  const NodeMap &map;
  bool hasNetwork;
  /// The vertices are the topology's parts, and then this.
  uint32_t network;
  std::vector<Arc> arcs;
  std::vector<std::vector<uint32_t>> arcsFrom;
  std::vector<Side> sides;
  /// For each vertex that the last search reached, the arc that led to it.
  std::vector<uint32_t> reachedBy, queue;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_ROUTING_WIREGRAPH_H
