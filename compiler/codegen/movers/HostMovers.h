// Builds the host movers of format/Movers.h for one kind of vector unit, in the
// arith, vector and scf dialects, with the LLVM dialect for pointers.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_HOSTMOVERS_H
#define CCC_COMPILER_CODEGEN_MOVERS_HOSTMOVERS_H

#include "compiler/dialect/Formula.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <cstdint>
#include <span>

namespace ccc {

struct VectorUnit {
  /// Of a register: 16, 32 or 64.
  uint32_t bytes = 16;
  bool convertsF16 = false;
  /// Loads and stores take a mask with a bit for each byte.
  bool masksBytes = false;
};

/// Without `reductions`, only the copies and the formulas. The loops are
/// unrolled and their invariants hoisted already, so the module needs no
/// optimiser.
mlir::OwningOpRef<mlir::ModuleOp>
buildHostMovers(mlir::MLIRContext &context, VectorUnit unit, bool reductions,
                std::span<const Formula> formulas = {});

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_HOSTMOVERS_H
