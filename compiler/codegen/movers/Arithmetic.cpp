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

Value reinterpret(ImplicitLocOpBuilder &b, Value vector, Type element) {
  VectorType from = vectorTypeOf(vector);
  int64_t bits = from.getNumElements() * from.getElementTypeBitWidth();
  auto to = VectorType::get(bits / element.getIntOrFloatBitWidth(), element);
  return to == from ? vector : vector::BitCastOp::create(b, to, vector);
}

static Value splat(ImplicitLocOpBuilder &b, Value like, const APFloat &value) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(vectorTypeOf(like), value));
}

Value canonicaliseNaNs(ImplicitLocOpBuilder &b, Value floats) {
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
  Words operator&(Words other) const { return apply<arith::AndIOp>(other); }
  Words operator^(Words other) const { return apply<arith::XOrIOp>(other); }
  Words operator+(uint32_t n) const { return *this + constant(n); }
  Words operator|(uint32_t n) const { return *this | constant(n); }
  Words operator-(uint32_t n) const { return *this + constant(-n); }
  Words operator&(uint32_t n) const { return *this & constant(n); }
  Words operator^(uint32_t n) const { return *this ^ constant(n); }
  Words operator*(uint32_t n) const {
    return apply<arith::MulIOp>(constant(n));
  }
  Words operator<<(uint32_t n) const {
    return apply<arith::ShLIOp>(constant(n));
  }
  Words operator>>(uint32_t n) const {
    return apply<arith::ShRUIOp>(constant(n));
  }

  Words atMost(uint32_t n) const { return apply<arith::MinUIOp>(constant(n)); }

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

/// A float with a narrower exponent than f32's.
struct SmallFloat {
  uint32_t fractionBits;
  uint32_t bias;
  /// The bits of the largest finite number.
  uint32_t largest;

  uint32_t leastNormal() const { return 1U << fractionBits; }
  /// How much longer f32's fraction is, and its exponent's bias larger.
  uint32_t fractionGap() const { return 23 - fractionBits; }
  uint32_t biasGap() const { return (127 - bias) << 23; }
  /// For a positive, normal number.
  template <typename Bits>
  Bits asF32(Bits bits) const {
    return (bits << fractionGap()) + biasGap();
  }
};

constexpr SmallFloat kF16 = {10, 15, 0x7bff};
constexpr SmallFloat kE4M3 = {3, 7, 0x7e};
constexpr SmallFloat kE5M2 = {2, 15, 0x7b};

constexpr uint32_t kHighHalf = 0xffff0000;
constexpr uint32_t kF32Infinity = 0x7f800000;
constexpr uint32_t kF16Infinity = 0x7c00;
constexpr uint32_t kF16QuietNaN = 0x7e00;
constexpr uint32_t kBF16Infinity = 0x7f80;
constexpr uint32_t kBF16QuietNaN = 0x7fc0;
constexpr uint32_t kF8NaN = 0x7f;

constexpr uint32_t inBothHalves(uint32_t bits) { return bits * 0x10001; }

} // namespace

/// Takes a packed vector of f16 or bf16.
static Value canonicaliseHalves(ImplicitLocOpBuilder &b, Value packed,
                                ElementType type) {
  bool isF16 = type == ElementType::F16;
  Words pairs(b, packed);
  // A magnitude above infinity's carries into the top bit of its half.
  Words carried = (pairs & inBothHalves(0x7fff)) +
                  inBothHalves(0x7fff - (isF16 ? kF16Infinity : kBF16Infinity));
  Words nanMask = ((carried >> 15) & inBothHalves(1)) * 0xffff;
  Words change = pairs ^ inBothHalves(isF16 ? kF16QuietNaN : kBF16QuietNaN);
  return (pairs ^ (change & nanMask)).asIntegers();
}

