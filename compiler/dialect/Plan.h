// The `plan` dialect: what the passes transform and bytecode is made from.

#ifndef CCC_COMPILER_DIALECT_PLAN_H
#define CCC_COMPILER_DIALECT_PLAN_H

#include "compiler/dialect/Sched.h"

#include "compiler/dialect/PlanDialect.h.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/PlanOps.h.inc"

namespace ccc::plan {

inline RowKind kindOf(RowOp row) {
  return static_cast<RowKind>(row.getKind().number);
}

/// The row that a like, read, take, write, recv or send adds to.
inline RowOp rowOf(mlir::Operation *part) {
  return getTerms(part).front().value.getDefiningOp<RowOp>();
}

} // namespace ccc::plan

#endif // CCC_COMPILER_DIALECT_PLAN_H
