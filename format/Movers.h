// The contract between generated host movers and the engine that calls them.

#ifndef CCC_FORMAT_MOVERS_H
#define CCC_FORMAT_MOVERS_H

#include "format/Element.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// Reduces `bytes` of every source, from left to right, and writes the result
/// to every destination. It touches nothing outside those bytes.
///
/// Pointers are aligned to the element only, and `bytes` may be 0. A
/// destination may be the very same memory as a source, but may not overlap one
/// otherwise. Only an average reads `divisor`, which is from 1 to 2^24.
///
/// The counts must be right even where the shape implies them, since a general
/// mover may stand in for any shape.
using Mover = void (*)(const std::byte *const *sources, uint64_t sourceCount,
                       std::byte *const *destinations,
                       uint64_t destinationCount, uint64_t bytes,
                       uint64_t divisor);

/// The operand counts that a mover is built for. A copy has one source where a
/// reduction has two.
enum class MoverShape : uint8_t {
  /// One destination.
  Single,
  /// Two destinations.
  Double,
  /// One or more destinations; a reduction takes one or more sources.
  General,
  /// As General, but the first destination is written past the caches. Those
  /// stores are fenced before the mover returns.
  Streaming,
};
inline constexpr size_t kMoverShapes = 4;

/// In ascending order: a machine that has one has those before it.
inline constexpr std::array<std::string_view, 3> kHostTargets = {
    "x86-64-v2", "x86-64-v3", "x86-64-v4"};

/// The symbol of a mover, for one of `portableReductions`. Types and operators
/// that share code share a name. An average sums and then divides, so only
/// `final` rows call it. A pre-multiplied sum's mover only sums.
std::string moverName(ElementType type, Operator op, MoverShape shape);
std::string copyMoverName(MoverShape shape);
/// Of a mover of shape General, for an entry of Bundle::operators.
std::string ownMoverName(size_t position);

/// Rounds `count` elements of f32 to a wire type, or widens them again. The two
/// arrays are aligned to their elements, and do not overlap.
using Converter = void (*)(const std::byte *from, std::byte *to,
                           uint64_t count);

/// What f32 may be sent as.
inline constexpr std::array<ElementType, 2> kWireTypes = {ElementType::BF16,
                                                          ElementType::F16};

std::string converterName(ElementType from, ElementType to);

} // namespace ccc

#endif // CCC_FORMAT_MOVERS_H