/// Rounds positive f32 bits that do not overflow `format`.
static Words roundMagnitude(ImplicitLocOpBuilder &b, Words magnitude,
                            SmallFloat format) {
  // The last place of `offset` is a denormal's unit, so the sum rounds.
  uint32_t offset =
      format.asF32(format.leastNormal()) + (format.fractionGap() << 23);
  Value shifted = arith::AddFOp::create(b, magnitude.asFloats(),
                                        magnitude.constant(offset).asFloats());
  Words denormal = Words(b, shifted) & 0xffff;
  Words normal =
      (magnitude - format.biasGap()).roundedAt(format.fractionGap()) >>
      format.fractionGap();
  return magnitude.ifBelow(format.asF32(format.leastNormal()), denormal,
                           normal);
}

static Value truncateToHalves(ImplicitLocOpBuilder &b, Words words) {
  Value lanes = words.asIntegers();
  return arith::TruncIOp::create(b, lanesOf(lanes, b.getI16Type()), lanes);
}

// On x86, LLVM's own lowering of bf16 calls a library or flushes denormals. The
// even and the odd elements get an accumulator each, which needs no shuffles.

static void widenBF16(ImplicitLocOpBuilder &b, Value packed, Values &out) {
  Words pairs(b, packed);
  out.push_back((pairs << 16).asFloats());
  out.push_back((pairs & kHighHalf).asFloats());
}

/// NaNs must be canonical, or rounding could carry them into the sign.
static Value narrowBF16ByIntegers(ImplicitLocOpBuilder &b, Value even,
                                  Value odd) {
  Words low = Words(b, even).roundedAt(16) >> 16;
  Words high = Words(b, odd).roundedAt(16) & kHighHalf;
  return (low | high).asIntegers();
}

static Value narrowBF16(ImplicitLocOpBuilder &b, Value even, Value odd,
                        bool native) {
  if (!native)
    return narrowBF16ByIntegers(b, even, odd);
  int64_t pairs = vectorTypeOf(even).getNumElements();
  SmallVector<int64_t> order;
  for (int64_t pair = 0; pair < pairs; ++pair)
    order.append({pair, pairs + pair});
  Value floats = vector::ShuffleOp::create(b, even, odd, order);
  return arith::TruncFOp::create(b, lanesOf(floats, b.getBF16Type()), floats);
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
  Words normal = kF16.asF32(magnitude);
  Words finite = magnitude.ifBelow(kF16.leastNormal(), denormal, normal);
  Words result = magnitude.ifBelow(kF16Infinity, finite, normal | kF32Infinity);
  return (result | ((bits & 0x8000) << 16)).asFloats();
}

static Value narrowF16ByIntegers(ImplicitLocOpBuilder &b, Value floats) {
  Words bits(b, floats);
  Words magnitude = bits & 0x7fffffff;
  Words finite = roundMagnitude(b, magnitude, kF16);
  Words special =
      magnitude.ifBelow(kF32Infinity + 1, bits.constant(kF16Infinity),
                        bits.constant(kF16QuietNaN));
  Words result =
      magnitude.ifBelow(kF16.asF32(kF16.largest + 1), finite, special);
  return truncateToHalves(b, result | ((bits >> 16) & 0x8000));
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

Value widenHalves(ImplicitLocOpBuilder &b, Value halves, ElementType type,
                  Conversions conversions) {
  if (type == ElementType::F16)
    return widenF16(b, halves, conversions.f16);
  Words bits(
      b, arith::ExtUIOp::create(b, lanesOf(halves, b.getI32Type()), halves));
  return (bits << 16).asFloats();
}

Value roundToHalves(ImplicitLocOpBuilder &b, Value floats, ElementType type,
                    Conversions conversions) {
  bool isF16 = type == ElementType::F16;
  Value rounded =
      isF16 ? reinterpret(b, narrowF16(b, floats, conversions.f16),
                          b.getI16Type())
            : truncateToHalves(b, Words(b, floats).roundedAt(16) >> 16);
  Value canonical = arith::ConstantOp::create(
      b,
      DenseElementsAttr::get(vectorTypeOf(rounded),
                             APInt(16, isF16 ? kF16QuietNaN : kBF16QuietNaN)));
  Value isNaN =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, floats, floats);
  return arith::SelectOp::create(b, isNaN, canonical, rounded);
}

