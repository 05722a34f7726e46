// Without masks, n bytes are moved as their two ends: the first and the last k
// bytes, where k is a power of two and k <= n <= 2k. The ends may overlap,
// which is harmless since both are loaded before either is stored. So no length
// needs a scalar loop.

#include "compiler/codegen/movers/HostMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace ccc {

constexpr unsigned kUnaligned = 1;
constexpr unsigned kWidestInteger = 8;

Value constantI64(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantOp::create(b, b.getI64IntegerAttr(value));
}

LLVM::LLVMFuncOp defineFunction(ImplicitLocOpBuilder &b, StringRef name,
                                LLVM::Linkage linkage, TypeRange arguments,
                                function_ref<Values(ValueRange)> emitBody) {
  auto typeReturning = [&](Type result) {
    return LLVM::LLVMFunctionType::get(result, llvm::to_vector(arguments));
  };
  auto function = LLVM::LLVMFuncOp::create(
      b, name, typeReturning(b.getType<LLVM::LLVMVoidType>()), linkage);
  function.setNoUnwind(true);
  // So that a debugger can show who passed a bad pointer.
  function.setUwtableKindAttr(
      b.getAttr<LLVM::UWTableKindAttr>(LLVM::uwtable::UWTableKind::Async));

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(function.addEntryBlock(b));
  Values results = emitBody(function.getArguments());
  LLVM::ReturnOp::create(b, results);
  if (!results.empty())
    function.setFunctionType(typeReturning(results.front().getType()));
  return function;
}

HostMemory::HostMemory(ImplicitLocOpBuilder &builder, VectorUnit unit)
    : b(builder), unit(unit),
      packedType(VectorType::get(unit.bytes, b.getI8Type())) {
  if (unit.masksBytes)
    return;
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  sharedLoad =
      defineFunction(b, "load_part", LLVM::Linkage::Internal,
                     {pointer, b.getI64Type()}, [&](ValueRange arguments) {
                       return loadPart(arguments[0], {.bytes = arguments[1]});
                     });
  sharedStore = defineFunction(
      b, "store_part", LLVM::Linkage::Internal,
      {pointer, b.getI64Type(), packedType}, [&](ValueRange arguments) {
        storePart(arguments[0], {.bytes = arguments[1]}, arguments[2]);
        return Values();
      });
}

Value HostMemory::advance(Value pointer, Value bytes) {
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                             bytes);
}

Value HostMemory::vectorAddress(Value buffer, const Piece &piece,
                                unsigned index) {
  Value start = advance(buffer, piece.offset);
  if (index == 0)
    return start;
  return advance(start, constantI64(b, int64_t{index} * unit.bytes));
}

Value HostMemory::mask(const Piece &piece) {
  Value unused =
      arith::SubIOp::create(b, constantI64(b, unit.bytes), piece.bytes);
  Value bits = arith::ShRUIOp::create(b, constantI64(b, -1), unused);
  return LLVM::BitcastOp::create(b, packedType.clone(b.getI1Type()), bits);
}

Value HostMemory::lastEnd(Value start, const Piece &piece, unsigned endBytes) {
  return advance(advance(start, piece.bytes),
                 constantI64(b, -int64_t{endBytes}));
}

/// Runs `emit` for the largest end, `endBytes` or less, that fits in the piece.
Values HostMemory::branchOnSize(const Piece &piece, unsigned endBytes,
                                TypeRange results, EmitForEnds emit) {
  if (endBytes <= piece.granule)
    return emit(endBytes);
  Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::uge, piece.bytes,
                                     constantI64(b, endBytes));
  auto branch = scf::IfOp::create(b, results, fits, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, emit(endBytes));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, branchOnSize(piece, endBytes / 2, results, emit));
  return branch.getResults();
}

Value HostMemory::loadEnds(Value start, const Piece &piece, unsigned endBytes) {
  std::array<Value, 2> ends = {start, lastEnd(start, piece, endBytes)};
  if (endBytes > kWidestInteger) {
    auto half = VectorType::get(endBytes, b.getI8Type());
    for (Value &end : ends)
      end = LLVM::LoadOp::create(b, half, end, kUnaligned);
    return vector::ShuffleOp::create(
        b, ends[0], ends[1], llvm::to_vector(llvm::seq<int64_t>(unit.bytes)));
  }
  Type lane = b.getIntegerType(endBytes * 8);
  auto lanes = VectorType::get(unit.bytes / endBytes, lane);
  Value vector = arith::ConstantOp::create(b, b.getZeroAttr(lanes));
  for (int64_t i = 0; i < 2; ++i)
    vector = vector::InsertOp::create(
        b, LLVM::LoadOp::create(b, lane, ends[i], kUnaligned), vector, i);
  return vector::BitCastOp::create(b, packedType, vector);
}

