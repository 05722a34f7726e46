// What the general kernel does between the passes of a plan that forwards; see
// format/Forwarding.h. A kernel can do this if it has every operator.
//
// The table is of Extents in device memory. There, `offset` is the length of
// the block, and `cut` is of as much as is forwarded.

#ifndef CCC_FORMAT_KERNEL_FORWARDING_H
#define CCC_FORMAT_KERNEL_FORWARDING_H

#include "format/kernel/Wire.h"

#include <cstdint>

namespace ccc::kernel {

/// Values of Call::op, whose `divisor` is then the offset of a Forwarding in
/// the work.
enum ForwardingOp : uint32_t {
  /// A call without lanes, which copies its extents to the start of the table.
  kFillsTable = 0x100,
  /// Its rows' shapes are entries of the table, and it runs for as many tiles
  /// as
  /// those need. It first checks the arrivals.
  kFollowsTable,
};

/// A block that a row stores to the output. The two entries of the table must
/// give it the same length.
struct Arrival {
  uint32_t noted = 0;
  uint32_t expected = 0;
  /// The rank whose input it was.
  uint32_t sender = 0;
};

struct Forwarding {
  Address table = 0;
  Address arrivals = 0;
  /// In pinned host memory, or 0 if no proxy needs the lengths. It is a
  /// uint64_t for each entry, and then one that the kernel sets once it has
  /// written the `cut.bytes` of the noted ones. The proxy clears that before it
  /// relays the call's first message.
  Address notice = 0;
  /// These two are ForwardingPasses'.
  uint32_t givenEntries = 0;
  uint32_t entries = 0;
  uint32_t arrivalCount = 0;
  uint32_t slices = 1;
};

static_assert(sizeof(Arrival) == 12 && sizeof(Forwarding) == 40);

} // namespace ccc::kernel

#endif // CCC_FORMAT_KERNEL_FORWARDING_H
