// The parts of `ccc bench` that need no ranks.

#include "runtime/base/Sizes.h"
#include "tools/ccc/bench/Options.h"
#include "tools/ccc/bench/Pattern.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

namespace ccc::bench {
namespace {

using testing::ElementsAre;

TEST(Sizes, Parse) {
  EXPECT_EQ(parseSize("0"), 0U);
  EXPECT_EQ(parseSize("8B"), 8U);
  EXPECT_EQ(parseSize("4k"), 4096U);
  EXPECT_EQ(parseSize(" 32 MB"), 32U << 20);
  EXPECT_EQ(parseSize("1GiB"), 1U << 30);
  for (const char *bad : {"", "K", "-1", "1.5M", "4KK", "4iB", "16777216T",
                          "99999999999999999999"})
    EXPECT_EQ(parseSize(bad), std::nullopt) << bad;
}

std::vector<uint64_t> countsOf(const Arguments &arguments) {
  Options options = checkArguments(arguments).value();
  std::vector<uint64_t> counts(options.cases.size());
  std::ranges::transform(options.cases, counts.begin(), &Case::count);
  return counts;
}

TEST(Sizes, BecomeWholeElementsOfEachBlock) {
  EXPECT_THAT(countsOf({"allreduce", 3, "0", "64"}), ElementsAre(0, 1, 4, 16));
  EXPECT_THAT(countsOf({"all_gather", 3, "4", "100"}), ElementsAre(1, 5));
  EXPECT_THAT(countsOf({"broadcast", 1, "64M"}), ElementsAre(16 << 20));
  EXPECT_THAT(countsOf({"reduce", 2, "", "4"}), ElementsAre(1));
  EXPECT_THAT(countsOf({"barrier", 2}), ElementsAre(0));
}

TEST(Forcing, NamesASchedule) {
  EXPECT_TRUE(namesSchedule("ring", "ring_allreduce", "allreduce"));
  EXPECT_TRUE(namesSchedule("a:k=2,Ring:k=3", "ring", "allreduce"));
  EXPECT_FALSE(namesSchedule("ring", "ring_two_allreduce", "allreduce"));
  EXPECT_FALSE(namesSchedule("ring_allreduce", "ring_reduce", "reduce"));
  EXPECT_FALSE(namesSchedule("tree:ring", "ring", "allreduce"));
}

TEST(Patterns, CountEachWrongElementOnce) {
  Pattern pattern = Pattern::noise(ElementType::U32, 1);
  std::vector<uint32_t> data(3 * Pattern::kPeriod);
  auto bytes = std::as_writable_bytes(std::span(data));
  pattern.write(bytes, 5);
  EXPECT_EQ(pattern.countWrong(bytes, 5), 0U);
  EXPECT_EQ(pattern.countWrong(bytes, 6), data.size());
  EXPECT_EQ(Pattern::noise(ElementType::U32, 2).countWrong(bytes, 5),
            data.size());
  data.front() = ~data.front();
  data.back() ^= 1U;
  EXPECT_EQ(pattern.countWrong(bytes, 5), 2U);
}

std::vector<float> decodeBfloats(const Pattern &pattern) {
  std::vector<uint16_t> bits(Pattern::kPeriod);
  pattern.write(std::as_writable_bytes(std::span(bits)), 0);
  std::vector<float> values(bits.size());
  std::ranges::transform(bits, values.begin(), [](uint32_t half) {
    return std::bit_cast<float>(half << 16);
  });
  return values;
}

// bf16 has the fewest exact integers. Operands are not negative, so a total
// that it holds bounds every partial sum.
TEST(Patterns, SumsStayExactWithManyRanks) {
  for (Operator op : {Operator::Sum, Operator::Average})
    for (uint32_t ranks : {1U, 2U, 7U, 256U, 1000U}) {
      std::vector<float> totals(Pattern::kPeriod);
      for (uint32_t rank = 0; rank < ranks; ++rank) {
        auto operand =
            decodeBfloats(Pattern::operand(ElementType::BF16, op, rank, ranks));
        ASSERT_GE(std::ranges::min(operand), 0);
        std::ranges::transform(totals, operand, totals.begin(), std::plus());
      }
      EXPECT_LE(std::ranges::max(totals), 256);
      if (op == Operator::Average)
        for (float &total : totals)
          total /= static_cast<float>(ranks);
      EXPECT_EQ(decodeBfloats(Pattern::result(ElementType::BF16, op, ranks)),
                totals);
    }
}

} // namespace
} // namespace ccc::bench
