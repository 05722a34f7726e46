// From the dialects that movers and kernels are built in to LLVM IR.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H
#define CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H

#include <tl/expected.hpp>

#include <functional>
#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class LLVMTypeConverter;
class ModuleOp;
class RewritePatternSet;
} // namespace mlir

namespace ccc {

/// Adds the patterns for a target's own operations.
using MorePatterns = std::function<void(const mlir::LLVMTypeConverter &,
                                        mlir::RewritePatternSet &)>;

/// Verifies `module` and rewrites it in place. Vectors must have one dimension.
tl::expected<std::unique_ptr<llvm::Module>, std::string>
lowerToLLVM(mlir::ModuleOp module, llvm::LLVMContext &context,
            const MorePatterns &morePatterns = {});

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H
