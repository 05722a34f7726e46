// An operator that a schedule file defines, as its bundle declares it. Its
// arithmetic is in the bundle's movers and kernels.

#ifndef CCC_FORMAT_OWNOPERATOR_H
#define CCC_FORMAT_OWNOPERATOR_H

#include "format/Element.h"

#include <string>
#include <string_view>
#include <vector>

namespace ccc {

/// In one bundle.
inline constexpr uint32_t kMostOwnOperators = 64;

/// Integers have no sign of their own; these stand for both.
inline constexpr std::array<ElementType, 8> kFieldTypes = {
    ElementType::I8,  ElementType::I16,  ElementType::I32, ElementType::I64,
    ElementType::F16, ElementType::BF16, ElementType::F32, ElementType::F64};

struct OwnOperator {
  std::string name;
  /// Of one element, among kFieldTypes. They lie as in a C structure.
  std::vector<ElementType> fields;
  bool commutative = false;

  uint32_t offsetOf(size_t field) const;
  uint32_t alignment() const;
  uint32_t bytes() const;
  /// "(f32, i32)".
  std::string describeFields() const;
  /// Why no bundle can have it; empty if one can.
  std::string findFault() const;

  bool operator==(const OwnOperator &) const = default;
};

} // namespace ccc

#endif // CCC_FORMAT_OWNOPERATOR_H
