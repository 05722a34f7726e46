#include "format/prover/Postconditions.h"

#include "format/prover/Blame.h"
#include "format/prover/HappensBefore.h"
#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {

static Expectation expectationOf(const Subject &subject, uint32_t rank,
                                 uint32_t chunk) {
  uint32_t block = chunk / subject.parts, part = chunk % subject.parts;
  uint32_t ownBlock = rank * subject.parts + part;
  Range everyone{0, subject.ranks()};
  switch (subject.program.collective) {
  case Collective::AllReduce:
  case Collective::Reduce:
    return {part, everyone};
  case Collective::ReduceScatter:
  case Collective::ReduceScatterV:
    return {ownBlock, everyone};
  case Collective::Broadcast:
    return {part, {subject.shape.root, 1}};
  case Collective::AllGather:
  case Collective::AllGatherV:
  case Collective::Gather:
  case Collective::GatherV:
    return {part, {block, 1}};
  case Collective::Scatter:
  case Collective::ScatterV:
    return {ownBlock, {subject.shape.root, 1}};
  case Collective::AllToAll:
  case Collective::AllToAllV:
    return {ownBlock, {block, 1}};
  case Collective::Barrier:
    break;
  }
  return {};
}

namespace {

/// Tells whether values are right.
class Judge {
public:
  Judge(const Subject &subject, const Values &values)
      : subject(subject), values(values), seenIn(subject.ranks()) {}

  bool isRight(ValueId value, Expectation expected) {
    if (value == kNone)
      return false;
    // With one rank there is nothing to reduce, or to divide by.
    if (values.isLeaf(value) || !subject.traits.reduces)
      return expected.ranks.count == 1 &&
             value == values.leaf(expected.ranks.first, expected.chunk);
    return values.isFinal(value) && sumsEveryRank(value, expected.chunk);
  }

private:
  /// It stops at the first repeated leaf, so a value that shares subtrees costs
  /// no more than one that is right.
  bool sumsEveryRank(ValueId top, uint32_t chunk) {
    uint32_t leaves = 0;
    ++walk;
    pending.assign(1, top);
    while (!pending.empty()) {
      ValueId node = pending.back();
      pending.pop_back();
      for (ValueId operand : values.operandsOf(node)) {
        if (values.isFinal(operand))
          return false;
        if (!values.isLeaf(operand)) {
          pending.push_back(operand);
          continue;
        }
        uint32_t &seen = seenIn[values.rankOf(operand)];
        if (values.chunkOf(operand) != chunk || seen == walk)
          return false;
        seen = walk;
        ++leaves;
      }
    }
    return leaves == subject.ranks();
  }

  const Subject &subject;
  const Values &values;
  /// For each rank, the last walk that met its leaf.
  std::vector<uint32_t> seenIn;
  uint32_t walk = 0;
  std::vector<ValueId> pending;
};

} // namespace

Finding checkOutputs(const Subject &subject, const Order &order,
                     const Outcome &outcome) {
  Judge judge(subject, outcome.values);
  bool replicated = subject.program.collective == Collective::AllReduce;
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
    if (!subject.has(rank, Buffer::Output))
      continue;
    bool copiesRankZero = replicated && rank > 0;
    for (uint32_t cell = 0; cell < subject.outputChunks * subject.slices;
         ++cell) {
      ValueId value = outcome.cells[rank][cell];
      if (copiesRankZero && value == outcome.cells[0][cell])
        continue;
      Output output{rank, cell / subject.slices, cell % subject.slices, value};
      Expectation expected = expectationOf(subject, rank, output.chunk);
      if (!judge.isRight(value, expected))
        return explainWrongOutput(subject, order, outcome, output, expected);
      if (copiesRankZero && !subject.program.allowsUnequalBits)
        return explainUnequalBits(
            subject, order, outcome, output,
            {0, output.chunk, output.slice, outcome.cells[0][cell]});
    }
  }
  return std::nullopt;
}

static Refutation leavesEarly(const Subject &subject, uint32_t rank,
                              std::span<const uint32_t> unheard) {
  Report report(subject, Check::Result, rank);
  auto [site, end] = report.endOf(rank);
  return report
      .error(site, concat("rank ", rank, " can leave the barrier before rank ",
                          unheard[0], " has entered it"))
      .note(concat("expected a chain of signals from every rank; found none "
                   "from ",
                   nameOfRanks(unheard)))
      .note(concat("rank ", rank, " leaves ", end))
      .finish();
}

Finding checkBarrier(const Subject &subject, const Order &order) {
  Spread spread(subject, order, subject.ranks());
  uint64_t batches = (subject.ranks() - 1) / spread.capacity() + 1;
  if (batches * spread.workOfTile() +
          uint64_t{subject.ranks()} * subject.ranks() >
      kSpreadWork)
    return pastLimit(subject, kSpreadWork, kSpreadUnit);

  for (uint32_t first = 0; first < subject.ranks();
       first += spread.capacity()) {
    auto end = std::min<size_t>(subject.ranks(), first + spread.capacity());
    spread.clear();
    for (uint32_t rank = first; rank < end; ++rank)
      spread.markStart(rank, rank - first);
    spread.runTile();
    for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
      std::vector<uint32_t> unheard;
      for (uint32_t other = first; other < end; ++other)
        if (other != rank && !spread.reachesEnd(other - first, rank))
          unheard.push_back(other);
      if (!unheard.empty())
        return leavesEarly(subject, rank, unheard);
    }
  }
  return std::nullopt;
}

} // namespace ccc::prover
