// A rank's rows as the general kernel reads them from device memory. They mean
// what format/Rows.h says, and do not change while a kernel may read them.
// Every array is aligned to 16 bytes.

#ifndef CCC_FORMAT_KERNEL_TABLES_H
#define CCC_FORMAT_KERNEL_TABLES_H

#include "format/kernel/Wire.h"

#include <cstdint>

namespace ccc::kernel {

/// What a block's shared memory has room for.
inline constexpr uint32_t kMostOperands = 128;
inline constexpr uint32_t kMostRowsInStep = 1024;

/// Where a chunk lies. For scratch, `block` is the chunk's number.
struct Place {
  /// A Buffer.
  uint32_t buffer = 0;
  uint32_t block = 0;
  uint32_t part = 0;
  uint32_t unused = 0;
};

struct Operand {
  /// As many Places as the row is wide, or 0 for a link.
  Address places = 0;
  Link link;
  /// How often the row has used the link already.
  uint32_t ahead = 0;
  /// 1 if the row does not use the link again.
  uint32_t isLastUse = 0;
  uint32_t site = 0;
  uint32_t unused = 0;
};

enum RowFlag : uint32_t {
  kFinal = 1,
  /// These three say which protocols its links have; `direct` is simple here.
  kHasSimple = 2,
  kHasLL = 4,
  kHasLL128 = 8,
  kGuarded = 16,
  /// Guard::above.
  kGuardAbove = 32,
  /// The plan has several lanes with steps. A message may then be all that
  /// orders this row's use of a chunk with another block's.
  kBesideLanes = 64,
};

struct Row {
  /// The sources, then the destinations.
  Address operands = 0;
  /// `width` Places in the input or output, which give the extents.
  Address shape = 0;
  /// `afterCount` uint32_t: positions of rows within the step.
  Address after = 0;
  /// The Place of `lentChunk`, or 0 if the row has none.
  Address lent = 0;
  uint32_t sources = 0;
  uint32_t destinations = 0;
  uint32_t width = 0;
  uint32_t afterCount = 0;
  /// RowFlags.
  uint32_t flags = 0;
  uint32_t unused = 0;
  uint64_t guardBytes = 0;
  Place guardPlace;
};

struct Wait {
  /// A position among the call's Lanes, and that lane's `stepCount`.
  uint32_t lane = 0;
  uint32_t stepCount = 0;
  uint32_t steps = 0;
  uint32_t previousTile = 0;
};

struct Step {
  Address rows = 0;
  Address waits = 0;
  uint32_t rowCount = 0;
  uint32_t waitCount = 0;
  uint32_t slice = 0;
  uint32_t unused = 0;
};

/// One block's work: a lane, with at least one step, of one channel.
struct Lane {
  Address steps = 0;
  /// An Operand for each `direct` link that the lane sends on. The call ends
  /// only when their messages have been consumed.
  Address lenders = 0;
  /// Slice s of chunk c is at `(c * slices + s) * longestSlice`.
  Address scratch = 0;
  uint32_t stepCount = 0;
  uint32_t lenderCount = 0;
  /// These three are the Plan's.
  uint32_t share = 0;
  uint32_t slices = 1;
  uint32_t width = 1;
  /// A multiple of kPackBytes.
  uint32_t longestSlice = 0;
  /// 1 if some Wait names this lane.
  uint32_t isAwaited = 0;
  uint32_t unused = 0;
  uint64_t unusedToo = 0;
};

static_assert(sizeof(Place) == 16 && sizeof(Operand) == 80 &&
              sizeof(Row) == 80 && sizeof(Wait) == 16 && sizeof(Step) == 32 &&
              sizeof(Lane) == 64);

} // namespace ccc::kernel

#endif // CCC_FORMAT_KERNEL_TABLES_H
