// Each function takes a power of two out of its argument, and sums a Taylor
// series on what is left. MLIR's own approximations are only for f32, and need
// a fused multiply-add, which x86-64-v2 lacks.

#include "compiler/codegen/movers/Elementary.h"

#include "compiler/codegen/movers/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;

namespace ccc {
namespace {

struct Precision {
  unsigned fractionBits;
  int bias;
  /// Add up to ln 2. The first is so short that its product with any exponent
  /// is exact.
  double ln2High, ln2Low;
  /// Of the two series. The next term is below a tenth of the last place.
  int exponentialTerms, logarithmTerms;

  /// 2 to this power overflows, and to its negative rounds to 0.
  double exponentLimit() const { return bias + fractionBits + 2; }
};

constexpr Precision kSingle = {23, 127, 0x1.62e4p-1, 0x1.7f7d1cp-20, 7, 4};
constexpr Precision kDouble = {52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33,
                               13, 10};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A vector of floats with operators, so that formulas read as such.
class Reals {
public:
  Reals(ImplicitLocOpBuilder &builder, Value vector)
      : b(&builder), value(vector) {}

  Value get() const { return value; }
  const Precision &precision() const {
    return type().getElementTypeBitWidth() == 32 ? kSingle : kDouble;
  }
  Reals constant(double number) const {
    Attribute lane = b->getFloatAttr(type().getElementType(), number);
    return with(
        arith::ConstantOp::create(*b, DenseElementsAttr::get(type(), lane)));
  }

  Reals operator+(Reals other) const { return apply<arith::AddFOp>(other); }
  Reals operator-(Reals other) const { return apply<arith::SubFOp>(other); }
  Reals operator*(Reals other) const { return apply<arith::MulFOp>(other); }
  Reals operator/(Reals other) const { return apply<arith::DivFOp>(other); }
  Reals operator+(double n) const { return *this + constant(n); }
  Reals operator-(double n) const { return *this - constant(n); }
  Reals operator*(double n) const { return *this * constant(n); }
  // These are false for NaN.
  Value operator<(double n) const { return is(arith::CmpFPredicate::OLT, n); }
  Value operator>(double n) const { return is(arith::CmpFPredicate::OGT, n); }
  Value equals(double n) const { return is(arith::CmpFPredicate::OEQ, n); }
  Value isNaN() const { return is(arith::CmpFPredicate::UNO, 0); }
  Value isZeroOrNaN() const { return is(arith::CmpFPredicate::UEQ, 0); }

  /// `condition ? other : *this`.
  Reals unless(Value condition, Reals other) const {
    return with(arith::SelectOp::create(*b, condition, other.value, value));
  }
  /// NaN becomes `-limit`.
  Reals within(double limit) const {
    return constant(-limit)
        .unless(*this > -limit, *this)
        .unless(*this > limit, constant(limit));
  }
  Reals rounded() const { return with(LLVM::RoundEvenOp::create(*b, value)); }
  Reals magnitude() const { return with(LLVM::FAbsOp::create(*b, value)); }
  Reals withSignOf(Reals other) const { return apply<LLVM::CopySignOp>(other); }

  /// For whole numbers that are exponents of normal ones.
  Reals powerOfTwo() const {
    // In the sum, the last place is a unit.
    Reals biased = *this + (unitOfLastPlace() + precision().bias);
    return fromBits(arith::ShLIOp::create(*b, biased.bits(),
                                          integer(precision().fractionBits)));
  }
  /// For positive, normal numbers: the whole number that leaves
  /// `*this / 2^result` between the square roots of 1/2 and of 2, and that
  /// quotient.
  std::pair<Reals, Reals> split() const {
    Value width = integer(precision().fractionBits);
    Value above = arith::SubIOp::create(
        *b, bits(), constant(std::numbers::sqrt2 / 2).bits());
    Value exponent = arith::ShRSIOp::create(*b, above, width);
    Reals origin = constant(1.5 * unitOfLastPlace());
    return {fromBits(arith::AddIOp::create(*b, origin.bits(), exponent)) -
                origin,
            fromBits(arith::SubIOp::create(
                *b, bits(), arith::ShLIOp::create(*b, exponent, width)))};
  }
  /// The least number whose last place is 1.
  double unitOfLastPlace() const {
    return std::ldexp(1.0, static_cast<int>(precision().fractionBits));
  }

private:
  VectorType type() const { return cast<VectorType>(value.getType()); }
  Reals with(Value vector) const { return {*b, vector}; }
  template <typename Op>
  Reals apply(Reals other) const {
    return with(Op::create(*b, value, other.value));
  }
  Value is(arith::CmpFPredicate predicate, double n) const {
    return arith::CmpFOp::create(*b, predicate, value, constant(n).value);
  }
  Value bits() const {
    return reinterpret(*b, value,
                       b->getIntegerType(type().getElementTypeBitWidth()));
  }
  Reals fromBits(Value integers) const {
    return with(reinterpret(*b, integers, type().getElementType()));
  }
  Value integer(uint64_t number) const {
    unsigned width = type().getElementTypeBitWidth();
    return arith::ConstantOp::create(
        *b, DenseElementsAttr::get(type().clone(b->getIntegerType(width)),
                                   APInt(width, number)));
  }

