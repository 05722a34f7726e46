// Walks each rank's rows in the order that they ran. Every use must follow the
// last write, and a write also the reads since then. If those pairs are ordered
// then all are, so it does not matter which order the rows ran in.

#include "format/prover/Races.h"

#include "format/prover/HappensBefore.h"
#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {
namespace {

struct Use {
  uint32_t row = 0;
  uint32_t operand = 0;
  /// Which of the operand's chunks.
  uint32_t position = 0;
  /// The use before it of the same cell, back to the last write.
  uint32_t previous = kNone;
};

/// A slice of a chunk, or a link end. Holds indices of uses.
struct Cell {
  uint32_t firstWrite = kNone;
  uint32_t lastWrite = kNone;
  uint32_t lastUse = kNone;
};

/// Two uses that are a race unless the first happens before the second.
struct Conflict {
  uint32_t rank = 0;
  Use first, second;
  bool inNextTile = false;
};

/// Lists the conflicts that one rank's own order does not settle.
class RankWalk {
public:
  RankWalk(const Subject &subject, const Order &order, Placement placement,
           uint32_t rank, std::vector<Conflict> &conflicts);
  /// Returns a conflict within one row, if there is one.
  std::optional<Conflict> run();

private:
  size_t cellOf(Chunk chunk, uint32_t slice) const;
  void require(const Use &first, const Use &second, bool inNextTile = false);
  void read(Cell &cell, Use use);
  void write(Cell &cell, Use use, bool mayRepeat = false);
  bool copiesOntoItself(const Cell &cell, const Use &use) const;
  void visit(uint32_t row, Range operands, bool writes);
  void reuseScratch();

  const Subject &subject;
  const Plan &plan;
  std::span<const uint32_t> rowsAsRun;
  LocalOrder local;
  bool inPlace;
  uint32_t rank;
  std::vector<Conflict> &conflicts;
  std::optional<Conflict> overlap;
  /// The output's, then scratch's. The input is only read, or is the output.
  std::vector<Cell> cells;
  std::vector<Cell> linkEnds;
  std::vector<Use> uses;
};

} // namespace

RankWalk::RankWalk(const Subject &subject, const Order &order,
                   Placement placement, uint32_t rank,
                   std::vector<Conflict> &conflicts)
    : subject(subject), plan(subject.plans[rank]),
      rowsAsRun(order.rowsOf(subject, rank)), local(plan, rowsAsRun),
      inPlace(placement == Placement::InPlace), rank(rank),
      conflicts(conflicts),
      cells((subject.outputChunks + plan.scratchExtents.size()) *
            subject.slices),
      linkEnds(plan.links.size()) {
  uses.reserve(plan.operands.size());
}

/// kNone for a chunk that cannot be part of a race that is looked for.
size_t RankWalk::cellOf(Chunk chunk, uint32_t slice) const {
  uint32_t index = chunk.index;
  if (chunk.buffer == Buffer::Input)
    index = inPlace ? subject.aliasOf(rank, index) : kNone;
  else if (chunk.buffer == Buffer::Scratch)
    index = inPlace ? kNone : subject.outputChunks + index;
  return index == kNone ? kNone : size_t{index} * subject.slices + slice;
}

void RankWalk::require(const Use &first, const Use &second, bool inNextTile) {
  if (local.precedes(first.row, second.row, inNextTile))
    return;
  // Wide rows meet on many chunks, and one is enough.
  if (!conflicts.empty()) {
    const Conflict &last = conflicts.back();
    if (last.rank == rank && last.first.row == first.row &&
        last.second.row == second.row && last.inNextTile == inNextTile)
      return;
  }
  conflicts.push_back({rank, first, second, inNextTile});
}

void RankWalk::read(Cell &cell, Use use) {
  if (cell.lastWrite != kNone)
    require(uses[cell.lastWrite], use);
  use.previous = cell.lastUse;
  cell.lastUse = uses.size();
  uses.push_back(use);
}

void RankWalk::write(Cell &cell, Use use, bool mayRepeat) {
  for (uint32_t i = cell.lastUse; i != kNone; i = uses[i].previous) {
    if (uses[i].row != use.row)
      require(uses[i], use);
    else if (!mayRepeat && !overlap &&
             (i == cell.lastWrite || uses[i].position != use.position))
      overlap = {rank, uses[i], use};
  }
  cell.lastUse = cell.lastWrite = uses.size();
  cell.firstWrite = std::min(cell.firstWrite, cell.lastWrite);
  uses.push_back(use);
}

/// Engines leave out such a write, so it races with nothing.
bool RankWalk::copiesOntoItself(const Cell &cell, const Use &use) const {
  const Row &row = plan.rows[use.row];
  if (!inPlace || row.sources.count != 1 || row.final ||
      cell.lastUse == cell.lastWrite)
    return false;
  const Use &last = uses[cell.lastUse];
  return last.row == use.row && last.position == use.position &&
         (last.previous == kNone || uses[last.previous].row != use.row);
}

