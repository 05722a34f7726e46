// `ccc doctor PID`, on jobs that are stuck.

#include "test/robustness/Fabric.h"

#include <nlohmann/json.hpp>

namespace ccc::test {
namespace {

using testing::ContainsRegex;

CCC_SUITE_ON(allFabrics(), Doctor);

std::string askDoctor(pid_t pid, const char *flags = "", int status = 0) {
  std::string output;
  std::string command =
      concat("'" CCC_COMMAND "' doctor ", pid, ' ', flags, " 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE *pipe = popen(command.c_str(), "r");
  for (int letter = 0; pipe && (letter = fgetc(pipe)) != EOF;)
    output += static_cast<char>(letter);
  EXPECT_EQ(pipe ? pclose(pipe) : -1, status << 8) << output;
  return output;
}

/// A wait shows only once it has lasted a while.
void expectDiagnosis(pid_t pid, const testing::Matcher<std::string> &matcher) {
  std::string output;
  eventually([&] { return matcher.Matches(output = askDoctor(pid)); });
  EXPECT_THAT(output, matcher);
}

TEST_P(Doctor, ShowsLastCallsAndWhoWaitsForWhomAtWhichLine) {
  Gate warm, examined;
  auto ranks = start(4, {.schedule = "ring"}, [&](Comm &comm) {
    for (int round = 0; round < 3; ++round)
      EXPECT_TRUE(runs(comm, {.count = 8}));
    warm.arrive();
    if (comm.rank == 2)
      examined.await(1);
    EXPECT_TRUE(runs(comm, {.count = 400, .op = Operator::Max}));
  });
  warm.await(4);
  auto diagnosis = AllOf(
      HasSubstr("call #1 to #3: allreduce of 8 f32, sum"),
      HasSubstr("call #4: allreduce of 400 f32, max"),
      ContainsRegex("has waited [0-9.]+ s in allreduce #4, schedule ring"),
      ContainsRegex("to receive from rank 2 at [a-z_/]*ring.mlir:[0-9]+"),
      ContainsRegex("held up by rank 2 [^;]*, which is not waiting[^;]*$"));
  expectDiagnosis(ranks[0].pid(), diagnosis);
  // This process is their launcher.
  expectDiagnosis(getpid(), diagnosis);
  auto report = nlohmann::json::parse(askDoctor(ranks[2].pid(), "--json"));
  EXPECT_EQ(report["communicators"][0]["held_up_by"].dump(), "[2]");
  examined.arrive();
  finish(std::move(ranks));
}

TEST_P(Doctor, NamesAStoppedRankEvenIfAskedAboutThatOne) {
  Gate warm;
  auto ranks = start(3, {}, [&](Comm &comm) {
    EXPECT_TRUE(runs(comm, {}));
    warm.meet(comm.ranks);
    if (comm.rank == 1)
      raise(SIGSTOP);
    EXPECT_TRUE(runs(comm, {}));
  });
  waitpid(ranks[1].pid(), nullptr, WUNTRACED);
  expectDiagnosis(ranks[1].pid(),
                  ContainsRegex("held up by rank 1 .*is stopped"));
  kill(ranks[1].pid(), SIGCONT);
  finish(std::move(ranks));
}

TEST_P(Doctor, ShowsACycleOfReceives) {
  Gate waiting;
  auto ranks = start(3, {}, [&](Comm &comm) {
    GuardedBuffer buffer(8, 0, comm.workspace);
    waiting.arrive();
    cccRecv(buffer.data(), 8, cccUint8, (comm.rank + 1) % 3, comm,
            streamOf(comm.workspace));
    pause();
  });
  waiting.await(3);
  expectDiagnosis(ranks[0].pid(), HasSubstr("each other: 0 -> 1 -> 2 -> 0."));
}

TEST(DoctorWithoutAJob, SaysSo) {
  Process idle(pause);
  EXPECT_THAT(askDoctor(idle.pid(), "", 2), HasSubstr("has a communicator"));
  EXPECT_THAT(askDoctor(INT32_MAX, "", 2), HasSubstr("there is no process"));
}

} // namespace
} // namespace ccc::test
