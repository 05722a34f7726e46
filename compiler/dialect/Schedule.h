// The header that `sched.algorithm` and `plan.program` share:
//
//   [private] @name(%in, %out, %radix = 4) allreduce chunks(...) requires(...)
//
// A program has no buffer arguments.

#ifndef CCC_COMPILER_DIALECT_SCHEDULE_H
#define CCC_COMPILER_DIALECT_SCHEDULE_H

#include "format/Collective.h"

#include "mlir/IR/OpImplementation.h"

namespace ccc {

mlir::ParseResult parseSchedule(mlir::OpAsmParser &parser,
                                mlir::OperationState &state);
void printSchedule(mlir::OpAsmPrinter &printer, mlir::Operation *op);
/// `hasBuffers` is false for a program.
mlir::LogicalResult verifySchedule(mlir::Operation *op, bool hasBuffers);
void nameScheduleArguments(mlir::Region &region, mlir::ArrayAttr parameters,
                           mlir::OpAsmSetValueNameFn set);

/// Parses `{ ... }` into one block, even if it is empty.
mlir::ParseResult
parseBlock(mlir::OpAsmParser &parser, mlir::OperationState &state,
           llvm::ArrayRef<mlir::OpAsmParser::Argument> arguments = {});
void printBlock(mlir::OpAsmPrinter &printer, mlir::Region &region);

} // namespace ccc

#endif // CCC_COMPILER_DIALECT_SCHEDULE_H
