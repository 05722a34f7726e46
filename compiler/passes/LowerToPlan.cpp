#include "compiler/passes/Algebra.h"
#include "compiler/passes/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_LOWERTOPLAN
#include "compiler/passes/Passes.h.inc"

namespace {

/// Moves an algorithm's body into a program, and rewrites its data flow.
class Lowering {
public:
  explicit Lowering(sched::AlgorithmOp algorithm)
      : algorithm(algorithm), builder(algorithm) {}

  void run() {
    auto program = plan::ProgramOp::create(builder, algorithm.getLoc(),
                                           algorithm->getAttrDictionary());
    setTerm(program, plan::ProgramOp::kChunks, {});
    Block &body = *program.getBody();
    body.getOperations().splice(body.end(),
                                algorithm.getBody()->getOperations());
    bindArguments(program);
    lowerBlock(body, builder.getStringAttr(kMainLane));
    // Users first, as a value may only die unused.
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    algorithm.erase();
    if (program->removeAttr("keeps_ranks"))
      sortTeam(program);
  }

private:
  /// Peers, the root and the buffers' blocks all follow the team, so no order
  /// that a channel is given moves any of them.
  void sortTeam(plan::ProgramOp program) {
    Term sorted(Kind::Sorted, {Kind::Team});
    Term label = builder.getStringAttr("ranks");
    builder.setInsertionPointToStart(program.getBody());
    auto team = sched::TeamOp::create(builder, program.getLoc(),
                                      Terms{Kind::Team, label});
    auto replaceTeamWith = [](Term replacement) {
      return [replacement = std::move(replacement)](Term &term) {
        if (term.kind == Kind::Team)
          term = replacement;
      };
    };
    rewriteTerms(program.getBodyRegion(), replaceTeamWith(team.getResult()));
    setTerms(team, {sorted, label});
    Terms clauses = getTerms(program);
    for (Term &clause : clauses)
      clause.rewrite(replaceTeamWith(sorted));
    setTerms(program, clauses);
  }

  void bindArguments(plan::ProgramOp program) {
    Location at = algorithm.getLoc();
    DenseMap<Attribute, Value> parameters;
    for (auto [name, argument] :
         llvm::zip(algorithm.getParameters(), algorithm.getParameterValues())) {
      parameters[name] = program.getBody()->addArgument(argument.getType(), at);
      Value(argument).replaceAllUsesWith(parameters[name]);
    }
    const CollectiveTraits &traits = algorithm.getCollective();
    if (traits.input == Blocks::None)
      return;
    Term clause = algorithm.getChunks();
    clause.rewriteFree([&](Term &free) { free = parameters[free.name]; });
    builder.setInsertionPointToStart(program.getBody());
    for (int64_t which : {0, 1}) {
      Value whole =
          plan::BufferOp::create(builder, at, Terms{which, Kind::Team});
      Value cut = sched::SplitOp::create(
          builder, at,
          Terms{whole,
                algebra::chunksIn(which == 0 ? traits.input : traits.output,
                                  clause),
                builder.getStringAttr(which == 0 ? "in" : "out")});
      algorithm.getBody()->getArgument(which).replaceAllUsesWith(cut);
    }
  }

  /// `port` is the default for links.
  void lowerBlock(Block &block, StringAttr port) {
    bool isStages = isa<sched::StagesOp>(block.getParentOp());
    for (Operation &op : llvm::make_early_inc_range(block))
      lower(&op, isStages
                     ? builder.getStringAttr(kStagePrefix + Twine(stages++))
                     : port);
  }

  void lower(Operation *op, StringAttr port) {
    builder.setInsertionPoint(op);
    if (auto step = dyn_cast<sched::StepOp>(op)) {
      auto lowered = plan::StepOp::create(builder, op->getLoc(), Terms{0});
      lowered.getBodyRegion().takeBody(step.getBodyRegion());
      step.erase();
      return lowerBlock(*lowered.getBody(), port);
    }
    if (op->hasTrait<InStep>()) {
      replaced.push_back(op);
      return lowerData(op, port);
    }
    if (auto lane = dyn_cast<sched::LaneOp>(op))
      port = lane.getLabel().name;
    for (Region &region : op->getRegions())
      lowerBlock(region.front(), port);
  }

