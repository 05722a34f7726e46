// NVIDIA's and AMD's kernels: the GPU dialect, and NVVM or ROCDL where it has
// no operation.

#include "compiler/codegen/kernels/Gpu.h"

#include "format/kernel/Launch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace ccc::kernels {
namespace {

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;
constexpr unsigned kAmdConstantSpace = 4, kAmdStackSpace = 5;
/// About 0.1 ms, since a look crosses PCIe.
constexpr uint32_t kSpinsBetweenChecks = 256;

class Hardware : public Gpu {
public:
  Hardware(LLVM::LLVMFuncOp function, const VendorTraits &traits,
           uint32_t sharedBytes)
      : Gpu(&function.front(), traits) {
    context().loadDialect<gpu::GPUDialect>();
    if (sharedBytes == 0)
      return;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(function);
    sharedArray = LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI8Type(), sharedBytes),
        /*isConstant=*/false, LLVM::Linkage::Internal,
        (function.getName() + "_shared").str(), Attribute(), kernel::kPackBytes,
        kSharedSpace);
  }

  Pointer shared() override {
    return {*this, LLVM::AddressOfOp::create(b, sharedArray)};
  }
  Int thread() override {
    return toInt(gpu::ThreadIdOp::create(b, gpu::Dimension::x,
                                         b.getIndexAttr(kernel::kMostThreads)));
  }
  Int threads() override { return constant(kernel::kMostThreads, 32); }
  Int block() override {
    return toInt(gpu::BlockIdOp::create(b, gpu::Dimension::x));
  }
  void syncBlock() override { gpu::BarrierOp::create(b); }
  void leaveBlock() override {
    fence(LLVM::AtomicOrdering::release, relaxed(Scope::Block).scope);
    exit();
  }

protected:
  MLIRContext &context() { return *b.getContext(); }
  void fence(LLVM::AtomicOrdering ordering, StringRef scope) {
    LLVM::FenceOp::create(b, ordering, scope);
  }

private:
  Int toInt(Value index) {
    return {*this, arith::IndexCastUIOp::create(b, b.getI32Type(), index)};
  }

  LLVM::GlobalOp sharedArray;
};

class Nvidia : public Hardware {
public:
  Nvidia(LLVM::LLVMFuncOp function, uint32_t sharedBytes)
      : Hardware(
            function,
            {.globalSpace = kGlobalSpace,
             .tableSpace = kGlobalSpace,
             .scopes = {"block", "device", ""},
             .fencesModifications = true,
             .hasLL128 = true,
             .addsF16 = true,
             .addsBF16 = true,
             .conversions = {.f16 = true, .bf16 = true, .keepsNaNs = false},
             .spinsBetweenChecks = kSpinsBetweenChecks},
            sharedBytes) {}

  Int warpSize() override { return constant(32, 32); }
  /// ptxas then keeps what follows from it in registers that the warp shares.
  Int uniform(const Int &value) override {
    Value mask = wholeWarp(), source = value.emit(*this, 32);
    Value seat = Int(0).emit(*this, 32), lastSeat = Int(31).emit(*this, 32);
    return {*this,
            NVVM::ShflOp::create(b, b.getI32Type(), mask, source, seat,
                                 lastSeat, NVVM::ShflKind::idx, UnitAttr())};
  }
  void syncWarp() override { NVVM::SyncWarpOp::create(b, wholeWarp()); }
  Int any(const Int &condition) override {
    Value mask = wholeWarp();
    return {*this, NVVM::VoteSyncOp::create(b, b.getI1Type(), mask,
                                            condition.emit(*this, 1),
                                            NVVM::VoteSyncKind::any)};
  }
  /// A warp that waits for a load already lets the others run.
  void pause() override {}
  Int clock() override {
    return {*this, NVVM::GlobalTimerOp::create(b, b.getI64Type())};
  }

  // PTX treats volatile as relaxed at system scope, and allows it on vectors.
  Pack loadHalves(const Pointer &pointer) override {
    return pointer.loadPack(/*isVolatile=*/true);
  }
  void storeHalves(const Pointer &pointer, const Pack &pack) override {
    pointer.storePack(pack, /*isVolatile=*/true);
  }

private:
  Value wholeWarp() { return Int(UINT32_MAX).emit(*this, 32); }
};

