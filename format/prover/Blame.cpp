#include "format/prover/Blame.h"

#include "format/prover/Report.h"
#include "format/prover/Trail.h"

#include <algorithm>
#include <numeric>

namespace ccc::prover {
namespace {

/// Counts stop here, since a value may hold a leaf exponentially often.
constexpr uint32_t kMany = 100;

/// What a value is made of.
struct Contents {
  /// How often each leaf occurs.
  std::map<ValueId, uint32_t> leaves;
  /// The earliest `final` below the top, or kNone.
  ValueId innerFinal = kNone;
};

/// Tells how often one value occurs within others.
class Occurrences {
public:
  Occurrences(const Values &values, ValueId target)
      : values(values), target(target) {
    for (ValueId node = values.firstNode(); node < values.end(); ++node) {
      uint32_t count = 0;
      for (ValueId operand : values.operandsOf(node))
        count = std::min(kMany, count + in(operand));
      inNodes.push_back(count);
    }
  }

  uint32_t in(ValueId value) const {
    if (value == target)
      return 1;
    return values.isLeaf(value) ? 0 : inNodes[value - values.firstNode()];
  }

private:
  const Values &values;
  ValueId target;
  std::vector<uint8_t> inNodes;
};

class WrongOutput {
public:
  WrongOutput(const Subject &subject, const Order &order,
              const Outcome &outcome, Output output, Expectation expected);
  Refutation explain();

private:
  bool isExpected(ValueId leaf) const {
    uint32_t rank = values.rankOf(leaf);
    return values.chunkOf(leaf) == expected.chunk &&
           rank >= expected.ranks.first && rank < expected.ranks.end();
  }
  /// The path back to where `part` came to be in the output `times` times.
  std::vector<Spot> pathTo(ValueId part, uint32_t times = 1);
  Report &blame(Spot spot);
  void blameRoute(ValueId leaf);
  void blameLeaves();
  void blameFinal();

