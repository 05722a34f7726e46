#include "compiler/passes/Passes.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_PIPELINETILES
#include "compiler/passes/Passes.h.inc"

using namespace sched;

namespace {

void overlapStages(StagesOp stages, unsigned &laneCount) {
  OpBuilder builder(stages);
  auto group = GroupOp::create(builder, stages.getLoc(), Terms{});
  SmallVector<LaneOp> lanes;
  for (Operation &stage : llvm::make_early_inc_range(*stages.getBody())) {
    builder.setInsertionPointToEnd(group.getBody());
    auto lane = LaneOp::create(
        builder, stage.getLoc(),
        Terms{builder.getStringAttr(kStagePrefix + Twine(laneCount++))});
    builder.setInsertionPointToStart(lane.getBody());
    if (!lanes.empty())
      AfterOp::create(builder, stage.getLoc(),
                      Terms{lanes.back().getLabel(), {}, {}});
    stage.moveBefore(lane.getBody(), lane.getBody()->end());
    lanes.push_back(lane);
  }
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
