// How traffic gets from one part of a node to another.

#ifndef CCC_RUNTIME_TOPOLOGY_PATHS_H
#define CCC_RUNTIME_TOPOLOGY_PATHS_H

#include "runtime/base/Distance.h"
#include "runtime/topology/Topology.h"

#include <optional>

namespace ccc::topo {

struct Path {
  Distance distance = Distance::None;
  /// That of its narrowest wire.
  double bytesPerSecond = 0;
  /// Indices into Topology::wires, in order.
  std::vector<uint32_t> wires;
};

/// Parts are named by their indices.
class Paths {
public:
  explicit Paths(const Topology &topology);

  /// What one message takes by itself, so never Distance::Relayed.
  const Path &direct(uint32_t from, uint32_t to) const {
    return directs[from * parts + to];
  }
  /// Between GPUs that are not Linked: the path through `relay`, if that is
  /// Linked to both.
  std::optional<Path> through(uint32_t from, uint32_t relay, uint32_t to) const;

private:
  size_t parts;
  std::vector<Path> directs;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_PATHS_H