void HostMemory::storeEnds(Value start, const Piece &piece, unsigned endBytes,
                           Value vector) {
  auto extract = [&](int64_t index) -> Value {
    if (endBytes > kWidestInteger)
      return vector::ShuffleOp::create(
          b, vector, vector,
          llvm::to_vector(llvm::seq(index * endBytes, (index + 1) * endBytes)));
    auto lanes =
        VectorType::get(unit.bytes / endBytes, b.getIntegerType(endBytes * 8));
    return vector::ExtractOp::create(
        b, vector::BitCastOp::create(b, lanes, vector), index);
  };
  LLVM::StoreOp::create(b, extract(0), start, kUnaligned);
  Value last = lastEnd(start, piece, endBytes);
  LLVM::StoreOp::create(b, extract(1), last, kUnaligned);
}

Values HostMemory::loadPart(ValueRange starts, const Piece &piece) {
  auto eachStart = [&](function_ref<Value(Value)> loadOne) {
    return Values(llvm::map_range(starts, loadOne));
  };
  if (unit.masksBytes) {
    Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(packedType));
    return eachStart([&](Value start) -> Value {
      return LLVM::MaskedLoadOp::create(b, packedType, start, mask(piece),
                                        zeros, kUnaligned);
    });
  }
  if (piece.outOfLine)
    return eachStart([&](Value start) {
      return LLVM::CallOp::create(b, sharedLoad, {start, piece.bytes})
          .getResult();
    });
  SmallVector<Type> results(starts.size(), packedType);
  return branchOnSize(piece, unit.bytes / 2, results, [&](unsigned endBytes) {
    return eachStart(
        [&](Value start) { return loadEnds(start, piece, endBytes); });
  });
}

void HostMemory::storePart(ValueRange starts, const Piece &piece,
                           Value vector) {
  if (unit.masksBytes) {
    for (Value start : starts)
      LLVM::MaskedStoreOp::create(b, vector, start, mask(piece), kUnaligned);
  } else if (piece.outOfLine) {
    for (Value start : starts)
      LLVM::CallOp::create(b, sharedStore, {start, piece.bytes, vector});
  } else {
    branchOnSize(piece, unit.bytes / 2, {}, [&](unsigned endBytes) {
      for (Value start : starts)
        storeEnds(start, piece, endBytes, vector);
      return Values();
    });
  }
}

Values HostMemory::load(ValueRange buffers, const Piece &piece) {
  Values addresses;
  for (Value buffer : buffers)
    for (unsigned i = 0; i < piece.vectors; ++i)
      addresses.push_back(vectorAddress(buffer, piece, i));
  if (piece.bytes)
    return loadPart(addresses, piece);
  return Values(llvm::map_range(addresses, [&](Value address) -> Value {
    return LLVM::LoadOp::create(b, packedType, address, kUnaligned);
  }));
}

void HostMemory::store(ValueRange buffers, const Piece &piece,
                       ValueRange vectors) {
  if (piece.bytes) {
    Values starts(llvm::map_range(
        buffers, [&](Value buffer) { return advance(buffer, piece.offset); }));
    storePart(starts, piece, vectors.front());
    return;
  }
  for (Value buffer : buffers)
    for (unsigned i = 0; i < piece.vectors; ++i)
      LLVM::StoreOp::create(b, vectors[i], vectorAddress(buffer, piece, i),
                            kUnaligned);
}

void HostMemory::stream(Value buffer, const Piece &piece, ValueRange vectors) {
  for (unsigned i = 0; i < piece.vectors; ++i)
    LLVM::StoreOp::create(b, vectors[i], vectorAddress(buffer, piece, i),
                          /*alignment=*/unit.bytes, /*isVolatile=*/false,
                          /*isNonTemporal=*/true);
}

} // namespace ccc
