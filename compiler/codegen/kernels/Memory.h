// Emits a kernel's memory accesses.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_MEMORY_H
#define CCC_COMPILER_CODEGEN_KERNELS_MEMORY_H

#include "compiler/codegen/kernels/Code.h"

#include <array>
#include <atomic>
#include <cstddef>

namespace ccc::kernels {

/// Sixteen bytes, as a vector of four i32.
class Pack {
public:
  Pack(Code &code, mlir::Value value) : code(&code), vector(value) {}
  Pack(Code &code, const std::array<Int, 4> &words);
  static Pack ofHalves(Code &code, const Int &low, const Int &high);
  static mlir::Type typeIn(Code &code);

  Int operator[](unsigned word) const;
  Int half(unsigned index) const;
  Pack unless(const Int &condition, const Pack &other) const;
  mlir::Value value() const { return vector; }

private:
  Code *code;
  mlir::Value vector;
};

using Packs = llvm::SmallVector<Pack, 8>;

/// Packs that a thread keeps across branches. They start as zeros.
class PackVariables {
public:
  PackVariables(Code &code, size_t count);
  Packs operator*() const;
  void set(size_t index, const Pack &pack) const;
  void set(const Packs &packs) const;

private:
  Code *code;
  std::vector<Cell> cells;
};

/// Makes an access atomic. The scope is LLVM's name for it on the target.
struct Ordering {
  std::memory_order order;
  llvm::StringRef scope;
  /// A read-modify-write gets its order from fences around it.
  bool needsFences = false;
};

/// Accesses are naturally aligned, and those narrower than 32 bits widen.
class Pointer {
public:
  /// A `constant` one points to what does not change while the kernel runs.
  Pointer(Code &code, mlir::Value value, bool constant = false)
      : code(&code), pointer(value), constant(constant) {}
  static Pointer at(Code &code, const Int &address, unsigned addressSpace,
                    bool constant = false);

  Pointer operator+(const Int &bytes) const;
  Pointer unless(const Int &condition, const Pointer &other) const;

  Int load(unsigned bits) const;
  void store(unsigned bits, const Int &value) const;
  Int load(unsigned bits, Ordering ordering) const;
  void store(unsigned bits, const Int &value, Ordering ordering) const;
  /// Both are on 32 bits, and return the old value.
  Int fetchOr(const Int &value, Ordering ordering) const;
  Int fetchAdd(const Int &value, Ordering ordering) const;

  Pack loadPack(bool isVolatile = false) const;
  void storePack(const Pack &pack, bool isVolatile = false) const;

private:
  Code *code;
  mlir::Value pointer;
  bool constant;
};

/// A structure of format/kernel/ in memory.
template <typename T>
class Record {
public:
  explicit Record(const Pointer &pointer) : pointer(pointer) {}

  Pointer start() const { return pointer; }
  template <typename Field>
  Pointer addressOf(Field T::*field) const {
    static const T kSample{};
    return pointer + (reinterpret_cast<const std::byte *>(&(kSample.*field)) -
                      reinterpret_cast<const std::byte *>(&kSample));
  }
  template <typename Field>
  Int operator[](Field T::*field) const {
    return addressOf(field).load(8 * sizeof(Field));
  }
  template <typename Field>
  Record<Field> part(Field T::*field) const {
    return Record<Field>(addressOf(field));
  }
  /// In an array.
  Record operator+(const Int &index) const {
    return Record(pointer + index * sizeof(T));
  }

private:
  Pointer pointer;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_MEMORY_H
