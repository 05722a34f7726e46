// Compiling movers to each kind of output, and loading them.

#include "format/Files.h"
#include "test/codegen/Levels.h"

#include <gmock/gmock.h>

#include <unistd.h>

#include <filesystem>
#include <set>

namespace ccc::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Bundle compileCopies(CodeForm output = CodeForm::Binary) {
  return {.codeObjects = compileHostMovers(output, false).value()};
}

std::string loadError(const Bundle &bundle, std::string_view highest = {}) {
  auto library = MoverLibrary::load(bundle, highest);
  return library ? "loaded" : library.error().message;
}

std::set<int> openDescriptors() {
  std::set<int> numbers;
  for (const auto &entry : std::filesystem::directory_iterator("/proc/self/fd"))
    if (std::filesystem::read_symlink(entry).string().starts_with("/memfd:"))
      numbers.insert(std::stoi(entry.path().filename()));
  return numbers;
}

TEST(CompileHostMovers, IsDeterministic) {
  EXPECT_TRUE(compileHostMovers(CodeForm::Binary, true) ==
              bundleOfMovers().codeObjects);
}

TEST(CompileHostMovers, EachLevelStreamsFromItsWidestRegisters) {
  Bundle assembly = compileCopies(CodeForm::Assembly);
  ASSERT_EQ(assembly.codeObjects.size(), kHostTargets.size());
  for (size_t level = 0; level < kHostTargets.size(); ++level) {
    const CodeObject &object = assembly.codeObjects[level];
    EXPECT_EQ(object.target, kHostTargets[level]);
    EXPECT_THAT(object.image, testing::ContainsRegex(concat(
                                  "movnt[a-z]+\t%", "xyz"[level], "mm")));
    EXPECT_THAT(object.image, HasSubstr("sfence"));
    EXPECT_THAT(object.image, Not(HasSubstr("memcpy")));
  }
}

TEST(CompileHostMovers, PrintsLLVM) {
  EXPECT_THAT(compileCopies(CodeForm::LLVM).codeObjects.at(0).image,
              HasSubstr("define void @ccc_copy_single("));
}

TEST(MoverNames, StayAsBundlesHaveThem) {
  EXPECT_EQ(copyMoverName(MoverShape::Streaming), "ccc_copy_streaming");
  EXPECT_EQ(moverName(ElementType::U32, Operator::Sum, MoverShape::Single),
            "ccc_sum_i32_single");
  EXPECT_EQ(moverName(ElementType::U32, Operator::Max, MoverShape::Double),
            "ccc_max_u32_double");
  EXPECT_EQ(
      moverName(ElementType::BF16, Operator::Average, MoverShape::General),
      "ccc_avg_bf16_general");
  EXPECT_EQ(moverName(ElementType::U64, Operator::BitOr, MoverShape::General),
            "ccc_bor_i8_general");
  EXPECT_EQ(
      moverName(ElementType::U16, Operator::LogicalXor, MoverShape::General),
      "ccc_lxor_i16_general");
}

TEST(MoverLibrary, AgreesWithTheKernelAboutTheCPU) {
  std::string info = readFile("/proc/cpuinfo", 1 << 24).value();
  auto has = [&](std::initializer_list<const char *> flags) {
    return std::ranges::all_of(flags, [&](const char *flag) {
      return info.find(concat(' ', flag)) != std::string::npos;
    });
  };
  size_t levels = 1;
  if (has({"avx2", "bmi2", "f16c", "fma", "movbe"}))
    levels = has({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"})
                 ? 3
                 : 2;
  EXPECT_EQ(supportedHostTargets().size(), levels);
}

TEST(MoverLibrary, PicksTheBestLevelThatTheBundleHas) {
  Bundle bundle = bundleOfMovers();
  EXPECT_EQ(MoverLibrary::load(bundle).value()->target(),
            supportedHostTargets().back());
  bundle.codeObjects = {{"sm_90", "not for a CPU"}, bundle.codeObjects[0]};
  EXPECT_EQ(MoverLibrary::load(bundle).value()->target(), "x86-64-v2");
}

TEST(MoverLibrary, OnlyFinalRowsDivide) {
  auto library = MoverLibrary::load(bundleOfMovers()).value();
  MoverSet sum = library->movers(ElementType::F32, Operator::Sum).value();
  MoverSet average =
      library->movers(ElementType::F32, Operator::Average).value();
  EXPECT_EQ(sum.finish, sum.reduce);
  EXPECT_EQ(average.reduce, sum.reduce);
  EXPECT_NE(average.finish, sum.finish);
  EXPECT_EQ(average.copy, library->copyMovers().copy);
}

TEST(MoverLibrary, SaysWhyItCannotLoad) {
  EXPECT_THAT(loadError({}), HasSubstr("no host movers"));
  EXPECT_THAT(loadError(bundleOfMovers(), "avx"),
              HasSubstr("'avx' is not a host target"));
  EXPECT_THAT(loadError({.codeObjects = {bundleOfMovers().codeObjects[2]}},
                        "x86-64-v2"),
              HasSubstr("no host movers for x86-64-v2"));
  for (const char *image : {"", "not ELF"})
    EXPECT_THAT(loadError({.codeObjects = {{"x86-64-v2", image}}}),
                HasSubstr("cannot load the bundle's x86-64-v2 movers"));
  EXPECT_THAT(openDescriptors(), testing::IsEmpty());
}

TEST(MoverLibrary, KeepsBundlesApart) {
  auto copies = MoverLibrary::load(compileCopies()).value();
  auto all = MoverLibrary::load(bundleOfMovers()).value();
  EXPECT_TRUE(all->movers(ElementType::F32, Operator::Sum));
  auto missing = copies->movers(ElementType::F32, Operator::Sum);
  ASSERT_FALSE(missing);
  EXPECT_THAT(missing.error().message, HasSubstr("no mover ccc_sum_f32"));
  EXPECT_THAT(
      copies->movers(ElementType::F8E4M3, Operator::Max).error().message,
      HasSubstr("cannot reduce f8e4m3; compile its schedules again"));

  copies.reset();
  all.reset();
  EXPECT_THAT(openDescriptors(), testing::IsEmpty());
}

TEST(MoverLibrary, IsNotFooledByAReusedDescriptor) {
  auto copies = MoverLibrary::load(compileCopies()).value();
  std::set<int> used = openDescriptors();
  ASSERT_EQ(used.size(), 1U);
  close(*used.begin());
  auto all = MoverLibrary::load(bundleOfMovers()).value();
  ASSERT_EQ(openDescriptors(), used);
  EXPECT_TRUE(all->movers(ElementType::F32, Operator::Sum));
}

} // namespace
} // namespace ccc::test
