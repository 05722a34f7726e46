// Translates a `plan.program` into the planner's bytecode.

#ifndef CCC_COMPILER_CODEGEN_PLANNER_BYTECODE_H
#define CCC_COMPILER_CODEGEN_PLANNER_BYTECODE_H

#include "compiler/dialect/Plan.h"
#include "format/Program.h"

namespace ccc {

/// A proxy program must directly follow its planner. Failures are reported as
/// MLIR diagnostics.
mlir::FailureOr<Program> emitBytecode(plan::ProgramOp source);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_PLANNER_BYTECODE_H
