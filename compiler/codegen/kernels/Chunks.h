// Emits where a call's chunks lie, for the general kernel.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H
#define CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H

#include "compiler/codegen/kernels/Gpu.h"
#include "format/kernel/Launch.h"
#include "format/kernel/Tables.h"

namespace ccc::kernels {

/// In the parameter, or wherever it overflowed to.
Pointer findWork(Gpu &gpu);

/// Bytes of a block.
struct Window {
  Int offset;
  /// 32 bits.
  Int bytes;
};

/// One slice of one lane's share.
class Chunks {
public:
  /// `slice` counts from the tile's start.
  Chunks(Gpu &gpu, Record<kernel::Call> call, Record<kernel::Lane> lane,
         const Int &tile, const Int &slice)
      : gpu(gpu), call(call), lane(lane), tile(tile), slice(slice) {}

  Int isUneven() const;
  Int isFirstSlice() const { return (tile == 0) & (slice == 0); }
  /// These two take a place in the input or the output.
  Int blockBytes(Record<kernel::Place> place) const;
  Window windowOf(Record<kernel::Place> place) const;
  Int addressOf(Record<kernel::Place> place, const Window &window) const;
  /// Where `peer` can read the slice of `place`, or 0.
  Int lend(Record<kernel::Place> place, const Int &peer) const;

private:
  Record<kernel::Extent> extentOf(Record<kernel::Place> place) const;
  /// In the order of the fields of kernel::Cut.
  std::array<Int, 4> cutOf(Record<kernel::Place> place) const;

  Gpu &gpu;
  Record<kernel::Call> call;
  Record<kernel::Lane> lane;
  Int tile;
  Int slice;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H
