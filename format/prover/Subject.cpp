#include "format/prover/Subject.h"

#include "format/Limits.h"
#include "format/planner/Planner.h"
#include "format/prover/HappensBefore.h"
#include "format/prover/Report.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace ccc::prover {

bool Subject::spansNodes() const {
  return std::ranges::adjacent_find(shape.nodeOf, std::not_equal_to()) !=
         shape.nodeOf.end();
}

bool Subject::has(uint32_t rank, Buffer buffer) const {
  if (buffer == Buffer::Scratch)
    return true;
  Blocks blocks = blocksOf(buffer);
  return isAtRoot(blocks) ? rank == shape.root : blocks != Blocks::None;
}

std::string Subject::nameOfExtent(uint32_t extent) const {
  std::string part = concat("part ", extent % parts, " of ");
  if (!traits.uneven)
    return part + "a block";
  if (parts == 1)
    part.clear();
  uint32_t block = extent / parts;
  if (!traits.pairsDiffer())
    return concat(part, "rank ", block, "'s block");
  return concat(part, "the block from rank ", block / ranks(), " to rank ",
                block % ranks());
}

static uint64_t cellsOf(const Subject &subject, const Plan &plan) {
  uint64_t blocks = blockCount(subject.traits.input, subject.ranks()) +
                    blockCount(subject.traits.output, subject.ranks());
  return (blocks * plan.parts + plan.scratchExtents.size()) * plan.slices;
}

static uint64_t movesOf(const Plan &plan) {
  uint64_t moves = 0;
  for (const Row &row : plan.rows)
    moves += uint64_t{std::max(row.width, 1U)} *
             (row.sources.count + row.destinations.count);
  return moves;
}

namespace {

/// Totals over the ranks that must stay within limits.
class Allowances {
public:
  Allowances(const Subject &subject, const Spending &earlier)
      : subject(subject), ranksToCome(subject.ranks()),
        totals{{{earlier.rows, limits::kRowsInProof, "rows"},
                {earlier.fuel, limits::kFuelInProof, "planner instructions"},
                {0, kCellsInProof, "chunks of buffer"},
                {0, kMovesInProof, "chunks moved"}}} {}

  /// Refuses early if even the least that a rank has needed is too much for the
  /// rest, since running into the limit would take seconds and gigabytes.
  Finding spend(const Plan &plan, uint64_t fuel) {
    constexpr uint32_t kSample = 16;
    const std::array<uint64_t, 4> amounts = {
        plan.rows.size(), fuel, cellsOf(subject, plan), movesOf(plan)};
    --ranksToCome;
    ++sampled;
    for (size_t i = 0; Total &total : totals) {
      total.spent += amounts[i];
      total.least = std::min(total.least, amounts[i++]);
      uint64_t toCome = sampled <= kSample ? 0 : total.least * ranksToCome;
      if (total.spent + toCome > total.limit)
        return pastLimit(subject, total.limit, total.unit);
    }
    return std::nullopt;
  }

  /// The first ranks may need far less than the others. So once a total is
  /// large, this counts the rest, in a scattered order and keeping no plans.
  Finding lookAhead() {
    auto isLarge = [](const Total &total) {
      return total.spent > total.limit / 8;
    };
    if (hasLookedAhead || std::ranges::none_of(totals, isLarge))
      return std::nullopt;
    hasLookedAhead = true;
    Allowances ahead = *this;
    ahead.sampled = 0;
    for (Total &total : ahead.totals)
      total.least = UINT64_MAX;
    // Strides of about the golden ratio spread evenly from the start.
    uint64_t stride = uint64_t{ranksToCome} * 618 / 1000;
    while (std::gcd(stride, ranksToCome) != 1)
      ++stride;
    for (uint32_t i = 0; i < ranksToCome; ++i) {
      uint32_t rank = subject.ranks() - 1 - i * stride % ranksToCome;
      uint64_t fuel = 0;
      auto plan = makePlan(subject.program, subject.shape, rank,
                           subject.channel, {nullptr, &fuel});
      // The caller reports the first rank that fails.
      if (!plan)
        break;
      if (Finding found = ahead.spend(*plan, fuel))
        return found;
    }
    return std::nullopt;
  }

private:
  struct Total {
    uint64_t spent;
    uint64_t limit;
    std::string_view unit;
    uint64_t least = UINT64_MAX;
  };

  const Subject &subject;
  uint32_t ranksToCome;
  uint32_t sampled = 0;
  bool hasLookedAhead = false;
  std::array<Total, 4> totals;
};

} // namespace

static Finding checkAgreement(const Subject &subject, uint32_t rank) {
  auto cutsOf = [](const Plan &plan) {
    return std::to_array<std::pair<std::string_view, uint64_t>>(
        {{"number of chunks in a block", plan.parts},
         {"bound on a message's chunks", plan.width},
         {"protocol that slices must fit", static_cast<uint32_t>(plan.fit)},
         {"number of slices", plan.slices},
         {"number of shares", plan.shares},
         {"share", plan.share},
         {"use of 'forward'", plan.forwardsUpTo.has_value()},
         {"longest block to forward", plan.forwardsUpTo.value_or(0)}});
  };
  auto cuts = cutsOf(subject.plans[rank]), first = cutsOf(subject.plans[0]);
  for (size_t i = 0; i < cuts.size(); ++i) {
    auto [name, found] = cuts[i];
    uint64_t expected = first[i].second;
    if (found != expected)
      return Report(subject, Check::Planning, rank)
          .error(kScheduleSite,
                 concat("rank ", rank, " and rank 0 disagree on the ", name))
          .note(concat("expected ", expected, ", as on rank 0; found ", found,
                       " before step 0"))
          .finish();
  }
  return std::nullopt;
}

