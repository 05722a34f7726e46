// How host movers load and store packed vectors, whole or in part, without
// touching a byte outside their operands.

#ifndef CCC_COMPILER_CODEGEN_MOVERS_HOSTMEMORY_H
#define CCC_COMPILER_CODEGEN_MOVERS_HOSTMEMORY_H

#include "compiler/codegen/movers/Arithmetic.h"
#include "compiler/codegen/movers/HostMovers.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace ccc {

/// The bytes of each operand that one pass of a loop moves.
struct Piece {
  mlir::Value offset;
  unsigned vectors = 1;
  /// If set, the piece is only this many bytes: from 1 to a whole vector. The
  /// elements of its vector are then in an order that only `store` knows.
  mlir::Value bytes;
  /// What `bytes` is a multiple of.
  unsigned granule = 1;
  /// Calls shared functions to cut a vector: slower, and far less to compile.
  bool outOfLine = false;
};

class HostMemory {
public:
  /// Emits the shared functions, at the builder's place in a module.
  HostMemory(mlir::ImplicitLocOpBuilder &builder, VectorUnit unit);

  /// The piece's vectors of the first buffer, then of the second, and so on.
  Values load(mlir::ValueRange buffers, const Piece &piece);
  /// Writes the same vectors to each buffer.
  void store(mlir::ValueRange buffers, const Piece &piece,
             mlir::ValueRange vectors);
  /// Writes whole vectors past the caches, at an address aligned to a vector.
  void stream(mlir::Value buffer, const Piece &piece, mlir::ValueRange vectors);

private:
  using EmitForEnds = llvm::function_ref<Values(unsigned endBytes)>;

  mlir::Value advance(mlir::Value pointer, mlir::Value bytes);
  mlir::Value vectorAddress(mlir::Value buffer, const Piece &piece,
                            unsigned index);
  mlir::Value mask(const Piece &piece);
  mlir::Value lastEnd(mlir::Value start, const Piece &piece, unsigned endBytes);
  Values branchOnSize(const Piece &piece, unsigned endBytes,
                      mlir::TypeRange results, EmitForEnds emit);
  mlir::Value loadEnds(mlir::Value start, const Piece &piece,
                       unsigned endBytes);
  void storeEnds(mlir::Value start, const Piece &piece, unsigned endBytes,
                 mlir::Value vector);
  Values loadPart(mlir::ValueRange starts, const Piece &piece);
  void storePart(mlir::ValueRange starts, const Piece &piece,
                 mlir::Value vector);

  mlir::ImplicitLocOpBuilder &b;
  VectorUnit unit;
  mlir::VectorType packedType;
  /// Null where masks make them needless.
  mlir::LLVM::LLVMFuncOp sharedLoad, sharedStore;
};

mlir::Value constantI64(mlir::ImplicitLocOpBuilder &b, int64_t value);

/// `emitBody` takes the arguments and returns the result, if there is one.
mlir::LLVM::LLVMFuncOp
defineFunction(mlir::ImplicitLocOpBuilder &b, llvm::StringRef name,
               mlir::LLVM::Linkage linkage, mlir::TypeRange arguments,
               llvm::function_ref<Values(mlir::ValueRange)> emitBody);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_MOVERS_HOSTMEMORY_H
