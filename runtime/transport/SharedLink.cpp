#include "runtime/transport/SharedLink.h"

#include <algorithm>
#include <bit>

namespace ccc {

uint32_t SharedLink::slotsFor(uint32_t depth) {
  // A sender reads its credits, a cache miss, once a turn of the ring.
  return std::bit_ceil(std::max(depth, kHostSlots));
}

uint32_t SharedLink::slotBytesFor(Protocol protocol) {
  uint64_t lines = 1;
  if (protocol == Protocol::LL)
    lines += (capacity(protocol) + kInLaterLine - 1) / kInLaterLine;
  // Whole pairs of lines, so that fetching one slot does not steal the next.
  return static_cast<uint32_t>((lines + lines % 2) * kLine);
}

size_t SharedLink::ringBytes(Protocol protocol, uint32_t slots) {
  return sizeof(Credits) + size_t{slots} * slotBytesFor(protocol);
}

size_t SharedLink::regionBytes(Protocol protocol, uint32_t slots) {
  static_assert(kBufferStride >= capacity(Protocol::Simple));
  return 2 * (ringBytes(protocol, slots) +
              (protocol == Protocol::Simple ? slots * kBufferStride : 0));
}

/// 0 for the link from the lower rank to the higher, and 1 for the other.
static uint32_t wayOf(const LinkEnd &end, uint32_t ownRank) {
  return (end.direction == Direction::Send) == (ownRank > end.peer);
}

SharedLink::SharedLink(const LinkEnd &end, uint32_t ownRank, std::byte *region,
                       uint32_t slotCount, Doorbell &peerBell,
                       SharedLink *reverse)
    : peerBell(&peerBell), slotMask(slotCount - 1),
      slotBytes(slotBytesFor(end.protocol)), ownEnd(end),
      free(wayOf(end, ownRank) * slotCount, slotCount), reverse(reverse) {
  size_t ring = ringBytes(end.protocol, slotCount);
  std::byte *own = region + wayOf(end, ownRank) * ring;
  credits = reinterpret_cast<Credits *>(own);
  slots = own + sizeof(Credits);
  buffers = region + 2 * ring;
}

void SharedLink::collectCredits() {
  // Pairs with `release`: the receiver has finished with those slots.
  uint64_t drained = credits->drained.load(std::memory_order_acquire);
  for (; ownEnd.protocol == Protocol::Simple && knownDrained < drained;
       ++knownDrained)
    if (uint16_t number = credits->returned[knownDrained & slotMask];
        number != kNoBuffer)
      free.addCold(number);
  // It is 0 until the first credit.
  knownDrained = std::max(knownDrained, drained);
}

uint16_t SharedLink::trade(uint16_t justRead) {
  if (!free.hasCold())
    collectCredits();
  return free.hasCold() ? free.trade(justRead) : justRead;
}

} // namespace ccc
