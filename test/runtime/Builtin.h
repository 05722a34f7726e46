// The built-in schedules, as the parameters of tests.

#ifndef CCC_TEST_RUNTIME_BUILTIN_H
#define CCC_TEST_RUNTIME_BUILTIN_H

#include "format/Bundle.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "test/runtime/CheckedCall.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

namespace ccc::test {

inline std::vector<const Program *>
builtinPrograms(std::optional<Collective> only = std::nullopt) {
  static const Bundle kBundle = decodeForHost(builtinBundleBytes()).value();
  std::vector<const Program *> programs;
  for (const Schedule &schedule : kBundle.schedules)
    if (!only || schedule.program.collective == *only)
      programs.push_back(&schedule.program);
  return programs;
}

/// Between them, these have every kind of row that the built-in schedules do.
/// Sweeps over types, operators and tunings, which test the engines and not the
/// algorithms, run only these.
inline std::vector<const Program *> representativePrograms() {
  constexpr std::array<std::string_view, 8> kNames = {
      "one_shot_allreduce",     // Fan-in and fan-out.
      "two_shot_allreduce",     // Results that are stored and sent at once.
      "ring_allreduce",         // Parts, and rows that forward.
      "rabenseifner_allreduce", // Scratch, and rows of several chunks.
      "double_tree_broadcast",  // Lanes, and a root.
      "all_pairs_alltoall",     // Blocks that are overwritten in place.
      "all_pairs_alltoallv",    // Blocks that differ in length.
      "dissemination_barrier"}; // Signals.
  std::vector<const Program *> programs = builtinPrograms();
  std::erase_if(programs, [&](const Program *program) {
    return std::ranges::count(kNames, program->name) == 0;
  });
  if (programs.size() != kNames.size())
    throw std::logic_error("the bundle lacks a representative schedule");
  return programs;
}

/// Forces the schedule, with parameters that give a few ranks what the defaults
/// give only many: several rounds, and a last one that is not full.
inline std::string narrowed(const Program &program) {
  std::string request = program.name;
  for (const Parameter &parameter : program.parameters)
    if (parameter.name == "radix" || parameter.name == "window")
      request += ":" + parameter.name + "=2";
  return request;
}

/// Ends with the longest case. `stride` shares no factor with the number of
/// placements.
inline void runAwkwardCases(Comm &comm, Collective collective, size_t stride) {
  std::vector<Case> cases = awkwardCases(collective, comm.ranks);
  for (size_t i = (cases.size() - 1) % stride; i < cases.size(); i += stride)
    ASSERT_TRUE(runs(comm, cases[i]));
}

inline std::string nameOf(const testing::TestParamInfo<const Program *> &info) {
  return info.param->name;
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_BUILTIN_H
