// A rank's way from its GPU to other nodes: links whose other end is the proxy,
// the memory that they lie in, and the proxy's thread. Like the fabric, it sets
// all memory aside in `create`. One thread at a time may use it.
//
// Half of the pool holds the payloads of one collective at a time. The other
// half is carved up for sends and receives, a share for each peer that is used.

#ifndef CCC_RUNTIME_GPU_GATEWAY_H
#define CCC_RUNTIME_GPU_GATEWAY_H

#include "runtime/gpu/Fabric.h"
#include "runtime/gpu/proxy/Orders.h"
#include "runtime/gpu/proxy/Ring.h"
#include "runtime/network/Transport.h"

#include <deque>
#include <map>
#include <memory>
#include <tuple>

namespace ccc {
namespace proxy {
class Inbox;
class Thread;
} // namespace proxy

class Gateway {
public:
  /// All ranks of a job of several nodes call it while they create their
  /// communicators, and get the same error.
  static Result<std::unique_ptr<Gateway>>
  create(Fabric &fabric, TransportKind kind, const Settings &settings);
  /// Stops the proxy, and drops what it has not sent.
  ~Gateway();

  const std::shared_ptr<proxy::Inbox> &inbox() const { return orders; }
  uint64_t deviceBytes() const { return devicePool ? pool.bytes : 0; }
  /// Waits until what ended launches have sent has left, or the job has failed.
  void flush();

  /// With no routes yet. It lives as long as the gateway.
  proxy::Routes &addRoutes(proxy::Routes routes);
  /// Adds a route for the link. After an error the caller breaks the job.
  Result<kernel::Link> connect(proxy::Routes &routes, const Plan &plan,
                               uint32_t channel, const LinkEnd &end,
                               Slots slots);

  /// Zeroed words that both kernels and the proxy reach.
  struct Notice {
    std::span<uint64_t> words;
    Address address = 0;
  };
  /// After an error the caller breaks the job.
  Result<Notice> takeNotice(uint32_t words);

private:
  /// Memory that kernels and the proxy both reach.
  struct Area {
    std::byte *data = nullptr;
    Address address = 0;
    uint64_t bytes = 0;
    uint64_t taken = 0;
  };
  /// All plans' links with the same end, channel and number of slots.
  struct Port {
    proxy::Ring ring;
    Address headers = 0;
    Address count = 0;
    /// For sends and receives: their offset in the pool.
    std::optional<uint64_t> payloads;
  };

  Gateway(Fabric &fabric, uint64_t flagOffset);

  Status setUp(TransportKind kind, const Settings &settings);
  Result<Area> pin(uint64_t name, uint64_t bytes);
  Status placePoolOnDevice(const Settings &settings);
  Result<std::unique_ptr<net::Region>> enrol(const DeviceMemory &memory);
  Status placePoolOnHost();
  Status startProxy(const Settings &settings);
  Result<Port *> findPort(const LinkEnd &end, uint32_t channel, uint32_t slots);
  Result<uint64_t> placePayloads(const proxy::Routes &routes, Port &port,
                                 Slots slots);

  Fabric &fabric;
  uint64_t flagOffset;
  std::unique_ptr<net::Transport> transport;
  Area headers, pool;
  /// Set if the pool is in the GPU's memory.
  Owned devicePool;
  /// A transport may need it for each new connection.
  FileDescriptor dmabuf;
  std::unique_ptr<net::Region> region;
  std::map<std::tuple<LinkEnd, uint32_t, uint32_t>, Port> ports;
  std::deque<proxy::Routes> allRoutes;
  std::shared_ptr<proxy::Inbox> orders;
  std::unique_ptr<proxy::Thread> thread;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_GATEWAY_H
