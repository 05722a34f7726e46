#include "compiler/codegen/movers/HostConverters.h"

#include "compiler/codegen/movers/HostMemory.h"
#include "format/Movers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace ccc {

static void emitConverter(ImplicitLocOpBuilder &b, VectorUnit unit,
                          ElementType from, ElementType to) {
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  bool narrows = from == ElementType::F32;
  Type source = b.getF32Type(), destination = b.getI16Type();
  if (!narrows)
    std::swap(source, destination);
  Conversions conversions{.f16 = unit.convertsF16};

  auto emitBody = [&](ValueRange arguments) {
    auto convert = [&](Value begin, Value end, int64_t lanes) {
      auto loop = scf::ForOp::create(b, begin, end, constantI64(b, lanes));
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(loop.getBody());
      auto locate = [&](Value array, Type element) {
        return LLVM::GEPOp::create(b, pointer, element, array,
                                   loop.getInductionVar());
      };
      Value loaded =
          LLVM::LoadOp::create(b, VectorType::get(lanes, source),
                               locate(arguments[0], source), /*alignment=*/1);
      Value result = narrows ? roundToHalves(b, loaded, to, conversions)
                             : widenHalves(b, loaded, from, conversions);
      LLVM::StoreOp::create(b, result, locate(arguments[1], destination),
                            /*alignment=*/1);
    };
    int64_t lanes = unit.bytes / 2;
    Value whole =
        arith::AndIOp::create(b, arguments[2], constantI64(b, -lanes));
    convert(constantI64(b, 0), whole, lanes);
    convert(whole, arguments[2], 1);
    return Values();
  };
  defineFunction(b, converterName(from, to), LLVM::Linkage::External,
                 {pointer, pointer, b.getI64Type()}, emitBody);
}

void emitHostConverters(ImplicitLocOpBuilder &b, VectorUnit unit) {
  for (ElementType type : kWireTypes) {
    emitConverter(b, unit, ElementType::F32, type);
    emitConverter(b, unit, type, ElementType::F32);
  }
}

} // namespace ccc
