// Copies each program, and takes out of the copy all that its links to other
// nodes do not depend on.

#include "compiler/passes/Passes.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_EXTRACTPROXY
#include "compiler/passes/Passes.h.inc"

using namespace plan;

namespace {

/// Whether all of a team is on this rank's node, whatever the layout.
bool isWithinNode(const Term &team) {
  if (team.kind == Kind::Operand)
    return isWithinNode(getTerms(team.value.getDefiningOp()).front());
  return team.kind == Kind::Node ||
         (team.kind != Kind::Team && isWithinNode(team.arguments.front()));
}

template <typename Link>
void keepIfRemote(Link link) {
  if (isWithinNode(link.getTeam()))
    return link.erase();
  OpBuilder builder(link);
  auto branch = sched::IfOp::create(
      builder, link.getLoc(),
      Terms{Term(Kind::Remote, {link.getTeam(), link.getPeer()})});
  Block &remote = branch.getThenRegion().front();
  link->moveBefore(&remote, remote.end());
}

template <typename New>
void replace(Operation *op) {
  OpBuilder builder(op);
  op->replaceAllUsesWith(
      New::create(builder, op->getLoc(), getTerms(op))->getResults());
  op->erase();
}

void unwrap(Operation *op) {
  op->getBlock()->getOperations().splice(
      op->getIterator(), op->getRegion(0).front().getOperations());
  op->erase();
}

void forgetReduction(RowOp row) {
  if (kindOf(row) == RowKind::Final)
    setTerms(row, {static_cast<int64_t>(RowKind::Data), {}, row.getLabel()});
}

/// Leaves only the extents of data, and only the program's order of steps.
void project(Operation *op) {
  using namespace sched;
  TypeSwitch<Operation *>(op)
      .Case<plan::RecvOp, plan::SendOp>([](auto link) { keepIfRemote(link); })
      .Case<ReadOp, WriteOp>(replace<MeasureOp>)
      .Case<plan::TakeOp>(replace<MatchOp>)
      .Case<ScratchOp>(replace<ViewOp>)
      .Case<RowOp>(forgetReduction)
      .Case<LaneOp, GroupOp, StagesOp>(unwrap)
      .Case<AfterOp, ForwardOp, RequireOp, FitOp, ShareOp>(
          [](auto each) { each.erase(); });
}

/// A row stays if it has a link, or may give its extents to one that has.
void dropLocalRows(ProgramOp proxy) {
  llvm::EquivalenceClasses<Operation *> alike;
  proxy.walk([&](RowOp row) { alike.insert(row); });
  proxy.walk([&](MatchOp match) {
    alike.unionSets(rowOf(match), match.getOther().value.getDefiningOp());
  });
  DenseSet<Operation *> linked;
  proxy.walk([&](Operation *op) {
    if (isa<RecvOp, SendOp>(op))
      linked.insert(alike.getLeaderValue(rowOf(op)));
  });
  proxy.walk([&](Operation *op) {
    if (isa<LikeOp, MeasureOp, MatchOp>(op) &&
        !linked.contains(alike.getLeaderValue(rowOf(op))))
      op->erase();
  });
}

/// Only a row's first measure counts.
void dropLaterMeasures(ProgramOp proxy) {
  DenseMap<Operation *, SmallVector<Region *>> measuredIn;
  proxy.walk([&](MeasureOp measure) {
    SmallVector<Region *> &regions = measuredIn[rowOf(measure)];
    if (llvm::any_of(regions, [&](Region *earlier) {
          return earlier->isAncestor(measure->getParentRegion());
        }))
      measure.erase();
    else
      regions.push_back(measure->getParentRegion());
  });
}

/// Last first, so that users go before what they use.
void dropUnused(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    bool isEmpty = op.getNumRegions() > 0;
    for (Region &region : op.getRegions()) {
      dropUnused(region.front());
      isEmpty &= region.front().empty();
    }
    if (isEmpty || (op.getNumResults() > 0 && op.use_empty()))
      op.erase();
  }
}

ProgramOp proxyOf(ProgramOp program) {
  ProgramOp proxy = program.clone();
  proxy.setSymName((program.getSymName() + ".proxy").str());
  proxy.setPrivate();
  setTerm(proxy, ProgramOp::kRequirement, {});
  setTerm(proxy, ProgramOp::kPreference, {});
  proxy.getBodyRegion().walk(project);
  dropLocalRows(proxy);
  dropLaterMeasures(proxy);
  dropUnused(*proxy.getBody());
  return proxy;
}

struct ExtractProxy : impl::ExtractProxyBase<ExtractProxy> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto program : llvm::to_vector(getOperation().getOps<ProgramOp>()))
      if (!program.isPrivate() && !proxyAfter(program))
        symbols.insert(proxyOf(program), std::next(program->getIterator()));
  }
};

} // namespace
} // namespace ccc
