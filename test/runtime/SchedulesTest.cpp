// Every schedule of the built-in bundle, forced, against a plain reference.
// Each gets a short run, and a few representative ones get the long sweeps.

#include "format/planner/Planner.h"
#include "runtime/catalog/MoverLibrary.h"
#include "test/codegen/Reference.h"
#include "test/runtime/Builtin.h"
#include "test/runtime/CheckedCall.h"

#include <atomic>
#include <cstring>
#include <random>

namespace ccc::test {
namespace {

std::vector<int> rankCounts() {
  if (isQuick())
    return {1, 2, 5};
  return {1, 2, 3, 4, 5, 6, 7, 8, 9};
}

class EverySchedule : public testing::TestWithParam<const Program *> {
protected:
  static const Program &program() { return *GetParam(); }

  /// Runs `body` on each of these rank counts that the schedule applies to.
  static void onEach(const std::vector<int> &counts, const CommBody &body,
                     const std::string &request = program().name) {
    bool ran = false;
    for (int ranks : counts) {
      if (!applies(program(), {.ranks = static_cast<uint32_t>(ranks)}).value())
        continue;
      ran = true;
      onRanks(ranks, {.schedule = request}, [&](Comm &comm) {
        body(comm);
        EXPECT_EQ(comm.lastCall().schedule, program().name);
      });
    }
    EXPECT_TRUE(ran) << "the schedule applies to none of the rank counts";
  }
};

TEST_P(EverySchedule, RunsWithItsDefaults) {
  if (isQuick())
    GTEST_SKIP() << "CCC_TEST_QUICK is set";
  onEach({1, 2, 5}, [](Comm &comm) {
    runAwkwardCases(comm, program().collective, /*stride=*/7);
  });
}

TEST_P(EverySchedule, RunsInSeveralRounds) {
  onEach(
      {6},
      [](Comm &comm) {
        runAwkwardCases(comm, program().collective, isQuick() ? 11 : 7);
      },
      narrowed(program()));
}

class Representative : public EverySchedule {
protected:
  static void runAllTypesAndOperators(Comm &comm) {
    uint64_t seed = 0;
    for (auto [type, op] : allReductions()) {
      if (op != Operator::Sum && !traitsOf(program().collective).reduces)
        continue;
      ++seed;
      // Odd and even rank counts give each reduction both lengths.
      uint64_t count = (seed + comm.ranks) % 2 ? 7 : 1499;
      ASSERT_TRUE(runs(comm, {program().collective, count, type, op,
                              static_cast<int>(seed % comm.ranks),
                              kPlacements[(seed + seed / 12) % 3], seed}));
    }
  }
};

TEST_P(Representative, TakesAwkwardCountsInEveryPlacement) {
  onEach(rankCounts(), [](Comm &comm) {
    runAwkwardCases(comm, program().collective, /*stride=*/1);
  });
}

TEST_P(Representative, TakesAnOutputThatIsWrittenPastTheCaches) {
  if (isQuick())
    GTEST_SKIP() << "CCC_TEST_QUICK is set";
  onEach({2}, [](Comm &comm) {
    EXPECT_TRUE(runs(comm, {.collective = program().collective,
                            .count = (16 << 20) / 2 + 5,
                            .type = ElementType::BF16,
                            .op = Operator::Average,
                            .seed = 1}));
  });
}

TEST_P(Representative, TakesEveryTypeAndOperator) {
  onEach(rankCounts(), runAllTypesAndOperators);
}

TEST_P(Representative, RunsOnEveryInstructionSet) {
  for (std::string_view target : supportedHostTargets()) {
    SCOPED_TRACE(target);
    ScopedVariable cap("CCC_HOST_TARGET", std::string(target));
    onEach(isQuick() ? std::vector{2} : std::vector{2, 3, 4},
           runAllTypesAndOperators);
  }
}

TEST_P(Representative, RunsWithEveryTuning) {
  for (const char *protocol : {"ll", "simple"})
    for (auto [slices, channels] : {std::pair{1, 1}, {3, 2}, {8, 1}, {1, 3}}) {
      ScopedVariable first("CCC_PROTOCOL", protocol);
      ScopedVariable second("CCC_SLICES", concat(slices));
      ScopedVariable third("CCC_CHANNELS", concat(channels));
      ScopedVariable fourth("CCC_SLICE_KIB", slices == 3 ? "3" : "");
      onEach(isQuick() ? std::vector{4} : std::vector{2, 5}, [&](Comm &comm) {
        SCOPED_TRACE(concat(protocol, ", ", slices, " x ", channels));
        runAwkwardCases(comm, program().collective, /*stride=*/7);
        cccCallInfo_t info = comm.lastCall();
        EXPECT_STREQ(info.protocol, protocol);
        EXPECT_EQ(info.slices, slices);
        EXPECT_EQ(info.channels, channels);
      });
    }
}

class RootedSchedule : public EverySchedule {};

TEST_P(RootedSchedule, TakesEveryRoot) {
  onEach({isQuick() ? 3 : 5}, [](Comm &comm) {
    for (int root = 0; root < comm.ranks; ++root)
      for (uint64_t count : {5, 20011})
        ASSERT_TRUE(runs(comm, {.collective = program().collective,
                                .count = count,
                                .root = root,
                                .placement = kPlacements[(root + count) % 3]}));
  });
}

class AllReduceSchedule : public EverySchedule {};

/// Numbers near 1 with random signs and fractions, so that operations round.
std::vector<std::byte> inexactFloats(const ElementTraits &element, size_t count,
                                     int rank) {
  std::mt19937_64 random(rank);
  uint64_t one = encodeFloat(element.type, 1);
  uint64_t sign = encodeFloat(element.type, -1) ^ one;
  uint64_t octave = encodeFloat(element.type, 2) - one;
  std::vector<std::byte> bytes(count * element.bytes);
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits =
        (one - octave + random() % (2 * octave)) | (random() & sign);
    std::memcpy(&bytes[i * element.bytes], &bits, element.bytes);
  }
  return bytes;
}

TEST_P(AllReduceSchedule, GivesAllRanksEqualBits) {
  onEach(isQuick() ? std::vector{3} : std::vector{2, 7}, [](Comm &comm) {
    for (const ElementTraits &element : kElementTypes)
      for (cccRedOp_t op : {cccSum, cccProd, cccAvg})
        for (size_t count : {61, 9001}) {
          if (element.isInteger() || element.reducesOnlyOnHost())
            continue;
          auto own = inexactFloats(element, count, comm.rank);
          ASSERT_TRUE(
              succeeds(cccAllReduce(own.data(), own.data(), count,
                                    toApi(element.type), op, comm, nullptr)));
          // Sends and receives run no schedule, so they are an independent way
          // to compare.
          std::vector<std::byte> neighbours(own.size());
          cccGroupStart();
          cccSend(own.data(), own.size(), cccInt8, (comm.rank + 1) % comm.ranks,
                  comm, nullptr);
          cccRecv(neighbours.data(), own.size(), cccInt8,
                  (comm.rank + comm.ranks - 1) % comm.ranks, comm, nullptr);
          ASSERT_TRUE(succeeds(cccGroupEnd()));
          ASSERT_TRUE(own == neighbours)
              << count << ' ' << element.name << " on " << comm.ranks;
        }
  });
}

class BarrierSchedule : public EverySchedule {};

TEST_P(BarrierSchedule, HoldsEveryRankUntilTheLastArrives) {
  std::array<std::atomic<int>, 10> arrivals{};
  onEach(rankCounts(), [&](Comm &comm) {
    for (int late = 0; late < comm.ranks; ++late) {
      if (comm.rank == late)
        std::this_thread::sleep_for(3ms);
      ++arrivals[comm.ranks];
      ASSERT_TRUE(succeeds(cccBarrier(comm, nullptr)));
      EXPECT_GE(arrivals[comm.ranks], (late + 1) * comm.ranks);
    }
  });
}

std::vector<const Program *> rootedPrograms() {
  std::vector<const Program *> programs = builtinPrograms();
  std::erase_if(programs, [](const Program *program) {
    return !traitsOf(program->collective).rooted();
  });
  return programs;
}

using testing::ValuesIn;
INSTANTIATE_TEST_SUITE_P(, EverySchedule, ValuesIn(builtinPrograms()), nameOf);
INSTANTIATE_TEST_SUITE_P(, Representative, ValuesIn(representativePrograms()),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, RootedSchedule, ValuesIn(rootedPrograms()), nameOf);
INSTANTIATE_TEST_SUITE_P(, AllReduceSchedule,
                         ValuesIn(builtinPrograms(Collective::AllReduce)),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, BarrierSchedule,
                         ValuesIn(builtinPrograms(Collective::Barrier)),
                         nameOf);

// Schedules share links, so what one call leaves in them meets the next.
TEST(UnforcedSchedules, FollowEachOtherInAnyOrder) {
  for (int ranks : rankCounts()) {
    std::vector<Case> cases;
    for (const CollectiveTraits &traits : kCollectives)
      std::ranges::copy(awkwardCases(traits.collective, ranks),
                        std::back_inserter(cases));
    std::ranges::shuffle(cases, std::mt19937(ranks));
    cases.resize(cases.size() / 3);
    onRanks(ranks, [&](Comm &comm) {
      for (const Case &call : cases)
        ASSERT_TRUE(runs(comm, call));
    });
  }
}

/// The schedule that a call of `count` floats in each block runs.
std::string selectedFor(Comm &comm, Collective collective, uint64_t count) {
  EXPECT_TRUE(runs(comm, {.collective = collective, .count = count}));
  return comm.lastCall().schedule;
}

TEST(UnforcedSchedules, RunOnManyRanksHoweverTheyAreDealtOut) {
  if (isQuick())
    GTEST_SKIP() << "CCC_TEST_QUICK is set";
  for (int nodes : {1, 3, 17}) {
    Options dealt;
    for (int rank = 0; rank < 17; ++rank)
      dealt.nodeOf.push_back(rank % nodes);
    onRanks(17, dealt, [](Comm &comm) {
      for (const CollectiveTraits &traits : kCollectives)
        for (uint64_t count : {8, 5000})
          EXPECT_TRUE(runs(comm, {.collective = traits.collective,
                                  .count = count,
                                  .root = traits.rooted() ? 5 : 0}));
    });
  }
}

// An entry that earlier ones leave without effect is an error, so a short name
// that spread to more of these collectives would break users' settings.
TEST(ShortNames, LeaveTheOtherCollectivesToLaterEntries) {
  onRanks(2, {.schedule = "knomial:radix=2,two_shot,ring,dissemination"},
          [](Comm &comm) {
            using enum Collective;
            EXPECT_EQ(selectedFor(comm, Reduce, 8), "knomial_reduce");
            EXPECT_EQ(selectedFor(comm, AllReduce, 8), "two_shot_allreduce");
            EXPECT_EQ(selectedFor(comm, AllGather, 8), "ring_allgather");
          });
}

} // namespace
} // namespace ccc::test
