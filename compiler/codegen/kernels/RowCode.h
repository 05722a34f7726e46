// Emits one warp's try at one row of the general kernel.
//
// Each warp of the row's crew finds out for itself that the row is ready, and
// moves its part. The last to finish tells the peers. So a row needs no
// barrier, and no warp waits for a row that is not ready.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_ROWCODE_H
#define CCC_COMPILER_CODEGEN_KERNELS_ROWCODE_H

#include "compiler/codegen/kernels/Chunks.h"
#include "compiler/codegen/kernels/Mover.h"

namespace ccc::kernels {

struct StepContext {
  Record<BlockState> shared;
  Record<WarpState> own;
  bool reduces = true;
  llvm::ArrayRef<Formula> formulas;
};

/// `index` is the row's in its step. `ifRan` follows if the warp did its part
/// now.
void emitRowAttempt(Gpu &gpu, Watch &watch, const StepContext &step,
                    const Int &index, const Watch::Spin &spin, Body ifRan);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_ROWCODE_H