  ImplicitLocOpBuilder *b;
  Value value;
};

/// The number `(1 + excess) * 2^exponent`.
struct Power {
  Reals exponent, excess;

  /// `rest` is at most half of ln 2 in magnitude.
  static Power of(Reals exponent, Reals rest) {
    int terms = rest.precision().exponentialTerms;
    auto coefficient = [](int term) {
      double factorial = 1;
      for (int i = 2; i <= term; ++i)
        factorial *= i;
      return 1 / factorial;
    };
    Reals sum = rest.constant(coefficient(terms));
    for (int term = terms - 1; term >= 2; --term)
      sum = sum * rest + coefficient(term);
    return {exponent, rest + rest * rest * sum};
  }
  static Power ofE(Reals x) {
    const Precision &precision = x.precision();
    Reals exponent = (x * std::numbers::log2e).rounded();
    return of(exponent,
              x - exponent * precision.ln2High - exponent * precision.ln2Low);
  }

  /// In two halves, each of which is a normal number.
  Reals value() const {
    Reals half = (exponent * 0.5).rounded();
    return (excess + 1) * half.powerOfTwo() * (exponent - half).powerOfTwo();
  }
};

Reals naturalPower(Reals x) {
  double limit = x.precision().exponentLimit() * std::numbers::ln2;
  return Power::ofE(x.within(limit)).value().unless(x.isNaN(), x);
}

Reals binaryPower(Reals x) {
  Reals bounded = x.within(x.precision().exponentLimit());
  Reals exponent = bounded.rounded();
  return Power::of(exponent, (bounded - exponent) * std::numbers::ln2)
      .value()
      .unless(x.isNaN(), x);
}

/// Beyond this, e^x and 1 are too far apart for their sum to show the smaller.
constexpr double kNegligibleExponent = 40;

Reals smallPowerLessOne(Reals x) {
  Power power = Power::ofE(x.within(kNegligibleExponent));
  Reals scale = power.exponent.powerOfTwo();
  return (scale * power.excess + (scale - 1)).unless(x.isZeroOrNaN(), x);
}

Reals powerLessOne(Reals x) {
  return smallPowerLessOne(x).unless(x > kNegligibleExponent, naturalPower(x));
}

Reals hyperbolicTangent(Reals x) {
  Reals excess = smallPowerLessOne(x.magnitude() * 2);
  return (excess / (excess + 2)).withSignOf(x);
}

/// The number `2^exponent * e^rest`, unless it is not positive and finite.
struct Logarithm {
  Reals exponent, rest;

  static Logarithm of(Reals x) {
    const Precision &precision = x.precision();
    Value isDenormal = x < std::ldexp(1.0, 1 - precision.bias);
    auto [exponent, near1] =
        x.unless(isDenormal, x * x.unitOfLastPlace()).split();
    // ln(1 + f) is 2 * (s + s^3 / 3 + s^5 / 5 + ...), and 2 * s is f - s * f.
    Reals f = near1 - 1, s = f / (f + 2), square = s * s;
    Reals sum = square * (2.0 / (2 * precision.logarithmTerms + 1));
    for (int term = precision.logarithmTerms - 1; term >= 1; --term)
      sum = (sum + 2.0 / (2 * term + 1)) * square;
    return {exponent.unless(isDenormal, exponent - precision.fractionBits),
            f - s * (f - sum)};
  }

  Reals natural() const {
    const Precision &precision = rest.precision();
    return exponent * precision.ln2High + (rest + exponent * precision.ln2Low);
  }
};

Reals withEdgesOfLogarithm(Reals usual, Reals x) {
  return x.constant(std::numeric_limits<double>::quiet_NaN())
      .unless(x > 0, usual)
      .unless(x.equals(0), x.constant(-kInfinity))
      .unless(x.equals(kInfinity), x);
}

Reals naturalLogarithm(Reals x) {
  return withEdgesOfLogarithm(Logarithm::of(x).natural(), x);
}

Reals binaryLogarithm(Reals x) {
  auto [exponent, rest] = Logarithm::of(x);
  return withEdgesOfLogarithm(exponent + rest * std::numbers::log2e, x);
}

Reals logarithmOfOneMore(Reals x) {
  Reals sum = x + 1, lost = x - (sum - 1);
  return withEdgesOfLogarithm(Logarithm::of(sum).natural() + lost / sum, sum)
      .unless(sum.equals(1), x);
}

} // namespace

Value emitElementary(ImplicitLocOpBuilder &b, StringRef op, Value argument) {
  auto *function = llvm::StringSwitch<Reals (*)(Reals)>(op)
                       .Case("math.exp", naturalPower)
                       .Case("math.exp2", binaryPower)
                       .Case("math.expm1", powerLessOne)
                       .Case("math.tanh", hyperbolicTangent)
                       .Case("math.log", naturalLogarithm)
                       .Case("math.log2", binaryLogarithm)
                       .Case("math.log1p", logarithmOfOneMore)
                       .Default(nullptr);
  return function ? function({b, argument}).get() : Value();
}

} // namespace ccc
