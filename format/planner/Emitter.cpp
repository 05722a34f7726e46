#include "format/planner/Emitter.h"

#include "format/Limits.h"
#include "format/Opcodes.h"

#include <algorithm>

namespace ccc::planner {

Emitter::Emitter(Evaluator &evaluator, PlanTrace *trace, Role role)
    : evaluator(evaluator), tracing(trace != nullptr),
      chunkBudget(limits::kChunks, "chunks and operands"), views(chunkBudget),
      lanes(plan, evaluator.program.laneNames, evaluator.fuel),
      step(plan, chunkBudget, trace, role) {}

Origin Emitter::originOf(const Instruction &instruction) {
  if (!tracing)
    return {instruction.site};
  step.contexts.push_back(evaluator.loopVariables());
  return {instruction.site, static_cast<uint32_t>(step.contexts.size() - 1)};
}

// The compiler never breaks these two rules, but a bundle may be damaged.
void Emitter::requireEmptyPlan() const {
  if (hasBuffers || openStep || !plan.rows.empty())
    fault("cuts its buffers after using them");
}

void Emitter::requireStep(bool open) const {
  if (openStep.has_value() != open)
    fault("has an instruction on the wrong side of a step's bounds");
}

int64_t Emitter::addBuffer(uint32_t which, int64_t team) {
  const CollectiveTraits &traits = traitsOf(evaluator.program.collective);
  const Team &order = evaluator.teams[team];
  if (order.size != evaluator.shape.ranks)
    fault("orders a buffer by a team that lacks some ranks");
  hasBuffers = true;
  return which == static_cast<uint32_t>(Buffer::Input)
             ? views.ofBuffer(Buffer::Input, traits.input, plan.parts, order)
             : views.ofBuffer(Buffer::Output, traits.output, plan.parts, order);
}

int64_t Emitter::addScratch(uint32_t name) {
  const std::string &text = evaluator.program.names[name];
  evaluator.fuel.spend(sizeof(ScratchArea) + text.size());
  uint32_t first = step.allocateScratch(views.list());
  plan.scratchAreas.push_back({text, {first, views.listWidth()}});
  return views.ofScratch(first);
}

void Emitter::beginGuard(int64_t bytes, bool above) {
  if (views.list().empty() || bytes < 0)
    fault("has a 'when' without a chunk or with a negative length");
  const Run &run = views.list().front();
  guard = static_cast<uint32_t>(plan.guards.size());
  plan.guards.push_back({plan.extentOf({run.buffer, run.first}),
                         static_cast<uint64_t>(bytes), above});
}

void Emitter::forward(int64_t longest) {
  const CollectiveTraits &traits = traitsOf(evaluator.program.collective);
  if (!traits.hidesCounts())
    fault("has a 'forward', but every rank of ", traits.name,
          " knows all lengths");
  if (longest < 0)
    fault("has a 'forward' with a negative length");
  auto bytes = static_cast<uint64_t>(longest);
  if (plan.forwardsUpTo.value_or(bytes) != bytes)
    fault("has a second 'forward' with another length");
  plan.forwardsUpTo = bytes;
}

void Emitter::endStep() {
  requireStep(true);
  if (openStep)
    lanes.addStep(step.finish(), openStep->slice, openStep->site);
  openStep.reset();
}

int64_t Emitter::addRow(const Instruction &instruction) {
  requireStep(true);
  checkedHandle(instruction.immediate, static_cast<size_t>(RowKind::Signal) + 1,
                "kind of row");
  return step.addRow(static_cast<RowKind>(instruction.immediate), guard,
                     originOf(instruction));
}

void Emitter::addLink(const Instruction &instruction, const int64_t *frame,
                      Direction direction) {
  bool sends = direction == Direction::Send;
  auto peer = static_cast<uint32_t>(
      checkedHandle(frame[instruction.b], evaluator.shape.ranks, "rank"));
  if (peer == evaluator.rank)
    fault(sends ? "sends to" : "receives from", " itself");
  Protocol protocol = checkedProtocol(frame[instruction.c]);
  uint32_t link =
      lanes.link({peer, static_cast<uint16_t>(instruction.immediate), protocol,
                  direction});
  step.addLink(frame[instruction.a], sends ? Side::Destination : Side::Source,
               link, originOf(instruction));
}

void Emitter::execute(const Instruction &now, int64_t *frame) {
  int64_t &a = frame[now.a];
  const int64_t b = frame[now.b];
  auto opcode = static_cast<Opcode>(now.opcode);
  switch (opcode) {
  case Opcode::Buffer:
    a = addBuffer(now.immediate, b);
    return;
  case Opcode::Split:
    a = views.split(b, frame[now.c]);
    return;
  case Opcode::Count:
    a = views.count(b);
    return;
  case Opcode::Pick:
    return views.pick(a, b);
  case Opcode::PickAll:
    return views.pickAll(a);
  case Opcode::Cut:
    requireEmptyPlan();
    plan.parts = checkedRange(a, 1, limits::kChunks, "chunks");
    plan.width = checkedRange(b, 0, limits::kWidth, "chunks in a message");
    return;
  case Opcode::Slices:
    requireEmptyPlan();
    plan.slices = checkedRange(a, 1, limits::kSlices, "slices");
    return;
  case Opcode::Fit:
    plan.fit = checkedProtocol(a);
    return;
  case Opcode::Share:
    plan.shares = checkedRange(b, 1, limits::kChannels, "shares");
    plan.share = static_cast<uint32_t>(checkedHandle(a, plan.shares, "share"));
    return;
  case Opcode::Forward:
    return forward(a);
  case Opcode::Lane:
    requireStep(false);
    return lanes.select(now.immediate);
  case Opcode::Await:
    return lanes.await(now.immediate, now.site);
  case Opcode::AwaitSteps:
    return lanes.awaitSteps(
        now.immediate, checkedRange(a, 0, limits::kRows, "steps to wait for"),
        now.site);
  case Opcode::AwaitLast:
    return lanes.awaitPreviousTile(now.immediate, now.site);
  case Opcode::EndGuard:
    guard = kNone;
    return;
  case Opcode::BeginStep:
    requireStep(false);
    openStep = {static_cast<uint32_t>(checkedHandle(a, plan.slices, "slice")),
                now.site};
    return;
  case Opcode::EndStep:
    return endStep();
  case Opcode::Row:
    a = addRow(now);
    return;
  case Opcode::Take:
    return step.addTake(a, b, originOf(now));
  case Opcode::Match:
    return step.shareShape(a, b);
  case Opcode::Receive:
    return addLink(now, frame, Direction::Receive);
  case Opcode::Send:
    return addLink(now, frame, Direction::Send);

  // The rest use up the list.
  case Opcode::View:
    a = views.ofList();
    break;
  case Opcode::Scratch:
    a = addScratch(now.immediate);
    break;
  case Opcode::BeginGuard:
    beginGuard(a, now.immediate != 0);
    break;
  case Opcode::Like:
    step.setShape(a, views.list(), views.listWidth());
    break;
  case Opcode::Measure:
    step.offerShape(a, views.list(), views.listWidth(), now.site);
    break;
  case Opcode::Read:
  case Opcode::Write:
    step.addLocal(a, opcode == Opcode::Read ? Side::Source : Side::Destination,
                  views.list(), views.listWidth(), originOf(now));
    break;
  default:
    fault("runs an instruction that does not exist");
  }
  views.clearList();
}

Plan Emitter::finish() {
  requireStep(false);
  lanes.finish();
  if (!traitsOf(evaluator.program.collective).reduces)
    for (const Row &row : plan.rows)
      if (row.sources.count > 1 || row.final)
        faultAt(row.site, "reduces in a collective that has no operator");
  return std::move(plan);
}

} // namespace ccc::planner
