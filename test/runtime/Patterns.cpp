#include "test/runtime/Patterns.h"

#include "test/codegen/Reference.h"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <tuple>

namespace ccc::test {

cccDataType_t toApi(ElementType type) {
  constexpr std::array<cccDataType_t, kElementTypes.size()> kTypes = {
      cccInt8,       cccUint8,     cccInt16,      cccUint16,     cccInt32,
      cccUint32,     cccInt64,     cccUint64,     cccFloat16,    cccBfloat16,
      cccFloat32,    cccFloat64,   cccFloat8e4m3, cccFloat8e5m2, cccFloat128,
      cccLongDouble, cccComplex64, cccComplex128};
  return kTypes[static_cast<size_t>(type)];
}

cccRedOp_t toApi(Operator op) {
  constexpr std::array kOperators = {
      cccSum,   cccProd,   cccMax,        cccMin,       cccAvg,       cccBitAnd,
      cccBitOr, cccBitXor, cccLogicalAnd, cccLogicalOr, cccLogicalXor};
  return kOperators.at(static_cast<size_t>(op));
}

ScopedOperator::ScopedOperator(Reduction reduction, const ElementBits &factor,
                               cccComm_t comm) {
  if (reduction.op != Operator::PreMulSum)
    handle = toApi(reduction.op);
  else if (cccRedOpCreatePreMulSum(&handle, &factor, toApi(reduction.type),
                                   cccScalarHostImmediate, comm) == cccSuccess)
    owner = comm;
}

ScopedOperator::~ScopedOperator() {
  if (owner)
    cccRedOpDestroy(handle, owner);
}

Reduction pickReduction(std::minstd_rand &random, bool reducesOnGpu) {
  const ElementTraits *element = nullptr;
  do
    element = &kElementTypes[random() % kElementTypes.size()];
  while (reducesOnGpu && element->reducesOnlyOnHost());
  for (;;)
    if (auto op = static_cast<Operator>(random() % kOperatorNames.size());
        hasOperator(element->type, op))
      return {element->type, op};
}

Sequence::Sequence(ElementType type, std::span<const ElementBits> period)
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
static double pickFloat(const ElementTraits &element, Operator op,
                        uint64_t turn, uint64_t random) {
  // bf16 holds the integers up to 256, and f16 the powers of two up to 2^14.
  double magnitude = op == Operator::Product
                         ? std::array{0.5, 1.0, 2.0}[random % 3]
                         : static_cast<double>(1 + random % 17);
  // Both fp8 types hold the integers up to 8, and 2^-6 to 2^6.
  if (element.bytes == 1 && op == Operator::Product && turn >= 6)
    magnitude = 1;
  if (element.bytes == 1 && combinationOf(op) == Operator::Sum)
    magnitude = turn < 4 ? static_cast<double>(1 + random % 2) : 0;
  return random >> 63 ? -magnitude : magnitude;
}

/// `verdict` is the same on all ranks.
static uint64_t pickInteger(const ElementTraits &element, Operator op,
                            uint64_t random, bool verdict) {
  uint64_t bits = random >> (64 - 8 * element.bytes);
  // Even factors would soon leave only zeros, and so would random bits leave
  // only one result of an and or an or.
  if (op == Operator::Product)
    return bits | 1;
  if (op == Operator::BitAnd || op == Operator::BitOr)
    return verdict ? bits | 0x0f : bits & ~0x0fULL;
  if (op == Operator::LogicalOr && !verdict)
    return 0;
  return isLogical(op) && !(op == Operator::LogicalAnd && verdict) && random % 2
             ? 0
             : bits;
}

using Exact = std::complex<double>;

/// Powers of two, so that dividing by them is exact.
static Exact exactFactorOf(ElementType type, uint32_t rank) {
  double factor = std::array{2.0, -1.0, -0.5, 1.0}[rank % 4];
  bool turns = traitsOf(type).kind == NumberKind::Complex && rank % 3 == 0;
  return turns ? Exact(0, factor) : factor;
}

/// For a type that reduces only on the host.
static ElementBits encodeWide(ElementType type, Exact value,
                              uint32_t divisor = 1) {
  ElementBits bits{};
  auto put = [&](auto number, size_t bytes) {
    std::memcpy(bits.data(), &number, bytes);
  };
  if (type == ElementType::F128)
    put(__extension__ static_cast<__float128>(value.real()) / divisor, 16);
  else if (type == ElementType::F80)
    put(static_cast<long double>(value.real()) / divisor, 10);
  else if (type == ElementType::C64)
    put(std::complex<float>(value) / static_cast<float>(divisor), 8);
  else
    put(value / static_cast<double>(divisor), 16);
  return bits;
}

ElementBits factorOf(ElementType type, uint32_t rank) {
  const ElementTraits &element = traitsOf(type);
  if (element.reducesOnlyOnHost())
    return encodeWide(type, exactFactorOf(type, rank));
  if (element.isInteger())
    return {(3 - 0x123456789aULL * rank) &
            UINT64_MAX >> (64 - 8 * element.bytes)};
  return {encodeFloat(type, exactFactorOf(type, rank).real())};
}

// These two pick an element for each rank, and return their reduction.

static ElementBits pickWide(Reduction reduction, size_t index,
                            std::mt19937_64 &random,
                            std::span<ElementBits> inputs) {
  auto [type, op] = reduction;
  const ElementTraits &element = traitsOf(type);
  uint32_t ranks = inputs.size();
  Exact total;
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    uint64_t turn = (rank + index) % ranks;
    Exact value = pickFloat(element, op, turn, random());
    // No power of 2 + i has a component of zero, whose sign would depend on the
    // order of a product.
    if (element.kind == NumberKind::Complex && op != Operator::Product)
      value.imag(pickFloat(element, op, turn, random()));
    else if (element.kind == NumberKind::Complex && turn < 8)
      value *= Exact(2, 1);
    inputs[rank] = encodeWide(type, op == Operator::PreMulSum
                                        ? value / exactFactorOf(type, rank)
                                        : value);
    if (type == ElementType::F80)
      inputs[rank][1] |= random() << 16;

    if (rank > 0 && combinationOf(op) == Operator::Sum)
      total += value;
    else if (rank > 0 && op == Operator::Product)
      total *= value;
    else if (rank == 0 ||
             (value.real() < total.real()) == (op == Operator::Min))
      total = value;
  }
  return encodeWide(type, total, op == Operator::Average ? ranks : 1);
}

