// The built-in schedules, as the parameters of tests.

#ifndef CCC_TEST_RUNTIME_BUILTIN_H
#define CCC_TEST_RUNTIME_BUILTIN_H

#include "format/Bundle.h"
#include "runtime/catalog/BuiltinBundle.h"

#include <gtest/gtest.h>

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

inline std::string nameOf(const testing::TestParamInfo<const Program *> &info) {
  return info.param->name;
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_BUILTIN_H
