// Runs the half-width arithmetic that only GPUs use on an x86-64-v3 CPU.

#ifndef CCC_TEST_CODEGEN_NATIVESUM_H
#define CCC_TEST_CODEGEN_NATIVESUM_H

#include "format/Element.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ccc::test {

enum class SumBy : uint8_t {
  ConversionsThatKeepNaNs,
  ConversionsThatLoseNaNs,
  PackedAddition,
};

/// `type` is f16 or bf16, and the operands are equally long.
tl::expected<std::vector<uint16_t>, std::string>
nativeSum(ElementType type, SumBy way, std::vector<uint16_t> left,
          std::vector<uint16_t> right);

} // namespace ccc::test

#endif // CCC_TEST_CODEGEN_NATIVESUM_H
