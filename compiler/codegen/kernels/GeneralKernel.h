// The kernel that runs any rows, from the tables of format/kernel/Tables.h.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_GENERALKERNEL_H
#define CCC_COMPILER_CODEGEN_KERNELS_GENERALKERNEL_H

#include "compiler/codegen/kernels/Kernels.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace ccc::kernels {

void addGeneralKernel(Vendor vendor, mlir::ModuleOp module,
                      const KernelRequest &request);

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_GENERALKERNEL_H
