// Selection, forcing, users' bundles and proofs at run time. The schedules are
// in schedules/ beside this file.

#include "format/Limits.h"
#include "test/runtime/CheckedCall.h"

#include <sys/resource.h>

#include <fstream>
#include <iterator>
#include <latch>

namespace ccc::test {
namespace {

using testing::ContainsRegex;

constexpr const char *kCustom = CCC_TEST_BUNDLES "/custom.cccb";
/// Proven for two ranks only.
constexpr const char *kFragile = CCC_TEST_BUNDLES "/fragile.cccb";

/// Runs the call, and returns the name of its schedule.
std::string scheduleOf(Comm &comm, const Case &call) {
  EXPECT_TRUE(runs(comm, call));
  return comm.lastCall().schedule;
}

testing::AssertionResult
creationFails(const Options &options,
              const testing::Matcher<std::string> &message) {
  cccComm_t comm = nullptr;
  return fails(tryCreate(&comm, 1, newId(), 0, options), cccInvalidUsage,
               message);
}

TEST(Selection, TakesAPreferenceBeforeAScheduleWithoutOne) {
  onRanks(2, {.bundles = kCustom}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {.count = 25}), "overwriting");
    EXPECT_EQ(scheduleOf(comm, {.count = 26}), "guarded");
  });
}

TEST(Selection, PassesOverSchedulesThatDoNotApply) {
  onRanks(3, {.bundles = kCustom}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {.count = 25}), "guarded");
  });
}

TEST(Selection, CountsTheLargerBufferAndThenTriesTheNextBundle) {
  onRanks(4, {.bundles = kCustom}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {Collective::AllGather, 4}), "tiny_allgather");
    EXPECT_NE(scheduleOf(comm, {Collective::AllGather, 5}), "tiny_allgather");
    EXPECT_TRUE(runs(comm, {Collective::AllToAll}));
  });
}

TEST(Selection, TriesTheConfigsBundlesBeforeTheEnvironments) {
  ScopedVariable bundles("CCC_BUNDLES", concat(kCustom, ':', kFragile));
  onRanks(2, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {.count = 26}), "guarded");
  });
  onRanks(2, {.bundles = kFragile}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {.count = 26}), "neighbours_only");
    EXPECT_EQ(scheduleOf(comm, {Collective::AllGather}), "tiny_allgather");
  });
}

TEST(Selection, LetsSchedulesWithoutAPreferenceCompeteIfAsked) {
  ScopedVariable competing("CCC_COMPETE", "1");
  onRanks(2, {.bundles = kCustom}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {.count = 25}), "overwriting");
    EXPECT_EQ(scheduleOf(comm, {.count = 26}), "one_shot_allreduce");
  });
}

TEST(UserSchedule, RunsRight) {
  struct Run {
    const char *schedule;
    Collective collective;
    int ranks;
  };
  for (Run run : {Run{"guarded", Collective::AllReduce, 3},
                  {"overwriting", Collective::AllReduce, 2},
                  {"staged", Collective::AllReduce, 4},
                  {"grouped:group=3", Collective::AllReduce, 6},
                  {"guarded_alltoallv", Collective::AllToAllV, 3}})
    onRanks(run.ranks, {run.schedule, kCustom}, [&](Comm &comm) {
      SCOPED_TRACE(run.schedule);
      for (const Case &call : awkwardCases(run.collective, run.ranks))
        ASSERT_TRUE(runs(comm, call));
      EXPECT_THAT(run.schedule, testing::StartsWith(comm.lastCall().schedule));
    });
}

TEST(Forcing, CoversEveryCollectiveWithThatNameAndNoOther) {
  ScopedVariable schedule("CCC_SCHEDULE", " Ring ");
  onRanks(3, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {Collective::AllReduce}), "ring_allreduce");
    EXPECT_EQ(scheduleOf(comm, {Collective::AllGather}), "ring_allgather");
    EXPECT_TRUE(runs(comm, {Collective::AllToAll}));
  });
}

