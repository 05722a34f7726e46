// How far apart two parts of a node are, and how far the settings let links
// reach.

#ifndef CCC_RUNTIME_BASE_DISTANCE_H
#define CCC_RUNTIME_BASE_DISTANCE_H

#include <array>
#include <cstdint>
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

struct Policy {
  Distance peerAccess = Distance::AcrossCpus;
  Distance gpuDirect = Distance::Switches;
  /// Whether a connection may join NICs with different numbers.
  bool crossesRails = true;
};

} // namespace ccc::topo

#endif // CCC_RUNTIME_BASE_DISTANCE_H
