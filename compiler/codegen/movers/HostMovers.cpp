// Every mover is the same nest: a loop over blocks of several vectors, then the
// bytes that are left. Each pass loads all its sources before it stores.
//
// A bundle has over 900 mover symbols and must compile in seconds, so a
// reduction gets one nest that takes any operands and serves all four shapes.
// Only the common ones also get nests for fixed operand counts.

#include "compiler/codegen/movers/HostMovers.h"

#include "compiler/codegen/movers/Arithmetic.h"
#include "compiler/codegen/movers/FormulaCode.h"
#include "compiler/codegen/movers/HostConverters.h"
#include "compiler/codegen/movers/HostMemory.h"
#include "format/Movers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringSet.h"

#include <optional>

using namespace mlir;

namespace ccc {
namespace {

constexpr int64_t kCacheLine = 64;

/// A reduction, a formula, or else a copy.
struct Kernel {
  std::optional<Reduction> reduction;
  const Formula *formula = nullptr;

  std::string name(MoverShape shape) const {
    return reduction ? moverName(reduction->type, reduction->op, shape)
                     : copyMoverName(shape);
  }

  unsigned elementBytes() const {
    return reduction ? traitsOf(reduction->type).bytes : 1;
  }

  bool isFloat() const {
    return reduction && traitsOf(reduction->type).kind == NumberKind::Float;
  }

  bool isF8() const { return isFloat() && elementBytes() == 1; }

  /// Worth extra code to save a few nanoseconds a call.
  bool isCommon() const {
    if (isF8())
      return false;
    return !reduction || reduction->op == Operator::Sum ||
           (reduction->op == Operator::Average && isFloat());
  }

  /// Unrolling gains nothing where arithmetic is the limit, and half-width
  /// floats take two registers a vector.
  unsigned vectorsInBlock(VectorUnit unit) const {
    if (!reduction)
      return formula ? 1 : 4;
    if (isF8() || isLogical(reduction->op) ||
        (reduction->op == Operator::Average && !isFloat()))
      return 1;
    if (reduction->type == ElementType::F16 && !unit.convertsF16)
      return 1;
    return isCommon() && !(isFloat() && elementBytes() == 2) ? 4 : 2;
  }
};

/// The parameters of ccc::Mover.
struct MoverArguments {
  static constexpr size_t kCount = 6;

  explicit MoverArguments(ValueRange values)
      : sources(values[0]), sourceCount(values[1]), destinations(values[2]),
        destinationCount(values[3]), bytes(values[4]), divisor(values[5]) {}

  Value sources, sourceCount, destinations, destinationCount, bytes, divisor;
};

/// Sources or destinations.
struct Buffers {
  /// The first few, kept in registers.
  Values held;
  Value table;
  /// Null if there are no others.
  Value count;
};

/// Emits the loops of one function.
class LoopNest {
public:
  /// `destinationCount` is 0 for a nest that takes any operands.
  LoopNest(ImplicitLocOpBuilder &builder, HostMemory &memory, VectorUnit unit,
           Kernel kernel, const MoverArguments &arguments,
           unsigned destinationCount)
      : b(builder), memory(memory), unit(unit), kernel(kernel),
        end(arguments.bytes) {
    bool fixed = destinationCount != 0;
    sources = hold(arguments.sources, fixed && kernel.reduction ? 2 : 1);
    destinations = hold(arguments.destinations, fixed ? destinationCount : 1);
    if (!fixed)
      destinations.count = arguments.destinationCount;
    if (!fixed && (kernel.reduction || kernel.formula))
      sources.count = arguments.sourceCount;
    if (kernel.reduction)
      arithmetic.emplace(b, *kernel.reduction, arguments.divisor,
                         Conversions{.f16 = unit.convertsF16});
  }

  /// Moves the bytes from `begin` on. `streaming` is an i1, or null for never.
  void emit(Value begin, Value streaming) {
    unsigned unrolled = kernel.vectorsInBlock(unit);
    Value rest = moveBlocks(begin, unrolled, streaming);
    if (sources.count || destinations.count) {
      moveInParts(rest);
      return;
    }
    if (unrolled > 1)
      rest = moveBlocks(rest, 1, streaming);
    moveLastPart(rest);
  }

private:
  using LoopBody = function_ref<Values(Value index, ValueRange carried)>;

  Values loop(Value from, Value to, int64_t step, ValueRange initial,
              LoopBody body) {
    auto emitBody = [&](OpBuilder &, Location, Value index,
                        ValueRange carried) {
      scf::YieldOp::create(b, body(index, carried));
    };
    return scf::ForOp::create(b, from, to, constantI64(b, step), initial,
                              emitBody)
        .getResults();
  }