void RankWalk::visit(uint32_t row, Range operands, bool writes) {
  uint32_t slice = local.sliceOf(row);
  for (uint32_t index = operands.first; index < operands.end(); ++index) {
    const Operand &operand = plan.operands[index];
    Use use{row, index};
    if (operand.isLink()) {
      if (!inPlace)
        write(linkEnds[operand.link], use, /*mayRepeat=*/true);
      continue;
    }
    plan.forEachChunk(operand.runs, [&](Chunk chunk) {
      if (size_t cell = cellOf(chunk, slice); cell != kNone) {
        if (!writes)
          read(cells[cell], use);
        else if (!copiesOntoItself(cells[cell], use))
          write(cells[cell], use);
      }
      ++use.position;
    });
  }
}

/// The next tile's first write must follow this tile's last uses.
void RankWalk::reuseScratch() {
  size_t first = size_t{subject.outputChunks} * subject.slices;
  for (const Cell &cell : std::span(cells).subspan(first))
    if (cell.firstWrite != kNone)
      for (uint32_t i = cell.lastUse; i != kNone; i = uses[i].previous)
        require(uses[i], uses[cell.firstWrite], /*inNextTile=*/true);
}

std::optional<Conflict> RankWalk::run() {
  for (uint32_t index : rowsAsRun) {
    const Row &row = plan.rows[index];
    if (!subject.runs(rank, row))
      continue;
    visit(index, row.sources, /*writes=*/false);
    visit(index, row.destinations, /*writes=*/true);
  }
  reuseScratch();
  return overlap;
}

static std::string nameOfTarget(const Plan &plan, const Use &use) {
  const Operand &operand = plan.operands[use.operand];
  if (operand.isLink())
    return concat("the link ", nameOfWay(plan.links[operand.link]));
  return plan.nameOf(
      plan.chunkAt(plan.operands[use.operand].runs, use.position));
}

static std::string describe(const Plan &plan, const Use &use) {
  Range destinations = plan.rows[use.row].destinations;
  bool writes =
      use.operand >= destinations.first && use.operand < destinations.end();
  if (plan.operands[use.operand].isLink())
    return writes ? "sends" : "receives";
  return concat(writes ? "writes " : "reads ", nameOfTarget(plan, use));
}

static std::string_view expectationOf(const Conflict &conflict) {
  if (conflict.inNextTile)
    return "expected a tile to finish with scratch before the next writes it; "
           "make the writer wait with 'after @lane previous'";
  if (conflict.first.row == conflict.second.row)
    return "expected a transfer to write each chunk once, and to overwrite a "
           "source only with that chunk's own result";
  return "expected one to end before the other starts; no step, wait or "
         "message orders them";
}

static Refutation explainRace(const Subject &subject, Placement placement,
                              const Conflict &conflict) {
  const Plan &plan = subject.plans[conflict.rank];
  Spot first{conflict.rank, conflict.first.row, conflict.first.operand};
  Spot second{conflict.rank, conflict.second.row, conflict.second.operand};
  std::string target = nameOfTarget(plan, conflict.second);
  if (std::string alias = nameOfTarget(plan, conflict.first); alias != target)
    target += concat(", which is also ", alias);

  Report report(subject, Check::Race, conflict.rank, placement);
  report
      .error(second, concat("rank ", conflict.rank, " has a race on ", target))
      .note(std::string(expectationOf(conflict)))
      .noteDeed(first, describe(plan, conflict.first));
  return report
      .note(second,
            concat("rank ", conflict.rank, ' ', describe(plan, conflict.second),
                   " here, ", report.when(second),
                   conflict.inNextTile ? ", in the next tile" : ""))
      .finish();
}

Finding findRace(const Subject &subject, const Order &order,
                 Placement placement) {
  constexpr size_t kConflictsHeld = 1U << 18;
  Arbiter arbiter(subject, order);
  std::vector<Conflict> conflicts;
  auto settle = [&] {
    std::vector<Precedence> needed;
    needed.reserve(conflicts.size());
    for (const auto &[rank, first, second, inNextTile] : conflicts)
      needed.push_back({order.eventOf(subject, rank, first.row),
                        order.eventOf(subject, rank, second.row), inNextTile});
    return arbiter.settle(needed, [&](size_t index) {
      return explainRace(subject, placement, conflicts[index]);
    });
  };
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
    if (auto overlap =
            RankWalk(subject, order, placement, rank, conflicts).run())
      return explainRace(subject, placement, *overlap);
    if (conflicts.size() < kConflictsHeld)
      continue;
    if (Finding found = settle())
      return found;
    conflicts.clear();
  }
  return settle();
}

} // namespace ccc::prover
