// Follows each buffer through its splits, shards and views, to find how many of
// the plan's chunks it must have and how many of them one message can hold.

#include "compiler/passes/Algebra.h"
#include "compiler/passes/Passes.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_CUTCHUNKS
#include "compiler/passes/Passes.h.inc"

using namespace algebra;
using namespace sched;

namespace {

/// The team that `team` is made across, if it has one rank of each node.
Term spannedBy(const Term &team) {
  if (team.kind == Kind::Operand)
    return spannedBy(getTerms(team.value.getDefiningOp()).front());
  if (team.kind == Kind::Rotate || team.kind == Kind::Reroot ||
      team.kind == Kind::Sorted)
    return spannedBy(team.arguments[0]);
  return team.kind == Kind::Across ? team.arguments[0] : Term();
}

/// `term` in a form that is valid at the top of the program and does not depend
/// on the rank, or None if it has no such form.
Term hoist(Term term, unsigned &budget) {
  if (budget == 0 || term.kind == Kind::Rank || term.kind == Kind::Root ||
      term.kind == Kind::Count || term.kind == Kind::Across)
    return {};
  --budget;
  if (term.kind == Kind::Size)
    if (Term whole = spannedBy(term.arguments[0]))
      return hoist({Kind::Nodes, {whole}}, budget);
  if (term.kind == Kind::Reroot)
    return hoist(term.arguments[0], budget);
  if (term.kind == Kind::Operand) {
    if (Operation *definition = term.value.getDefiningOp())
      return hoist(getTerms(definition).front(), budget);
    return isa<plan::ProgramOp>(term.value.getParentRegion()->getParentOp())
               ? term
               : Term();
  }
  for (Term &argument : term.arguments) {
    argument = hoist(argument, budget);
    if (!argument)
      return {};
  }
  return term;
}

Term hoist(const Term &term) {
  unsigned budget = limits::kOperators;
  return hoist(term, budget);
}

/// Leaves out a term that has grown past all reason.
Term bounded(const Term &term) { return term ? hoist(term) : term; }

/// When the ops in `region` run, as far as its own op decides.
Term conditionOf(Region *region) {
  if (auto loop = dyn_cast<ForOp>(region->getParentOp())) {
    Term first = loop.getFirst(), end = loop.getEnd();
    bool always = first.kind == Kind::Constant && end.kind == Kind::Constant &&
                  first.number < end.number;
    return always ? Term() : Term(Kind::Less, {first, end});
  }
  auto branch = dyn_cast<IfOp>(region->getParentOp());
  if (!branch)
    return {};
  return region == &branch.getThenRegion()
             ? branch.getCondition()
             : Term(Kind::Not, {branch.getCondition()});
}

/// `term`, but 1 for the shapes in which `op` is known not to run: there it may
/// be wrong, or divide by zero.
Term whereItRuns(Operation *op, Term term) {
  for (; term && !term.is(1) && !isa<plan::ProgramOp>(op);
       op = op->getParentOp())
    if (Term condition = hoist(conditionOf(op->getParentRegion())))
      term = {Kind::Select, {condition, term, 1}};
  return term;
}

/// A bound on the entries of a list, or None.
Term mostEntries(const Term &list) {
  const std::vector<Term> &of = list.arguments;
  if (of[kGatherFirst].is(0) && of[kGatherStride].is(1))
    return hoist(of[kGatherEnd]);
  return hoist({Kind::CeilDivide,
                {{Kind::Subtract, {of[kGatherEnd], of[kGatherFirst]}},
                 of[kGatherStride]}});
}

/// Whether `list` can be cut into `need` without cutting its entries.
bool hasEntriesFor(const Term &list, const Term &need) {
  if (need.kind == Kind::Select)
    return hasEntriesFor(list, need.arguments[1]) &&
           hasEntriesFor(list, need.arguments[2]);
  return need.is(1) ||
         (list.kind == Kind::Gather && list.arguments[kGatherFilter].is(1) &&
          mostEntries(list) == need);
}

/// What is known of a buffer, or of a list of chunks. A None is unknown.
struct Extent {
  /// Chunks as the schedule counts them.
  Term pieces;
  /// The plan's chunks in each of those, and in all.
  Term pieceWidth;
  Term width;
};

class Analysis {
public:
  explicit Analysis(plan::ProgramOp program) : program(program) {
    program.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op->getNumResults() == 1 && isa<BufferType>(op->getResultTypes()[0]))
        definitions.push_back(op);
    });
  }

  /// The fewest parts a block can have.
  Term parts() {
    // Only piece counts are needed here, and they do not depend on the parts.
    measure(1);
    Term parts = 1;
    DenseMap<Value, Term> needs;
    for (Operation *op : llvm::reverse(definitions)) {
      Term need = needs.lookup_or(op->getResult(0), Term(1));
      if (auto buffer = dyn_cast<plan::BufferOp>(op)) {
        parts = upper(Kind::Lcm, parts,
                      quotient(need, gcd(need, blocksOf(buffer))));
      } else if (Term passed =
                     bounded(whereItRuns(op, needOfSource(op, need)))) {
        Term &known = needs.try_emplace(sourceOf(op), 1).first->second;
        known = upper(Kind::Lcm, known, passed);
      }
    }
    return parts;
  }

  /// A bound on the chunks in a message, or None.
  Term widestMessage(const Term &parts) {
    measure(parts);
    Term widest = 1;
    program.walk([&](Operation *op) {
      if (!widest || !isa<plan::ReadOp, plan::WriteOp, plan::LikeOp>(op) ||
          llvm::all_of(plan::rowOf(op)->getUsers(),
                       llvm::IsaPred<plan::ReadOp, plan::WriteOp>))
        return;
      Term width = whereItRuns(op, extentOf(getTerms(op).back()).width);
      widest = width ? bounded(upper(Kind::Max, widest, width)) : width;
    });
    return widest;
  }