  Value entry(Value table, Value index) {
    Type pointer = table.getType();
    return LLVM::LoadOp::create(
        b, pointer, LLVM::GEPOp::create(b, pointer, pointer, table, index));
  }

  Buffers hold(Value table, unsigned count) {
    Buffers buffers{.table = table};
    for (unsigned i = 0; i < count; ++i)
      buffers.held.push_back(entry(table, constantI64(b, i)));
    return buffers;
  }

  /// Runs `body` on each buffer that is not held.
  Values forOthers(const Buffers &buffers, ValueRange initial, LoopBody body) {
    if (!buffers.count)
      return initial;
    Value first = constantI64(b, static_cast<int64_t>(buffers.held.size()));
    return loop(first, buffers.count, 1, initial,
                [&](Value index, ValueRange carried) {
                  return body(entry(buffers.table, index), carried);
                });
  }

  Values read(const Piece &piece) {
    Values loaded = memory.load(sources.held, piece);
    if (kernel.formula)
      return forOthers(sources, loaded, [&](Value source, ValueRange carried) {
        return Values{emitFormula(b, *kernel.formula, {.f16 = unit.convertsF16},
                                  carried[0], memory.load(source, piece)[0])};
      });
    if (!arithmetic)
      return loaded;
    auto add = [&](ValueRange total, ValueRange packed) {
      return arithmetic->combine(total, arithmetic->widen(packed));
    };
    Values total =
        arithmetic->widen(ValueRange(loaded).take_front(piece.vectors));
    for (size_t i = piece.vectors; i < loaded.size(); i += piece.vectors)
      total = add(total, ValueRange(loaded).slice(i, piece.vectors));
    total = forOthers(sources, total, [&](Value source, ValueRange carried) {
      return add(carried, memory.load(source, piece));
    });
    return arithmetic->finish(total);
  }

  void move(const Piece &piece, Value streaming = {}) {
    Values vectors = read(piece);
    if (streaming) {
      auto branch = scf::IfOp::create(b, streaming, /*withElseRegion=*/true);
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(branch.thenBlock());
      memory.stream(destinations.held.front(), piece, vectors);
      b.setInsertionPointToStart(branch.elseBlock());
      memory.store(destinations.held, piece, vectors);
    } else {
      memory.store(destinations.held, piece, vectors);
    }
    forOthers(destinations, {}, [&](Value destination, ValueRange) {
      memory.store(destination, piece, vectors);
      return Values();
    });
  }

  /// Returns where the last whole block ends.
  Value moveBlocks(Value begin, unsigned vectors, Value streaming) {
    int64_t blockBytes = int64_t{vectors} * unit.bytes;
    Value whole = arith::AndIOp::create(b, arith::SubIOp::create(b, end, begin),
                                        constantI64(b, -blockBytes));
    Value stop = arith::AddIOp::create(b, begin, whole);
    loop(begin, stop, blockBytes, {}, [&](Value offset, ValueRange) {
      move({.offset = offset, .vectors = vectors}, streaming);
      return Values();
    });
    return stop;
  }

  /// One small body for both whole vectors and the last part.
  void moveInParts(Value begin) {
    loop(begin, end, unit.bytes, {}, [&](Value offset, ValueRange) {
      Value bytes = arith::MinUIOp::create(
          b, arith::SubIOp::create(b, end, offset), constantI64(b, unit.bytes));
      move({.offset = offset, .bytes = bytes, .outOfLine = true});
      return Values();
    });
  }

  void moveLastPart(Value begin) {
    Value any = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, begin, end);
    auto branch = scf::IfOp::create(b, any, /*withElseRegion=*/false);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    move({.offset = begin,
          .bytes = arith::SubIOp::create(b, end, begin),
          .granule = kernel.elementBytes()});
  }

  ImplicitLocOpBuilder &b;
  HostMemory &memory;
  VectorUnit unit;
  Kernel kernel;
  Value end;
  Buffers sources, destinations;
  std::optional<Arithmetic> arithmetic;
};

/// Emits the functions and symbols of each kernel.
class MoverEmitter {
public:
  MoverEmitter(ImplicitLocOpBuilder &builder, VectorUnit unit)
      : b(builder), unit(unit), memory(builder, unit) {
    Type pointer = b.getType<LLVM::LLVMPointerType>();
    Type size = b.getI64Type();
    moverParameters = {pointer, size, pointer, size, size, size};
  }

  void emit(Kernel kernel) {
    if (!emitted.insert(kernel.name(MoverShape::General)).second)
      return;
    LLVM::LLVMFuncOp nest = defineSharedNest(kernel);
    LLVM::LLVMFuncOp general =
        defineMover(kernel, MoverShape::General, [&](MoverArguments arguments) {
          callNest(nest, arguments, constantI64(b, 0), /*streaming=*/false);
        });
    defineMover(kernel, MoverShape::Streaming, [&](MoverArguments arguments) {
      emitStreaming(nest, arguments);
    });
    for (MoverShape shape : {MoverShape::Single, MoverShape::Double}) {
      if (kernel.isCommon())
        defineFixedNest(kernel, shape);
      else
        defineAlias(kernel.name(shape), general);
    }
  }

