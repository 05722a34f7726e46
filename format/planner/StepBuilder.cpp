#include "format/planner/StepBuilder.h"

#include "format/Limits.h"

#include <algorithm>

namespace ccc::planner {

StepBuilder::StepBuilder(Plan &plan, Budget &chunkBudget, PlanTrace *trace,
                         Role role)
    : plan(plan), chunkBudget(chunkBudget), rowBudget(limits::kRows, "rows"),
      trace(trace), role(role) {}

int64_t StepBuilder::addRow(RowKind kind, uint32_t guard, Origin origin) {
  rowBudget.spend(1);
  if (rowCount == drafts.size())
    drafts.emplace_back();
  DraftRow &row = drafts[rowCount];
  row.kind = kind;
  row.guard = guard;
  row.origin = origin;
  row.hasShape = kind == RowKind::Signal;
  row.shape = {};
  row.width = 0;
  row.temporary.reset();
  row.sources.clear();
  row.destinations.clear();
  row.after.clear();
  row.alike.clear();
  return rowCount++;
}

Range StepBuilder::store(std::span<const Run> runs) {
  Range range{sizeOf(plan.runs), static_cast<uint32_t>(runs.size())};
  for (const Run &run : runs)
    plan.runs.push_back(run);
  return range;
}

void StepBuilder::adoptShape(DraftRow &row, Range shape, uint32_t width,
                             SiteId site) {
  if (row.hasShape && row.width != width)
    faultAt(site, "combines ", counted(width, "chunk"), " with a value of ",
            counted(row.width, "chunk"));
  if (row.hasShape)
    return;
  row.hasShape = true;
  row.shape = shape;
  row.width = width;
}

void StepBuilder::setShape(int64_t row, std::span<const Run> runs,
                           uint32_t width) {
  DraftRow &draft = drafts[indexOf(row)];
  Range shape = store(runs);
  adoptShape(draft, shape, width, kNone);
  // A stated shape wins, so that the prover compares the operands with it.
  draft.shape = shape;
}

void StepBuilder::offerShape(int64_t row, std::span<const Run> runs,
                             uint32_t width, SiteId site) {
  adoptShape(drafts[indexOf(row)], store(runs), width, site);
}

void StepBuilder::shareShape(int64_t row, int64_t other) {
  chunkBudget.spend(1);
  drafts[indexOf(row)].alike.push_back(indexOf(other));
  sharesShapes = true;
}

void StepBuilder::addLocal(int64_t row, Side side, std::span<const Run> runs,
                           uint32_t width, Origin origin) {
  chunkBudget.spend(1);
  DraftRow &draft = drafts[indexOf(row)];
  Range stored = store(runs);
  adoptShape(draft, stored, width, origin.site);
  draft.operands(side).push_back(
      {{kNone, stored, origin.site}, origin.context});
}

void StepBuilder::addLink(int64_t row, Side side, uint32_t link,
                          Origin origin) {
  chunkBudget.spend(1);
  uint32_t index = indexOf(row);
  drafts[index].operands(side).push_back(
      {{link, {}, origin.site}, origin.context});
  if (link >= lastUser.size())
    lastUser.resize(link + 1, kNone);
  if (lastUser[link] != kNone && lastUser[link] != index)
    drafts[index].after.push_back(lastUser[link]);
  lastUser[link] = index;
}

void StepBuilder::addTake(int64_t row, int64_t producer, Origin origin) {
  shareShape(row, producer);
  DraftRow &draft = drafts[indexOf(row)];
  draft.sources.push_back(
      {{kNone, {}, origin.site}, origin.context, indexOf(producer)});
  draft.after.push_back(indexOf(producer));
}

/// Rows that a value flows between have one shape, whichever of them knows it.
void StepBuilder::spreadShapes() {
  std::vector<std::vector<uint32_t>> neighbours(rowCount);
  std::vector<uint32_t> known;
  for (uint32_t index = 0; index < rowCount; ++index) {
    if (drafts[index].hasShape)
      known.push_back(index);
    for (uint32_t other : drafts[index].alike) {
      neighbours[index].push_back(other);
      neighbours[other].push_back(index);
    }
  }
  while (!known.empty()) {
    uint32_t index = known.back();
    known.pop_back();
    for (uint32_t other : neighbours[index]) {
      if (!drafts[other].hasShape)
        known.push_back(other);
      adoptShape(drafts[other], drafts[index].shape, drafts[index].width,
                 drafts[std::max(index, other)].origin.site);
    }
  }
}

uint32_t StepBuilder::allocateScratch(std::span<const Run> runs) {
  uint32_t first = sizeOf(plan.scratchExtents);
  for (const Run &run : runs) {
    chunkBudget.spend(run.count);
    for (uint32_t i = 0; i < run.count; ++i)
      plan.scratchExtents.push_back(plan.extentOf({run.buffer, run.first + i}));
  }
  return first;
}

void StepBuilder::allocateTemporaries() {
  for (DraftRow &row : rows())
    for (DraftOperand &source : row.sources) {
      if (source.producer == kNone)
        continue;
      DraftRow &producer = drafts[source.producer];
      if (!producer.temporary) {
        Run run{Buffer::Scratch, allocateScratch(producer.shape.of(plan.runs)),
                producer.width};
        producer.temporary = store({&run, 1});
        producer.destinations.push_back(
            {{kNone, *producer.temporary, producer.origin.site},
             producer.origin.context});
      }
      source.operand.runs = *producer.temporary;
    }
}

uint32_t StepBuilder::countPieces(const DraftRow &row) const {
  if (plan.width == 0 || row.width <= plan.width)
    return 1;
  auto isLink = [](const DraftOperand &draft) {
    return draft.operand.isLink();
  };
  bool usesLink = std::ranges::any_of(row.sources, isLink) ||
                  std::ranges::any_of(row.destinations, isLink);
  return usesLink ? (row.width + plan.width - 1) / plan.width : 1;
}

/// Stores `width` chunks of `runs`, from chunk `offset` on, as new runs.
Range StepBuilder::cut(Range runs, uint32_t offset, uint32_t width) {
  chunkBudget.spend(1 + runs.count / limits::kWidth);
  Range piece{sizeOf(plan.runs), 0};
  for (uint32_t i = runs.first; i < runs.end() && width > 0; ++i) {
    Run run = plan.runs[i];
    uint32_t skipped = std::min(offset, run.count);
    uint32_t taken = std::min(width, run.count - skipped);
    offset -= skipped;
    width -= taken;
    if (taken > 0) {
      plan.runs.push_back({run.buffer, run.first + skipped, taken});
      ++piece.count;
    }
  }
  return piece;
}

void StepBuilder::emit(const DraftRow &draft) {
  uint32_t pieces = countPieces(draft);
  rowBudget.spend(pieces - 1);
  for (uint32_t piece = 0; piece < pieces; ++piece) {
    uint32_t offset = piece * plan.width;
    Row row;
    row.width =
        pieces == 1 ? draft.width : std::min(plan.width, draft.width - offset);
    auto narrow = [&](Range runs) {
      return pieces == 1 ? runs : cut(runs, offset, row.width);
    };
    auto emitOperands = [&](const std::vector<DraftOperand> &operands) {
      Range range{sizeOf(plan.operands), sizeOf(operands)};
      for (const DraftOperand &each : operands) {
        plan.operands.push_back(
            {each.operand.link, narrow(each.operand.runs), each.operand.site});
        if (trace)
          trace->operands.push_back(contexts[each.context]);
      }
      return range;
    };
    row.sources = emitOperands(draft.sources);
    row.destinations = emitOperands(draft.destinations);
    row.shape = narrow(draft.shape);
    row.guard = draft.guard;
    row.site = draft.origin.site;
    row.final = draft.kind == RowKind::Final;

    row.after.first = sizeOf(plan.after);
    if (piece > 0)
      plan.after.push_back(sizeOf(plan.rows) - 1);
    else
      for (uint32_t earlier : draft.after)
        plan.after.push_back(drafts[earlier].lastPiece);
    row.after.count = sizeOf(plan.after) - row.after.first;

    plan.rows.push_back(row);
    if (trace)
      trace->rows.push_back(contexts[draft.origin.context]);
  }
}

Range StepBuilder::finish() {
  if (sharesShapes)
    spreadShapes();
  Range range{sizeOf(plan.rows), 0};
  for (DraftRow &row : rows()) {
    if (row.sources.empty() && row.kind != RowKind::Signal &&
        role == Role::Planner)
      faultAt(row.origin.site, "reduces nothing: no 'take' ran");
    if (!row.hasShape)
      faultAt(row.origin.site,
              "cannot tell how long this message is, since it meets no "
              "buffer; add 'like %buffer[...]' to the recv");
    range.count += countPieces(row);
    row.lastPiece = range.end() - 1;
  }
  if (sharesShapes)
    allocateTemporaries();
  for (const DraftRow &row : rows())
    emit(row);

  for (const Row &row : range.of(plan.rows))
    for (uint32_t i = row.sources.first; i < row.destinations.end(); ++i)
      if (plan.operands[i].isLink())
        lastUser[plan.operands[i].link] = kNone;
  rowCount = 0;
  sharesShapes = false;
  return range;
}

} // namespace ccc::planner
