// Runs single passes on `sched` and `plan` IR, as mlir-opt does. It does not
// read imports.

#include "compiler/passes/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<ccc::sched::SchedDialect, ccc::plan::PlanDialect>();
  ccc::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "The ccc pass driver\n", registry));
}