TEST(Forcing, LetsAnEarlierEntryWinAndTheConfigReplaceTheEnvironment) {
  ScopedVariable schedule("CCC_SCHEDULE", "nonsense");
  onRanks(5, {.schedule = "tree : radix = 3, ring"}, [](Comm &comm) {
    EXPECT_EQ(scheduleOf(comm, {Collective::AllReduce}), "tree_allreduce");
    EXPECT_EQ(scheduleOf(comm, {Collective::AllGather}), "ring_allgather");
  });
}

TEST(Forcing, RefusesWhatDoesNotExist) {
  EXPECT_TRUE(creationFails({"rng"}, AllOf(HasSubstr("'rng': no bundle has it"),
                                           HasSubstr("ring_allreduce"))));
  EXPECT_TRUE(creationFails(
      {"tree:radx=3"},
      HasSubstr("no parameter 'radx'; its parameters are radix")));
  EXPECT_TRUE(creationFails({"ring:radix=3"}, HasSubstr("it has none at all")));
  EXPECT_TRUE(creationFails({"ring,tree_allreduce"},
                            HasSubstr("already forces ring_allreduce")));
}

TEST(Forcing, RefusesMalformedEntries) {
  EXPECT_TRUE(creationFails({":radix=2"}, HasSubstr("expected NAME")));
  EXPECT_TRUE(creationFails({"tree:"}, HasSubstr("expected param=value")));
  EXPECT_TRUE(creationFails({"tree:radix"}, HasSubstr("found 'radix'")));
  for (const char *value : {"", "2x", "99999999999999999999"})
    EXPECT_TRUE(creationFails({concat("tree:radix=", value)},
                              HasSubstr("is not a 64-bit integer")));
  EXPECT_TRUE(creationFails({"tree:radix=2:radix=3"}, HasSubstr("twice")));
}

TEST(Forcing, NeverFallsBack) {
  onRanks(4, {"grouped:group=3", kCustom}, [](Comm &comm) {
    EXPECT_TRUE(fails(CheckedCall({}, comm.rank, 4).issue(comm),
                      cccInvalidUsage,
                      ContainsRegex("grouped does not apply to 4 ranks: it "
                                    "requires.*size mod %group == 0.* at "
                                    ".*custom.mlir:[0-9]+")));
    EXPECT_TRUE(runs(comm, {Collective::AllToAll}));
  });
}

TEST(Proof, CoversAShapeThatTheBundleLacksOnce) {
  ScopedVariable level("CCC_LOG", "info");
  testing::internal::CaptureStderr();
  onRanks(5, {.bundles = kFragile}, [](Comm &comm) {
    // Rank 4 comes when the others have long had the verdict.
    if (comm.rank == 4)
      std::this_thread::sleep_for(50ms);
    EXPECT_EQ(scheduleOf(comm, {Collective::Barrier}), "sound_barrier");
    EXPECT_EQ(scheduleOf(comm, {Collective::Barrier}), "sound_barrier");
  });
  std::string log = testing::internal::GetCapturedStderr();
  constexpr const char *kLine = "proving sound_barrier for 5 ranks";
  ASSERT_THAT(log, HasSubstr(kLine));
  EXPECT_EQ(log.find(kLine), log.rfind(kLine));
}

TEST(Proof, RefutesOnEveryRankAndLeavesTheCommunicatorSound) {
  std::latch refuted(1);
  onRanks(3, {.bundles = kFragile}, [&](Comm &comm) {
    // Rank 0 runs ahead, and must not spoil the broadcast for the others.
    if (comm.rank != 0)
      refuted.wait();
    EXPECT_TRUE(runs(comm, {Collective::Broadcast}));
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_TRUE(fails(CheckedCall({}, comm.rank, 3).issue(comm),
                        cccInvalidUsage,
                        ContainsRegex("neighbours_only is refuted: .*fragile."
                                      "mlir:[0-9]+:[0-9]+: with 3 ranks")));
    if (comm.rank == 0)
      refuted.count_down();
    EXPECT_TRUE(runs(comm, {Collective::AllGather}));
  });
}

