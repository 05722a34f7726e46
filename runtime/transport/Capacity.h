// What the slots of links on host memory hold.

#ifndef CCC_RUNTIME_TRANSPORT_CAPACITY_H
#define CCC_RUNTIME_TRANSPORT_CAPACITY_H

#include "format/Limits.h"
#include "format/Rows.h"

namespace ccc {

/// The fewest that a link within a node has.
inline constexpr uint32_t kHostSlots = 16;

/// The shortest payload that is written once for several readers (FanOut.h).
inline constexpr uint64_t kShortestFanOut = 16384;

/// `allRemote` says that no two ranks of the job share memory. Each message
/// then costs a system call or a round trip, so they are as long as leaves a
/// few of them in a core's own cache.
constexpr uint64_t hostSlotBytes(Protocol protocol, bool allRemote) {
  if (protocol == Protocol::LL)
    return 2 << 10;
  return allRemote ? 256 << 10 : 32 << 10;
}

/// For each of `width` chunks: whole cache lines, or else whole elements.
constexpr uint64_t hostSliceBytes(uint64_t slotBytes, uint32_t width) {
  constexpr uint64_t kLine = 64, kWidestElement = 16;
  static_assert(hostSlotBytes(Protocol::LL, false) / limits::kWidth >=
                kWidestElement);
  uint64_t room = slotBytes / width;
  uint64_t unit = room >= kLine ? kLine : kWidestElement;
  return room / unit * unit;
}

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_CAPACITY_H
