#include "test/runtime/Patterns.h"

#include "test/codegen/Reference.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <tuple>

namespace ccc::test {

cccDataType_t toApi(ElementType type) {
  constexpr std::array<cccDataType_t, kElementTypes.size()> kTypes = {
      cccInt8,    cccUint8,   cccInt16,      cccUint16,    cccInt32,
      cccUint32,  cccInt64,   cccUint64,     cccFloat16,   cccBfloat16,
      cccFloat32, cccFloat64, cccFloat8e4m3, cccFloat8e5m2};
  return kTypes[static_cast<size_t>(type)];
}

cccRedOp_t toApi(Operator op) {
  constexpr std::array<cccRedOp_t, kOperatorNames.size()> kOperators = {
      cccSum, cccProd, cccMax, cccMin, cccAvg};
  return kOperators[static_cast<size_t>(op)];
}

Sequence::Sequence(ElementType type, std::span<const uint64_t> period)
    : elementBytes(traitsOf(type).bytes), bytes(kPeriod * elementBytes) {
  for (size_t i = 0; i < kPeriod; ++i)
    std::memcpy(&bytes[i * elementBytes], &period[i], elementBytes);
}

void Sequence::copy(uint64_t first, std::span<std::byte> out) const {
  for (size_t from = first % kPeriod * elementBytes; !out.empty(); from = 0) {
    size_t length = std::min(out.size(), bytes.size() - from);
    std::memcpy(out.data(), &bytes[from], length);
    out = out.subspan(length);
  }
}

/// Over the ranks, `turn` takes each value from 0 once.
static uint64_t pick(ElementType type, std::optional<Operator> op,
                     uint64_t turn, uint64_t random) {
  const ElementTraits &element = traitsOf(type);
  if (!op || element.kind != NumberKind::Float) {
    uint64_t bits = random >> (64 - 8 * element.bytes);
    // Even factors would soon leave only zeros.
    return op == Operator::Product ? bits | 1 : bits;
  }
  // bf16 holds the integers up to 256, and f16 the powers of two up to 2^14.
  double magnitude = op == Operator::Product
                         ? std::array{0.5, 1.0, 2.0}[random % 3]
                         : static_cast<double>(1 + random % 17);
  // Both fp8 types hold the integers up to 8, and 2^-6 to 2^6.
  if (element.bytes == 1 && op == Operator::Product && turn >= 6)
    magnitude = 1;
  if (element.bytes == 1 && (op == Operator::Sum || op == Operator::Average))
    magnitude = turn < 4 ? static_cast<double>(1 + random % 2) : 0;
  return encodeFloat(type, random >> 63 ? -magnitude : magnitude);
}

static Patterns makePatterns(ElementType type, std::optional<Operator> op,
                             uint32_t ranks) {
  std::mt19937_64 random(ranks);
  std::vector inputs(ranks, std::vector<uint64_t>(Sequence::kPeriod));
  std::vector<uint64_t> reduced, operands(ranks);
  for (size_t i = 0; i < Sequence::kPeriod; ++i) {
    for (uint32_t rank = 0; rank < ranks; ++rank)
      operands[rank] = inputs[rank][i] =
          pick(type, op, (rank + i) % ranks, random());
    if (op)
      reduced.push_back(reduceElement(type, *op, operands, ranks));
  }
  Patterns patterns;
  for (const std::vector<uint64_t> &input : inputs)
    patterns.inputs.emplace_back(type, input);
  if (op)
    patterns.reduced.emplace(type, reduced);
  return patterns;
}

const Patterns &Patterns::of(ElementType type, std::optional<Operator> op,
                             uint32_t ranks) {
  static std::mutex mutex;
  static std::map<std::tuple<ElementType, std::optional<Operator>, uint32_t>,
                  Patterns>
      made;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = made.try_emplace({type, op, ranks});
  if (isNew)
    entry->second = makePatterns(type, op, ranks);
  return entry->second;
}

} // namespace ccc::test