private:
  Term blocksOf(plan::BufferOp buffer) {
    const CollectiveTraits &traits = program.getCollective();
    return blocksIn(buffer.getWhich().is(0) ? traits.input : traits.output);
  }

  static Value sourceOf(Operation *definition) {
    Term source = getTerms(definition).front();
    return source.sort() == Sort::Chunks ? source.arguments[0].value
                                         : source.value;
  }

  /// Into how many pieces a split or a shard cuts its source.
  static Term cutsOf(Operation *op) {
    if (auto split = dyn_cast<SplitOp>(op))
      return hoist(split.getCount());
    return hoist({Kind::Size, {cast<ShardOp>(op).getTeam()}});
  }

  /// What the source of `op` must be a multiple of, for its result to be a
  /// multiple of `need`. If that is None, the planner checks the author's cut.
  Term needOfSource(Operation *op, const Term &need) {
    if (isa<SplitOp, ShardOp>(op)) {
      Term cuts = cutsOf(op);
      if (!cuts)
        return {};
      return isa<SplitOp>(op) ? upper(Kind::Lcm, cuts, need)
                              : product(cuts, need);
    }
    Term chunks = getTerms(op).front();
    if (chunks.kind == Kind::All)
      return need;
    if (hasEntriesFor(chunks, need))
      return 1;
    Term pieces = extents[sourceOf(op)].pieces;
    return pieces ? product(pieces, need) : pieces;
  }

  Extent extentOf(const Term &chunks) {
    Extent source = extents[chunks.arguments[0].value];
    if (chunks.kind == Kind::All)
      return source;
    if (chunks.kind == Kind::Pick)
      return {1, source.pieceWidth, source.pieceWidth};
    // A list may repeat chunks and so be wider. The planner then splits it.
    Term most = mostEntries(chunks);
    return {{},
            source.pieceWidth,
            most && source.pieceWidth ? product(most, source.pieceWidth)
                                      : source.width};
  }

  Extent extentOf(Operation *op, const Term &parts) {
    if (auto buffer = dyn_cast<plan::BufferOp>(op)) {
      Term width = product(blocksOf(buffer), parts);
      return {1, width, width};
    }
    if (!isa<SplitOp, ShardOp>(op))
      return extentOf(getTerms(op).front());
    Term whole = extents[sourceOf(op)].width, cuts = cutsOf(op);
    Term piece = whole && cuts ? bounded(quotient(whole, cuts)) : whole;
    return isa<SplitOp>(op) ? Extent{cuts, piece, whole}
                            : Extent{1, piece, piece};
  }

  void measure(const Term &parts) {
    for (Operation *op : definitions) {
      Extent extent = extentOf(op, parts);
      extents[op->getResult(0)] = std::move(extent);
    }
  }

  plan::ProgramOp program;
  /// The ops that define buffers, sources first.
  SmallVector<Operation *> definitions;
  DenseMap<Value, Extent> extents;
};

struct CutChunks : impl::CutChunksBase<CutChunks> {
  using Base::Base;

  void runOnOperation() override {
    plan::ProgramOp program = getOperation();
    if (!program.getOps<plan::CutOp>().empty())
      return;
    Analysis analysis(program);
    Term parts = analysis.parts();
    auto builder = OpBuilder::atBlockBegin(program.getBody());
    plan::CutOp::create(builder, program.getLoc(),
                        Terms{parts, limit(analysis.widestMessage(parts))});
  }

  Term limit(const Term &widest) {
    Term most = int64_t{std::min<unsigned>(maxWidth, limits::kWidth)};
    if (!widest || most.number <= 1)
      return most;
    if (widest.is(1))
      return widest;
    Term clamped(Kind::Min, {{Kind::Max, {widest, 1}}, most});
    if (!widest.mentions({Kind::Node, Kind::Rail}))
      return clamped;
    // Ranks on nodes of different sizes would not agree.
    return {Kind::Select,
            {{Kind::Uniform, {Term::ofTeam(Kind::Node)}}, clamped, most}};
  }
};

} // namespace
} // namespace ccc
