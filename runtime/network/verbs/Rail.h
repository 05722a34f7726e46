// The ports that a transport uses, and how peers address them.

#ifndef CCC_RUNTIME_NETWORK_VERBS_RAIL_H
#define CCC_RUNTIME_NETWORK_VERBS_RAIL_H

#include "runtime/base/Settings.h"
#include "runtime/network/verbs/Adapter.h"

#include <array>
#include <span>

namespace ccc::net::verbs {

enum class Fabric : uint8_t { InfiniBand, RoceV1, RoceV2 };
using Gid = std::array<uint8_t, 16>;

/// It goes on the wire as it is.
struct PortAddress {
  Gid gid{};
  uint16_t lid = 0;
  Fabric fabric = Fabric::InfiniBand;
  /// An ibv_mtu.
  uint8_t mtu = 0;
};

struct Rail {
  std::shared_ptr<Adapter> adapter;
  uint8_t port = 0;
  /// "mlx5_0:1".
  std::string name;
  PortAddress address;
  uint8_t gidIndex = 0;
  uint16_t partitionIndex = 0;
  /// Even within an InfiniBand subnet, as on virtual functions.
  bool needsGlobalRoute = false;
  /// 0 if the port does not say.
  uint32_t megabits = 0;
};

/// At least one, in an order that like machines share.
Result<std::vector<Rail>> findRails(const NetworkSettings &settings);

std::string_view nameOf(Fabric fabric);
/// "mlx5_0:1 (RoCE v2, GID 3, 200 Gbit/s, MTU 4096)".
std::string describe(const Rail &rail);

/// How far a RoCE port's GID is likely to reach. Higher is better.
uint32_t reachOf(const Gid &gid, Fabric fabric);
/// Leaves out the ports that seem meant for storage or management: those of the
/// slower link layer, or else Ethernet, and those under half the best speed.
void keepComputeFabric(std::vector<Rail> &rails);

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_RAIL_H
