// The data that the bench sends, and what must come out.
//
// Every value and every partial result is an integer that the element type
// holds exactly, in whatever order a schedule reduces. So results are compared
// bit for bit.

#ifndef CCC_TOOLS_CCC_BENCH_PATTERN_H
#define CCC_TOOLS_CCC_BENCH_PATTERN_H

#include "format/Element.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace ccc::bench {

/// An element, zero-extended.
using ElementBits = std::array<uint64_t, 2>;

/// `rank`'s scalar for a pre-multiplied sum.
ElementBits factorOf(ElementType type, uint32_t rank);

/// An endless sequence of elements, kept as one period so that writing and
/// checking run at the speed of memory.
class Pattern {
public:
  /// A prime, so that a misplaced tile or chunk is unlikely to fall in step.
  static constexpr uint64_t kPeriod = 2039;

  /// What `rank` contributes to a reduction over `ranks` ranks. A `wire` type
  /// holds all the values too.
  static Pattern operand(ElementType type, Operator op, uint32_t rank,
                         uint32_t ranks, std::optional<ElementType> wire = {});
  /// The reduction of all those.
  static Pattern result(ElementType type, Operator op, uint32_t ranks,
                        std::optional<ElementType> wire = {});
  /// Arbitrary bits, different for each rank, for calls that only move data.
  static Pattern noise(ElementType type, uint32_t rank);

  /// Both take the sequence from its element `start` on.
  void write(std::span<std::byte> to, uint64_t start) const;
  uint64_t countWrong(std::span<const std::byte> found, uint64_t start) const;

private:
  template <typename Bits>
  Pattern(ElementType type, Bits bitsAt);

  size_t elementBytes;
  std::vector<std::byte> period;
};

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_PATTERN_H
