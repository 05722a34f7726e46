// docs/numerics.md, one element at a time. It shares no method with the movers:
// narrow floats are converted by their values, not by their bits.

#ifndef CCC_TEST_CODEGEN_REFERENCE_H
#define CCC_TEST_CODEGEN_REFERENCE_H

#include "format/Element.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ccc::test {

/// For `portableReductions`. Elements are given and returned as their bits,
/// zero-extended. Those of a pre-multiplied sum are the products.
uint64_t reduceElement(ElementType type, Operator op,
                       std::span<const uint64_t> operands, uint64_t divisor);

/// The bits of the float nearest to `value`.
uint64_t encodeFloat(ElementType type, double value);

/// The values at the edges of a type: for floats, both signs of zero, the
/// denormals, the largest number, infinity and several NaNs.
std::vector<uint64_t> specialValues(ElementType type);

} // namespace ccc::test

#endif // CCC_TEST_CODEGEN_REFERENCE_H
