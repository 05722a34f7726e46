// Element types and reduction operators.

#ifndef CCC_FORMAT_ELEMENT_H
#define CCC_FORMAT_ELEMENT_H

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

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
  F128,
  /// x87's ten bytes, and six of padding.
  F80,
  /// Pairs of F32 and of F64.
  C64,
  C128,
};

enum class NumberKind : uint8_t { Signed, Unsigned, Float, Complex };

struct ElementTraits {
  ElementType type;
  std::string_view name;
  NumberKind kind;
  uint32_t bytes;

  constexpr bool isInteger() const { return kind <= NumberKind::Unsigned; }
  /// Kernels only move these types.
  constexpr bool reducesOnlyOnHost() const { return type >= ElementType::F128; }
  constexpr uint32_t alignment() const {
    return kind == NumberKind::Complex ? bytes / 2 : bytes;
  }
};

inline constexpr uint32_t kMostElementBytes = 16;

inline constexpr std::array<ElementTraits, 18> kElementTypes = {{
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
    {ElementType::F128, "f128", NumberKind::Float, 16},
    {ElementType::F80, "f80", NumberKind::Float, 16},
    {ElementType::C64, "c64", NumberKind::Complex, 8},
    {ElementType::C128, "c128", NumberKind::Complex, 16},
}};

constexpr const ElementTraits &traitsOf(ElementType type) {
  return kElementTypes[static_cast<size_t>(type)];
}

/// Kernels know these and the ElementTypes by their numbers.
enum class Operator : uint8_t {
  Sum,
  Product,
  Max,
  Min,
  Average,
  BitAnd,
  BitOr,
  BitXor,
  LogicalAnd,
  LogicalOr,
  LogicalXor,
  /// The sum of the inputs, each first multiplied by its own rank's factor.
  PreMulSum,
};

inline constexpr std::array<std::string_view, 12> kOperatorNames = {
    "sum", "prod", "max",  "min", "avg",  "band",
    "bor", "bxor", "land", "lor", "lxor", "premulsum"};

constexpr std::string_view nameOf(Operator op) {
  return kOperatorNames[static_cast<size_t>(op)];
}

constexpr bool isBitwise(Operator op) {
  return op >= Operator::BitAnd && op <= Operator::BitXor;
}

constexpr bool isLogical(Operator op) {
  return op >= Operator::LogicalAnd && op <= Operator::LogicalXor;
}

/// What `op` does to two operands.
constexpr Operator combinationOf(Operator op) {
  return op == Operator::Average || op == Operator::PreMulSum ? Operator::Sum
                                                              : op;
}

constexpr bool hasOperator(ElementType type, Operator op) {
  if (op == Operator::Max || op == Operator::Min)
    return traitsOf(type).kind != NumberKind::Complex;
  return traitsOf(type).isInteger() || !(isBitwise(op) || isLogical(op));
}

/// A type, and an operator that it has.
struct Reduction {
  ElementType type;
  Operator op;
};

/// By type, and then by operator.
std::vector<Reduction> allReductions();
/// Without those that reduce only on the host.
std::vector<Reduction> portableReductions();

} // namespace ccc

#endif // CCC_FORMAT_ELEMENT_H
