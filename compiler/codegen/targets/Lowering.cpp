#include "compiler/codegen/targets/Lowering.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace ccc {

static LogicalResult convertToLLVMDialect(ModuleOp module,
                                          const MorePatterns &morePatterns) {
  MLIRContext *context = module.getContext();
  context->loadDialect<cf::ControlFlowDialect>();
  LLVMTypeConverter types(context);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  if (morePatterns)
    morePatterns(types, patterns);

  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  target.addLegalDialect("nvvm", "rocdl");
  return applyFullConversion(module, target, std::move(patterns));
}

tl::expected<std::unique_ptr<llvm::Module>, std::string>
lowerToLLVM(ModuleOp module, llvm::LLVMContext &context,
            const MorePatterns &morePatterns) {
  std::string firstError;
  ScopedDiagnosticHandler handler(module.getContext(),
                                  [&](mlir::Diagnostic &diagnostic) {
                                    if (firstError.empty())
                                      firstError = diagnostic.str();
                                  });
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());

  std::unique_ptr<llvm::Module> lowered;
  if (succeeded(verify(module)) &&
      succeeded(convertToLLVMDialect(module, morePatterns)))
    lowered = translateModuleToLLVMIR(module, context, "ccc");
  if (!lowered)
    return tl::unexpected("cannot lower to LLVM IR: " + firstError);
  return lowered;
}

} // namespace ccc
