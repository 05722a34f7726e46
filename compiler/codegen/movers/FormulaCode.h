// Emits an operator that a schedule file defines, as docs/operators.md states
// it. Like Arithmetic, it serves every target, and knows nothing of memory.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_FORMULACODE_H
#define CCC_COMPILER_CODEGEN_MOVERS_FORMULACODE_H

#include "compiler/codegen/movers/Arithmetic.h"
#include "compiler/dialect/Formula.h"

namespace ccc {

/// Combines two vectors that hold elements as memory does, and are a multiple
/// of 16 bytes long. The result has their type. No bits make it trap.
mlir::Value emitFormula(mlir::ImplicitLocOpBuilder &b, const Formula &formula,
                        Conversions conversions, mlir::Value left,
                        mlir::Value right);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_FORMULACODE_H
