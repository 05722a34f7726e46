// Emits where a call's chunks lie, for the general kernel.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H
#define CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H

#include "compiler/codegen/kernels/BlockState.h"
#include "compiler/codegen/kernels/Gpu.h"

namespace ccc::kernels {

/// In the parameter, or wherever it overflowed to.
Pointer findWork(Gpu &gpu);

/// Bytes of a block.
struct Window {
  Int offset;
  /// 32 bits.
  Int bytes;
};

/// The slice that a warp is at, of its lane's share.
class Chunks {
public:
  Chunks(Gpu &gpu, Record<BlockState> shared, Record<WarpState> own)
      : gpu(gpu), shared(shared), call(shared.part(&BlockState::call)),
        lane(shared.part(&BlockState::lane)), own(own) {}

  Int isUneven() const;
  /// 1 if the call has kernel::kNarrowed, and otherwise 0.
  Int isNarrowed() const;
  Int isFirstSlice() const { return (tile() == 0) & (slice() == 0); }
  /// These two take a place in the input or the output.
  Int blockBytes(Record<kernel::Place> place) const;
  Window windowOf(Record<kernel::Place> place) const;
  Int addressOf(Record<kernel::Place> place, const Window &window) const;
  /// Where `peer` can read the slice of `place`, or 0.
  Int lend(Record<kernel::Place> place, const Int &peer) const;

private:
  Int tile() const { return own[&WarpState::tile]; }
  /// Within the tile.
  Int slice() const { return own[&WarpState::slice]; }
  Record<kernel::Extent> extentOf(Record<kernel::Place> place) const;
  /// In the order of the fields of kernel::Cut.
  std::array<Int, 4> cutOf(Record<kernel::Place> place) const;

  Gpu &gpu;
  Record<BlockState> shared;
  Record<kernel::Call> call;
  Record<kernel::Lane> lane;
  Record<WarpState> own;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_CHUNKS_H