  const Subject &subject;
  const Values &values;
  Output output;
  Expectation expected;
  Trail trail;
  Report report;
  Write store;
  Contents contents;
  std::string comparison;
};

} // namespace

static Contents contentsOf(const Values &values, ValueId top) {
  Contents contents;
  std::map<ValueId, uint32_t> &pending = contents.leaves;
  pending[top] = 1;
  // The last is a node that no other pending node contains.
  while (!values.isLeaf(pending.rbegin()->first)) {
    auto [node, times] = *pending.rbegin();
    pending.erase(node);
    if (node != top && values.isFinal(node))
      contents.innerFinal = node;
    for (ValueId operand : values.operandsOf(node))
      pending[operand] = std::min(kMany, pending[operand] + times);
  }
  return contents;
}

static std::string nameOfInputs(uint32_t chunk,
                                std::span<const uint32_t> ranks) {
  return concat("in[", chunk, "] of ", nameOfRanks(ranks));
}

static std::string describe(Expectation expected) {
  std::vector<uint32_t> ranks(expected.ranks.count);
  std::iota(ranks.begin(), ranks.end(), expected.ranks.first);
  return nameOfInputs(expected.chunk, ranks);
}

static std::string describe(const Values &values, const Contents &contents) {
  constexpr size_t kGroupsShown = 4;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> groups;
  for (auto [leaf, times] : contents.leaves)
    groups[{values.chunkOf(leaf), times}].push_back(values.rankOf(leaf));

  std::string text;
  for (size_t shown = 0; const auto &[key, ranks] : groups) {
    if (shown++ == kGroupsShown)
      return text + " and more";
    auto [chunk, times] = key;
    text += concat(text.empty() ? "" : " and ", nameOfInputs(chunk, ranks));
    if (times == 2)
      text += " twice";
    else if (times > 2)
      text += concat(times == kMany ? " at least " : " ", times, " times");
  }
  return text;
}

static std::string nameOf(Output output) {
  return concat("rank ", output.rank, "'s %out[", output.chunk, ']');
}

WrongOutput::WrongOutput(const Subject &subject, const Order &order,
                         const Outcome &outcome, Output output,
                         Expectation expected)
    : subject(subject), values(outcome.values), output(output),
      expected(expected), trail(subject, order, outcome),
      report(subject, Check::Result, output.rank) {}

std::vector<Spot> WrongOutput::pathTo(ValueId part, uint32_t times) {
  Occurrences occurrences(values, part);
  return report.evidence().paths.emplace_back(trail.follow(
      store, [&](ValueId value) { return occurrences.in(value) >= times; }));
}

Report &WrongOutput::blame(Spot spot) {
  return report.error(spot, concat(nameOf(output), " is wrong"))
      .note(comparison);
}

static bool isTemporary(const Plan &plan, Chunk chunk) {
  return chunk.buffer == Buffer::Scratch &&
         std::ranges::none_of(plan.scratchAreas,
                              [&chunk](const ScratchArea &area) {
                                return chunk.index >= area.chunks.first &&
                                       chunk.index < area.chunks.end();
                              });
}

/// Nothing in the output belongs there, so any row on the way may be at fault.
void WrongOutput::blameRoute(ValueId leaf) {
  constexpr size_t kHopsShown = 3;
  std::vector<Spot> path = pathTo(leaf);
  blame(store.spot)
      .noteDeed(path.back(), concat("read %in[", values.chunkOf(leaf), ']'));
  size_t shown = 0;
  for (size_t i = path.size() - 1; i-- && shown < kHopsShown;) {
    const Plan &plan = subject.plans[path[i].rank];
    if (plan.operands[path[i].operand].isLink())
      continue;
    if (Chunk chunk = plan.chunkAt(plan.operands[path[i].operand].runs, 0);
        !isTemporary(plan, chunk)) {
      report.noteDeed(path[i], "read it back");
      ++shown;
    }
  }
  report.noteDeed(store.spot, "stored it");
}

void WrongOutput::blameLeaves() {
  auto belongs = [this](const auto &entry) { return isExpected(entry.first); };
  if (std::ranges::none_of(contents.leaves, belongs)) {
    blameRoute(contents.leaves.begin()->first);
    return;
  }
  for (auto [leaf, times] : contents.leaves)
    if (!isExpected(leaf)) {
      Spot read = pathTo(leaf).back();
      bool added = subject.plans[read.rank].rows[read.row].sources.count > 1;
      blame(read).noteDeed(read, added ? "added it" : "read it");
      return;
    }
  for (auto [leaf, times] : contents.leaves)
    if (times > 1) {
      Spot sum = pathTo(leaf, 2).back();
      blame(sum).noteDeed(sum, concat("added the input of rank ",
                                      values.rankOf(leaf), " again"));
      return;
    }

  std::vector<uint32_t> missing;
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    if (!contents.leaves.contains(values.leaf(rank, expected.chunk)))
      missing.push_back(rank);
  Spot last = pathTo(output.value).back();
  blame(last).noteDeed(
      last, concat(values.isLeaf(output.value) ? "took it" : "ended the sum",
                   " without ", nameOfRanks(missing)));
}

/// The leaves are right, so `final` is missing or in the wrong place.
void WrongOutput::blameFinal() {
  ValueId inner = contents.innerFinal;
  if (!subject.traits.reduces) {
    comparison = concat("expected ", describe(expected),
                        " unchanged; found it after a 'reduce final'");
    Spot spot = pathTo(output.value).back();
    blame(spot).noteDeed(spot, "applied 'final'");
    return;
  }

  comparison = concat("expected one 'reduce final', of ", describe(expected),
                      ", to divide an average; found ");
  if (inner == kNone) {
    comparison += "none";
    Spot spot = pathTo(output.value).back();
    blame(spot).noteDeed(spot, "ended the sum without 'final'");
    return;
  }
  Spot first = pathTo(inner).back();
  Contents partial = contentsOf(values, inner);
  if (partial.leaves.size() < subject.ranks()) {
    comparison += concat("one too early, of ", describe(values, partial));
    blame(first).noteDeed(first, "applied it");
    return;
  }
  comparison += "a second";
  Spot second = pathTo(output.value).back();
  blame(second)
      .noteDeed(first, "applied it")
      .noteDeed(second, "applied it again");
}

Refutation WrongOutput::explain() {
  std::optional<Write> write = trail.lastWrite(
      output.rank, {Buffer::Output, output.chunk}, output.slice);
  if (!write)
    return report
        .error(kScheduleSite, concat(nameOf(output), " is never written"))
        .note(concat("expected ", describe(expected)))
        .note(concat("rank ", output.rank, " ends ",
                     report.endOf(output.rank).second))
        .finish();

  store = *write;
  contents = contentsOf(values, output.value);
  comparison = concat("expected ", describe(expected), "; found ",
                      describe(values, contents));
  if (contents.leaves.size() == expected.ranks.count &&
      std::ranges::all_of(contents.leaves, [this](const auto &entry) {
        return isExpected(entry.first) && entry.second == 1;
      }))
    blameFinal();
  else
    blameLeaves();
  return report.finish();
}

Refutation explainWrongOutput(const Subject &subject, const Order &order,
                              const Outcome &outcome, Output output,
                              Expectation expected) {
  return WrongOutput(subject, order, outcome, output, expected).explain();
}

/// Such as "final((r0 + r1) + r2)". Brackets are roundings.
static void appendTree(std::string &text, const Values &values, ValueId value,
                       uint32_t depth = 0) {
  constexpr size_t kLongest = 240;
  constexpr uint32_t kDeepest = 16;
  if (values.isLeaf(value)) {
    text += concat('r', values.rankOf(value));
    return;
  }
  // The first two commute; a sum reads best with the longer one first.
  auto stored = values.operandsOf(value);
  std::vector<ValueId> operands(stored.begin(), stored.end());
  if (operands.size() > 1 && values.isLeaf(operands[0]) &&
      !values.isLeaf(operands[1]))
    std::swap(operands[0], operands[1]);

  text += values.isFinal(value) ? "final(" : "(";
  for (size_t i = 0; i < operands.size(); ++i) {
    text += i ? " + " : "";
    if (text.size() > kLongest || depth == kDeepest) {
      text += "...";
      break;
    }
    appendTree(text, values, operands[i], depth + 1);
  }
  text += ')';
}

Refutation explainUnequalBits(const Subject &subject, const Order &order,
                              const Outcome &outcome, Output output,
                              Output other) {
  Trail trail(subject, order, outcome);
  Report report(subject, Check::EqualBits, output.rank);
  report.note("expected the same order of reduction on every rank, since "
              "floating-point results depend on it");
  for (Output each : {other, output}) {
    std::optional<Write> store =
        trail.lastWrite(each.rank, {Buffer::Output, each.chunk}, each.slice);
    if (!store)
      continue;
    report.evidence().paths.push_back(trail.follow(
        *store, [&each](ValueId value) { return value == each.value; }));
    Spot spot = report.evidence().paths.back().back();
    std::string tree;
    appendTree(tree, outcome.values, each.value);
    report.note(
        spot,
        concat("rank ", each.rank, " holds ", tree, ", finished ",
               spot.rank == each.rank ? "" : concat("by rank ", spot.rank, ' '),
               "here, ", report.when(spot)));
    if (each.rank == output.rank)
      report.error(spot, concat(nameOf(output), " can differ from rank ",
                                other.rank, "'s in its last bits"));
  }
  return report.finish();
}

} // namespace ccc::prover
