// The types that reduce only on the host, against LLVM's floats in software.

#include "test/codegen/Levels.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <fpu_control.h>

#include <bit>
#include <random>

namespace ccc::test {
namespace {

using llvm::APFloat;
using llvm::APInt;
/// A real number, or the two components of a complex one.
using Components = std::vector<APFloat>;

const llvm::fltSemantics &semanticsOf(ElementType type) {
  if (type == ElementType::F128)
    return APFloat::IEEEquad();
  if (type == ElementType::F80)
    return APFloat::x87DoubleExtended();
  return type == ElementType::C64 ? APFloat::IEEEsingle()
                                  : APFloat::IEEEdouble();
}

/// The edges of the format, and numbers whose sums and products round.
Components samplesOf(const llvm::fltSemantics &format) {
  APInt payload(64, 0x1234);
  Components samples = {APFloat::getZero(format),
                        APFloat::getSmallest(format),
                        APFloat::getSmallestNormalized(format),
                        APFloat::getLargest(format),
                        APFloat::getInf(format),
                        APFloat::getQNaN(format, false, &payload),
                        APFloat::getSNaN(format)};
  for (uint64_t numerator : {1, 7, 10, 1234567})
    samples.push_back(APFloat(format, numerator) / APFloat(format, 7));
  for (const APFloat &sample : Components(samples))
    samples.push_back(-sample);
  return samples;
}

Components combineInSoftware(Operator op, const Components &x,
                             const Components &y) {
  if (op == Operator::Max || op == Operator::Min)
    return {op == Operator::Max ? maximum(x[0], y[0]) : minimum(x[0], y[0])};
  if (x.size() == 1)
    return {op == Operator::Product ? x[0] * y[0] : x[0] + y[0]};
  if (op == Operator::Product)
    return {x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]};
  return {x[0] + y[0], x[1] + y[1]};
}

Components reduceInSoftware(Operator op, std::span<const Components> operands,
                            uint64_t divisor) {
  Components total = operands.front();
  for (const Components &operand : operands.subspan(1))
    total = combineInSoftware(op, total, operand);
  for (APFloat &part : total) {
    if (op == Operator::Average)
      part = part / APFloat(part.getSemantics(), divisor);
    if (part.isNaN())
      part = APFloat::getQNaN(part.getSemantics());
  }
  return total;
}

void appendNumber(std::string &bytes, const Components &number, char padding) {
  for (const APFloat &part : number) {
    APInt bits = part.bitcastToAPInt();
    size_t length = bits.getBitWidth() / 8;
    bytes.append(reinterpret_cast<const char *>(bits.getRawData()), length);
    bytes.append(std::bit_ceil(length) - length, padding);
  }
}

class WideTypes : public EachLevel {
protected:
  /// Writes over the first source and to a buffer of its own.
  std::string reduce(Reduction reduction, std::vector<std::string> columns,
                     uint64_t divisor = 1) const {
    std::vector<const std::byte *> sources;
    sources.reserve(columns.size());
    for (const std::string &column : columns)
      sources.push_back(reinterpret_cast<const std::byte *>(column.data()));
    std::string result(columns[0].size() + 1, '!');
    std::array destinations = {reinterpret_cast<std::byte *>(columns[0].data()),
                               reinterpret_cast<std::byte *>(result.data())};
    finisher(reduction.type, reduction.op, MoverShape::General)(
        sources.data(), sources.size(), destinations.data(),
        destinations.size(), columns[0].size(), divisor);
    EXPECT_TRUE(result == columns[0] + '!');
    return columns[0];
  }

  /// The first components of two sources are every ordered pair of samples.
  testing::AssertionResult matches(Reduction reduction, size_t sources) const {
    constexpr uint64_t kDivisor = 3;
    const ElementTraits &element = traitsOf(reduction.type);
    Components samples = samplesOf(semanticsOf(element.type));
    size_t n = samples.size();
    std::mt19937 random(sources);
    std::vector<std::string> columns(sources);
    std::string expected;
    for (size_t pair = 0; pair < n * n; ++pair) {
      std::array<size_t, 3> choices = {pair % n, pair / n, random() % n};
      std::vector<Components> operands(sources);
      for (size_t i = 0; i < sources; ++i) {
        operands[i] = {samples[choices[i]]};
        if (element.kind == NumberKind::Complex)
          operands[i].push_back(samples[random() % n]);
        appendNumber(columns[i], operands[i], static_cast<char>(random()));
      }
      appendNumber(expected, reduceInSoftware(reduction.op, operands, kDivisor),
                   0);
    }
    std::string found = reduce(reduction, columns, kDivisor);
    if (found == expected)
      return testing::AssertionSuccess();
    size_t index =
        (std::ranges::mismatch(found, expected).in1 - found.begin()) /
        element.bytes;
    auto at = [&](const std::string &bytes) {
      return llvm::toHex(bytes.substr(index * element.bytes, element.bytes));
    };
    testing::AssertionResult failure = testing::AssertionFailure();
    failure << element.name << ' ' << ccc::nameOf(reduction.op) << " of";
    for (const std::string &column : columns)
      failure << ' ' << at(column);
    return failure << " is " << at(found) << ", not " << at(expected);
  }
};

TEST_P(WideTypes, GiveTheBitsOfTheReference) {
  for (Reduction reduction : allReductions())
    if (traitsOf(reduction.type).reducesOnlyOnHost())
      for (size_t sources = 1; sources <= 3; ++sources)
        EXPECT_TRUE(matches(reduction, sources));
}

TEST_P(WideTypes, IgnoreAndKeepTheModeOfX87) {
  fpu_control_t usual = 0, found = 0;
  _FPU_GETCW(usual);
  // It also traps on every exception.
  fpu_control_t odd = _FPU_SINGLE | _FPU_RC_UP | (usual & 0x40);
  _FPU_SETCW(odd);
  for (ElementType type : {ElementType::F80, ElementType::F128})
    EXPECT_TRUE(matches({type, Operator::Product}, 2));
  _FPU_GETCW(found);
  _FPU_SETCW(usual);
  EXPECT_EQ(found, odd);
}

TEST_P(WideTypes, OddEncodingsOfF80Commute) {
  auto f80 = [](uint64_t exponent, uint64_t significand) {
    std::array words = {significand, exponent};
    return std::string(reinterpret_cast<const char *>(words.data()),
                       sizeof words);
  };
  constexpr uint64_t kOne = uint64_t{1} << 63;
  std::string least = f80(1, kOne), pseudoDenormal = f80(0, kOne);
  std::string unnormal = f80(0x3fff, 1), nan = f80(0x7fff, kOne | kOne >> 1);
  for (Operator op : {Operator::Min, Operator::Max}) {
    Reduction reduction{ElementType::F80, op};
    EXPECT_EQ(reduce(reduction, {least, pseudoDenormal}), least);
    EXPECT_EQ(reduce(reduction, {pseudoDenormal, least}), least);
    EXPECT_EQ(reduce(reduction, {least, unnormal}), nan);
    EXPECT_EQ(reduce(reduction, {unnormal}), nan);
  }
}

INSTANTIATE_TEST_SUITE_P(Movers, WideTypes, testing::ValuesIn(kHostTargets),
                         EachLevel::nameOf);

} // namespace
} // namespace ccc::test
