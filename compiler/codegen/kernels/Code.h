// A small notation for emitting one function's scalar code and control flow, so
// that a kernel's generator reads like the kernel. Everything here runs at
// compile time: a lambda is called once, to emit the code that it stands for.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_CODE_H
#define CCC_COMPILER_CODEGEN_KERNELS_CODE_H

#include "mlir/IR/Builders.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <functional>
#include <type_traits>
#include <vector>

namespace ccc::kernels {

class Code;

/// An unsigned integer of 1, 32 or 64 bits. An operator widens its narrower
/// operand, and a literal takes the width of the other. Two literals give one.
class Int {
public:
  Int(uint64_t literal = 0) : literal(literal) {}
  template <typename Enum>
    requires std::is_enum_v<Enum>
  Int(Enum literal) : literal(static_cast<uint64_t>(literal)) {}
  Int(Code &code, mlir::Value value) : code(&code), value(value) {}

  /// 0 for a literal.
  unsigned bits() const;
  /// Extends with zeros, or truncates.
  Int to(unsigned bits) const;
  mlir::Value emit(Code &in, unsigned bits) const;
  Int has(const Int &mask) const;
  /// `*this ? ifSet : otherwise`. Both are computed.
  Int select(const Int &ifSet, const Int &otherwise) const;

  /// Null for a literal.
  Code *owner() const { return code; }
  uint64_t asLiteral() const { return literal; }

private:
  Code *code = nullptr;
  mlir::Value value;
  uint64_t literal = 0;
};

Int operator+(const Int &x, const Int &y);
Int operator-(const Int &x, const Int &y);
Int operator*(const Int &x, const Int &y);
Int operator/(const Int &x, const Int &y);
Int operator&(const Int &x, const Int &y);
Int operator|(const Int &x, const Int &y);
Int operator^(const Int &x, const Int &y);
Int operator<<(const Int &x, const Int &y);
Int operator>>(const Int &x, const Int &y);
Int operator==(const Int &x, const Int &y);
Int operator!=(const Int &x, const Int &y);
Int operator<(const Int &x, const Int &y);
Int operator<=(const Int &x, const Int &y);
Int operator>(const Int &x, const Int &y);
Int operator>=(const Int &x, const Int &y);
Int operator!(const Int &x);
Int min(const Int &x, const Int &y);

/// A thread's variable of any type. It ends up in registers.
class Cell {
public:
  Cell(Code &code, mlir::Type type);
  mlir::Value get() const;
  void set(mlir::Value value) const;

private:
  Code *code;
  mlir::Type type;
  mlir::Value address;
};

class Variable {
public:
  Variable(Code &code, unsigned bits, const Int &initial = 0);
  Int operator*() const { return {*code, cell.get()}; }
  void set(const Int &value) const { cell.set(value.emit(*code, bits)); }

private:
  Code *code;
  unsigned bits;
  Cell cell;
};

using Label = mlir::Block *;
using Body = llvm::function_ref<void()>;

struct Case {
  std::vector<uint32_t> values;
  std::function<void()> body;
};

class Code {
public:
  /// `entry` is a function's empty first block.
  Code(mlir::Block *entry, unsigned stackAddressSpace);
  Code(const Code &) = delete;
  Code &operator=(const Code &) = delete;

  Int constant(uint64_t value, unsigned bits);
  /// `table[index]`, from constants in the code and with no load.
  Int lookUp(llvm::ArrayRef<uint32_t> table, const Int &index);

  Label label();
  /// Control falls into the label, and code goes there from now on.
  void place(Label label);
  /// These two must end a body, or be followed by `place`.
  void jump(Label label);
  void exit();
  void jumpIf(const Int &condition, Label label);

  void when(const Int &condition, Body body);
  void when(const Int &condition, Body body, Body otherwise);
  /// `key` must be one of the cases' values.
  void choose(const Int &key, const std::vector<Case> &cases);
  /// Until `body` jumps to the label that it is given.
  void loop(llvm::function_ref<void(Label end)> body);
  /// The index is as wide as `end`.
  void forEach(const Int &first, const Int &end, const Int &stride,
               llvm::function_ref<void(Int index)> body);

  mlir::ImplicitLocOpBuilder b;

private:
  friend class Cell;

  bool isOpen() const;

  mlir::Block *entry;
  unsigned stackAddressSpace;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_CODE_H
