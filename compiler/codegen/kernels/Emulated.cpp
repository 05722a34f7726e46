// Kernels for the emulator, in which what a GPU does in hardware is a call.

#include "format/kernel/Emulated.h"

#include "compiler/codegen/kernels/Gpu.h"
#include "format/kernel/Wire.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace ccc::kernels {
namespace {

using kernel::EmulatedThread;

LLVM::LLVMFuncOp define(ModuleOp module, StringRef name, size_t pointers,
                        LLVM::Linkage linkage) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto type = LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(),
      SmallVector<Type>(pointers, b.getType<LLVM::LLVMPointerType>()));
  auto function = LLVM::LLVMFuncOp::create(b, name, type, linkage);
  function.addEntryBlock(b);
  function.setNoUnwind(true);
  return function;
}

/// Calls one of the thread's functions. `resultBits` is 0 if it has no result.
template <typename Function>
Int callEmulator(Code &code, Value thread, Function EmulatedThread::*field,
                 unsigned resultBits = 0, ValueRange more = {}) {
  Int address = Record<EmulatedThread>(Pointer(code, thread, true))[field];
  SmallVector<Value> operands{LLVM::IntToPtrOp::create(code.b, thread.getType(),
                                                       address.emit(code, 64)),
                              thread};
  llvm::append_range(operands, more);
  Type result = code.b.getType<LLVM::LLVMVoidType>();
  if (resultBits)
    result = code.b.getIntegerType(resultBits);
  auto type = LLVM::LLVMFunctionType::get(
      result, llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  auto call = LLVM::CallOp::create(code.b, type, operands);
  return resultBits ? Int(code, call.getResult()) : Int();
}

/// A function of its own, so that a test can find the barriers and remove them.
LLVM::LLVMFuncOp barrierOf(ModuleOp module) {
  if (auto known = module.lookupSymbol<LLVM::LLVMFuncOp>(kEmulatedBarrier))
    return known;
  auto function = define(module, kEmulatedBarrier, 1, LLVM::Linkage::Internal);
  Code code(&function.front(), 0);
  callEmulator(code, function.getArgument(0), &EmulatedThread::syncBlock);
  code.exit();
  return function;
}

class Emulated : public Gpu {
public:
  Emulated(LLVM::LLVMFuncOp function, LLVM::LLVMFuncOp barrier)
      : Gpu(&function.front(), {.hasLL128 = true, .spinsBetweenChecks = 16}),
        barrier(barrier), self(Pointer(*this, arguments[1], true)),
        ownThread(self[&EmulatedThread::thread]),
        ownWarpSize(self[&EmulatedThread::warpSize]) {}

  Pointer shared() override { return global(self[&EmulatedThread::shared]); }
  Int thread() override { return ownThread; }
  Int threads() override { return self[&EmulatedThread::threads]; }
  Int block() override { return self[&EmulatedThread::block]; }
  Int warpSize() override { return ownWarpSize; }

  void syncBlock() override {
    LLVM::CallOp::create(b, barrier, ValueRange{arguments[1]});
  }
  void syncWarp() override {
    callEmulator(*this, arguments[1], &EmulatedThread::syncWarp);
  }
  Int any(const Int &condition) override {
    return callEmulator(*this, arguments[1], &EmulatedThread::any, 32,
                        condition.emit(*this, 32)) != 0;
  }
  void leaveBlock() override { exit(); }
  void pause() override {
    callEmulator(*this, arguments[1], &EmulatedThread::pause);
  }
  Int clock() override {
    return callEmulator(*this, arguments[1], &EmulatedThread::clock, 64);
  }

  // Fibers take turns, so a line is made whole by order instead: its last pack
  // is read first and written last, and x86 keeps that order.

  Packs loadLines(ArrayRef<LineAccess> lines) override {
    PackVariables packs(*this, lines.size());
    inTwoTurns(lines, endsLine(),
               [&](size_t i) { packs.set(i, loadHalves(lines[i].pointer)); });
    return *packs;
  }
  void storeLines(ArrayRef<LineAccess> lines, const Packs &packs) override {
    inTwoTurns(lines, !endsLine(),
               [&](size_t i) { storeHalves(lines[i].pointer, packs[i]); });
  }

private:
  Int endsLine() {
    return (thread() & kernel::kPacksInLine) == kernel::kPacksInLine;
  }
  void inTwoTurns(ArrayRef<LineAccess> lines, const Int &goesFirst,
                  function_ref<void(size_t)> access) {
    forEach(0, 2, 1, [&](const Int &turn) {
      when(goesFirst == (turn == 0), [&] {
        for (size_t i = 0; i < lines.size(); ++i)
          when(lines[i].isActive, [&] { access(i); });
      });
      when(turn == 0, [&] { any(0); });
    });
  }

  LLVM::LLVMFuncOp barrier;
  Record<EmulatedThread> self;
  Int ownThread;
  Int ownWarpSize;
};

} // namespace

std::unique_ptr<Gpu> beginEmulatedKernel(ModuleOp module,
                                         const KernelSignature &signature) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  LLVM::GlobalOp::create(
      b, b.getI32Type(), /*isConstant=*/true, LLVM::Linkage::External,
      (signature.symbol + StringRef(kernel::kParameterBytesSuffix)).str(),
      b.getI32IntegerAttr(static_cast<int32_t>(signature.parameterBytes)));
  LLVM::LLVMFuncOp barrier = barrierOf(module);
  return std::make_unique<Emulated>(
      define(module, signature.symbol, 2, LLVM::Linkage::External), barrier);
}

} // namespace ccc::kernels
