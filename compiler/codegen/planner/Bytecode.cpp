#include "compiler/codegen/planner/Bytecode.h"

#include "compiler/codegen/planner/TermCodegen.h"
#include "format/Limits.h"
#include "format/planner/Planner.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ccc {
namespace {

/// Numbers names in the order they first appear.
struct Numbering {
  uint32_t operator[](StringRef name) {
    auto [entry, isNew] = numbers.try_emplace(name, names.size());
    if (isNew)
      names.push_back(name.str());
    return entry->second;
  }

  llvm::StringMap<uint32_t> numbers;
  std::vector<std::string> names;
};

class ProgramCodegen {
public:
  ProgramCodegen(plan::ProgramOp source, Program &program)
      : source(source), out(program), terms(out), lane(lanes[kMainLane]) {}

  LogicalResult run() {
    source.walk([&](sched::LaneOp inner) {
      for (auto outer = inner;
           (outer = outer->getParentOfType<sched::LaneOp>());)
        innerLanes[outer.getLabel().name].insert(inner.getLabel().name);
    });
    if (source.isPrivate())
      numberPortsAs(source->getPrevNode());
    out.locate(source.getLoc());
    {
      Assembler::Scope scope(out);
      for (auto [index, value] : llvm::enumerate(source.getParameterValues()))
        terms.values[value] = out.compute(Opcode::Parameter, {}, index);
      emitBlock(*source.getBody());
      out.emit(Opcode::Return, {out.constant(0)});
    }
    out.locate(source.getLoc());
    out.program.requirement = emitCondition(source.getRequirement());
    out.program.preference = emitCondition(source.getPreference());
    out.program.laneNames = lanes.names;
    return failure(
        failed(terms.emitFunctions(source->getParentOfType<ModuleOp>())) ||
        failed(checkLimit(lanes.names.size(), limits::kLanes, "lanes")) ||
        failed(checkLimit(ports.names.size(), limits::kPorts, "ports")) ||
        failed(checkLimit(out.program.registers, limits::kRegisters,
                          "names in scope at once")));
  }

private:
  /// A proxy program lacks some of its planner's ports, but not their numbers.
  void numberPortsAs(Operation *planner) {
    planner->walk([&](Operation *op) {
      TypeSwitch<Operation *>(op).Case<plan::RecvOp, plan::SendOp>(
          [&](auto link) { ports[link.getPort().name]; });
    });
  }

  LogicalResult checkLimit(size_t count, size_t limit, StringRef what) {
    if (count <= limit)
      return success();
    return source.emitError() << "@" << source.getSymName() << " has " << count
                              << " " << what << "; the limit is " << limit;
  }

  std::optional<Condition> emitCondition(const Term &term) {
    if (!term)
      return std::nullopt;
    return Condition{terms.emitCondition(term, source.getParameters()),
                     term.str()};
  }

  void emitBlock(Block &block) {
    Assembler::Scope blockScope(out);
    for (Operation &op : block) {
      // A result outlives the registers that compute it.
      Register result = 0;
      if (op.getNumResults() == 1)
        terms.values[op.getResult(0)] = result = out.allocate();
      Assembler::Scope scope(out);
      out.locate(op.getLoc());
      if (op.getNumRegions() > 0)
        emitStructure(&op);
      else if (isa<plan::PlanDialect>(op.getDialect()))
        emitPlanStatement(&op, result);
      else
        emitSchedStatement(&op, result);
    }
  }

  /// Emits a region of `op`, and returns to the place of `op`.
  void emitRegion(Operation *op, unsigned index = 0) {
    emitBlock(op->getRegion(index).front());
    out.locate(op->getLoc());
  }

  Register evaluate(const Term &term) { return terms.evaluate(term); }

