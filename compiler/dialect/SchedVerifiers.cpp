// The rules of the `sched` dialect that need no rank count to check.

#include "compiler/dialect/Plan.h"
#include "compiler/dialect/Sched.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ccc::sched {

/// Why `term` may not be said in term `index` of `op`, or nothing.
static StringRef whyOutOfScope(Operation *op, size_t index, const Term &term) {
  bool isHeader = isa<AlgorithmOp, plan::ProgramOp>(op);
  auto algorithm = op->getParentOfType<AlgorithmOp>();
  if (isa<FuncOp>(op) &&
      (traitsOf(term.kind).form == Form::OfTeam || term.kind == Kind::Team))
    return "an index function sees only its parameters; pass it in";
  if (term.kind == Kind::Bytes &&
      !(isHeader && index == AlgorithmOp::kPreference))
    return "only 'prefer' may ask; use 'when' to branch on a length";
  if (term.kind > Kind::Bytes && !op->getParentOfType<plan::ProgramOp>())
    return "only a plan may ask";
  if (isHeader && (term.kind == Kind::Rank || term.kind == Kind::Root))
    return "the header must hold for every rank and root";
  if (algorithm && term == Term::ofTeam(Kind::Root) &&
      !algorithm.getCollective().rooted())
    return "this collective has no root";
  return {};
}

LogicalResult verifyScope(Operation *op, ArrayRef<Term> terms) {
  bool isTopLevel = isa<AlgorithmOp, plan::ProgramOp, FuncOp, ImportOp>(op);
  if (!isTopLevel && !op->getParentOfType<AlgorithmOp>() &&
      !op->getParentOfType<plan::ProgramOp>())
    return op->emitOpError("must be inside a sched.algorithm");
  auto parameters =
      isTopLevel ? op->getAttrOfType<ArrayAttr>("parameters") : nullptr;

  bool sound = true;
  for (size_t index = 0; index < terms.size(); ++index) {
    Term(terms[index]).rewriteFree([&](Term &free) {
      if (sound && !(parameters && llvm::is_contained(parameters, free.name)))
        sound = succeeded(op->emitOpError()
                          << "uses the unknown name %" << free.name.getValue());
    });
    terms[index].find([&](const Term &term) {
      if (StringRef reason = whyOutOfScope(op, index, term); !reason.empty())
        sound =
            succeeded(op->emitError() << "'" << traitsOf(term.kind).spelling
                                      << "' cannot be used here: " << reason);
      return !sound;
    });
    if (!sound)
      return failure();
  }
  return success();
}

LogicalResult verifyStepNesting(Operation *op, bool inStep) {
  bool nested =
      op->getParentOfType<StepOp>() || op->getParentOfType<plan::StepOp>();
  if (nested == inStep)
    return success();
  return op->emitError() << "'" << op->getName().stripDialect() << "' "
                         << (inStep ? "must" : "cannot") << " be inside a step";
}

LogicalResult AlgorithmOp::verify() {
  if (failed(verifySchedule(*this, /*hasBuffers=*/true)))
    return failure();
  // The runtime cannot copy such an input in one piece.
  const CollectiveTraits &collective = getCollective();
  if (getOutOfPlace() && collective.uneven && !collective.pairsDiffer())
    return emitError() << "a schedule for " << StringRef(collective.name)
                       << " cannot be out_of_place; copy this rank's block to "
                          "scratch before it is overwritten";
  return success();
}

LogicalResult AlgorithmOp::verifyRegions() {
  llvm::StringSet<> lanes{kMainLane};
  walk([&](LaneOp lane) { lanes.insert(lane.getLabel().name); });
  const CollectiveTraits &collective = getCollective();
  auto check = [&](Operation *op) -> WalkResult {
    if (!isa_and_present<SchedDialect>(op->getDialect()))
      return op->emitOpError("does not belong in an algorithm");
    if (isa<ReduceOp>(op) && !collective.reduces)
      return op->emitError()
             << StringRef(collective.name) << " has no operator to reduce with";
    if (auto after = dyn_cast<AfterOp>(op);
        after && !lanes.contains(after.getLane().name))
      return op->emitError() << "@" << getSymName() << " has no lane @"
                             << after.getLane().name.getValue();
    if (auto lane = dyn_cast<LaneOp>(op);
        lane && lane.getLabel().name == kMainLane)
      return op->emitError("@main is the lane of the steps outside all lanes");
    return WalkResult::advance();
  };
  return failure(getBodyRegion().walk(check).wasInterrupted());
}

LogicalResult ForOp::verify() {
  if (getTerms().size() != kLabel + 1 || getBody()->getNumArguments() != 1 ||
      !getVariable().getType().isIndex())
    return emitOpError("needs one named index variable");
  if (getStride() && getFactor())
    return emitError("a loop has either 'by' or 'times', not both");
  return success();
}

LogicalResult AfterOp::verify() {
  if (getPrevious() && getSteps())
    return emitError("'after' has either 'previous' or 'steps', not both");
  return success();
}

LogicalResult WhenOp::verifyRegions() {
  if (getChunks().kind != Kind::Pick)
    return emitError("'when' asks about one chunk");
  if ((*this)->getParentOfType<WhenOp>())
    return emitError("a 'when' cannot be inside another");
  auto check = [&](Operation *op) -> WalkResult {
    auto reduce = op->getParentOfType<ReduceOp>();
    bool crosses = isa<TakeOp>(op) && !(*this)->isAncestor(reduce);
    for (Value operand : op->getOperands())
      crosses |= isa<ValueType, RowType>(operand.getType()) &&
                 !(*this)->isAncestor(operand.getParentRegion()->getParentOp());
    if (crosses)
      return op->emitError("a value cannot cross the bounds of a 'when'");
    return WalkResult::advance();
  };
  return failure(walk(check).wasInterrupted());
}

LogicalResult CallOp::verify() {
  if (!(*this)->getParentOfType<AlgorithmOp>())
    return emitOpError("must be inlined before it is part of a plan");
  return success();
}

LogicalResult StagesOp::verify() {
  for (Operation &stage : *getBody())
    if (!isa<CallOp, GroupOp, StepOp, plan::StepOp, ForOp, IfOp>(stage))
      return stage.emitError("a stage is a call, a step, a group, a 'for' or "
                             "an 'if'; move this out of 'stages'");
  return success();
}

LogicalResult ReduceOp::verify() {
  if (getWhere() && !getFinal())
    return emitError(
        "'where' says where a reduce is final; write 'final where'");
  if (!getData().empty() && !getBody()->empty())
    return emitOpError("has either operands or a body, not both");
  return success();
}

LogicalResult TakeOp::verify() {
  if (!(*this)->getParentOfType<ReduceOp>())
    return emitError("'take' must be inside a 'reduce { ... }'");
  return success();
}

} // namespace ccc::sched
