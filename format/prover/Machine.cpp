#include "format/prover/Machine.h"

#include "format/prover/Report.h"
#include "format/prover/Trail.h"

#include <numeric>

namespace ccc::prover {
namespace {

class Machine {
public:
  Machine(const Subject &subject, const Order &order);
  tl::expected<Outcome, Refutation> run();

private:
  const Event &event() const { return order.events[now]; }
  Spot spotOf(uint32_t operand) const {
    return {event().rank, event().row, operand};
  }
  size_t indexOf(Chunk chunk) const {
    size_t index =
        (chunk.buffer == Buffer::Scratch ? subject.outputChunks : 0) +
        chunk.index;
    return index * subject.slices + event().slice;
  }
  ValueId &cellOf(Chunk chunk) {
    return outcome.cells[event().rank][indexOf(chunk)];
  }
  bool forwards() const { return subject.forwards(event().rank, *row); }
  /// A row that forwards learns the block, so only the parts must agree.
  bool agree(uint32_t extent, uint32_t other) const {
    return extent == other ||
           (forwards() && extent % subject.parts == other % subject.parts);
  }
  /// The value of source `source` at one position.
  ValueId &gathered(uint32_t source, uint32_t position) {
    return sources[size_t{position} * row->sources.count + source];
  }

  void runRow();
  void receive(uint32_t source, uint32_t sender);
  void load(uint32_t source);
  ValueId loadInput(uint32_t operand, Chunk chunk);
  ValueId reduce(std::span<ValueId> operands);
  void store(uint32_t operand);
  void checkExtent(uint32_t operand, uint32_t position, Chunk chunk);
  void checkArrival(uint32_t operand, ValueId value, Chunk output);

  Refutation wrongLength(uint32_t operand, Chunk chunk, uint32_t expected);
  Refutation crossesGuard(uint32_t operand, Spot origin, std::string_view did);
  Refutation outOfOrder(uint32_t operand, Range earlier, Range later);
  Refutation uninitialised(uint32_t operand, Chunk chunk);
  Refutation overwritten(uint32_t operand, Chunk input, Chunk output);
  Refutation unequalMessage(uint32_t operand, uint32_t sender,
                            std::string_view expected, std::string_view found);

  const Subject &subject;
  const Order &order;
  Outcome outcome;
  /// The extent class of each of Outcome::results.
  std::vector<uint32_t> extents;
  std::vector<ValueId> sources;
  /// While the outcome is ordered, the ranks whose inputs each node holds.
  std::vector<Range> ranksInNodes;
  /// In a schedule that forwards, the row that last wrote each of
  /// Outcome::cells.
  std::vector<std::vector<uint32_t>> writers;
  Finding failure;

