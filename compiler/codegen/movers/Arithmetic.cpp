#include "compiler/codegen/movers/Arithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace ccc {

static VectorType vectorTypeOf(Value vector) {
  return cast<VectorType>(vector.getType());
}

/// As many lanes as `vector` has, of another type.
static VectorType lanesOf(Value vector, Type element) {
  return vectorTypeOf(vector).clone(element);
}

/// The same bits, cut into other lanes.
static Value reinterpret(ImplicitLocOpBuilder &b, Value vector, Type element) {
  VectorType from = vectorTypeOf(vector);
  int64_t bits = from.getNumElements() * from.getElementTypeBitWidth();
  auto to = VectorType::get(bits / element.getIntOrFloatBitWidth(), element);
  return to == from ? vector : vector::BitCastOp::create(b, to, vector);
}

static Value splat(ImplicitLocOpBuilder &b, Value like, const APFloat &value) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(vectorTypeOf(like), value));
}

static Value canonicaliseNaNs(ImplicitLocOpBuilder &b, Value floats) {
  auto type = cast<FloatType>(vectorTypeOf(floats).getElementType());
  Value isNaN =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, floats, floats);
  Value canonical =
      splat(b, floats, APFloat::getQNaN(type.getFloatSemantics()));
  return arith::SelectOp::create(b, isNaN, canonical, floats);
}

namespace {

/// A vector of i32 with operators, so that bit tricks read as formulas.
class Words {
public:
  Words(ImplicitLocOpBuilder &builder, Value vector)
      : b(&builder), value(reinterpret(builder, vector, builder.getI32Type())) {
  }

  Value asIntegers() const { return value; }
  Value asFloats() const { return reinterpret(*b, value, b->getF32Type()); }

  Words constant(uint32_t bits) const {
    auto lanes = DenseElementsAttr::get(vectorTypeOf(value), APInt(32, bits));
    return {*b, arith::ConstantOp::create(*b, lanes)};
  }

  Words operator+(Words other) const { return apply<arith::AddIOp>(other); }
  Words operator|(Words other) const { return apply<arith::OrIOp>(other); }
  Words operator+(uint32_t n) const { return *this + constant(n); }
  Words operator|(uint32_t n) const { return *this | constant(n); }
  Words operator-(uint32_t n) const { return *this + constant(-n); }
  Words operator&(uint32_t n) const {
    return apply<arith::AndIOp>(constant(n));
  }
  Words operator<<(uint32_t n) const {
    return apply<arith::ShLIOp>(constant(n));
  }
  Words operator>>(uint32_t n) const {
    return apply<arith::ShRUIOp>(constant(n));
  }

  /// `*this < bound ? below : otherwise`, for lanes without their top bit.
  Words ifBelow(uint32_t bound, Words below, Words otherwise) const {
    Value less = arith::CmpIOp::create(*b, arith::CmpIPredicate::slt, value,
                                       constant(bound).value);
    return {*b,
            arith::SelectOp::create(*b, less, below.value, otherwise.value)};
  }

  /// Adds what makes dropping the low `bits` round to nearest, ties to even.
  Words roundedAt(uint32_t bits) const {
    Words lowestKept = (*this >> bits) & 1;
    return *this + ((1U << (bits - 1)) - 1) + lowestKept;
  }

private:
  template <typename Op>
  Words apply(Words other) const {
    return {*b, Op::create(*b, value, other.value)};
  }

  ImplicitLocOpBuilder *b;
  Value value;
};

constexpr uint32_t kHighHalf = 0xffff0000;
constexpr uint32_t kF32Infinity = 0x7f800000;
constexpr uint32_t kF16Infinity = 0x7c00;
constexpr uint32_t kF16QuietNaN = 0x7e00;
constexpr uint32_t kF16LeastNormal = 0x0400;
/// How much longer f32's fraction is than f16's, and its exponent's bias
/// larger.
constexpr uint32_t kFractionGap = 13;
constexpr uint32_t kBiasGap = (127 - 15) << 23;

} // namespace

// bf16 is converted with integer operations on every target: LLVM's lowering
// calls a library or flushes denormals. The even and the odd elements get an
// accumulator each, which needs no shuffles.

static void widenBF16(ImplicitLocOpBuilder &b, Value packed, Values &out) {
  Words pairs(b, packed);
  out.push_back((pairs << 16).asFloats());
  out.push_back((pairs & kHighHalf).asFloats());
}

/// NaNs must be canonical, or rounding could carry them into the sign.
static Value narrowBF16(ImplicitLocOpBuilder &b, Value even, Value odd) {
  Words low = Words(b, even).roundedAt(16) >> 16;
  Words high = Words(b, odd).roundedAt(16) & kHighHalf;
  return (low | high).asIntegers();
}

static Value widenF16ByIntegers(ImplicitLocOpBuilder &b, Value packed) {
  Value halves = reinterpret(b, packed, b.getI16Type());
  Words bits(
      b, arith::ExtUIOp::create(b, lanesOf(halves, b.getI32Type()), halves));
  Words magnitude = bits & 0x7fff;

  Value units = arith::SIToFPOp::create(b, lanesOf(halves, b.getF32Type()),
                                        magnitude.asIntegers());
  Words denormal(
      b, arith::MulFOp::create(b, units, splat(b, units, APFloat(0x1p-24F))));
  Words normal = (magnitude << kFractionGap) + kBiasGap;
  Words finite = magnitude.ifBelow(kF16LeastNormal, denormal, normal);
  Words result = magnitude.ifBelow(kF16Infinity, finite, normal | kF32Infinity);
  return (result | ((bits & 0x8000) << 16)).asFloats();
}