// fp8 is widened by way of f16, two elements to a word, with an accumulator for
// the even and one for the odd elements. It is narrowed straight from f32, so
// that it rounds once.

/// `pairs` has an element in the high byte of each half.
static Value widenF8(ImplicitLocOpBuilder &b, Words pairs, ElementType type,
                     bool convertsF16) {
  // e5m2 is the high byte of an f16.
  if (type == ElementType::F8E5M2)
    return widenF16(b, (pairs & inBothHalves(0xff00)).asIntegers(),
                    convertsF16);
  // One place lower, e4m3 is an f16 that is 256 times too small. Only its NaN
  // carries into the exponent's top bit, which makes that f16 a NaN too.
  Words magnitude = (pairs >> 1) & inBothHalves(0x3f80);
  Words nanBit = (magnitude + inBothHalves(0x0080)) & inBothHalves(0x4000);
  Words halves = magnitude | nanBit | (pairs & inBothHalves(0x8000));
  Value small = widenF16(b, halves.asIntegers(), convertsF16);
  return arith::MulFOp::create(b, small, splat(b, small, APFloat(256.0F)));
}

/// Saturates. Each element is left in the low byte of a half.
static Words narrowF8(ImplicitLocOpBuilder &b, Value floats, ElementType type) {
  SmallFloat format = type == ElementType::F8E4M3 ? kE4M3 : kE5M2;
  Words bits(b, floats);
  Words magnitude = bits & 0x7fffffff;
  Words rounded =
      roundMagnitude(b, magnitude.atMost(format.asF32(format.largest)), format);
  Words number = rounded | ((bits >> 24) & 0x80);
  return {b, truncateToHalves(b, magnitude.ifBelow(kF32Infinity + 1, number,
                                                   bits.constant(kF8NaN)))};
}

static bool isF8(const ElementTraits &element) {
  return element.kind == NumberKind::Float && element.bytes == 1;
}

Arithmetic::Arithmetic(ImplicitLocOpBuilder &builder, Reduction reduction,
                       Value divisor, Conversions conversions)
    : b(builder), element(traitsOf(reduction.type)), op(reduction.op),
      conversions(conversions), divisor(divisor) {
  if (op == Operator::Average && isa<FloatType>(quotientType()))
    this->divisor = arith::SIToFPOp::create(b, quotientType(), divisor);
}

Type Arithmetic::accumulatorType() {
  if (isBitwise(op))
    return b.getI32Type();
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

/// 1 for each element that is not 0.
Value Arithmetic::truthsOf(Value packed) {
  if (element.bytes < 4) {
    uint32_t ones = element.bytes == 1 ? 0x01010101 : inBothHalves(1);
    uint32_t top = 8 * element.bytes - 1, belowTops = (ones << top) - ones;
    // Any lower bit carries into the top one, and no further.
    Words words(b, packed);
    return (((((words & belowTops) + belowTops) | words) >> top) & ones)
        .asIntegers();
  }
  Value lanes = reinterpret(b, packed, accumulatorType());
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(lanes.getType()));
  return arith::ExtUIOp::create(
      b, lanes.getType(),
      arith::CmpIOp::create(b, arith::CmpIPredicate::ne, lanes, zeros));
}