  /// The event that is running.
  uint32_t now = 0;
  const Plan *plan = nullptr;
  const Row *row = nullptr;
};

} // namespace

Machine::Machine(const Subject &subject, const Order &order)
    : subject(subject), order(order),
      outcome{Values(subject.ranks(), subject.inputChunks)} {
  for (const Plan &each : subject.plans)
    outcome.cells.emplace_back(
        (subject.outputChunks + each.scratchExtents.size()) * subject.slices,
        kNone);
  if (subject.plans[0].forwardsUpTo)
    writers = outcome.cells;
  outcome.firstResult.reserve(order.events.size());
  outcome.results.reserve(order.events.size());
  extents.reserve(order.events.size());
}

Refutation Machine::uninitialised(uint32_t operand, Chunk chunk) {
  Spot spot = spotOf(operand);
  Report report(subject, Check::UninitialisedRead, spot.rank);
  report
      .error(spot, concat("rank ", spot.rank, " reads ", plan->nameOf(chunk),
                          ' ', report.when(spot), " before it is written"))
      .note("expected an earlier step to store to it");
  if (auto write = Trail(subject, order, outcome)
                       .firstWrite(spot.rank, chunk, event().slice))
    report.noteDeed(write->spot, "first writes it");
  return report.finish();
}

Refutation Machine::overwritten(uint32_t operand, Chunk input, Chunk output) {
  Spot spot = spotOf(operand);
  Report report(subject, Check::Result, spot.rank, Placement::InPlace);
  report
      .error(spot, concat("rank ", spot.rank, " reads ", plan->nameOf(input),
                          ' ', report.when(spot), " after overwriting it"))
      .note(concat("expected its input, but in place ", plan->nameOf(input),
                   " is ", plan->nameOf(output), "; read it earlier",
                   subject.traits.uneven
                       ? ""
                       : ", or declare the schedule out_of_place"));
  if (auto write = Trail(subject, order, outcome)
                       .lastWrite(spot.rank, output, event().slice, now))
    report.noteDeed(write->spot, concat("wrote ", plan->nameOf(output)));
  return report.finish();
}

Refutation Machine::unequalMessage(uint32_t operand, uint32_t sender,
                                   std::string_view expected,
                                   std::string_view found) {
  Spot spot = spotOf(operand);
  Report report(subject, Check::UnequalExtents, spot.rank);
  return report
      .error(spot, concat("rank ", spot.rank,
                          " receives a message of the wrong length ",
                          report.when(spot)))
      .note(concat("expected ", expected, "; found ", found))
      .noteDeed(Trail(subject, order, outcome).sendOf(sender, spot), "sent it")
      .finish();
}

Refutation Machine::wrongLength(uint32_t operand, Chunk chunk,
                                uint32_t expected) {
  uint32_t found = subject.extentClass(event().rank, chunk);
  Spot spot = spotOf(operand);
  Report report(subject, Check::UnequalExtents, spot.rank);
  return report
      .error(spot, concat("rank ", spot.rank, "'s ", plan->nameOf(chunk),
                          " has the wrong length ", report.when(spot)))
      .note(concat("expected the length of ", subject.nameOfExtent(expected),
                   ", like the rest of the transfer; found that of ",
                   subject.nameOfExtent(found)))
      .finish();
}

Refutation Machine::crossesGuard(uint32_t operand, Spot origin,
                                 std::string_view did) {
  Spot spot = spotOf(operand);
  Report report(subject, Check::ForbiddenAccess, spot.rank);
  return report
      .error(spot, concat("rank ", spot.rank, " takes data ",
                          forwards() ? "out of" : "into", " a 'when' ",
                          report.when(spot)))
      .note("expected it to stay on one side, since with 'forward' the rows "
            "within a 'when' run after all others")
      .noteDeed(origin, did)
      .finish();
}

Refutation Machine::outOfOrder(uint32_t operand, Range earlier, Range later) {
  auto nameOfRange = [](Range range) {
    std::vector<uint32_t> ranks(range.count);
    std::iota(ranks.begin(), ranks.end(), range.first);
    return nameOfRanks(ranks);
  };
  Spot spot = spotOf(operand);
  Report report(subject, Check::OperandOrder, spot.rank);
  report
      .error(spot, concat("rank ", spot.rank, " reduces the input of ",
                          nameOfRange(later), " right after that of ",
                          nameOfRange(earlier), ", ", report.when(spot)))
      .note(concat("expected the inputs in the order of their ranks, since @",
                   subject.program.keepsOrderFor,
                   " is not declared commutative"));
  if (subject.channel > 0 || !std::ranges::is_sorted(subject.shape.order))
    report.note("a schedule's team may come in any order; the team 'sorted' "
                "has that of the communicator");
  return report.finish();
}

/// Values lets the first two operands swap. Only one of their two orders passes
/// here, so equal values are still equal for an operator that does not commute.
ValueId Machine::reduce(std::span<ValueId> operands) {
  Values &values = outcome.values;
  Range held;
  for (uint32_t i = 0; outcome.isOrdered && i < operands.size(); ++i) {
    Range next = values.isLeaf(operands[i])
                     ? Range{values.rankOf(operands[i]), 1}
                     : ranksInNodes[operands[i] - values.firstNode()];
    outcome.isOrdered = i == 0 || next.first == held.end();
    if (!outcome.isOrdered && !subject.program.keepsOrderFor.empty())
      outcome.disorder = outOfOrder(row->sources.first + i, held, next);
    held = {i == 0 ? next.first : held.first, held.count + next.count};
  }
  ValueId result = values.reduce(operands, row->final);
  if (outcome.isOrdered)
    ranksInNodes.resize(values.end() - values.firstNode(), held);
  return result;
}

void Machine::checkExtent(uint32_t operand, uint32_t position, Chunk chunk) {
  uint32_t expected = extents[outcome.firstResult[now] + position];
  if (!agree(subject.extentClass(event().rank, chunk), expected) &&
      !outcome.unequalExtents)
    outcome.unequalExtents = wrongLength(operand, chunk, expected);
}

/// Scratch has room for a tile of any block, but the output does not.
void Machine::checkArrival(uint32_t operand, ValueId value, Chunk output) {
  const Values &values = outcome.values;
  uint32_t expected = subject.extentClass(
      values.rankOf(value), {Buffer::Input, values.chunkOf(value)});
  if (subject.extentClass(event().rank, output) != expected &&
      !outcome.unequalExtents)
    outcome.unequalExtents = wrongLength(operand, output, expected);
}

void Machine::receive(uint32_t source, uint32_t sender) {
  uint32_t operand = row->sources.first + source;
  uint32_t sent = outcome.firstResult[sender];
  uint32_t width = outcome.firstResult[sender + 1] - sent;
  if (width != row->width) {
    auto name = [](uint32_t chunks) {
      return chunks ? counted(chunks, "chunk") : "a signal";
    };
    failure = unequalMessage(operand, sender, name(row->width), name(width));
    return;
  }
  if (uint32_t slice = order.events[sender].slice;
      width && slice != event().slice) {
    failure = unequalMessage(operand, sender, concat("slice ", event().slice),
                             concat("slice ", slice));
    return;
  }
  if (const Event &from = order.events[sender];
      subject.forwards(from.rank, subject.plans[from.rank].rows[from.row]) !=
      forwards()) {
    failure = crossesGuard(operand, {from.rank, from.row}, "sent it");
    return;
  }
  for (uint32_t position = 0; position < width; ++position) {
    gathered(source, position) = outcome.results[sent + position];
    uint32_t expected = extents[outcome.firstResult[now] + position];
    if (!agree(extents[sent + position], expected) && !outcome.unequalExtents)
      outcome.unequalExtents = unequalMessage(
          operand, sender,
          concat("the length of ", subject.nameOfExtent(expected)),
          concat("that of ", subject.nameOfExtent(extents[sent + position])));
  }
}

ValueId Machine::loadInput(uint32_t operand, Chunk chunk) {
  ValueId leaf = outcome.values.leaf(event().rank, chunk.index);
  if (!subject.mayBeInPlace() || outcome.overwrittenInput)
    return leaf;
  Chunk alias{Buffer::Output, subject.aliasOf(event().rank, chunk.index)};
  if (alias.index != kNone && cellOf(alias) != kNone && cellOf(alias) != leaf)
    outcome.overwrittenInput = overwritten(operand, chunk, alias);
  return leaf;
}

void Machine::load(uint32_t source) {
  uint32_t operand = row->sources.first + source;
  uint32_t position = 0;
  plan->forEachChunk(plan->operands[operand].runs, [&](Chunk chunk) {
    ValueId value = chunk.buffer == Buffer::Input ? loadInput(operand, chunk)
                                                  : cellOf(chunk);
    if (value == kNone && !failure)
      failure = uninitialised(operand, chunk);
    if (!writers.empty() && chunk.buffer != Buffer::Input && !failure)
      if (Spot writer{event().rank, writers[event().rank][indexOf(chunk)]};
          subject.forwards(writer.rank, plan->rows[writer.row]) != forwards())
        failure = crossesGuard(operand, writer, "wrote it");
    checkExtent(operand, position, chunk);
    gathered(source, position++) = value;
  });
}

void Machine::store(uint32_t operand) {
  uint32_t position = 0;
  plan->forEachChunk(plan->operands[operand].runs, [&](Chunk chunk) {
    checkExtent(operand, position, chunk);
    ValueId value = outcome.results[outcome.firstResult[now] + position++];
    if (!writers.empty()) {
      if (forwards() && chunk.buffer == Buffer::Output)
        checkArrival(operand, value, chunk);
      if (subject.leavesOut(event().rank, *row, chunk))
        return;
      writers[event().rank][indexOf(chunk)] = event().row;
    }
    cellOf(chunk) = value;
  });
}

void Machine::runRow() {
  plan->forEachChunk(row->shape, [this](Chunk chunk) {
    extents.push_back(subject.extentClass(event().rank, chunk));
  });

  uint32_t count = row->sources.count;
  if (size_t needed = size_t{row->width} * count; sources.size() < needed)
    sources.resize(needed);
  uint32_t nextSender = event().firstSender;
  for (uint32_t source = 0; source < count && !failure; ++source) {
    if (plan->operands[row->sources.first + source].isLink())
      receive(source, order.senders[nextSender++]);
    else
      load(source);
  }
  if (failure)
    return;

  for (uint32_t position = 0; position < row->width; ++position)
    outcome.results.push_back(reduce({&gathered(0, position), count}));
  for (uint32_t i = row->destinations.first; i < row->destinations.end(); ++i)
    if (!plan->operands[i].isLink())
      store(i);
}

tl::expected<Outcome, Refutation> Machine::run() {
  for (; now < order.events.size(); ++now) {
    plan = &subject.plans[event().rank];
    row = &plan->rows[event().row];
    outcome.firstResult.push_back(outcome.results.size());
    if (subject.runs(event().rank, *row))
      runRow();
    if (failure)
      return tl::unexpected(std::move(*failure));
  }
  return std::move(outcome);
}

tl::expected<Outcome, Refutation> execute(const Subject &subject,
                                          const Order &order) {
  return Machine(subject, order).run();
}

} // namespace ccc::prover
