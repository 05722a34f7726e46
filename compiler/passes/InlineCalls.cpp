#include "compiler/passes/Algebra.h"
#include "compiler/passes/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_INLINECALLS
#include "compiler/passes/Passes.h.inc"

using namespace sched;

namespace {

/// Or a short file could have many schedules that are each just within
/// limits::kStatements.
constexpr size_t kMostCopiedStatements = size_t{3} * limits::kStatements;

size_t countStatements(Operation *op) {
  size_t count = 0;
  op->walk([&](Operation *) { ++count; });
  return count;
}

/// Identifies the lane or the stage that a call is in. Calls in the same one
/// never overlap, so they share lanes and ports, and calls in the two branches
/// of an `if` can talk to each other.
const void *laneOf(Operation *op) {
  for (; !isa<AlgorithmOp>(op); op = op->getParentOp()) {
    if (auto lane = dyn_cast<LaneOp>(op))
      return lane.getLabel().name.getAsOpaquePointer();
    if (isa<StagesOp>(op->getParentOp()))
      return op;
  }
  return nullptr;
}

/// The index of the term that names a lane or a port, if `op` has one.
std::optional<unsigned> scopedName(Operation *op) {
  return TypeSwitch<Operation *, std::optional<unsigned>>(op)
      .Case([](LaneOp) { return LaneOp::kLabel; })
      .Case([](AfterOp) { return AfterOp::kLane; })
      .Case<SendOp, RecvOp, SignalOp, WaitOp>(
          [](auto link) { return decltype(link)::kPort; })
      .Default(std::nullopt);
}

/// The bytecode's assembler has the exact counts, but a long schedule takes
/// seconds to get there.
LogicalResult checkEvidentLimits(AlgorithmOp algorithm) {
  DenseSet<StringAttr> lanes, ports;
  DenseMap<Block *, size_t> names;
  WalkResult walked = algorithm.walk([&](Operation *op) -> WalkResult {
    auto refuse = [&](size_t limit, StringRef what) {
      return op->emitError() << "@" << algorithm.getSymName()
                             << " has more than " << limit << " " << what;
    };
    if (std::optional<unsigned> index = scopedName(op))
      if (StringAttr label = getTerms(op)[*index].name)
        (isa<LaneOp, AfterOp>(op) ? lanes : ports).insert(label);
    if (lanes.size() > limits::kLanes)
      return refuse(limits::kLanes, "lanes");
    if (ports.size() > limits::kPorts)
      return refuse(limits::kPorts, "ports");
    if ((op->getNumResults() > 0 ||
         isa<SendOp, StoreOp, SignalOp, WaitOp>(op)) &&
        ++names[op->getBlock()] > limits::kRegisters)
      return refuse(limits::kRegisters, "names and transfers in scope at once");
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}

/// Builds a `group` that stands for one call.
class CallExpansion {
public:
  CallExpansion(CallOp call, AlgorithmOp callee, unsigned number)
      : call(call), callee(callee), builder(call),
        prefix((callee.getSymName() + "." + Twine(number) + ".").str()) {}

  void run() {
    auto group = GroupOp::create(builder, call.getLoc(), Terms{});
    builder.setInsertionPointToStart(group.getBody());
    bindTeam();
    bindParameters();
    if (Term requirement = callee.getRequirement())
      RequireOp::create(builder, call.getLoc(),
                        Terms{fromHeader(requirement),
                              name("@" + callee.getSymName() + "'s requires(" +
                                   requirement.str() + ")")});
    bindBuffers();
    if (namesMainLane())
      builder.setInsertionPointToStart(
          LaneOp::create(builder, call.getLoc(),
                         Terms{name(prefix + kMainLane)})
              .getBody());
    for (Operation &statement : *callee.getBody())
      builder.clone(statement, arguments)->walk([&](Operation *op) {
        adapt(op);
      });
    call.erase();
  }

private:
  Term name(const Twine &text) { return builder.getStringAttr(text); }

  template <typename Op>
  Value define(Terms terms, const Twine &label) {
    terms.push_back(name(label));
    return Op::create(builder, call.getLoc(), terms).getResult();
  }

  void bindTeam() {
    team = call.getTeam();
    if (Term root = call.getNamedArgument("root"))
      team = {Kind::Reroot, {team, root}};
    if (!team.arguments.empty())
      team = define<TeamOp>({team}, "team");
  }

  void bindParameters() {
    for (auto [label, fallback, argument] :
         llvm::zip(callee.getParameters().getAsRange<StringAttr>(),
                   callee.getDefaults(), callee.getParameterValues())) {
      Term given = call.getNamedArgument(label);
      parameters[label] =
          define<LetOp>({given ? given : Term(fallback)}, label.getValue());
      arguments.map(argument, parameters[label]);
    }
  }

  void bindBuffers() {
    const CollectiveTraits &traits = callee.getCollective();
    for (auto [index, buffer] : llvm::enumerate(call.getBuffers())) {
      StringRef label = index == 0 ? "in" : "out";
      Term whole = buffer.sort() == Sort::Chunks
                       ? define<ViewOp>({buffer}, label)
                       : buffer;
      Term chunks = algebra::chunksIn(index == 0 ? traits.input : traits.output,
                                      callee.getChunks());
      arguments.map(callee.getBody()->getArgument(index),
                    define<SplitOp>({whole, fromHeader(chunks)}, label));
    }
  }

  void moveToTeam(Term &term) const {
    term.rewrite([&](Term &each) {
      if (each.kind == Kind::Team)
        each = team;
    });
  }

  Term fromHeader(Term term) const {
    moveToTeam(term);
    term.rewriteFree([&](Term &free) { free = parameters.lookup(free.name); });
    return term;
  }

  /// If it does, its main lane cannot simply be the caller's lane.
  bool namesMainLane() {
    auto check = [](Operation *op) {
      std::optional<unsigned> index = scopedName(op);
      StringAttr label = index ? getTerms(op)[*index].name : nullptr;
      return label && label == kMainLane ? WalkResult::interrupt()
                                         : WalkResult::advance();
    };
    return callee.walk(check).wasInterrupted();
  }

  void adapt(Operation *op) {
    Terms terms = getTerms(op);
    for (Term &term : terms)
      moveToTeam(term);
    if (std::optional<unsigned> index = scopedName(op); index && terms[*index])
      terms[*index] = name(prefix + terms[*index].name.getValue());
    if (isa<ReduceOp>(op) && call.getPartial())
      terms[ReduceOp::kFinal] = terms[ReduceOp::kWhere] = {};
    setTerms(op, terms);
  }

  CallOp call;
  AlgorithmOp callee;
  OpBuilder builder;
  std::string prefix;
  Term team;
  DenseMap<StringAttr, Value> parameters;
  IRMapping arguments;
};

struct InlineCalls : impl::InlineCallsBase<InlineCalls> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto algorithm : getOperation().getOps<AlgorithmOp>())
      if (failed(inlineInto(algorithm, symbols)) ||
          (!algorithm.isPrivate() && failed(checkEvidentLimits(algorithm))))
        return signalPassFailure();
  }

