#include "test/codegen/Reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace ccc::test {
namespace {

struct FloatFormat {
  int exponentBits;
  int fractionBits;
  /// Without it, the last exponent holds numbers, and one NaN.
  bool hasInfinity = true;

  bool isByte() const { return exponentBits + fractionBits == 7; }
  int bias() const { return (1 << (exponentBits - 1)) - 1; }
  uint64_t leastNormal() const { return uint64_t{1} << fractionBits; }
  uint64_t sign() const { return leastNormal() << exponentBits; }
  uint64_t infinity() const { return sign() - leastNormal(); }
  uint64_t largest() const { return hasInfinity ? infinity() - 1 : sign() - 2; }
  uint64_t overflow() const { return isByte() ? largest() : infinity(); }
  uint64_t quietNaN() const {
    return isByte() ? sign() - 1 : infinity() + leastNormal() / 2;
  }
  uint64_t one() const { return bias() * leastNormal(); }

  double decode(uint64_t bits) const {
    uint64_t magnitude = bits & (sign() - 1);
    int exponent = static_cast<int>(magnitude >> fractionBits);
    uint64_t significand =
        magnitude % leastNormal() + (exponent ? leastNormal() : 0);
    double value = std::ldexp(static_cast<double>(significand),
                              std::max(exponent, 1) - bias() - fractionBits);
    if (magnitude > largest())
      value = magnitude == infinity() ? HUGE_VAL : std::nan("");
    return (bits & sign()) != 0 ? -value : value;
  }

  uint64_t encode(double value) const {
    if (std::isnan(value))
      return quietNaN();
    uint64_t signBit = std::signbit(value) ? sign() : 0;
    if (value == 0 || std::isinf(value))
      return signBit | (value == 0 ? 0 : overflow());
    int exponent = std::max(std::ilogb(value), 1 - bias());
    auto significand = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(std::abs(value), fractionBits - exponent)));
    uint64_t magnitude = (exponent + bias() - 1) * leastNormal() + significand;
    return signBit | std::min(magnitude, overflow());
  }
};

} // namespace

static FloatFormat formatOf(ElementType type) {
  switch (type) {
  case ElementType::F8E4M3:
    return {4, 3, false};
  case ElementType::F8E5M2:
    return {5, 2};
  case ElementType::F16:
    return {5, 10};
  case ElementType::BF16:
    return {8, 7};
  case ElementType::F32:
    return {8, 23};
  default:
    return {11, 52};
  }
}

uint64_t encodeFloat(ElementType type, double value) {
  return formatOf(type).encode(value);
}

template <typename Float>
static Float combineFloats(Operator op, Float left, Float right) {
  if (combinationOf(op) == Operator::Sum)
    return left + right;
  if (op == Operator::Product)
    return left * right;
  if (std::isnan(left) || std::isnan(right))
    return std::numeric_limits<Float>::quiet_NaN();
  bool leftIsLess = left == right ? std::signbit(left) : left < right;
  return leftIsLess == (op == Operator::Min) ? left : right;
}

template <typename Float>
static uint64_t reduceFloats(FloatFormat format, Operator op,
                             std::span<const uint64_t> operands,
                             uint64_t divisor) {
  auto total = static_cast<Float>(format.decode(operands.front()));
  for (uint64_t operand : operands.subspan(1))
    total =
        combineFloats(op, total, static_cast<Float>(format.decode(operand)));
  if (op == Operator::Average)
    total /= static_cast<Float>(divisor);
  return format.encode(total);
}

static uint64_t reduceIntegers(const ElementTraits &element, Operator op,
                               std::span<const uint64_t> operands,
                               uint64_t divisor) {
  unsigned unused = 64 - element.bytes * 8;
  auto wrap = [&](uint64_t bits) { return bits << unused >> unused; };
  auto valueOf = [&](uint64_t bits) -> __int128 {
    if (element.kind == NumberKind::Signed)
      return static_cast<int64_t>(bits << unused) >> unused;
    return bits;
  };
  uint64_t total = operands.front();
  for (uint64_t operand : operands.subspan(1)) {
    if (combinationOf(op) == Operator::Sum)
      total = wrap(total + operand);
    else if (op == Operator::BitAnd)
      total &= operand;
    else if (op == Operator::BitOr)
      total |= operand;
    else if (op == Operator::BitXor)
      total ^= operand;
    else if (op == Operator::Product)
      total = wrap(total * operand);
    else if ((valueOf(operand) < valueOf(total)) == (op == Operator::Min))
      total = operand;
  }
  if (op == Operator::Average)
    total = wrap(static_cast<uint64_t>(valueOf(total) / divisor));
  return total;
}

static bool reduceTruths(Operator op, std::span<const uint64_t> operands) {
  size_t truths = operands.size() - std::ranges::count(operands, 0U);
  if (op == Operator::LogicalAnd)
    return truths == operands.size();
  return op == Operator::LogicalOr ? truths > 0 : truths % 2 == 1;
}

uint64_t reduceElement(ElementType type, Operator op,
                       std::span<const uint64_t> operands, uint64_t divisor) {
  if (isLogical(op))
    return reduceTruths(op, operands);
  if (traitsOf(type).kind != NumberKind::Float)
    return reduceIntegers(traitsOf(type), op, operands, divisor);
  if (type == ElementType::F64)
    return reduceFloats<double>(formatOf(type), op, operands, divisor);
  return reduceFloats<float>(formatOf(type), op, operands, divisor);
}

std::vector<uint64_t> specialValues(ElementType type) {
  uint64_t sign = uint64_t{1} << (traitsOf(type).bytes * 8 - 1);
  std::vector<uint64_t> values = {0, 1, 2, 3, sign - 2, sign - 1};
  if (traitsOf(type).kind == NumberKind::Float) {
    FloatFormat format = formatOf(type);
    // Half a unit in the last place of these two makes a tie when added.
    uint64_t halfUnit = (format.fractionBits + 1) * format.leastNormal();
    for (uint64_t edge :
         {format.leastNormal(), format.one(), format.one() - halfUnit,
          format.infinity() - format.leastNormal() - halfUnit, format.largest(),
          format.quietNaN()})
      values.insert(values.end(), {edge - 1, edge, edge + 1});
    values.push_back(format.infinity() + 1);
  }
  // The NaN of fp8 is its last magnitude.
  std::erase(values, sign);
  for (uint64_t value : std::vector(values))
    values.push_back(value | sign);
  return values;
}

} // namespace ccc::test
