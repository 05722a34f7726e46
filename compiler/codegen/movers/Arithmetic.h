// The element arithmetic of a reduction, as docs/numerics.md states it. It is
// emitted in the arith and vector dialects alone and knows nothing of memory or
// loops, so that every target computes the same bits from one description.
//
// A reduction is `finish(combine(...combine(widen(a), widen(b))...,
// widen(z)))`. Packed values are vectors of i8 that hold elements as memory
// does, and are a multiple of the element size and of 4 bytes long.
// Accumulators are opaque.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_ARITHMETIC_H
#define CCC_COMPILER_CODEGEN_MOVERS_ARITHMETIC_H

#include "format/Element.h"

#include "mlir/IR/Builders.h"

namespace ccc {

using Values = llvm::SmallVector<mlir::Value, 8>;

struct Reduction {
  ElementType type;
  Operator op;
};

class Arithmetic {
public:
  /// `divisor` is an i64 from 1 to 2^24; what an average needs of it is emitted
  /// here, once. Without `convertsF16`, f16 is converted by integer operations.
  Arithmetic(mlir::ImplicitLocOpBuilder &builder, Reduction reduction,
             mlir::Value divisor, bool convertsF16);

  Values widen(mlir::ValueRange packed);
  Values combine(mlir::ValueRange left, mlir::ValueRange right);
  /// Divides an average, makes NaNs canonical, rounds and packs.
  Values finish(mlir::ValueRange accumulators);

private:
  mlir::Type accumulatorType();
  mlir::Type quotientType();
  mlir::Value combineOne(mlir::Value left, mlir::Value right);
  mlir::Value divide(mlir::Value sum);

  mlir::ImplicitLocOpBuilder &b;
  ElementTraits element;
  Operator op;
  bool convertsF16;
  /// Of `quotientType()`.
  mlir::Value divisor;
};

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_ARITHMETIC_H
