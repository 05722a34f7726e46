#include "tools/ccc/bench/Pattern.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ccc::bench {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Well-mixed bits that depend on both arguments.
uint64_t scramble(uint64_t rank, uint64_t index) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t bits = (rank << 32) + index + 1;
  for (int round = 0; round < 3; ++round) {
    bits *= kGoldenRatio;
    bits ^= bits >> 29;
  }
  return bits;
}

/// The type holds every integer from 0 to this.
uint64_t largestExact(ElementType type) {
  switch (type) {
  case ElementType::F8E5M2:
    return 1 << 3;
  case ElementType::F8E4M3:
    return 1 << 4;
  case ElementType::F16:
    return 1 << 11;
  case ElementType::BF16:
    return 1 << 8;
  case ElementType::F32:
  case ElementType::C64:
    return 1 << 24;
  case ElementType::F64:
  case ElementType::C128:
    return uint64_t{1} << 53;
  default:
    // The reference is computed in an int64_t.
    const ElementTraits &traits = traitsOf(type);
    uint32_t bits = 8 * traits.bytes - (traits.kind == NumberKind::Signed);
    return (uint64_t{1} << std::min(bits, 62U)) - 1;
  }
}

/// For zero, or a normal number that the format holds exactly.
uint32_t narrow(uint32_t single, uint32_t exponentBits, uint32_t fractionBits) {
  uint32_t biasChange = (128 - (1U << (exponentBits - 1))) << 23;
  uint32_t magnitude =
      ((single & 0x7fffffff) - biasChange) >> (23 - fractionBits);
  uint32_t sign = single >> 31 << (exponentBits + fractionBits);
  return single == 0 ? 0 : sign | magnitude;
}

/// An unsigned type takes a negative value modulo its range, as its arithmetic
/// does.
uint64_t encodeWord(ElementType type, int64_t value) {
  auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
  switch (type) {
  case ElementType::F8E4M3:
    return narrow(single, 4, 3);
  case ElementType::F8E5M2:
    return narrow(single, 5, 2);
  case ElementType::F16:
    return narrow(single, 5, 10);
  case ElementType::BF16:
    return single >> 16;
  case ElementType::F32:
    return single;
  case ElementType::F64:
    return std::bit_cast<uint64_t>(static_cast<double>(value));
  default:
    return value;
  }
}

/// Only a complex type has the `imaginary` part.
ElementBits encode(ElementType type, int64_t value, int64_t imaginary) {
  ElementBits bits{};
  if (type == ElementType::F128)
    return std::bit_cast<ElementBits>(
        __extension__ static_cast<__float128>(value));
  if (type == ElementType::F80) {
    auto extended = static_cast<long double>(value);
    constexpr size_t kValueBytes = 10;
    std::memcpy(bits.data(), &extended, kValueBytes);
    return bits;
  }
  if (type == ElementType::C64)
    return {encodeWord(ElementType::F32, value) |
            encodeWord(ElementType::F32, imaginary) << 32};
  if (type == ElementType::C128)
    return {encodeWord(ElementType::F64, value),
            encodeWord(ElementType::F64, imaginary)};
  return {encodeWord(type, value)};
}

int64_t scalarOf(uint32_t rank) { return rank % 2 ? 1 : 2; }

struct Operands {
  ElementType type;
  Operator op;
  uint32_t ranks;

  int64_t at(uint32_t rank, uint64_t index) const {
    uint64_t largest = largestExact(type), random = scramble(rank, index);
    // Ranks take turns where not all can add to the magnitude.
    uint64_t turn = (rank + index) % ranks;
    int64_t sign = random >> 63 ? -1 : 1;
    switch (op) {
    case Operator::Sum:
    case Operator::PreMulSum:
      largest /= op == Operator::Sum ? 1 : scalarOf(0);
      if (ranks > largest)
        return turn < largest ? random % 2 : 0;
      return random % (largest / ranks + 1);
    case Operator::Product:
      // At most 3^4, or 2^4 for the types that do not hold that.
      return sign * static_cast<int64_t>(
                        turn < 4 ? 1 + random % (largest < 81 ? 2 : 3) : 1);
    case Operator::Max:
    case Operator::Min:
      return static_cast<int64_t>(random % (largest + 1)) *
             (traitsOf(type).kind == NumberKind::Unsigned ? 1 : sign);
    case Operator::BitAnd:
      return turn < 3 ? random : -1;
    case Operator::BitOr:
    case Operator::BitXor:
      return turn < 3 || op == Operator::BitXor ? random : 0;
    case Operator::LogicalAnd:
      return turn < 2 ? random % 4 : 1 + random % 100;
    case Operator::LogicalOr:
    case Operator::LogicalXor:
      return turn < 2 || op == Operator::LogicalXor ? random % 2 * 6 : 0;
    case Operator::Average:
      break;
    }
    // Neighbours lie equally far either side of the mean, so it is an integer.
    uint64_t mean = scramble(ranks, index) % (largest / ranks + 1);
    uint64_t offset =
        (rank | 1) < ranks ? scramble(rank | 1, index) % (mean + 1) : 0;
    return rank % 2 ? mean - offset : mean + offset;
  }

