// The rules of the `sched` dialect that need no rank count to check.

#include "compiler/dialect/Plan.h"
#include "compiler/dialect/Sched.h"
#include "format/Text.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ccc::sched {

/// A name cannot be looked up until the file's imports have been read.
static bool hasUnresolvedImports(Operation *op) {
  auto module = op->getParentOfType<ModuleOp>();
  return !module.getOps<ImportOp>().empty();
}

template <typename Op>
static Op lookUp(Operation *from, StringAttr name) {
  return from->getParentOfType<ModuleOp>().lookupSymbol<Op>(name);
}

static LogicalResult verifyFunctionCall(Operation *op, const Term &call) {
  auto function = lookUp<FuncOp>(op, call.name);
  if (!function && hasUnresolvedImports(op))
    return success();
  if (!function)
    return op->emitError() << "no index function is called @"
                           << call.name.getValue();
  auto parameters = function.getParametersAttr();
  if (parameters && parameters.size() != call.arguments.size())
    return op->emitError() << "@" << call.name.getValue() << " takes "
                           << counted(parameters.size(), "argument") << ", not "
                           << call.arguments.size();
  return success();
}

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
      else if (term.kind == Kind::Call && failed(verifyFunctionCall(op, term)))
        sound = false;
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

static LogicalResult verifyNamedArguments(CallOp call, AlgorithmOp callee) {
  Terms terms = getTerms(call);
  ArrayRef<Term> named =
      ArrayRef(terms).drop_front(CallOp::kTeam + 1 + call.getBuffers().size());
  llvm::StringSet<> seen;
  for (; !named.empty(); named = named.drop_front(2)) {
    if (named.size() < 2 || named[0].kind != Kind::Name ||
        named[1].sort() != Sort::Index)
      return call.emitError("buffers come before named arguments");
    StringAttr name = named[0].name;
    if (name == "root" ? !callee.getCollective().rooted()
                       : !llvm::is_contained(callee.getParameters(), name))
      return call.emitError()
             << "@" << callee.getSymName() << " has no parameter '"
             << name.getValue() << "'";
    if (!seen.insert(name).second)
      return call.emitError() << "'" << name.getValue() << "' is given twice";
  }
  return success();
}

LogicalResult CallOp::verify() {
  auto caller = (*this)->getParentOfType<AlgorithmOp>();
  if (!caller)
    return emitOpError("must be inlined before it is part of a plan");
  StringRef name = getCallee().name;
  auto callee = lookUp<AlgorithmOp>(*this, getCallee().name);
  if (!callee && hasUnresolvedImports(*this))
    return success();
  if (!callee)
    return emitError() << "no algorithm is called @" << name;
  // It may stand later in the file, and so not have been verified yet.
  if (failed(callee.verifyInvariantsImpl()) || failed(callee.verify()))
    return failure();

  const CollectiveTraits &inner = callee.getCollective();
  const CollectiveTraits &outer = caller.getCollective();
  size_t buffers = inner.input == Blocks::None ? 0 : 2;
  if (getBuffers().size() != buffers)
    return emitError() << "@" << name << " takes " << buffers
                       << " buffers, not " << getBuffers().size();
  if (getPartial() && !inner.reduces)
    return emitError() << "'partial' needs a reduction, and @" << name
                       << " has none";
  if (inner.reduces && !outer.reduces)
    return emitError() << "@" << name << " reduces, but "
                       << StringRef(outer.name) << " has no operator";
  if (inner.rooted() && !getNamedArgument("root") &&
      (!outer.rooted() || getTeam().kind != Kind::Team))
    return emitError() << "@" << name << " needs a root here; add 'root = ...'";
  return verifyNamedArguments(*this, callee);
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
