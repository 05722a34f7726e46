// A rank's links to other nodes, for calls on host memory, and the pool that
// they share. The calling thread drives them. The job must outlive it.

#ifndef CCC_RUNTIME_NETWORK_NETWORK_H
#define CCC_RUNTIME_NETWORK_NETWORK_H

#include "runtime/base/Backoff.h"
#include "runtime/network/Adoptions.h"
#include "runtime/network/NetLink.h"
#include "runtime/network/Transports.h"

#include <map>
#include <utility>
#include <vector>

namespace ccc::net {

class Network final : public Sleeper {
public:
  /// No message is longer than `longestMessage`.
  Network(Job &job, ChosenTransport chosen, RailFinder railTo,
          uint32_t longestMessage, const Settings &settings);
  ~Network() { windDownAll(links, timeout); }

  const TransportChoice &choice() const { return chosen.choice; }
  Transport &transport() { return *chosen.transport; }
  Pool &pool() { return buffers; }
  Adoptions &adoptions() { return adopted; }

  /// Starts to connect, and does not wait. Both ends pass the same `variant`,
  /// which tells apart links of one port. Allocates nothing the second time.
  NetLink &connect(uint32_t peer, uint32_t channel, uint16_t port,
                   uint8_t variant, uint32_t depth);

  bool sleep(Doorbell &doorbell, std::chrono::nanoseconds limit) override;

private:
  Job &job;
  ChosenTransport chosen;
  RailFinder railTo;
  Pool buffers;
  std::chrono::nanoseconds timeout;
  uint32_t firstFlag;
  Adoptions adopted{transport()};
  /// Other ranks of this node may ring the doorbell.
  bool hasNeighbours;
  /// By peer and key.
  std::map<std::pair<uint32_t, uint64_t>, NetLink> links;
  std::vector<pollfd> events;
};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_NETWORK_H