static Value narrowF16ByIntegers(ImplicitLocOpBuilder &b, Value floats) {
  auto asF32Bits = [](uint32_t half) {
    return (half << kFractionGap) + kBiasGap;
  };
  Words bits(b, floats);
  Words magnitude = bits & 0x7fffffff;

  // The last place of 0.5 is 2^-24, an f16 denormal's unit, so the sum rounds.
  Value shifted = arith::AddFOp::create(b, magnitude.asFloats(),
                                        splat(b, floats, APFloat(0.5F)));
  Words denormal = Words(b, shifted) & 0xffff;
  Words normal = (magnitude - kBiasGap).roundedAt(kFractionGap) >> kFractionGap;
  Words finite =
      magnitude.ifBelow(asF32Bits(kF16LeastNormal), denormal, normal);
  Words special =
      magnitude.ifBelow(kF32Infinity + 1, bits.constant(kF16Infinity),
                        bits.constant(kF16QuietNaN));
  Words result = magnitude.ifBelow(asF32Bits(kF16Infinity), finite, special);
  return arith::TruncIOp::create(
      b, lanesOf(floats, b.getI16Type()),
      (result | ((bits >> 16) & 0x8000)).asIntegers());
}

static Value widenF16(ImplicitLocOpBuilder &b, Value packed, bool native) {
  if (!native)
    return widenF16ByIntegers(b, packed);
  Value halves = reinterpret(b, packed, b.getF16Type());
  return arith::ExtFOp::create(b, lanesOf(halves, b.getF32Type()), halves);
}

static Value narrowF16(ImplicitLocOpBuilder &b, Value floats, bool native) {
  if (!native)
    return narrowF16ByIntegers(b, floats);
  return arith::TruncFOp::create(b, lanesOf(floats, b.getF16Type()), floats);
}

Arithmetic::Arithmetic(ImplicitLocOpBuilder &builder, Reduction reduction,
                       Value divisor, bool convertsF16)
    : b(builder), element(traitsOf(reduction.type)), op(reduction.op),
      convertsF16(convertsF16), divisor(divisor) {
  if (op == Operator::Average && isa<FloatType>(quotientType()))
    this->divisor = arith::SIToFPOp::create(b, quotientType(), divisor);
}

Type Arithmetic::accumulatorType() {
  if (element.kind != NumberKind::Float)
    return b.getIntegerType(element.bytes * 8);
  return element.bytes == 8 ? b.getF64Type() : b.getF32Type();
}

/// Vector units cannot divide integers. With bits to spare in the fraction, a
/// float quotient never rounds up to the next integer, so truncating is exact.
Type Arithmetic::quotientType() {
  if (element.kind == NumberKind::Float || element.bytes == 8)
    return accumulatorType();
  return element.bytes == 4 ? b.getF64Type() : b.getF32Type();
}

Values Arithmetic::widen(ValueRange packed) {
  Values accumulators;
  for (Value vector : packed) {
    if (element.type == ElementType::BF16)
      widenBF16(b, vector, accumulators);
    else if (element.type == ElementType::F16)
      accumulators.push_back(widenF16(b, vector, convertsF16));
    else
      accumulators.push_back(reinterpret(b, vector, accumulatorType()));
  }
  return accumulators;
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
static Value createFor(NumberKind kind, ImplicitLocOpBuilder &b, Value left,
                       Value right) {
  if (kind == NumberKind::Float)
    return FloatOp::create(b, left, right);
  if (kind == NumberKind::Signed)
    return SignedOp::create(b, left, right);
  return UnsignedOp::create(b, left, right);
}

Value Arithmetic::combineOne(Value left, Value right) {
  using namespace arith;
  switch (op) {
  case Operator::Sum:
  case Operator::Average:
    return createFor<AddFOp, AddIOp>(element.kind, b, left, right);
  case Operator::Product:
    return createFor<MulFOp, MulIOp>(element.kind, b, left, right);
  case Operator::Max:
    return createFor<MaximumFOp, MaxSIOp, MaxUIOp>(element.kind, b, left,
                                                   right);
  case Operator::Min:
    return createFor<MinimumFOp, MinSIOp, MinUIOp>(element.kind, b, left,
                                                   right);
  }
  llvm_unreachable("unknown operator");
}

Values Arithmetic::combine(ValueRange left, ValueRange right) {
  Values accumulators;
  for (auto [first, second] : llvm::zip_equal(left, right))
    accumulators.push_back(combineOne(first, second));
  return accumulators;
}

Value Arithmetic::divide(Value sum) {
  using namespace arith;
  VectorType quotients = lanesOf(sum, quotientType());
  Value divisors = vector::BroadcastOp::create(b, quotients, divisor);
  if (quotients == sum.getType())
    return createFor<DivFOp, DivSIOp, DivUIOp>(element.kind, b, sum, divisors);
  if (element.kind == NumberKind::Signed)
    return FPToSIOp::create(
        b, sum.getType(),
        DivFOp::create(b, SIToFPOp::create(b, quotients, sum), divisors));
  return FPToUIOp::create(
      b, sum.getType(),
      DivFOp::create(b, UIToFPOp::create(b, quotients, sum), divisors));
}

Values Arithmetic::finish(ValueRange accumulators) {
  Values results(accumulators);
  for (Value &result : results) {
    if (op == Operator::Average)
      result = divide(result);
    if (element.kind == NumberKind::Float)
      result = canonicaliseNaNs(b, result);
  }

  Values packed;
  for (const auto *next = results.begin(); next != results.end();) {
    Value result = *next++;
    if (element.type == ElementType::BF16)
      result = narrowBF16(b, result, *next++);
    else if (element.type == ElementType::F16)
      result = narrowF16(b, result, convertsF16);
    packed.push_back(reinterpret(b, result, b.getI8Type()));
  }
  return packed;
}

} // namespace ccc