static Refutation forbid(const Subject &subject, Spot spot, Chunk chunk,
                         bool writes) {
  Report report(subject, Check::ForbiddenAccess, spot.rank);
  report.error(spot, concat("rank ", spot.rank, writes ? " writes " : " reads ",
                            subject.plans[spot.rank].nameOf(chunk), ' ',
                            report.when(spot)));
  if (writes && chunk.buffer == Buffer::Input)
    return report
        .note("expected a store to %out or to scratch; %in is read-only")
        .finish();
  return report
      .note(concat("expected only the root, rank ", subject.shape.root,
                   ", to use it; no other rank of a ", subject.traits.name,
                   " has that buffer"))
      .finish();
}

static Finding checkOperands(const Subject &subject, Spot spot, Range operands,
                             bool writes) {
  const Plan &plan = subject.plans[spot.rank];
  const Row &row = plan.rows[spot.row];
  uint32_t width = row.width;
  for (spot.operand = operands.first; spot.operand < operands.end();
       ++spot.operand) {
    const Operand &operand = plan.operands[spot.operand];
    if (operand.isLink() && plan.width && width > plan.width) {
      Report report(subject, Check::Planning, spot.rank);
      return report
          .error(spot, concat("rank ", spot.rank, " has a message of ",
                              counted(width, "chunk"), ' ', report.when(spot)))
          .note(concat("expected at most ", plan.width,
                       ", which is what slots are sized for"))
          .finish();
    }
    if (operand.isLink() && plan.forwardsUpTo && row.guard != kNone &&
        width > plan.parts) {
      Report report(subject, Check::Planning, spot.rank);
      return report
          .error(spot, concat("rank ", spot.rank, " has a message of ",
                              counted(width, "chunk"), " within a 'when' ",
                              report.when(spot)))
          .note("expected at most one block there, since the schedule has a "
                "'forward'")
          .finish();
    }
    for (const Run &run : operand.runs.of(plan.runs))
      if (!subject.has(spot.rank, run.buffer) ||
          (writes && run.buffer == Buffer::Input))
        return forbid(subject, spot, {run.buffer, run.first}, writes);
  }
  return std::nullopt;
}

/// Off the root of a gatherv or a scatterv, a rank has only its own count.
static Finding checkLengthsKnown(const Subject &subject, Spot spot) {
  const Plan &plan = subject.plans[spot.rank];
  const Row &row = plan.rows[spot.row];
  std::optional<Chunk> unknown;
  auto ask = [&](Chunk chunk) {
    Chunk like = plan.extentOf(chunk);
    if (!unknown && !subject.has(spot.rank, like.buffer) &&
        like.index / plan.parts != spot.rank)
      unknown = like;
  };
  plan.forEachChunk(row.shape, ask);
  if (row.guard != kNone)
    ask(plan.guards[row.guard].chunk);
  if (!unknown)
    return std::nullopt;
  Report report(subject, Check::ForbiddenAccess, spot.rank);
  report
      .error(spot, concat("rank ", spot.rank, " needs the length of ",
                          plan.nameOf(*unknown), ' ', report.when(spot)))
      .note(concat("expected only the root, rank ", subject.shape.root,
                   ", to ask; no other rank of a ", subject.traits.name,
                   " knows more than its own count"));
  if (row.guard == kNone)
    report.note("add 'forward' to send the lengths first");
  return report.finish();
}

static Finding checkAccesses(const Subject &subject, uint32_t rank) {
  for (Spot spot{rank, 0}; const Row &row : subject.plans[rank].rows) {
    if (Finding found = checkOperands(subject, spot, row.sources, false))
      return found;
    if (Finding found = checkOperands(subject, spot, row.destinations, true))
      return found;
    if (subject.traits.hidesCounts() && !subject.forwards(rank, row))
      if (Finding found = checkLengthsKnown(subject, spot))
        return found;
    ++spot.row;
  }
  return std::nullopt;
}

tl::expected<Subject, Refutation> planAllRanks(const Program &program,
                                               const Shape &shape,
                                               uint32_t channel,
                                               Spending &spending) {
  Subject subject{program, shape, traitsOf(program.collective), channel};
  // Its proof asks of each pair of ranks whether one has heard from the other.
  if (program.collective == Collective::Barrier &&
      uint64_t{shape.ranks} * shape.ranks >= kSpreadWork)
    return tl::unexpected(pastLimit(subject, kSpreadWork, kSpreadUnit));
  subject.firstRow.push_back(0);
  Allowances allowances(subject, spending);

  for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
    uint64_t fuelUsed = 0;
    auto made = makePlan(program, shape, rank, channel, {nullptr, &fuelUsed});
    if (!made)
      return tl::unexpected(
          Report(subject, Check::Planning, rank).adopt(made.error()).finish());
    const Plan &plan = subject.plans.emplace_back(std::move(*made));
    for (const Finding &found :
         {allowances.spend(plan, fuelUsed), checkAgreement(subject, rank),
          checkAccesses(subject, rank)})
      if (found)
        return tl::unexpected(*found);
    if (Finding found = allowances.lookAhead())
      return tl::unexpected(*found);
    spending.rows += plan.rows.size();
    spending.fuel += fuelUsed;
    subject.firstRow.push_back(subject.firstRow.back() + plan.rows.size());
  }

  subject.parts = subject.plans[0].parts;
  subject.slices = subject.plans[0].slices;
  subject.inputChunks =
      blockCount(subject.traits.input, shape.ranks) * subject.parts;
  subject.outputChunks =
      blockCount(subject.traits.output, shape.ranks) * subject.parts;
  return subject;
}

} // namespace ccc::prover