  int64_t term(uint32_t rank, uint64_t index) const {
    int64_t value = at(rank, index);
    if (isLogical(op))
      return value != 0;
    return op == Operator::PreMulSum ? value * scalarOf(rank) : value;
  }

  int64_t reduced(uint64_t index) const {
    int64_t total = term(0, index);
    for (uint32_t rank = 1; rank < ranks; ++rank) {
      int64_t value = term(rank, index);
      if (op == Operator::Product)
        total *= value;
      else if (op == Operator::Max)
        total = std::max(total, value);
      else if (op == Operator::Min)
        total = std::min(total, value);
      else if (op == Operator::BitAnd || op == Operator::LogicalAnd)
        total &= value;
      else if (op == Operator::BitOr || op == Operator::LogicalOr)
        total |= value;
      else if (op == Operator::BitXor || op == Operator::LogicalXor)
        total ^= value;
      else
        total += value;
    }
    return op == Operator::Average ? total / ranks : total;
  }
};

} // namespace

ElementBits factorOf(ElementType type, uint32_t rank) {
  return encode(type, scalarOf(rank), 0);
}

template <typename Bits>
Pattern::Pattern(ElementType type, Bits bitsAt)
    : elementBytes(traitsOf(type).bytes), period(kPeriod * elementBytes) {
  for (uint64_t index = 0; index < kPeriod; ++index) {
    ElementBits bits = bitsAt(index);
    std::memcpy(&period[index * elementBytes], &bits, elementBytes);
  }
}

Pattern Pattern::operand(ElementType type, Operator op, uint32_t rank,
                         uint32_t ranks, std::optional<ElementType> wire) {
  return {type, [=](uint64_t index) {
            int64_t value =
                Operands{wire.value_or(type), op, ranks}.at(rank, index);
            // Complex results are multiples of 1 + i.
            return encode(type, value,
                          op != Operator::Product || rank == 0 ? value : 0);
          }};
}

Pattern Pattern::result(ElementType type, Operator op, uint32_t ranks,
                        std::optional<ElementType> wire) {
  return {type, [=](uint64_t index) {
            int64_t value =
                Operands{wire.value_or(type), op, ranks}.reduced(index);
            return encode(type, value, value);
          }};
}

Pattern Pattern::noise(ElementType type, uint32_t rank) {
  return {type, [=](uint64_t index) {
            return ElementBits{scramble(rank, index),
                               scramble(rank, kPeriod + index)};
          }};
}

void Pattern::write(std::span<std::byte> to, uint64_t start) const {
  for (size_t from = start % kPeriod * elementBytes; !to.empty(); from = 0) {
    size_t bytes = std::min(to.size(), period.size() - from);
    std::memcpy(to.data(), &period[from], bytes);
    to = to.subspan(bytes);
  }
}

uint64_t Pattern::countWrong(std::span<const std::byte> found,
                             uint64_t start) const {
  uint64_t wrong = 0;
  for (size_t from = start % kPeriod * elementBytes; !found.empty(); from = 0) {
    size_t bytes = std::min(found.size(), period.size() - from);
    if (std::memcmp(found.data(), &period[from], bytes) != 0)
      for (size_t at = 0; at < bytes; at += elementBytes)
        wrong += std::memcmp(&found[at], &period[from + at], elementBytes) != 0;
    found = found.subspan(bytes);
  }
  return wrong;
}

} // namespace ccc::bench
