// A rank's buffers for network messages, all of one length and enrolled with
// its transport. One thread at a time may use it.

#ifndef CCC_RUNTIME_NETWORK_POOL_H
#define CCC_RUNTIME_NETWORK_POOL_H

#include "runtime/base/Mapping.h"
#include "runtime/network/Transport.h"

#include <algorithm>
#include <vector>

namespace ccc::net {

class Pool {
public:
  /// It holds nothing at first, and never more than `limitBytes`.
  Pool(Transport &transport, uint32_t bufferBytes, uint64_t limitBytes)
      : transport(transport), bytesEach(bufferBytes), limitBytes(limitBytes) {}

  uint32_t bufferBytes() const { return bytesEach; }
  /// Grows to `count` buffers, and some to spare. Calls take turns, so the
  /// largest request is enough for all.
  Status provide(uint64_t count);

  /// Leaves out some that are kept for messages that have been granted. Those
  /// finish whatever else waits, and free their receivers' buffers too.
  size_t available() const { return free.size() - std::min(free.size(), kept); }
  bool hasOneForGranted() const { return !free.empty(); }
  /// The one that was given back last, and is still in the cache. There must be
  /// one.
  Payload take() {
    Payload buffer = free.back();
    free.pop_back();
    return buffer;
  }
  void giveBack(Payload buffer) { free.push_back(buffer); }

  /// Counts a buffer that is taken before a row needs it, and so may be held
  /// for long. Half of the spare ones may be.
  bool tryToTakeEarly() {
    bool allowed = early < spare / 2 && available() > 0;
    early += allowed;
    return allowed;
  }
  void noLongerEarly() { --early; }

private:
  struct Slab {
    Mapping memory;
    std::unique_ptr<Region> region;
  };

  Transport &transport;
  uint32_t bytesEach;
  uint64_t limitBytes;
  uint64_t size = 0;
  uint64_t spare = 0;
  size_t kept = 0;
  uint64_t early = 0;
  std::vector<Slab> slabs;
  std::vector<Payload> free;
};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_POOL_H