  void lowerData(Operation *op, StringAttr port) {
    TypeSwitch<Operation *>(op)
        .Case([&](sched::LoadOp load) {
          addSource(op, rowFor(load), load.getChunks());
        })
        .Case([&](sched::RecvOp recv) {
          Value row = rowFor(recv);
          if (Term like = recv.getLike())
            plan::LikeOp::create(builder, op->getLoc(), Terms{row, like});
          addLink<plan::RecvOp>(recv, row, port);
        })
        .Case([&](sched::ReduceOp reduce) { lowerReduce(reduce, port); })
        .Case([&](sched::TakeOp take) {
          addSource(op, reductions.back(), take.getData());
        })
        .Case([&](sched::StoreOp store) {
          Value row = addRow(op, RowKind::Data);
          addSource(op, row, store.getData());
          plan::WriteOp::create(builder, op->getLoc(),
                                Terms{row, store.getChunks()});
        })
        .Case([&](sched::SendOp send) {
          Value row = addRow(op, RowKind::Data);
          addSource(op, row, send.getData());
          addLink<plan::SendOp>(send, row, port);
        })
        .Case([&](sched::SignalOp signal) {
          addLink<plan::SendOp>(signal, addRow(op, RowKind::Signal), port);
        })
        .Case([&](sched::WaitOp wait) {
          addLink<plan::RecvOp>(wait, addRow(op, RowKind::Signal), port);
        });
  }

  void lowerReduce(sched::ReduceOp reduce, StringAttr port) {
    Value row =
        rowFor(reduce, reduce.getFinal() ? RowKind::Final : RowKind::Data);
    setTerm(row.getDefiningOp(), plan::RowOp::kWhere, reduce.getWhere());
    for (const Term &data : reduce.getData())
      addSource(reduce, row, data);
    reductions.push_back(row);
    // The body runs in line, so its statements join those around the reduce.
    while (!reduce.getBody()->empty()) {
      Operation *statement = &reduce.getBody()->front();
      statement->moveBefore(reduce);
      lower(statement, port);
    }
    reductions.pop_back();
  }

  Value addRow(Operation *op, RowKind kind, const Term &label = {}) {
    return plan::RowOp::create(
        builder, op->getLoc(),
        Terms{static_cast<int64_t>(kind),
              {},
              label ? label : builder.getStringAttr("row")});
  }

  template <typename Op>
  Value rowFor(Op op, RowKind kind = RowKind::Data) {
    return rows[op.getResult()] = addRow(op, kind, op.getLabel());
  }

  void addSource(Operation *op, Value row, const Term &data) {
    if (data.sort() == Sort::Chunks)
      plan::ReadOp::create(builder, op->getLoc(), Terms{row, data});
    else
      plan::TakeOp::create(builder, op->getLoc(), Terms{row, rows[data.value]});
  }

  template <typename PlanOp, typename Op>
  void addLink(Op op, Value row, StringAttr port) {
    PlanOp::create(builder, op.getLoc(),
                   Terms{row, op.getPeer(), op.getTeam(),
                         op.getPort() ? op.getPort() : port, Kind::Simple});
  }

  sched::AlgorithmOp algorithm;
  OpBuilder builder;
  /// The row that computes each value.
  DenseMap<Value, Value> rows;
  /// The rows of the reduces whose bodies are being lowered.
  SmallVector<Value> reductions;
  SmallVector<Operation *> replaced;
  unsigned stages = 0;
};

struct LowerToPlan : impl::LowerToPlanBase<LowerToPlan> {
  void runOnOperation() override {
    WalkResult calls =
        getOperation().walk([](sched::CallOp call) -> WalkResult {
          return call.emitOpError("must be inlined first; run --sched-inline");
        });
    if (calls.wasInterrupted())
      return signalPassFailure();
    for (auto algorithm :
         llvm::to_vector(getOperation().getOps<sched::AlgorithmOp>())) {
      if (algorithm.isPrivate())
        algorithm.erase();
      else
        Lowering(algorithm).run();
    }
  }
};

} // namespace
} // namespace ccc