  void emit(const Formula &formula, size_t position) {
    defineFunction(b, ownMoverName(position), LLVM::Linkage::External,
                   moverParameters, [&](ValueRange arguments) {
                     LoopNest(b, memory, unit, {.formula = &formula},
                              MoverArguments(arguments), 0)
                         .emit(constantI64(b, 0), /*streaming=*/{});
                     return Values();
                   });
  }

private:
  LLVM::LLVMFuncOp defineMover(Kernel kernel, MoverShape shape,
                               function_ref<void(MoverArguments)> emitBody) {
    return defineFunction(b, kernel.name(shape), LLVM::Linkage::External,
                          moverParameters, [&](ValueRange arguments) {
                            emitBody(MoverArguments(arguments));
                            return Values();
                          });
  }

  void defineFixedNest(Kernel kernel, MoverShape shape) {
    defineMover(kernel, shape, [&](MoverArguments arguments) {
      LoopNest(b, memory, unit, kernel, arguments,
               shape == MoverShape::Single ? 1 : 2)
          .emit(constantI64(b, 0), /*streaming=*/{});
    });
  }

  /// It takes a mover's arguments, where to begin, and whether to stream.
  LLVM::LLVMFuncOp defineSharedNest(Kernel kernel) {
    SmallVector<Type> parameters = moverParameters;
    parameters.append({b.getI64Type(), b.getI1Type()});
    return defineFunction(
        b, kernel.name(MoverShape::General) + "_loops", LLVM::Linkage::Internal,
        parameters, [&](ValueRange arguments) {
          ValueRange extra = arguments.drop_front(MoverArguments::kCount);
          LoopNest(b, memory, unit, kernel, MoverArguments(arguments), 0)
              .emit(extra[0], extra[1]);
          return Values();
        });
  }

  void callNest(LLVM::LLVMFuncOp nest, const MoverArguments &arguments,
                Value begin, bool streaming) {
    Value flag = arith::ConstantOp::create(b, b.getBoolAttr(streaming));
    LLVM::CallOp::create(b, nest,
                         {arguments.sources, arguments.sourceCount,
                          arguments.destinations, arguments.destinationCount,
                          arguments.bytes, arguments.divisor, begin, flag});
  }

  /// Streaming stores must be aligned, and are fast only for whole lines.
  void emitStreaming(LLVM::LLVMFuncOp nest, const MoverArguments &arguments) {
    Value address =
        LLVM::LoadOp::create(b, b.getI64Type(), arguments.destinations);
    Value toNextLine = arith::AndIOp::create(
        b, arith::SubIOp::create(b, constantI64(b, 0), address),
        constantI64(b, kCacheLine - 1));
    MoverArguments head = arguments;
    head.bytes = arith::MinUIOp::create(b, toNextLine, arguments.bytes);
    callNest(nest, head, constantI64(b, 0), /*streaming=*/false);
    callNest(nest, arguments, head.bytes, /*streaming=*/true);
    // A release store does not order streaming stores; this lets the caller
    // publish them with one.
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86.sse.sfence"),
                                  ValueRange());
  }

  void defineAlias(StringRef name, LLVM::LLVMFuncOp function) {
    auto alias = LLVM::AliasOp::create(b, function.getFunctionType(),
                                       LLVM::Linkage::External, name);
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&alias.getInitializerRegion());
    LLVM::ReturnOp::create(b, LLVM::AddressOfOp::create(b, function).getRes());
  }

  ImplicitLocOpBuilder &b;
  VectorUnit unit;
  HostMemory memory;
  SmallVector<Type> moverParameters;
  llvm::StringSet<> emitted;
};

} // namespace

OwningOpRef<ModuleOp> buildHostMovers(MLIRContext &context, VectorUnit unit,
                                      bool reductions,
                                      std::span<const Formula> formulas) {
  context.loadDialect<arith::ArithDialect, LLVM::LLVMDialect, scf::SCFDialect,
                      vector::VectorDialect>();
  ImplicitLocOpBuilder b(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToStart(module->getBody());

  MoverEmitter emitter(b, unit);
  emitter.emit(Kernel{});
  if (reductions) {
    for (Reduction reduction : portableReductions())
      emitter.emit({reduction});
    emitHostConverters(b, unit);
  }
  for (size_t position = 0; position < formulas.size(); ++position)
    emitter.emit(formulas[position], position);
  return module;
}

} // namespace ccc
