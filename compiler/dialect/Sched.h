// The `sched` dialect: what authors write.

#ifndef CCC_COMPILER_DIALECT_SCHED_H
#define CCC_COMPILER_DIALECT_SCHED_H

#include "compiler/dialect/Formula.h"
#include "compiler/dialect/OpSyntax.h"
#include "compiler/dialect/Schedule.h"
#include "compiler/dialect/Term.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"

namespace ccc {

namespace sched {
/// Checks that an op's terms say only what may be said where the op stands.
mlir::LogicalResult verifyScope(mlir::Operation *op,
                                llvm::ArrayRef<Term> terms);
mlir::LogicalResult verifyStepNesting(mlir::Operation *op, bool inStep);
} // namespace sched

template <typename Op>
struct InStep : mlir::OpTrait::TraitBase<Op, InStep> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return sched::verifyStepNesting(op, /*inStep=*/true);
  }
};

template <typename Op>
struct OutsideStep : mlir::OpTrait::TraitBase<Op, OutsideStep> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return sched::verifyStepNesting(op, /*inStep=*/false);
  }
};

/// The lane, and the port, of steps that are in no `lane`.
inline constexpr llvm::StringLiteral kMainLane = "main";

} // namespace ccc

#include "compiler/dialect/SchedDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "compiler/dialect/SchedTypes.h.inc"

#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/SchedAttributes.h.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/SchedOps.h.inc"

#endif // CCC_COMPILER_DIALECT_SCHED_H
