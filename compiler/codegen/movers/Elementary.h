// Exponentials and logarithms of vectors of f32 or f64. They use only
// operations that IEEE 754 rounds correctly, and no fused one. So they need no
// library, and every target computes the same bits.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_ELEMENTARY_H
#define CCC_COMPILER_CODEGEN_MOVERS_ELEMENTARY_H

#include "mlir/IR/Builders.h"

namespace ccc {

/// `op` is the name of one in the `math` dialect, such as "math.exp". The
/// result is null if it is not among these functions.
mlir::Value emitElementary(mlir::ImplicitLocOpBuilder &b, llvm::StringRef op,
                           mlir::Value argument);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_ELEMENTARY_H
