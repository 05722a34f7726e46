// Whatever the prover accepts must give the right result when it is run.
//
// Each mutant of a built-in schedule is proven for one rank count and run with
// that count. That tests the prover harder than a sweep would, in which a
// mistake that it missed for one count could be hidden by another.

#include "compiler/codegen/targets/Host.h"
#include "compiler/driver/Check.h"
#include "format/Files.h"
#include "format/planner/Planner.h"
#include "test/mutation/Mutator.h"
#include "test/mutation/Trial.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>
#include <set>
#include <unistd.h>

namespace ccc::test {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFewestRanks = 2;
/// Shared evenly among the schedules.
constexpr size_t kMutants = 1800;

struct Mutant {
  std::string text;
  uint32_t ranks = 0;
  Schedule schedule;
};

std::string rowsOf(const Program &program, uint32_t ranks) {
  std::string rows;
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    auto plan = makePlan(program, {.ranks = ranks}, rank, /*channel=*/0);
    rows += concat("rank ", rank, '\n', plan ? plan->str() : "");
  }
  return rows;
}

/// For all counts, so that a mutant is not new just by having drawn another.
std::string allRowsOf(const Program &program) {
  std::string rows;
  for (uint32_t ranks = kFewestRanks; ranks <= kMostRanks; ++ranks)
    rows += rowsOf(program, ranks);
  return rows;
}

/// Sorted, since the draws must not depend on the file system.
std::set<fs::path> builtInSchedules() {
  std::set<fs::path> paths;
  for (const auto &folder : fs::directory_iterator(CCC_SCHEDULES))
    if (folder.is_directory())
      for (const auto &file : fs::directory_iterator(folder))
        if (file.path().extension() == ".mlir")
          paths.insert(file.path());
  return paths;
}

class MutationTest : public testing::Test {
protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  /// Empty if the file is not well formed.
  static std::optional<Verdict> check(const fs::path &path,
                                      const fs::path &imports, uint32_t ranks) {
    Sources sources({imports});
    auto verdicts = checkFiles({path}, sources, {.ranks = {ranks}});
    if (!verdicts)
      return std::nullopt;
    return std::move(verdicts->back());
  }

  void remember(const fs::path &original) {
    // Every schedule applies to an even count.
    std::optional<Verdict> verdict = check(original, original.parent_path(), 2);
    if (!verdict || verdict->refutation)
      FAIL() << original << " is not proven";
    const Program &program = verdict->schedule.program;
    knownRows.insert(allRowsOf(program));
    for (uint32_t ranks = kFewestRanks; ranks <= kMostRanks; ++ranks)
      originalRows.insert(rowsOf(program, ranks));
  }

  void tryMutant(const fs::path &original, std::mt19937 &random) {
    auto source = readFile(original, limits::kSourceBytes);
    ASSERT_TRUE(source) << source.error();
    std::string text = mutate(*source, concat("mutant", made++), random);
    auto ranks = static_cast<uint32_t>(
        kFewestRanks + random() % (kMostRanks - kFewestRanks + 1));
    fs::path path = folder / "mutant.mlir";
    ASSERT_TRUE(writeFileAtomically(path, text));

    std::optional<Verdict> verdict = check(path, original.parent_path(), ranks);
    if (!verdict)
      return;
    if (const std::optional<Refutation> &refutation = verdict->refutation) {
      ++refuted[refutation->check];
      EXPECT_GT(refutation->diagnostic.location.line, 0U) << text;
      EXPECT_EQ(refutation->diagnostic.str().find("only once optimised"),
                std::string::npos)
          << refutation->diagnostic.str() << '\n'
          << text;
      return;
    }
    const Program &program = verdict->schedule.program;
    if (!originalRows.contains(rowsOf(program, ranks)) &&
        knownRows.insert(allRowsOf(program)).second)
      accepted.push_back({text, ranks, std::move(verdict->schedule)});
  }

  /// They share a bundle, so that movers are generated once.
  void runAccepted() {
    auto movers = compileHostMovers(CodeForm::Binary, true);
    ASSERT_TRUE(movers) << movers.error();
    Bundle bundle{.producer = "mutation-test",
                  .codeObjects = std::move(*movers)};
    for (const Mutant &mutant : accepted)
      bundle.schedules.push_back(mutant.schedule);
    fs::path path = folder / "mutants.cccb";
    ASSERT_TRUE(writeFileAtomically(path, encodeBundle(bundle)));
    for (const Mutant &mutant : accepted)
      EXPECT_EQ(runTrial(path, mutant.schedule.program, mutant.ranks), "")
          << "with " << mutant.ranks << " ranks:\n"
          << mutant.text;
  }

  fs::path folder = testing::TempDir() + concat("ccc-mutants-", getpid());
  unsigned made = 0;
  /// Those with rows of their own.
  std::vector<Mutant> accepted;
  std::map<Check, unsigned> refuted;
  std::set<std::string> originalRows, knownRows;
};

TEST_F(MutationTest, WhatIsProvenRunsRight) {
  std::set<fs::path> originals = builtInSchedules();
  for (const fs::path &original : originals)
    remember(original);
  // --gtest_random_seed=N draws other mutants; the default is fixed.
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (const fs::path &original : originals)
    for (size_t i = 0; i < kMutants / originals.size(); ++i)
      tryMutant(original, random);

  unsigned allRefuted = 0;
  std::cout << made << " mutants; " << accepted.size()
            << " accepted with rows of their own; refuted:";
  for (auto [check, count] : refuted) {
    std::cout << ' ' << nameOf(check) << '=' << count;
    allRefuted += count;
  }
  std::cout << '\n';
  EXPECT_GE(accepted.size(), 50U);
  EXPECT_GE(allRefuted, 400U);
  for (Check check :
       {Check::Result, Check::Deadlock, Check::Race, Check::UninitialisedRead,
        Check::ForbiddenAccess, Check::UnmatchedMessage})
    EXPECT_GT(refuted[check], 0U) << nameOf(check);
  runAccepted();
}

// The prover lets order pass through a lane, so the engine must keep a lane
// going even when its own blocks have no tiles left. Random edits do not get
// this far.
TEST_F(MutationTest, OrderPassesThroughALaneWithShortBlocks) {
  fs::path path = folder / "relay.mlir";
  ASSERT_TRUE(writeFileAtomically(path, R"(
    sched.algorithm @relay(%in, %out) alltoallv requires(size == 2) {
      %one = scratch like %in[rank]
      %two = scratch like %in[rank]
      // Named first, these are polled first, and so get the chance to run early.
      lane @last {}
      lane @second {}
      lane @first {
        after @last previous
        step { store %in[rank], %one[0] }
      }
      lane @second {
        after @first
        step { store %one[0], %two[0] }
      }
      lane @middle {
        after @second
        step {
          send %in[rank + 1] to (rank + 1)
          %got = recv from (rank + 1)
          store %got, %out[rank + 1]
        }
      }
      lane @last {
        after @middle
        step { store %two[0], %out[rank] }
      }
    })"));
  std::optional<Verdict> verdict = check(path, folder, 2);
  if (!verdict || verdict->refutation)
    FAIL() << "the schedule is not proven";
  accepted.push_back({"@relay", 2, std::move(verdict->schedule)});
  runAccepted();
}

} // namespace
} // namespace ccc::test
