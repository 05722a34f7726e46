// The rules for calls of algorithms and index functions. MLIR checks them once
// every op of the module is sound, with one table of its names.

#ifndef CCC_COMPILER_DIALECT_CALLVERIFIERS_H
#define CCC_COMPILER_DIALECT_CALLVERIFIERS_H

#include "mlir/IR/SymbolTable.h"

namespace ccc::sched {

mlir::LogicalResult verifyCallsIn(mlir::Operation *top,
                                  mlir::SymbolTableCollection &symbols);

/// For each op that stands at the top of a file and may have calls within it.
template <typename Op>
struct Caller : mlir::SymbolUserOpInterface::ExternalModel<Caller<Op>, Op> {
  mlir::LogicalResult
  verifySymbolUses(mlir::Operation *op,
                   mlir::SymbolTableCollection &symbols) const {
    return verifyCallsIn(op, symbols);
  }
};

} // namespace ccc::sched

#endif // CCC_COMPILER_DIALECT_CALLVERIFIERS_H