  /// Callees first, so that each call is expanded once.
  LogicalResult inlineInto(AlgorithmOp caller, SymbolTable &symbols) {
    SmallVector<std::pair<unsigned, CallOp>> calls;
    DenseMap<const void *, unsigned> laneNumbers;
    caller.walk([&](CallOp call) {
      auto known = laneNumbers.try_emplace(laneOf(call), laneNumbers.size());
      calls.emplace_back(known.first->second, call);
    });
    size_t statements = countStatements(caller);
    active.insert(caller);
    for (auto [number, call] : calls) {
      StringRef name = call.getCallee().name;
      auto callee = symbols.lookup<AlgorithmOp>(name);
      if (!callee)
        return call.emitError() << "no algorithm is called @" << name;
      if (active.contains(callee))
        return call.emitError()
               << "@" << name << " calls itself; write the recursion as a loop";
      if (active.size() == limits::kNesting)
        return call.emitError()
               << "calls nest more than " << limits::kNesting << " deep";
      if (failed(inlineInto(callee, symbols)))
        return failure();
      size_t added = countStatements(callee);
      statements += added;
      copied += added;
      if (statements > limits::kStatements)
        return call.emitError()
               << "with its calls inlined, @" << caller.getSymName()
               << " has more than " << limits::kStatements << " statements";
      if (copied > kMostCopiedStatements)
        return call.emitError()
               << "inlining the calls of this file and its imports copies more "
                  "than "
               << kMostCopiedStatements << " statements";
      CallExpansion(call, callee, number).run();
    }
    active.pop_back();
    return success();
  }

  llvm::SetVector<Operation *> active;
  size_t copied = 0;
};

} // namespace
} // namespace ccc
