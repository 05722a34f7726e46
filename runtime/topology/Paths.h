// How traffic gets from one part of a node to another.

#ifndef CCC_RUNTIME_TOPOLOGY_PATHS_H
#define CCC_RUNTIME_TOPOLOGY_PATHS_H

#include "runtime/topology/Topology.h"

#include <array>
#include <string_view>

namespace ccc::topo {

/// From near to far. The names are NCCL's.
enum class Distance : uint8_t {
  Same,
  /// One NVLink or XGMI wire, or two through the NVSwitch.
  Linked,
  /// Two such wires, through another GPU.
  Relayed,
  OneSwitch,
  Switches,
  OneCpu,
  AcrossCpus,
  None,
};
inline constexpr std::array<std::string_view, 8> kDistanceNames = {
    "LOC", "NVL", "NVB", "PIX", "PXB", "PHB", "SYS", "DIS"};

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
  /// Between GPUs that are not Linked: the widest path through one other, if
  /// there is any.
  std::optional<Path> relayed(uint32_t from, uint32_t to) const;

private:
  size_t parts;
  std::vector<Path> directs;
  std::vector<uint32_t> gpus;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_TOPOLOGY_PATHS_H
