// Builds the Converters of format/Movers.h.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_HOSTCONVERTERS_H
#define CCC_COMPILER_CODEGEN_MOVERS_HOSTCONVERTERS_H

#include "compiler/codegen/movers/HostMovers.h"

#include "mlir/IR/Builders.h"

namespace ccc {

/// Both ways for each wire type, at the builder's place in a module.
void emitHostConverters(mlir::ImplicitLocOpBuilder &b, VectorUnit unit);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_HOSTCONVERTERS_H
