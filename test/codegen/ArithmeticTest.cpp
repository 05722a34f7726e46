// That movers compute the bits that docs/numerics.md promises. Every level is
// held to the same reference, so the levels also agree with each other.

#include "test/codegen/Levels.h"
#include "test/codegen/NativeSum.h"
#include "test/codegen/Reference.h"

#include <cstring>
#include <numeric>
#include <random>

namespace ccc::test {
namespace {

/// The bits of one source's elements.
using Column = std::vector<uint64_t>;

constexpr std::array kOperators = {Operator::Sum, Operator::Product,
                                   Operator::Max, Operator::Min,
                                   Operator::Average};

class Reductions : public EachLevel {
protected:
  Column reduce(ElementType type, Operator op, MoverShape shape,
                const std::vector<Column> &columns, uint64_t divisor) const {
    size_t count = columns.front().size(), width = traitsOf(type).bytes;
    std::vector<std::byte> memory((columns.size() + 1) * count * width);
    std::vector<const std::byte *> sources;
    std::byte *next = memory.data();
    for (const Column &column : columns) {
      sources.push_back(next);
      for (const uint64_t &bits : column)
        std::memcpy(std::exchange(next, next + width), &bits, width);
    }
    finisher(type, op, shape)(sources.data(), sources.size(), &next, 1,
                              count * width, divisor);
    Column results(count);
    for (size_t i = 0; i < count; ++i)
      std::memcpy(&results[i], next + i * width, width);
    return results;
  }

  uint64_t reduceOne(ElementType type, Operator op, const Column &operands,
                     uint64_t divisor = 1) const {
    std::vector<Column> columns;
    for (uint64_t operand : operands)
      columns.push_back({operand});
    return reduce(type, op, MoverShape::General, columns, divisor).front();
  }

