#include "compiler/dialect/Plan.h"

#include "compiler/dialect/CallVerifiers.h"

using namespace mlir;

#include "compiler/dialect/PlanDialect.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/PlanOps.cpp.inc"

namespace ccc::plan {

void PlanDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "compiler/dialect/PlanOps.cpp.inc"
      >();
  ProgramOp::attachInterface<sched::Caller<ProgramOp>>(*getContext());
}

ParseResult ProgramOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseSchedule(parser, state);
}

void ProgramOp::print(OpAsmPrinter &printer) { printSchedule(printer, *this); }

LogicalResult ProgramOp::verify() {
  if (getChunks())
    return emitOpError("cuts its buffers with plan.cut, not chunks(...)");
  return verifySchedule(*this, /*hasBuffers=*/false);
}

LogicalResult ProgramOp::verifyRegions() {
  auto check = [](Operation *op) -> WalkResult {
    if (!isa_and_present<PlanDialect, sched::SchedDialect>(op->getDialect()) ||
        op->hasTrait<InStep>() || isa<sched::StepOp>(op))
      return op->emitOpError("does not belong in a plan");
    return WalkResult::advance();
  };
  return failure(getBodyRegion().walk(check).wasInterrupted());
}

LogicalResult StepOp::verify() {
  return sched::verifyStepNesting(*this, /*inStep=*/false);
}

LogicalResult RowOp::verify() {
  return sched::verifyStepNesting(*this, /*inStep=*/true);
}

} // namespace ccc::plan
