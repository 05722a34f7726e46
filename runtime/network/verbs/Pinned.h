// Memory that is registered with the devices of all of a transport's rails.

#ifndef CCC_RUNTIME_NETWORK_VERBS_PINNED_H
#define CCC_RUNTIME_NETWORK_VERBS_PINNED_H

#include "runtime/network/Transport.h"
#include "runtime/network/verbs/Rail.h"

namespace ccc::net::verbs {

class Pinned final : public Region {
public:
  static Result<std::unique_ptr<Region>> ofHost(std::span<const Rail> rails,
                                                std::span<std::byte> memory);
  static Result<std::unique_ptr<Region>>
  ofDevice(std::span<const Rail> rails, const DeviceMemoryRange &memory);

  Pinned(const DeviceMemoryRange &memory, bool onDevice)
      : onDevice(onDevice), address(memory.address), bytes(memory.bytes) {}

  /// Null unless this holds all of `memory`, for that rail's device.
  const ibv_mr *keysFor(const Rail &rail,
                        std::span<const std::byte> memory) const;

  const bool onDevice;

private:
  static Result<std::unique_ptr<Region>> pin(std::span<const Rail> rails,
                                             const DeviceMemoryRange &memory,
                                             bool onDevice);
  const ibv_mr *find(const Rail &rail) const;

  uint64_t address;
  uint64_t bytes;
  /// One for each device.
  std::vector<Owned<ibv_mr>> registrations;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_PINNED_H