  testing::AssertionResult matches(ElementType type, Operator op,
                                   const std::vector<Column> &columns,
                                   uint64_t divisor = 3) const {
    Column general = reduce(type, op, MoverShape::General, columns, divisor);
    Column single = columns.size() == 2
                        ? reduce(type, op, MoverShape::Single, columns, divisor)
                        : general;
    Column operands(columns.size());
    for (size_t i = 0; i < general.size(); ++i) {
      for (size_t source = 0; source < columns.size(); ++source)
        operands[source] = columns[source][i];
      uint64_t expected = reduceElement(type, op, operands, divisor);
      if (general[i] != expected || single[i] != expected)
        return testing::AssertionFailure()
               << ccc::nameOf(op) << " of the " << traitsOf(type).name
               << " bits " << testing::PrintToString(operands) << ", divisor "
               << divisor << ": expected " << expected << ", general gave "
               << general[i] << ", single gave " << single[i];
    }
    return testing::AssertionSuccess();
  }
};

Column allPatterns(unsigned bits) {
  Column column(size_t{1} << bits);
  std::iota(column.begin(), column.end(), 0);
  return column;
}

/// Every ordered choice of `count` values.
std::vector<Column> allTuples(const Column &values, size_t count) {
  size_t tuples = 1;
  for (size_t i = 0; i < count; ++i)
    tuples *= values.size();
  std::vector<Column> columns(count);
  for (size_t tuple = 0; tuple < tuples; ++tuple)
    for (size_t rest = tuple; Column &column : columns)
      column.push_back(
          values[std::exchange(rest, rest / values.size()) % values.size()]);
  return columns;
}

TEST_P(Reductions, WorkedExamples) {
  using enum ElementType;
  using enum Operator;
  EXPECT_EQ(reduceOne(I8, Sum, {127, 1}), 0x80U);
  EXPECT_EQ(reduceOne(I8, Average, {100, 100}, 2), 0xe4U) << "-56 / 2";
  EXPECT_EQ(reduceOne(I8, Average, {0xf9, 0}, 2), 0xfdU) << "-7 / 2 is -3";
  EXPECT_EQ(reduceOne(U8, Average, {200, 0}, 256), 0U);
  EXPECT_EQ(reduceOne(U16, BitXor, {0x0ff0, 0x00ff}), 0x0f0fU);
  EXPECT_EQ(reduceOne(I32, LogicalAnd, {2, 4}), 1U);
  EXPECT_EQ(reduceOne(I64, LogicalXor, {2, 4, 8}), 1U);
  EXPECT_EQ(reduceOne(U8, LogicalOr, {0x80}), 1U) << "on one rank";
  EXPECT_EQ(reduceOne(F32, Min, {0, 0x80000000}), 0x80000000U);
  EXPECT_EQ(reduceOne(F32, Max, {0x80000000, 0}), 0U);
  EXPECT_EQ(reduceOne(F32, Max, {0xff800123, 0x7f800000}), 0x7fc00000U);
  EXPECT_EQ(reduceOne(F64, Sum, {UINT64_MAX, 0}), 0x7ff8000000000000U);
  EXPECT_EQ(reduceOne(F16, Sum, {0x7c00, 0xfc00}), 0x7e00U) << "inf - inf";
  EXPECT_EQ(reduceOne(BF16, Product, {0x7f80, 0}), 0x7fc0U) << "inf * 0";
  EXPECT_EQ(reduceOne(BF16, Sum, {1, 1}), 2U) << "denormals";
  EXPECT_EQ(reduceOne(BF16, Sum, {0x4380, 0x3f80}), 0x4380U) << "256 + 1";
  EXPECT_EQ(reduceOne(BF16, Sum, {0x4380, 0x3f80, 0x3f80}), 0x4381U)
      << "256 + 1 + 1 rounds once, to 258";
  EXPECT_EQ(reduceOne(F16, Average, {0x7bff, 0x7bff}, 2), 0x7bffU)
      << "the sum is too large only for f16";
  EXPECT_EQ(reduceOne(F8E4M3, Sum, {0x58, 0x38}), 0x58U) << "16 + 1";
  EXPECT_EQ(reduceOne(F8E4M3, Sum, {0x58, 0x38, 0x38}), 0x59U) << "16 + 1 + 1";
  EXPECT_EQ(reduceOne(F8E4M3, Sum, {0x70, 0x70}), 0x78U) << "128 + 128";
  EXPECT_EQ(reduceOne(F8E4M3, Sum, {0xf8, 0xf8}), 0xfeU) << "-512 saturates";
  EXPECT_EQ(reduceOne(F8E4M3, Min, {0xff, 0}), 0x7fU) << "NaN";
  EXPECT_EQ(reduceOne(F8E4M3, Average, {3, 0}, 2), 2U) << "a denormal tie";
  EXPECT_EQ(reduceOne(F8E5M2, Product, {0x40, 0x42}), 0x46U) << "2 * 3";
  EXPECT_EQ(reduceOne(F8E5M2, Max, {0x7c, 0}), 0x7bU) << "inf saturates";
  EXPECT_EQ(reduceOne(F8E5M2, Sum, {0x7c, 0xfc}), 0x7fU) << "inf - inf";
}

TEST_P(Reductions, SpecialValuesInEveryOrder) {
  for (auto [type, op] : portableReductions())
    for (size_t sources = 1; op != Operator::PreMulSum && sources <= 3;
         ++sources)
      EXPECT_TRUE(matches(type, op, allTuples(specialValues(type), sources)));
}

TEST_P(Reductions, AnyOneBitIsTrue) {
  for (auto [type, op] : portableReductions()) {
    if (!isLogical(op))
      continue;
    Column values{0};
    for (uint32_t bit = 0; bit < 8 * traitsOf(type).bytes; ++bit)
      values.push_back(uint64_t{1} << bit);
    EXPECT_TRUE(matches(type, op, allTuples(values, 2)));
  }
}

TEST_P(Reductions, EveryHalfWidthPattern) {
  std::mt19937 random(2);
  Column all = allPatterns(16), shuffled = all, near = all;
  std::ranges::shuffle(shuffled, random);
  // Operands of like size are the ones whose sums need rounding.
  for (uint64_t &bits : near)
    bits ^= random() & 0x87ff;
  for (ElementType type : {ElementType::F16, ElementType::BF16})
    for (Operator op : kOperators) {
      EXPECT_TRUE(matches(type, op, {all}));
      EXPECT_TRUE(matches(type, op, {all, shuffled}, 2));
      EXPECT_TRUE(matches(type, op, {near, all}));
      EXPECT_TRUE(matches(type, op, {all, near, shuffled}));
    }
}

TEST_P(Reductions, EveryPairOfBytes) {
  std::vector<Column> pairs = allTuples(allPatterns(8), 2);
  for (ElementType type : {ElementType::I8, ElementType::U8,
                           ElementType::F8E4M3, ElementType::F8E5M2})
    for (Operator op : kOperators)
      EXPECT_TRUE(matches(type, op, pairs));
}

/// Integers are divided as floats, which would go wrong beside a multiple.
TEST_P(Reductions, IntegerAveragesAreExact) {
  std::mt19937_64 random(3);
  for (const ElementTraits &element : kElementTypes) {
    if (!element.isInteger())
      continue;
    uint64_t mask = UINT64_MAX >> (64 - element.bytes * 8);
    for (uint64_t divisor : {1, 2, 3, 7, 49, 127, 128, 255, 256, 1000, 32767,
                             32768, 65535, 65536, (1 << 24) - 1, 1 << 24}) {
      Column sums = specialValues(element.type);
      for (int i = 0; i < 1000; ++i) {
        uint64_t multiple = (random() & mask) / divisor * divisor;
        for (uint64_t sum : {multiple - 1, multiple, -multiple, 1 - multiple})
          sums.push_back(sum & mask);
      }
      EXPECT_TRUE(matches(element.type, Operator::Average, {sums}, divisor));
    }
  }
}

/// Every pattern with any other and with one of like size, and every pair of
/// special values.
std::array<std::vector<uint16_t>, 2> halfWidthPairs(ElementType type) {
  std::mt19937 random(4);
  std::array<std::vector<uint16_t>, 2> pairs;
  auto add = [&](uint64_t left, uint64_t right) {
    pairs[0].push_back(left);
    pairs[1].push_back(right);
  };
  for (uint64_t bits : allPatterns(16)) {
    add(bits, random());
    add(bits ^ (random() & 0x87ff), bits);
  }
  Column special = specialValues(type);
  for (uint64_t left : special)
    for (uint64_t right : special)
      add(left, right);
  return pairs;
}

TEST(NativeArithmetic, GivesTheSameBits) {
  if (supportedHostTargets().size() < 2)
    GTEST_SKIP() << "this CPU cannot run " << kHostTargets[1];
  for (ElementType type : {ElementType::F16, ElementType::BF16})
    for (SumBy way : {SumBy::ConversionsThatKeepNaNs,
                      SumBy::ConversionsThatLoseNaNs, SumBy::PackedAddition}) {
      auto [left, right] = halfWidthPairs(type);
      std::vector<uint16_t> sums = nativeSum(type, way, left, right).value();
      for (size_t i = 0; i < left.size(); ++i)
        ASSERT_EQ(sums[i], reduceElement(type, Operator::Sum,
                                         Column{left[i], right[i]}, 1))
            << traitsOf(type).name << " bits " << left[i] << " + " << right[i]
            << ", way " << static_cast<int>(way);
    }
}

INSTANTIATE_TEST_SUITE_P(Movers, Reductions, testing::ValuesIn(kHostTargets),
                         EachLevel::nameOf);

} // namespace
} // namespace ccc::test
