#include "compiler/codegen/kernels/Kernels.h"

#include "compiler/codegen/kernels/GeneralKernel.h"
#include "compiler/codegen/kernels/StraightKernel.h"
#include "compiler/codegen/targets/Lowering.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace ccc {

static void addGpuPatterns(Vendor vendor, const LLVMTypeConverter &types,
                           RewritePatternSet &patterns) {
  // The oldest chip; the operations used here lower alike on all of them.
  constexpr amdgpu::Chipset kGfx908(9, 0, 8);
  if (vendor == Vendor::Nvidia)
    populateGpuToNVVMConversionPatterns(types, patterns);
  else if (vendor == Vendor::Amd)
    populateGpuToROCDLConversionPatterns(types, patterns, gpu::amd::HIP,
                                         kGfx908);
}

tl::expected<std::unique_ptr<llvm::Module>, std::string>
buildKernels(Vendor vendor, const KernelRequest &request,
             llvm::LLVMContext &context) {
  MLIRContext mlirContext(MLIRContext::Threading::DISABLED);
  mlirContext.loadDialect<arith::ArithDialect, LLVM::LLVMDialect,
                          vector::VectorDialect>();
  registerNVVMDialectTranslation(mlirContext);
  registerROCDLDialectTranslation(mlirContext);

  OwningOpRef<ModuleOp> module =
      ModuleOp::create(UnknownLoc::get(&mlirContext));
  kernels::addGeneralKernel(vendor, *module, request);
  for (const StraightSchedule &schedule : request.straight)
    kernels::addStraightKernel(vendor, *module, schedule);
  return lowerToLLVM(
      *module, context,
      [&](const LLVMTypeConverter &types, RewritePatternSet &patterns) {
        addGpuPatterns(vendor, types, patterns);
      });
}

} // namespace ccc
