#include "compiler/passes/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_REGISTRATION
#include "compiler/passes/Passes.h.inc"

void buildPipeline(OpPassManager &manager, const Optimisations &optimisations) {
  manager.addPass(createInlineCalls());
  manager.addPass(createLowerToPlan());
  OpPassManager &plans = manager.nest<plan::ProgramOp>();
  if (optimisations.fuse)
    plans.addPass(createFuseRows());
  plans.addPass(createCutChunks({optimisations.maxWidth}));
  if (optimisations.pipeline)
    plans.addPass(createPipelineTiles());
  plans.addPass(createProtectScratch());
  if (optimisations.channels)
    plans.addPass(createAssignChannels());
  if (optimisations.protocols)
    plans.addPass(createChooseProtocols());
  manager.addPass(createExtractProxy());
}

void registerPasses() {
  registerCompilerPasses();
  PassPipelineRegistration<>(
      "sched-compile", "Run the passes that `ccc compile` runs",
      [](OpPassManager &manager) { buildPipeline(manager, {}); });
}

} // namespace ccc