  void emitStructure(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](sched::ForOp loop) { emitLoop(loop); })
        .Case([&](sched::IfOp branch) { emitIf(branch); })
        .Case([&](sched::WhenOp when) { emitWhen(when); })
        .Case([&](sched::LaneOp inner) { emitLane(inner); })
        .Case([&](sched::GroupOp) { emitJoined(op); })
        .Case([&](sched::StagesOp) { emitRegion(op); })
        .Case([&](plan::StepOp step) {
          out.emit(Opcode::BeginStep, {evaluate(step.getSlice())});
          emitRegion(op);
          out.emit(Opcode::EndStep);
        });
  }

  void emitLoop(sched::ForOp loop) {
    terms.loop({loop.getFirst(), loop.getEnd(), loop.getStride(),
                loop.getFactor(), static_cast<bool>(loop.getReversed())},
               [&](Register variable) {
                 terms.values[loop.getVariable()] = variable;
                 // The pipelining pass's loop is not the author's.
                 if (loop.getEnd().kind != Kind::Slices)
                   out.showVariable(loop.getLabel().name, variable);
                 emitRegion(loop);
               });
  }

  void emitIf(sched::IfOp branch) {
    out.branch(
        evaluate(branch.getCondition()), [&] { emitRegion(branch); },
        [&] { emitRegion(branch, 1); });
  }

  /// Both branches are planned. Each call runs the rows of one.
  void emitWhen(sched::WhenOp when) {
    for (unsigned isElse : {0, 1}) {
      Register limit = evaluate(when.getLimit());
      terms.pick(when.getChunks());
      out.emit(Opcode::BeginGuard, {limit}, isElse);
      emitRegion(when, isElse);
    }
    out.emit(Opcode::EndGuard);
  }

  /// A lane starts after what the lane around it has done so far.
  void emitLane(sched::LaneOp inner) {
    uint32_t outer = lane;
    llvm::SaveAndRestore entered(lane, lanes[inner.getLabel().name]);
    out.emit(Opcode::Lane, {}, lane);
    out.emit(Opcode::Await, {}, outer);
    emitRegion(inner);
    out.emit(Opcode::Lane, {}, outer);
  }

  /// What follows a group waits for the lanes inside it.
  void emitJoined(Operation *group) {
    emitRegion(group);
    llvm::SetVector<uint32_t> inside;
    group->walk([&](sched::LaneOp inner) {
      inside.insert(lanes[inner.getLabel().name]);
    });
    for (uint32_t each : inside)
      out.emit(Opcode::Await, {}, each);
  }

  void emitAfter(sched::AfterOp after) {
    StringAttr name = after.getLane().name;
    if (Term steps = after.getSteps()) {
      out.emit(Opcode::AwaitSteps, {evaluate(steps)}, lanes[name]);
      return;
    }
    if (!after.getPrevious()) {
      out.emit(Opcode::Await, {}, lanes[name]);
      return;
    }
    out.emit(Opcode::AwaitLast, {}, lanes[name]);
    for (StringAttr inner : innerLanes[name])
      out.emit(Opcode::AwaitLast, {}, lanes[inner]);
  }

  void emitSchedStatement(Operation *op, Register result) {
    using namespace sched;
    TypeSwitch<Operation *>(op)
        .Case<LetOp, TeamOp>([&](auto named) {
          out.emit(Opcode::Move, {result, evaluate(named.getDefinition())});
        })
        .Case([&](ViewOp view) {
          terms.pick(view.getChunks());
          out.emit(Opcode::View, {result});
        })
        .Case([&](ScratchOp scratch) {
          terms.pick(scratch.getChunks());
          out.emit(Opcode::Scratch, {result},
                   out.name(scratch.getLabel().name));
        })
        .Case([&](SplitOp split) {
          out.emit(Opcode::Split, {result, evaluate(split.getBuffer()),
                                   evaluate(split.getCount())});
        })
        .Case([&](ShardOp shard) {
          out.emit(Opcode::Split, {result, evaluate(shard.getBuffer()),
                                   evaluate({Kind::Size, {shard.getTeam()}})});
          out.emit(Opcode::Pick,
                   {result, evaluate({Kind::Rank, {shard.getTeam()}})});
          out.emit(Opcode::View, {result});
        })
        .Case([&](RequireOp require) {
          out.emit(Opcode::Require, {evaluate(require.getCondition())},
                   out.name(require.getText().name));
        })
        .Case([&](ForwardOp forward) {
          Term limit = forward.getLimit();
          out.emit(Opcode::Forward,
                   {limit ? evaluate(limit) : out.constant(INT64_MAX)});
        })
        .Case([&](AfterOp after) { emitAfter(after); });
  }

  void emitRow(plan::RowOp row, Register result) {
    auto start = [&](RowKind kind) {
      out.emit(Opcode::Row, {result}, static_cast<uint32_t>(kind));
    };
    if (!row.getWhere())
      return start(plan::kindOf(row));
    out.branch(
        evaluate(row.getWhere()), [&] { start(plan::kindOf(row)); },
        [&] { start(RowKind::Data); });
  }

  template <typename Op>
  void emitLocal(Op op, Opcode opcode) {
    terms.pick(op.getChunks());
    out.emit(opcode, {evaluate(op.getRow())});
  }

  template <typename Op>
  void emitLink(Op op, Opcode opcode) {
    Register peer = out.compute(
        Opcode::Member, {evaluate(op.getTeam()), evaluate(op.getPeer())});
    out.emit(opcode, {evaluate(op.getRow()), peer, evaluate(op.getProtocol())},
             ports[op.getPort().name]);
  }

  void emitPlanStatement(Operation *op, Register result) {
    using namespace plan;
    TypeSwitch<Operation *>(op)
        .Case([&](CutOp cut) {
          out.emit(Opcode::Cut,
                   {evaluate(cut.getParts()), evaluate(cut.getWidth())});
        })
        .Case([&](TileOp tile) {
          out.emit(Opcode::Slices, {evaluate(tile.getSlices())});
        })
        .Case([&](FitOp fit) {
          out.emit(Opcode::Fit, {evaluate(fit.getProtocol())});
        })
        .Case([&](ShareOp share) {
          out.emit(Opcode::Share,
                   {evaluate(share.getShare()), evaluate(share.getShares())});
        })
        .Case([&](BufferOp buffer) {
          out.emit(Opcode::Buffer, {result, evaluate(buffer.getTeam())},
                   buffer.getWhich().number);
        })
        .Case([&](RowOp row) { emitRow(row, result); })
        .Case([&](TakeOp take) {
          out.emit(Opcode::Take,
                   {evaluate(take.getRow()), evaluate(take.getProducer())});
        })
        .Case([&](MatchOp match) {
          out.emit(Opcode::Match,
                   {evaluate(match.getRow()), evaluate(match.getOther())});
        })
        .Case([&](MeasureOp measure) { emitLocal(measure, Opcode::Measure); })
        .Case([&](LikeOp like) { emitLocal(like, Opcode::Like); })
        .Case([&](ReadOp read) { emitLocal(read, Opcode::Read); })
        .Case([&](WriteOp write) { emitLocal(write, Opcode::Write); })
        .Case([&](RecvOp recv) { emitLink(recv, Opcode::Receive); })
        .Case([&](SendOp send) { emitLink(send, Opcode::Send); });
  }

  plan::ProgramOp source;
  Assembler out;
  TermCodegen terms;
  Numbering lanes, ports;
  uint32_t lane;
  /// The lanes within each lane, which are part of it to an `after`.
  DenseMap<StringAttr, llvm::SetVector<StringAttr>> innerLanes;
};

/// `prefer` does not count. Only index functions follow its code, and they see
/// no team.
bool usesNodes(const Program &program) {
  ArrayRef code(program.code);
  if (program.preference)
    code = code.take_front(program.preference->entry);
  return llvm::any_of(code, [](const Instruction &instruction) {
    return llvm::is_contained({Opcode::Node, Opcode::Rail, Opcode::Nodes,
                               Opcode::Uniform, Opcode::Across, Opcode::Seats,
                               Opcode::Seated},
                              static_cast<Opcode>(instruction.opcode));
  });
}

} // namespace

FailureOr<Program> emitBytecode(plan::ProgramOp source) {
  Program program;
  program.name = source.getSymName();
  program.collective = source.getCollective().collective;
  program.worksInPlace = !source.getOutOfPlace();
  for (auto [name, value] :
       llvm::zip(source.getParameters().getAsValueRange<StringAttr>(),
                 source.getDefaults()))
    program.parameters.push_back({name.str(), value});
  if (failed(ProgramCodegen(source, program).run()))
    return failure();
  program.usesNodes = usesNodes(program);
  if (auto sound = verify(program); !sound)
    return source.emitError()
           << "internal error: the bytecode is unsound: " << sound.error();
  return program;
}

} // namespace ccc
