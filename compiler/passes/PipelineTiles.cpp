#include "compiler/passes/Passes.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_PIPELINETILES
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

DenseSet<Operation *> scratchUsedIn(LaneOp stage) {
  DenseSet<Operation *> used;
  stage.walk([&](Operation *op) {
    if (!isa<plan::ReadOp, plan::WriteOp>(op))
      return;
    if (ScratchOp scratch =
            scratchBehind(getTerms(op).back().arguments[0].value))
      used.insert(scratch);
  });
  return used;
}

/// Scratch holds one tile, so a stage must not refill it until the later stages
/// that share it are through with the tile before.
void protectScratch(ArrayRef<LaneOp> stages) {
  auto used = llvm::map_to_vector(stages, scratchUsedIn);
  for (size_t early = 0; early < stages.size(); ++early) {
    auto builder = OpBuilder::atBlockBegin(LaneOp(stages[early]).getBody());
    for (size_t late = early + 1; late < stages.size(); ++late)
      if (!llvm::set_intersection(used[early], used[late]).empty())
        stages[late]->walk([&](LaneOp lane) {
          AfterOp::create(builder, lane.getLoc(), Terms{lane.getLabel(), 1});
        });
  }
}

void overlapStages(StagesOp stages, unsigned &laneCount) {
  OpBuilder builder(stages);
  auto group = GroupOp::create(builder, stages.getLoc(), Terms{});
  SmallVector<LaneOp> lanes;
  for (Operation &stage : llvm::make_early_inc_range(*stages.getBody())) {
    builder.setInsertionPointToEnd(group.getBody());
    auto lane = LaneOp::create(
        builder, stage.getLoc(),
        Terms{builder.getStringAttr("stage." + Twine(laneCount++))});
    builder.setInsertionPointToStart(lane.getBody());
    if (!lanes.empty())
      AfterOp::create(builder, stage.getLoc(),
                      Terms{lanes.back().getLabel(), {}});
    stage.moveBefore(lane.getBody(), lane.getBody()->end());
    lanes.push_back(lane);
  }
  protectScratch(lanes);
  stages.erase();
}

void repeatForSlices(plan::StepOp step) {
  OpBuilder builder(step);
  auto loop = ForOp::create(
      builder, step.getLoc(),
      Terms{0, Kind::Slices, {}, {}, {}, builder.getStringAttr("slice")});
  Value slice =
      loop.getBody()->addArgument(builder.getIndexType(), step.getLoc());
  step->moveBefore(loop.getBody(), loop.getBody()->end());
  setTerm(step, plan::StepOp::kSlice, slice);
}

struct PipelineTiles : impl::PipelineTilesBase<PipelineTiles> {
  void runOnOperation() override {
    plan::ProgramOp program = getOperation();
    if (program.getCollective().input != Blocks::None &&
        program.getOps<plan::TileOp>().empty()) {
      auto builder = OpBuilder::atBlockBegin(program.getBody());
      plan::TileOp::create(builder, program.getLoc(), Terms{Kind::Slices});
      program.walk(repeatForSlices);
    }
    unsigned laneCount = 0;
    program.walk([&](StagesOp stages) { overlapStages(stages, laneCount); });
  }
};

} // namespace
} // namespace ccc
