#include "runtime/transport/SharedLink.h"

#include <algorithm>
#include <bit>

namespace ccc {

static_assert(SharedLink::kStagingBytes > SharedLink::capacity(Protocol::LL));

uint32_t SharedLink::slotsFor(uint32_t depth) {
  // A sender reads its credits, a cache miss, once a turn of the ring.
  constexpr uint32_t kLeastSlots = 16;
  return std::bit_ceil(std::max(depth, kLeastSlots));
}

uint32_t SharedLink::slotBytesFor(Protocol protocol) {
  uint64_t perLine = protocol == Protocol::LL ? kInLaterLine : kLine;
  uint64_t lines = 1 + (capacity(protocol) + perLine - 1) / perLine;
  // Whole pairs of lines, so that fetching one slot does not steal the next.
  return static_cast<uint32_t>((lines + lines % 2) * kLine);
}

size_t SharedLink::regionBytes(Protocol protocol, uint32_t slots) {
  return sizeof(Credits) + size_t{slots} * slotBytesFor(protocol);
}

SharedLink::SharedLink(const LinkEnd &end, std::byte *region, uint32_t slots,
                       Doorbell &peerBell)
    : slots(region + sizeof(Credits)),
      credits(reinterpret_cast<Credits *>(region)), peerBell(&peerBell),
      slotMask(slots - 1), slotBytes(slotBytesFor(end.protocol)), ownEnd(end) {}

} // namespace ccc
