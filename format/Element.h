// Element types and reduction operators.

#ifndef CCC_FORMAT_ELEMENT_H
#define CCC_FORMAT_ELEMENT_H

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ccc {

enum class ElementType : uint8_t {
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  F16,
  BF16,
  F32,
  F64,
  F8E4M3,
  F8E5M2,
};

enum class NumberKind : uint8_t { Signed, Unsigned, Float };

struct ElementTraits {
  ElementType type;
  std::string_view name;
  NumberKind kind;
  uint32_t bytes;
};

inline constexpr std::array<ElementTraits, 14> kElementTypes = {{
    {ElementType::I8, "i8", NumberKind::Signed, 1},
    {ElementType::U8, "u8", NumberKind::Unsigned, 1},
    {ElementType::I16, "i16", NumberKind::Signed, 2},
    {ElementType::U16, "u16", NumberKind::Unsigned, 2},
    {ElementType::I32, "i32", NumberKind::Signed, 4},
    {ElementType::U32, "u32", NumberKind::Unsigned, 4},
    {ElementType::I64, "i64", NumberKind::Signed, 8},
    {ElementType::U64, "u64", NumberKind::Unsigned, 8},
    {ElementType::F16, "f16", NumberKind::Float, 2},
    {ElementType::BF16, "bf16", NumberKind::Float, 2},
    {ElementType::F32, "f32", NumberKind::Float, 4},
    {ElementType::F64, "f64", NumberKind::Float, 8},
    {ElementType::F8E4M3, "f8e4m3", NumberKind::Float, 1},
    {ElementType::F8E5M2, "f8e5m2", NumberKind::Float, 1},
}};

constexpr const ElementTraits &traitsOf(ElementType type) {
  return kElementTypes[static_cast<size_t>(type)];
}

enum class Operator : uint8_t { Sum, Product, Max, Min, Average };

inline constexpr std::array<std::string_view, 5> kOperatorNames = {
    "sum", "prod", "max", "min", "avg"};

constexpr std::string_view nameOf(Operator op) {
  return kOperatorNames[static_cast<size_t>(op)];
}

std::optional<Operator> parseOperator(std::string_view name);

} // namespace ccc

#endif // CCC_FORMAT_ELEMENT_H
