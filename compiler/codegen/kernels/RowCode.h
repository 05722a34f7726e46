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

/// What holds for all the rows that a warp tries in one step.
struct StepContext {
  Record<kernel::Call> call;
  Record<kernel::Lane> lane;
  Record<kernel::Track> track;
  Pointer callNumber;
  Chunks chunks;
  /// In shared memory: the warp's MoverOperands, and a word for each row of the
  /// step, zero at first.
  Pointer operands;
  Pointer marks;
  Crew crew;
  bool reduces = true;
};

/// `ifRan` follows if the warp did its part now.
void emitRowAttempt(Gpu &gpu, Watch &watch, const StepContext &step,
                    Record<kernel::Row> rows, const Int &index,
                    const Watch::Spin &spin, Body ifRan);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_ROWCODE_H