static ElementBits pickPortable(Reduction reduction, size_t index,
                                std::mt19937_64 &random,
                                std::span<ElementBits> inputs) {
  auto [type, op] = reduction;
  const ElementTraits &element = traitsOf(type);
  uint32_t ranks = inputs.size();
  bool verdict = random() % 2 == 0, isMultiplied = op == Operator::PreMulSum;
  std::vector<uint64_t> operands(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    double divisor = isMultiplied ? exactFactorOf(type, rank).real() : 1;
    uint64_t turn = (rank + index) % ranks;
    uint64_t bits =
        element.isInteger()
            ? pickInteger(element, op, random(), verdict)
            : encodeFloat(type,
                          pickFloat(element, op, turn, random()) / divisor);
    inputs[rank] = {bits};
    operands[rank] =
        isMultiplied
            ? reduceElement(type, Operator::Product,
                            std::array{bits, factorOf(type, rank)[0]}, 1)
            : bits;
  }
  return {reduceElement(type, op, operands, ranks)};
}

static Patterns makePatterns(ElementType type, std::optional<Operator> op,
                             uint32_t ranks) {
  std::mt19937_64 random(ranks);
  std::vector inputs(ranks, std::vector<ElementBits>(Sequence::kPeriod));
  std::vector<ElementBits> reduced, picked(ranks);
  auto pick = traitsOf(type).reducesOnlyOnHost() ? pickWide : pickPortable;
  for (size_t i = 0; i < Sequence::kPeriod; ++i) {
    if (op)
      reduced.push_back(pick({type, *op}, i, random, picked));
    for (uint32_t rank = 0; rank < ranks; ++rank)
      inputs[rank][i] = op ? picked[rank] : ElementBits{random(), random()};
  }
  Patterns patterns;
  for (const std::vector<ElementBits> &input : inputs)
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
