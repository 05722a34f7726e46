#include "compiler/passes/Passes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_PROTECTSCRATCH
#include "compiler/passes/Passes.h.inc"

using namespace sched;

namespace {

/// The scratch that a buffer is a view of, if any.
ScratchOp scratchBehind(Value buffer) {
  Operation *op = buffer.getDefiningOp();
  while (isa<SplitOp, ShardOp, ViewOp>(op))
    op = (*llvm::find_if(op->getOperands(), [](Value operand) {
           return isa<BufferType>(operand.getType());
         })).getDefiningOp();
  return dyn_cast<ScratchOp>(op);
}

/// Whether `use` is in a lane of a call, a group or stages that got the scratch
/// from outside. Lanes beside the scratch are the author's own to order.
bool isInInnerLane(Operation *use, ScratchOp scratch) {
  auto lane = use->getParentOfType<LaneOp>();
  auto group = lane ? lane->getParentOfType<GroupOp>() : GroupOp();
  return group && !group->isAncestor(scratch);
}

/// The latest place that comes before every use. Entering the stage of the
/// first use leaves the stages before it free to run ahead.
OpBuilder beforeAllUses(ScratchOp scratch, Operation *firstUse) {
  Operation *statement = scratch->getBlock()->findAncestorOpInBlock(*firstUse);
  OpBuilder builder(scratch);
  builder.setInsertionPointAfter(scratch);
  while (auto group = dyn_cast<GroupOp>(statement)) {
    statement = group.getBody()->findAncestorOpInBlock(*firstUse);
    if (auto lane = dyn_cast<LaneOp>(statement);
        lane && lane.getLabel().name.getValue().starts_with(kStagePrefix))
      builder.setInsertionPointToStart(lane.getBody());
  }
  return builder;
}

struct ProtectScratch : impl::ProtectScratchBase<ProtectScratch> {
  void runOnOperation() override {
    llvm::MapVector<Operation *, SmallVector<Operation *>> uses;
    getOperation().walk([&](Operation *op) {
      if (!isa<plan::ReadOp, plan::WriteOp>(op))
        return;
      if (auto scratch = scratchBehind(getTerms(op).back().arguments[0].value))
        uses[scratch].push_back(op);
    });
    for (auto &[scratch, itsUses] : uses)
      protect(cast<ScratchOp>(scratch), itsUses);
  }

  void protect(ScratchOp scratch, ArrayRef<Operation *> uses) {
    if (llvm::none_of(
            uses, [&](Operation *use) { return isInInnerLane(use, scratch); }))
      return;
    OpBuilder builder = beforeAllUses(scratch, uses.front());
    llvm::SetVector<StringAttr> lanes;
    for (Operation *use : uses) {
      auto lane = use->getParentOfType<LaneOp>();
      lanes.insert(lane ? lane.getLabel().name
                        : builder.getStringAttr(kMainLane));
    }
    for (StringAttr lane : lanes)
      AfterOp::create(builder, scratch.getLoc(), Terms{lane, 1, {}});
  }
};

} // namespace
} // namespace ccc
