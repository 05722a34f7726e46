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

/// What a target's own instructions convert. Integer operations do the rest,
/// and the bits are the same either way.
struct Conversions {
  /// To and from f32.
  bool f16 = false;
  /// From f32, a pair at a time, with denormals kept.
  bool bf16 = false;
  /// Whether those narrow the canonical NaN to the canonical NaN. If not, they
  /// may return any NaN, which is then replaced.
  bool keepsNaNs = true;
};

/// The same bits, cut into other lanes.
mlir::Value reinterpret(mlir::ImplicitLocOpBuilder &b, mlir::Value vector,
                        mlir::Type element);
mlir::Value canonicaliseNaNs(mlir::ImplicitLocOpBuilder &b, mlir::Value floats);

/// From the bits of f16 or bf16, in a vector of i16, to f32, lane by lane.
mlir::Value widenHalves(mlir::ImplicitLocOpBuilder &b, mlir::Value halves,
                        ElementType type, Conversions conversions);
/// The reverse. It rounds as a reduction does, and makes NaNs canonical.
mlir::Value roundToHalves(mlir::ImplicitLocOpBuilder &b, mlir::Value floats,
                          ElementType type, Conversions conversions);

class Arithmetic {
public:
  /// `divisor` is an i64 from 1 to 2^24; what an average needs of it is emitted
  /// here, once. A pre-multiplied sum is a sum of operands that are multiplied
  /// already.
  Arithmetic(mlir::ImplicitLocOpBuilder &builder, Reduction reduction,
             mlir::Value divisor, Conversions conversions);

  Values widen(mlir::ValueRange packed);
  Values combine(mlir::ValueRange left, mlir::ValueRange right);
  /// Does nothing unless the operator is Average.
  Values divide(mlir::ValueRange accumulators);
  /// Makes NaNs canonical, rounds and packs.
  Values narrow(mlir::ValueRange accumulators);
  Values finish(mlir::ValueRange accumulators) {
    return narrow(divide(accumulators));
  }

  /// The whole sum of two packed operands, undivided. Only for f16 and bf16, on
  /// a target that adds them natively and keeps their denormals.
  Values addPacked(mlir::ValueRange left, mlir::ValueRange right);

private:
  mlir::Type accumulatorType();
  mlir::Type quotientType();
  mlir::Value truthsOf(mlir::Value packed);
  mlir::Value combineOne(mlir::Value left, mlir::Value right);
  mlir::Value divideOne(mlir::Value sum);
  /// Takes the accumulators of one packed vector.
  mlir::Value narrowOne(mlir::ValueRange accumulators);

  mlir::ImplicitLocOpBuilder &b;
  ElementTraits element;
  Operator op;
  Conversions conversions;
  /// Of `quotientType()`.
  mlir::Value divisor;
};

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_ARITHMETIC_H
