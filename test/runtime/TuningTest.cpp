// Tuning files, as a job meets them.

#include "test/runtime/CheckedCall.h"
#include "test/runtime/TextFile.h"

namespace ccc::test {
namespace {

class Tuned {
public:
  explicit Tuned(const std::string &lines) : file("ccc-tuning 1\n" + lines) {}

  TextFile file;

private:
  ScopedVariable setting{"CCC_TUNING_FILE", file.path};
};

std::string runsFloats(Comm &comm, uint64_t count) {
  EXPECT_TRUE(runs(comm, {.count = count}));
  return comm.lastCall().schedule;
}

TEST(Tuning, TakesPinsFirstAndEachWithinItsRange) {
  Tuned tuned("measured allreduce 0- central\n"
              "pin allreduce 400-800 ring slices=3 protocol=ll slice_kib=1\n");
  onRanks(3, [](Comm &comm) {
    EXPECT_EQ(runsFloats(comm, 99), "central_allreduce");
    EXPECT_EQ(runsFloats(comm, 100), "ring_allreduce");
    EXPECT_EQ(runsFloats(comm, 200), "ring_allreduce");
    EXPECT_EQ(comm.lastCall().slices, 3);
    EXPECT_STREQ(comm.lastCall().protocol, "ll");
    EXPECT_EQ(runsFloats(comm, 201), "central_allreduce");
  });
}

TEST(Tuning, SkipsRulesForOtherJobsAndSchedulesThatDoNotApply) {
  Tuned tuned("pin allreduce 0- tree ranks=2\n"
              "pin allreduce 0- tree nodes=2\n"
              "pin allreduce 0- tree memory=device\n"
              "pin allreduce 0- tree transport=tcp\n"
              "pin allreduce 0- ring\n"
              "pin allreduce 0- central\n");
  onRanks(1, [](Comm &comm) {
    EXPECT_EQ(runsFloats(comm, 10), "central_allreduce");
  });
}

TEST(Tuning, GivesWayToSettings) {
  Tuned tuned("pin allreduce 0- ring slices=3\n");
  onRanks(2, {.schedule = "tree"}, [](Comm &comm) {
    EXPECT_EQ(runsFloats(comm, 10), "tree_allreduce");
  });
  ScopedVariable slices("CCC_SLICES", "4");
  onRanks(2, [](Comm &comm) {
    EXPECT_EQ(runsFloats(comm, 10), "ring_allreduce");
    EXPECT_EQ(comm.lastCall().slices, 4);
  });
  ScopedVariable reproducible("CCC_REPRODUCIBLE", "1");
  onRanks(
      3, [](Comm &comm) { EXPECT_NE(runsFloats(comm, 10), "ring_allreduce"); });
}

TEST(Tuning, SaysWhatIsWrongWithAFile) {
  for (auto [lines, message] : {
           std::pair{"machine Z80", ":2: this file is for another machine"},
           {"\npin allreduce 0- rng", ":3: cannot use the schedule 'rng'"},
           {"pin reduce 0- ring",
            "no bundle has it; the schedules are chain_reduce"},
           {"pin allreduce 0- tree:width=2", "it has no parameter 'width'"},
       }) {
    Tuned tuned(lines);
    cccComm_t comm = nullptr;
    EXPECT_TRUE(fails(tryCreate(&comm, 1, newId(), 0), cccInvalidUsage,
                      AllOf(HasSubstr(tuned.file.path), HasSubstr(message))));
  }
}

} // namespace
} // namespace ccc::test
