// What a proxy is told: for each plan, where its network links lie and what
// messages they carry; and for each launch, which plans run with what lengths.

#ifndef CCC_RUNTIME_GPU_PROXY_ORDERS_H
#define CCC_RUNTIME_GPU_PROXY_ORDERS_H

#include "format/Proxy.h"
#include "runtime/engine/Geometry.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ccc::proxy {

class Ring;

/// One network link of one channel.
struct Route {
  const ProxyPlan *plan = nullptr;
  const ProxyLink *link = nullptr;
  uint32_t channel = 0;
  /// The Plan's.
  uint32_t share = 0;
  Ring *ring = nullptr;
  /// As the transport addresses them.
  std::byte *payloads = nullptr;
  uint32_t slotBytes = 0;
  uint32_t chunkStride = 0;
};

/// The network ends of a kernel's table. It never changes.
struct Routes {
  Grid grid;
  /// For each channel.
  std::vector<ProxyPlan> plans;
  std::vector<Route> routes;
  /// A collective's payloads lie where those of all other collectives do.
  bool sharesPayloads = false;
};

struct Call {
  const Routes *routes = nullptr;
  uint32_t argumentHash = 0;
  uint64_t tiles = 1;
  /// Of every block, unless the collective is uneven.
  Geometry geometry;
  /// If it is, in Orders::blocks: the input's, then the output's.
  Range blocks;
  /// If it forwards, see kernel::Forwarding::notice. `blocks` is then that
  /// table, and it and `tiles` are known only once the kernel has told.
  std::span<uint64_t> notice;
};

/// One launch's, with each track's calls in their order.
struct Orders {
  std::vector<Call> calls;
  std::vector<Geometry> blocks;

  /// The proxy's own count of the links' runs that have not ended.
  size_t sendsLeft = 0;
  size_t receivesLeft = 0;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_ORDERS_H
