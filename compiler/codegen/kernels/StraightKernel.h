// A kernel with the rows of one shape folded in, for short messages.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTKERNEL_H
#define CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTKERNEL_H

#include "compiler/codegen/kernels/Kernels.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace ccc::kernels {

void addStraightKernel(Vendor vendor, mlir::ModuleOp module,
                       const StraightSchedule &schedule);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_STRAIGHTKERNEL_H
