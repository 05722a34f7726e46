#include "test/codegen/NativeSum.h"

#include "compiler/codegen/movers/HostMemory.h"
#include "compiler/codegen/targets/Lowering.h"
#include "test/codegen/Reference.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ExecutionEngine/ExecutionEngine.h"
#include "llvm/ExecutionEngine/MCJIT.h"
#include "llvm/Support/TargetSelect.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace ccc::test {

constexpr int64_t kPackBytes = 16;

/// Stands in for a GPU's conversion to bf16, which LLVM makes a call on x86.
/// The result is the low half of a float's register.
template <uint32_t NaN>
static float narrowToBF16(float value) {
  return std::bit_cast<float>(
      std::isnan(value)
          ? NaN
          : static_cast<uint32_t>(encodeFloat(ElementType::BF16, value)));
}

/// `add(total, addend)` adds one pack to another.
static OwningOpRef<ModuleOp> buildAdd(MLIRContext &context, ElementType type,
                                      SumBy way) {
  context.loadDialect<arith::ArithDialect, LLVM::LLVMDialect,
                      vector::VectorDialect>();
  ImplicitLocOpBuilder b(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToStart(module->getBody());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  Type pack = VectorType::get(kPackBytes, b.getI8Type());
  defineFunction(
      b, "add", LLVM::Linkage::External, {pointer, pointer},
      [&](ValueRange arguments) {
        Arithmetic arithmetic(
            b, {type, Operator::Sum}, constantI64(b, 1),
            {.f16 = true,
             .bf16 = true,
             .keepsNaNs = way == SumBy::ConversionsThatKeepNaNs});
        Value left =
            LLVM::LoadOp::create(b, pack, arguments[0], /*alignment=*/2);
        Value right =
            LLVM::LoadOp::create(b, pack, arguments[1], /*alignment=*/2);
        Values sum =
            way == SumBy::PackedAddition
                ? arithmetic.addPacked(left, right)
                : arithmetic.narrow(arithmetic.combine(
                      arithmetic.widen(left), arithmetic.widen(right)));
        LLVM::StoreOp::create(b, sum.front(), arguments[0], /*alignment=*/2);
        return Values();
      });
  return module;
}

tl::expected<std::vector<uint16_t>, std::string>
nativeSum(ElementType type, SumBy way, std::vector<uint16_t> left,
          std::vector<uint16_t> right) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  MLIRContext mlirContext(MLIRContext::Threading::DISABLED);
  llvm::LLVMContext llvmContext;
  auto module = lowerToLLVM(*buildAdd(mlirContext, type, way), llvmContext);
  if (!module)
    return tl::unexpected(module.error());

  std::string error;
  std::unique_ptr<llvm::ExecutionEngine> engine(
      llvm::EngineBuilder(std::move(*module))
          .setMCPU("x86-64-v3")
          .setErrorStr(&error)
          .create());
  if (!engine)
    return tl::unexpected(error);
  // NVIDIA's conversions and additions give 0x7fff.
  auto *narrow = way == SumBy::ConversionsThatKeepNaNs ? narrowToBF16<0x7fc0>
                                                       : narrowToBF16<0x7fff>;
  engine->addGlobalMapping("__truncsfbf2", reinterpret_cast<uintptr_t>(narrow));
  auto *add = std::bit_cast<void (*)(uint16_t *, const uint16_t *)>(
      engine->getFunctionAddress("add"));

  constexpr size_t kInPack = kPackBytes / sizeof(uint16_t);
  size_t count = left.size();
  left.resize(count + kInPack);
  right.resize(count + kInPack);
  for (size_t i = 0; i < count; i += kInPack)
    add(&left[i], &right[i]);
  left.resize(count);
  return left;
}

} // namespace ccc::test