class Amd : public Hardware {
public:
  Amd(LLVM::LLVMFuncOp function, uint32_t sharedBytes)
      : Hardware(function,
                 {.stackSpace = kAmdStackSpace,
                  .globalSpace = kGlobalSpace,
                  .tableSpace = kAmdConstantSpace,
                  .workSpace = kAmdConstantSpace,
                  .scopes = {"workgroup", "agent", ""},
                  .addsF16 = true,
                  .conversions = {.f16 = true, .keepsNaNs = false},
                  .spinsBetweenChecks = kSpinsBetweenChecks},
                 sharedBytes) {}

  Int warpSize() override { return constant(64, 32); }
  Int uniform(const Int &value) override {
    return {*this, ROCDL::ReadfirstlaneOp::create(b, b.getI32Type(),
                                                  value.emit(*this, 32))};
  }
  /// A wave runs in lockstep, so this only restrains the compiler.
  void syncWarp() override {
    fence(LLVM::AtomicOrdering::release, "wavefront");
    LLVM::CallIntrinsicOp::create(
        b, b.getStringAttr("llvm.amdgcn.wave.barrier"), ValueRange{});
    fence(LLVM::AtomicOrdering::acquire, "wavefront");
  }
  Int any(const Int &condition) override {
    return Int(*this, ROCDL::BallotOp::create(b, b.getI64Type(),
                                              condition.emit(*this, 1))) != 0;
  }
  /// A wave's release waits for its own stores only, and those of other waves
  /// may take another way through the caches.
  void drainStores() override { ROCDL::SWaitcntOp::create(b, 0); }
  void pause() override { ROCDL::SSleepOp::create(b, 1); }
  Int clock() override {
    return {*this,
            LLVM::CallIntrinsicOp::create(
                b, b.getI64Type(), b.getStringAttr("llvm.amdgcn.s.memrealtime"),
                ValueRange{})
                .getResult(0)};
  }
};

} // namespace

/// `passing` names the attribute that makes the pointer stand for the bytes.
static LLVM::LLVMFuncOp declare(ModuleOp module,
                                const KernelSignature &signature,
                                unsigned parameterSpace, StringRef passing) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto type = LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(),
      {b.getType<LLVM::LLVMPointerType>(parameterSpace)});
  auto function = LLVM::LLVMFuncOp::create(b, signature.symbol, type);
  function.addEntryBlock(b);
  function.setConvergent(true);
  function.setNoUnwind(true);
  function.setArgAttr(0, passing,
                      TypeAttr::get(LLVM::LLVMArrayType::get(
                          b.getI8Type(), signature.parameterBytes)));
  function.setArgAttr(0, LLVM::LLVMDialect::getAlignAttrName(),
                      b.getI64IntegerAttr(8));
  return function;
}

std::unique_ptr<Gpu> beginNvidiaKernel(ModuleOp module,
                                       const KernelSignature &signature) {
  using NVVM::NVVMDialect;
  module.getContext()->loadDialect<NVVMDialect>();
  LLVM::LLVMFuncOp function =
      declare(module, signature, 0, LLVM::LLVMDialect::getByValAttrName());
  Builder b(module);
  function->setAttr(NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
  function->setAttr(NVVMDialect::getMaxntidAttrName(),
                    b.getDenseI32ArrayAttr({kernel::kMostThreads, 1, 1}));
  function->setAttr(NVVMDialect::getMinctasmAttrName(), b.getI32IntegerAttr(1));
  // Otherwise each thread would copy the parameter to take its address.
  function.setArgAttr(0, NVVMDialect::getGridConstantAttrName(),
                      b.getUnitAttr());
  return std::make_unique<Nvidia>(function, signature.sharedBytes);
}

std::unique_ptr<Gpu> beginAmdKernel(ModuleOp module,
                                    const KernelSignature &signature) {
  using ROCDL::ROCDLDialect;
  module.getContext()->loadDialect<ROCDLDialect>();
  LLVM::LLVMFuncOp function = declare(module, signature, kAmdConstantSpace,
                                      LLVM::LLVMDialect::getByRefAttrName());
  Builder b(module);
  function->setAttr(ROCDLDialect::getKernelFuncAttrName(), b.getUnitAttr());
  function->setAttr(ROCDLDialect::getFlatWorkGroupSizeAttrName(),
                    b.getStringAttr("1," + Twine(kernel::kMostThreads)));
  return std::make_unique<Amd>(function, signature.sharedBytes);
}

} // namespace ccc::kernels
