// From the dialects that movers are built in to LLVM IR.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H
#define CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H

#include <tl/expected.hpp>

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace ccc {

/// Verifies `module` and rewrites it in place. Vectors must have one dimension.
tl::expected<std::unique_ptr<llvm::Module>, std::string>
lowerToLLVM(mlir::ModuleOp module, llvm::LLVMContext &context);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_LOWERING_H