Values Arithmetic::widen(ValueRange packed) {
  Values accumulators;
  for (Value vector : packed) {
    if (element.type == ElementType::BF16)
      widenBF16(b, vector, accumulators);
    else if (element.type == ElementType::F16)
      accumulators.push_back(widenF16(b, vector, conversions.f16));
    else if (isF8(element))
      for (Words pairs : {Words(b, vector) << 8, Words(b, vector)})
        accumulators.push_back(
            widenF8(b, pairs, element.type, conversions.f16));
    else if (isLogical(op))
      accumulators.push_back(truthsOf(vector));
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
  case Operator::PreMulSum:
    return createFor<AddFOp, AddIOp>(element.kind, b, left, right);
  case Operator::Product:
    return createFor<MulFOp, MulIOp>(element.kind, b, left, right);
  case Operator::Max:
    return createFor<MaximumFOp, MaxSIOp, MaxUIOp>(element.kind, b, left,
                                                   right);
  case Operator::Min:
    return createFor<MinimumFOp, MinSIOp, MinUIOp>(element.kind, b, left,
                                                   right);
  case Operator::BitAnd:
  case Operator::LogicalAnd:
    return AndIOp::create(b, left, right);
  case Operator::BitOr:
  case Operator::LogicalOr:
    return OrIOp::create(b, left, right);
  case Operator::BitXor:
  case Operator::LogicalXor:
    return XOrIOp::create(b, left, right);
  }
  llvm_unreachable("unknown operator");
}

Values Arithmetic::combine(ValueRange left, ValueRange right) {
  Values accumulators;
  for (auto [first, second] : llvm::zip_equal(left, right))
    accumulators.push_back(combineOne(first, second));
  return accumulators;
}

Value Arithmetic::divideOne(Value sum) {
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

Values Arithmetic::divide(ValueRange accumulators) {
  Values results(accumulators);
  if (op == Operator::Average)
    for (Value &result : results)
      result = divideOne(result);
  return results;
}

Value Arithmetic::narrowOne(ValueRange accumulators) {
  if (element.kind != NumberKind::Float)
    return accumulators[0];
  if (isF8(element)) {
    Words even = narrowF8(b, accumulators[0], element.type);
    Words odd = narrowF8(b, accumulators[1], element.type);
    return (even | (odd << 8)).asIntegers();
  }
  if (element.bytes > 2)
    return canonicaliseNaNs(b, accumulators[0]);

  bool isF16 = element.type == ElementType::F16;
  bool native = isF16 ? conversions.f16 : conversions.bf16;
  bool losesNaNs = native && !conversions.keepsNaNs;
  Values floats(accumulators);
  if (!losesNaNs)
    for (Value &vector : floats)
      vector = canonicaliseNaNs(b, vector);
  Value halves = isF16 ? narrowF16(b, floats[0], native)
                       : narrowBF16(b, floats[0], floats[1], native);
  return losesNaNs ? canonicaliseHalves(b, halves, element.type) : halves;
}

Values Arithmetic::narrow(ValueRange accumulators) {
  size_t each = element.type == ElementType::BF16 || isF8(element) ? 2 : 1;
  Values packed;
  for (size_t i = 0; i < accumulators.size(); i += each)
    packed.push_back(
        reinterpret(b, narrowOne(accumulators.slice(i, each)), b.getI8Type()));
  return packed;
}

/// Rounding a sum of two p-bit numbers to 2p + 2 bits first never changes how
/// it rounds to p bits. f32 has 24 bits, f16 11 and bf16 8, and a sum that is
/// denormal is exact. So this gives the same bits as going through f32.
Values Arithmetic::addPacked(ValueRange left, ValueRange right) {
  assert(element.kind == NumberKind::Float && element.bytes == 2);
  Type half =
      element.type == ElementType::F16 ? b.getF16Type() : b.getBF16Type();
  Values packed;
  for (auto [first, second] : llvm::zip_equal(left, right)) {
    Value augend = reinterpret(b, first, half);
    Value sum = arith::AddFOp::create(b, augend, reinterpret(b, second, half));
    packed.push_back(reinterpret(b, canonicaliseHalves(b, sum, element.type),
                                 b.getI8Type()));
  }
  return packed;
}

} // namespace ccc
