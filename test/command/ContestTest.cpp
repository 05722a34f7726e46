// How `ccc tune` gets from timings to rules.

#include "tools/ccc/model/Contest.h"

#include <gmock/gmock.h>

#include <bit>

namespace ccc {
namespace {

using Stopwatch = std::function<double(const Contestant &, uint64_t bytes)>;

std::vector<std::string> rulesFrom(const Stopwatch &stopwatch) {
  const std::vector<uint64_t> sizes{64, 1024, 16 << 10, 256 << 10};
  Contest contest(sizes, {"tree", "tree", "tree", "tree"}, {.onDevice = false});
  auto run = [&](const Contestant &contestant, SizeSet which) {
    std::vector<bench::Outcome> outcomes;
    for (; which != 0 && contestant.schedule != "unable"; which &= which - 1)
      outcomes.push_back(
          {.outOfPlace = {
               .seconds = stopwatch(contestant, sizes[std::countr_zero(which)]),
               .protocol = "simple",
               .slices = 1,
               .channels = 1}});
    return outcomes;
  };
  double done = 0;
  EXPECT_FALSE(contest.hold(
      {{{"ring"}, 0b1111}, {{"tree"}, 0b1111}, {{"unable"}, 1}}, run,
      [&](double now) { EXPECT_GT(now, std::exchange(done, now)); }));
  EXPECT_EQ(done, 1);
  std::vector<std::string> lines;
  for (const Rule &rule : contest.rules())
    lines.push_back(rule.str());
  return lines;
}

double penaltyOf(const Knobs &knobs, uint32_t bestSlices) {
  return (knobs.protocol == Protocol::LL) + knobs.sliceKibibytes.has_value() +
         (knobs.slices.value_or(1) != bestSlices);
}

TEST(Contest, SplitsHalfwayBetweenSizesAndVariesTheWinnersTuning) {
  EXPECT_THAT(
      rulesFrom([](const Contestant &each, uint64_t bytes) {
        bool isLong = bytes > 1024;
        return 1 + 10 * ((each.schedule == "ring") != isLong) +
               penaltyOf(each.knobs, isLong ? 4 : 1);
      }),
      testing::ElementsAre("measured allreduce 0-4K tree memory=host "
                           "protocol=simple slices=1 channels=1",
                           "measured allreduce 4097-512K ring memory=host "
                           "protocol=simple slices=4 channels=1"));
}

TEST(Contest, KeepsTheFavouriteAgainstOneThatGainsNextToNothing) {
  EXPECT_THAT(rulesFrom([](const Contestant &each, uint64_t) {
                return each.schedule == "tree" ? 1 : 0.99;
              }),
              testing::ElementsAre(testing::HasSubstr("0-512K tree")));
}

TEST(Contest, IsNotFooledByOneLuckyTiming) {
  bool isLucky = true;
  EXPECT_THAT(rulesFrom([&](const Contestant &each, uint64_t) {
                if (each.schedule == "tree")
                  return std::exchange(isLucky, false) ? 0.1 : 9.0;
                return 1 + penaltyOf(each.knobs, 1);
              }),
              testing::ElementsAre(testing::HasSubstr("0-512K ring")));
}

} // namespace
} // namespace ccc
