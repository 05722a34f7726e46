// The passes from `sched` to `plan`, and the order they run in.

#ifndef CCC_COMPILER_PASSES_PASSES_H
#define CCC_COMPILER_PASSES_PASSES_H

#include "compiler/dialect/Plan.h"
#include "compiler/passes/Optimisations.h"

#include "mlir/Pass/Pass.h"

namespace ccc {

#define GEN_PASS_DECL
#include "compiler/passes/Passes.h.inc"

/// Begins the names of the ports and lanes that stages get.
inline constexpr llvm::StringLiteral kStagePrefix = "stage.";

/// The proxy program that was extracted from `program`, or null.
inline plan::ProgramOp proxyAfter(plan::ProgramOp program) {
  auto next =
      llvm::dyn_cast_if_present<plan::ProgramOp>(program->getNextNode());
  return next && next.isPrivate() ? next : nullptr;
}

void buildPipeline(mlir::OpPassManager &manager,
                   const Optimisations &optimisations);
/// For `ccc-opt`: every pass, and the whole pipeline as `--sched-compile`.
void registerPasses();

} // namespace ccc

#endif // CCC_COMPILER_PASSES_PASSES_H
