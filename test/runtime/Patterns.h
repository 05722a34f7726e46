// Test data: for each rank an endless sequence of elements, and the sequence of
// their reductions. Floats are chosen so that every order of operations gives
// the same, exact result.

#ifndef CCC_TEST_RUNTIME_PATTERNS_H
#define CCC_TEST_RUNTIME_PATTERNS_H

#include "format/Element.h"
#include "runtime/include/ccc.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace ccc::test {

cccDataType_t toApi(ElementType type);
/// Not for a pre-multiplied sum.
cccRedOp_t toApi(Operator op);

/// An element, zero-extended.
using ElementBits = std::array<uint64_t, 2>;

/// What the patterns of a pre-multiplied sum expect of `rank`.
ElementBits factorOf(ElementType type, uint32_t rank);

/// Any operator for a call, as long as it lives. Only a pre-multiplied sum
/// reads `factor`.
class ScopedOperator {
public:
  ScopedOperator(Reduction reduction, const ElementBits &factor,
                 cccComm_t comm);
  ScopedOperator(const ScopedOperator &) = delete;
  ~ScopedOperator();

  operator cccRedOp_t() const { return handle; }

private:
  /// Null unless the operator was made.
  cccComm_t owner = nullptr;
  cccRedOp_t handle = cccMaxRedOp;
};

/// Each type is as likely as the next, and then each operator that it has.
Reduction pickReduction(std::minstd_rand &random, bool reducesOnGpu = false);

class Sequence {
public:
  /// A prime, so that data moved by a whole line, slot or tile is wrong.
  static constexpr size_t kPeriod = 509;

  Sequence(ElementType type, std::span<const ElementBits> period);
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
