// Emits the general kernel's part in forwarding; see
// format/kernel/Forwarding.h.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_TABLEOFLENGTHS_H
#define CCC_COMPILER_CODEGEN_KERNELS_TABLEOFLENGTHS_H

#include "compiler/codegen/kernels/BlockState.h"
#include "compiler/codegen/kernels/Watch.h"

namespace ccc::kernels {

/// For a block's first warp, once it has the call. It does nothing unless the
/// call has a ForwardingOp.
void emitTableOfLengths(Gpu &gpu, Watch &watch, Record<BlockState> shared,
                        const Int &isFirstBlock);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_TABLEOFLENGTHS_H
