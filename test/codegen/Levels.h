// The movers under test, compiled once for the whole test program.

#ifndef CCC_TEST_CODEGEN_LEVELS_H
#define CCC_TEST_CODEGEN_LEVELS_H

#include "compiler/codegen/targets/Host.h"
#include "format/Movers.h"
#include "runtime/catalog/MoverLibrary.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace ccc::test {

inline const Bundle &bundleOfMovers() {
  static const Bundle kBundle = [] {
    auto objects = compileHostMovers(CodeForm::Binary, true);
    EXPECT_TRUE(objects) << objects.error();
    return Bundle{.codeObjects = objects.value()};
  }();
  return kBundle;
}

/// Runs a test on each of kHostTargets that the machine has.
class EachLevel : public testing::TestWithParam<std::string_view> {
public:
  static std::string nameOf(const testing::TestParamInfo<ParamType> &info) {
    return std::string(info.param.substr(info.param.rfind('-') + 1));
  }

protected:
  void SetUp() override {
    if (std::ranges::count(supportedHostTargets(), GetParam()) == 0)
      GTEST_SKIP() << "this CPU cannot run " << GetParam();
    auto loaded = MoverLibrary::load(bundleOfMovers(), GetParam());
    ASSERT_TRUE(loaded) << loaded.error().message;
    library = std::move(*loaded);
    ASSERT_EQ(library->target(), GetParam());
  }

  /// The mover of a `final` row.
  Mover finisher(ElementType type, Operator op, MoverShape shape) const {
    return library->movers(type, op).value().finish[static_cast<size_t>(shape)];
  }

  std::unique_ptr<MoverLibrary> library;
};

} // namespace ccc::test

#endif // CCC_TEST_CODEGEN_LEVELS_H
