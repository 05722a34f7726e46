// Test data: for each rank an endless sequence of elements, and the sequence of
// their reductions. Floats are chosen so that every order of operations gives
// the same, exact result.

#ifndef CCC_TEST_RUNTIME_PATTERNS_H
#define CCC_TEST_RUNTIME_PATTERNS_H

#include "format/Element.h"
#include "runtime/include/ccc.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace ccc::test {

cccDataType_t toApi(ElementType type);
cccRedOp_t toApi(Operator op);

class Sequence {
public:
  /// A prime, so that data moved by a whole line, slot or tile is wrong.
  static constexpr size_t kPeriod = 509;

  Sequence(ElementType type, std::span<const uint64_t> period);
  /// Fills `out` with the elements from number `first` on.
  void copy(uint64_t first, std::span<std::byte> out) const;

private:
  size_t elementBytes;
  std::vector<std::byte> bytes;
};

struct Patterns {
  /// Without an operator the inputs are any bits, and there is no reduction.
  /// The result lives as long as the process.
  static const Patterns &of(ElementType type, std::optional<Operator> op,
                            uint32_t ranks);

  std::vector<Sequence> inputs;
  std::optional<Sequence> reduced;
};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_PATTERNS_H