TEST(Proof, IsLeftOutWithAWarningBeyondItsLimit) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  if (isQuick() || descriptors.rlim_cur < 4096 ||
      setrlimit(RLIMIT_NOFILE, &descriptors) != 0)
    GTEST_SKIP() << "needs 4096 descriptors, and CCC_TEST_QUICK unset";
  ScopedVariable level("CCC_LOG", "warn");
  testing::internal::CaptureStderr();
  onRanks(limits::kRanksProvenAtRunTime + 1, {"ring"}, [](Comm &comm) {
    EXPECT_TRUE(runs(comm, {Collective::AllGather, 1, ElementType::I32}));
  });
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("ring_allgather runs unproven on 257 ranks"));
}

TEST(Agreement, IsNeededOnBundlesAndForcedSchedules) {
  for (const Options &odd : {Options{.bundles = kCustom}, Options{"ring"}}) {
    cccUniqueId id = newId();
    inThreads(3, [&](int rank) {
      cccComm_t comm = nullptr;
      EXPECT_TRUE(
          fails(tryCreate(&comm, 3, id, rank, rank == 1 ? odd : Options{}),
                cccInvalidUsage,
                HasSubstr(odd.bundles.empty() ? "CCC_SCHEDULE" : "checksums")));
    });
  }
}

TEST(Agreement, IsNeededOnTuning) {
  for (auto [name, value] : {std::pair{"CCC_PROTOCOL", "ll"},
                             {"CCC_SLICES", "2"},
                             {"CCC_CHANNELS", "2"}}) {
    cccUniqueId id = newId();
    inProcesses(2, [&](int rank) {
      ScopedVariable setting(name, rank == 1 ? value : "");
      cccComm_t comm = nullptr;
      EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank), cccInvalidUsage,
                        HasSubstr(name)));
    });
  }
}

class BadBundle : public testing::Test {
protected:
  ~BadBundle() override { unlink(path.c_str()); }

  testing::AssertionResult isRefused(const std::string &bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
    return creationFails({.bundles = path}, HasSubstr(path));
  }
  static std::string goodBytes() {
    std::ifstream file(kFragile, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::string path = concat(testing::TempDir(), "bad-", getpid(), ".cccb");
};

TEST_F(BadBundle, Missing) {
  EXPECT_TRUE(creationFails({.bundles = path},
                            AllOf(HasSubstr(path), HasSubstr("No such file"))));
  EXPECT_TRUE(creationFails({.bundles = "/"}, HasSubstr("cannot use")));
}

TEST_F(BadBundle, Truncated) {
  std::string bytes = goodBytes();
  for (size_t length : {size_t{0}, size_t{5}, size_t{100}, bytes.size() - 1})
    EXPECT_TRUE(isRefused(bytes.substr(0, length)));
}

TEST_F(BadBundle, CorruptEvenAfterTheGoodOneWasLoaded) {
  onRanks(1, {.bundles = kFragile}, [](Comm &) {});
  std::string bytes = goodBytes();
  for (size_t at = 0; at < bytes.size(); at += 1 + at) {
    bytes[at] ^= 1;
    EXPECT_TRUE(isRefused(bytes)) << "byte " << at;
    bytes[at] ^= 1;
  }
}

TEST(SettingsFile, IsNamedIfItsScheduleOrBundleDoesNotExist) {
  std::string path = concat(testing::TempDir(), "ccc-", getpid(), ".conf");
  setenv("CCC_CONFIG_FILE", path.c_str(), /*overwrite=*/1);
  cccComm_t comm = nullptr;
  for (const char *line : {"CCC_SCHEDULE=rung", "CCC_BUNDLES=/no/such.cccb"}) {
    std::ofstream(path) << "# mine\n" << line;
    EXPECT_TRUE(fails(cccCommInitRank(&comm, 1, newId(), 0), cccInvalidUsage,
                      testing::StartsWith(path + ":2: cannot ")));
  }
  EXPECT_TRUE(fails(tryCreate(&comm, 1, newId(), 0, {.bundles = "/other.cccb"}),
                    cccInvalidUsage, testing::StartsWith("cannot ")));
  setenv("CCC_CONFIG_FILE", "/dev/null", /*overwrite=*/1);
  std::remove(path.c_str());
}

} // namespace
} // namespace ccc::test
