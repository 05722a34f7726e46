// The shared memory of a block of the general kernel.
//
// All that the kernel must remember while a mover runs is kept here and loaded
// where it is used. The mover needs the registers, and unlike a cache this
// memory survives an acquire.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_BLOCKSTATE_H
#define CCC_COMPILER_CODEGEN_KERNELS_BLOCKSTATE_H

#include "format/kernel/Emulated.h"
#include "format/kernel/Launch.h"
#include "format/kernel/Tables.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace ccc::kernels {

/// Only its own warp uses it.
struct alignas(kernel::kPackBytes) WarpState {
  /// The MoverOperands of the chunk that is being moved.
  std::array<std::byte, size_t{kernel::kMostOperands} * kernel::kPackBytes>
      operands;
  /// Positions in the track and in the lane.
  uint32_t call;
  uint32_t tile;
  uint32_t step;
  /// The offset of this step's marks.
  uint32_t marks;
  /// These three are the Step's.
  kernel::Address rows;
  uint32_t rowCount;
  uint32_t slice;
  /// The warp's rows are `firstRow`, and every `crews`th after it.
  uint32_t firstRow;
  uint32_t crews;
  uint32_t rowsLeft;
  /// How many warps share each of those rows, and its position among them.
  uint32_t crewSize;
  uint32_t member;
};

/// A word for each row of a step.
inline constexpr uint32_t kMarkBytes = 4;
inline constexpr uint32_t kMarksBytes = kernel::kMostRowsInStep * kMarkBytes;

struct BlockState {
  std::array<WarpState, kernel::kMostThreads / 32> warps;
  /// Steps use two arrays in turn, so that a warp can clear the next while
  /// others still use the last.
  std::array<std::byte, size_t{2} * kMarksBytes> marks;
  /// The first warp writes these six before a barrier.
  kernel::Track track;
  kernel::Call call;
  kernel::Lane lane;
  /// Only for a pre-multiplied sum. Its `bits` repeat the element.
  kernel::Factor factor;
  /// Only for kernel::kFollowsTable: the table.
  kernel::Address lengths;
  uint32_t callNumber;
  uint32_t gaveUp;
};
static_assert(sizeof(BlockState) <= kernel::kSharedBytes);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_BLOCKSTATE_H
