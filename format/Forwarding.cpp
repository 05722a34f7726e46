#include "format/Forwarding.h"

#include <algorithm>

namespace ccc {
namespace {

/// The other rows stay as rows that do nothing, so that steps and waits keep
/// their meaning.
Plan keepRows(const Plan &plan, bool guarded) {
  Plan kept = plan;
  kept.forwardsUpTo.reset();
  kept.links.clear();
  std::vector<uint32_t> numbers(plan.links.size(), kNone);
  bool keepsAny = false;
  for (Row &row : kept.rows) {
    if ((row.guard != kNone) != guarded) {
      row = {.after = row.after, .site = row.site};
      continue;
    }
    keepsAny = true;
    for (uint32_t i = row.sources.first; i < row.destinations.end(); ++i) {
      uint32_t &link = kept.operands[i].link;
      if (link == kNone)
        continue;
      if (numbers[link] == kNone) {
        numbers[link] = sizeOf(kept.links);
        kept.links.push_back(plan.links[link]);
      }
      link = numbers[link];
    }
  }
  if (keepsAny)
    return kept;
  kept.rows.clear();
  for (Lane &lane : kept.lanes)
    lane.steps.clear();
  return kept;
}

/// Makes the first two plans of one channel, from the rows that have no guard.
class PassBuilder {
public:
  /// `source` is the rank that all blocks come from, or else kNone.
  PassBuilder(const Plan &plan, uint32_t source, ForwardingPasses &passes)
      : plan(plan), source(source), ranks(passes.givenEntries / 2),
        passes(passes), lengths(passes.lengths.emplace_back(plan)),
        forwarded(passes.forwarded.emplace_back(plan)) {}

  void run() {
    // Every part, share and slice needs the length of the whole block.
    lengths.parts = lengths.shares = lengths.slices = 1;
    lengths.share = 0;
    lengths.operands.clear();
    lengths.runs.clear();
    lengths.scratchExtents.assign(plan.scratchExtents.size() * plan.slices, {});
    for (Lane &lane : lengths.lanes)
      for (Step &step : lane.steps) {
        for (uint32_t row = step.rows.first; row < step.rows.end(); ++row) {
          addToLengths(row, step.slice);
          addToForwarded(row);
          passes.entries += plan.rows[row].width;
        }
        step.slice = 0;
      }
  }

private:
  /// Where the first plan has the length of what a row reads or writes.
  Chunk entryOf(Chunk chunk, uint32_t slice) const {
    if (chunk.buffer == Buffer::Scratch)
      return {chunk.buffer, slice * sizeOf(plan.scratchExtents) + chunk.index};
    return {Buffer::Input, (chunk.buffer == Buffer::Output ? ranks : 0) +
                               chunk.index / plan.parts};
  }

  void addOperand(Operand operand, uint32_t slice, bool writes) {
    uint32_t first = sizeOf(lengths.runs), noted = passes.entries;
    bool isNeeded = operand.isLink();
    plan.forEachChunk(operand.runs, [&](Chunk chunk) {
      Chunk entry = entryOf(chunk, slice);
      if (writes && chunk.buffer == Buffer::Output) {
        passes.arrivals.push_back(
            {noted, entry.index,
             source == kNone ? chunk.index / plan.parts : source});
        entry = {Buffer::Output, noted};
      } else {
        isNeeded = true;
      }
      lengths.runs.push_back({entry.buffer, entry.index, 1});
      ++noted;
    });
    operand.runs = {first, sizeOf(lengths.runs) - first};
    if (isNeeded)
      lengths.operands.push_back(operand);
  }

  void addToLengths(uint32_t index, uint32_t slice) {
    Row &row = lengths.rows[index];
    uint32_t first = sizeOf(lengths.operands);
    for (const Operand &operand : row.sources.of(plan.operands))
      addOperand(operand, slice, /*writes=*/false);
    row.sources = {first, sizeOf(lengths.operands) - first};
    for (const Operand &operand : row.destinations.of(plan.operands))
      addOperand(operand, slice, /*writes=*/true);
    row.shape = {};
    if (row.width != 0) {
      row.shape = {sizeOf(lengths.runs), 1};
      lengths.runs.push_back({Buffer::Output, passes.entries, row.width});
      lengths.operands.push_back({kNone, row.shape, row.site});
    }
    row.destinations = {row.sources.end(),
                        sizeOf(lengths.operands) - row.sources.end()};
  }

  void addToForwarded(uint32_t index) {
    Row &row = forwarded.rows[index];
    uint32_t first = sizeOf(forwarded.runs), noted = passes.entries;
    plan.forEachChunk(row.shape, [&](Chunk chunk) {
      uint32_t part = plan.extentOf(chunk).index % plan.parts;
      forwarded.runs.push_back({Buffer::Input, noted++ * plan.parts + part, 1});
    });
    row.shape = {first, row.width};
  }

  const Plan &plan;
  uint32_t source;
  uint32_t ranks;
  ForwardingPasses &passes;
  Plan &lengths;
  Plan &forwarded;
};

} // namespace

ForwardingPasses::ForwardingPasses(std::span<const Plan> channels,
                                   Collective collective, const Shape &shape)
    : longestForwarded(channels.front().forwardsUpTo.value_or(0)),
      givenEntries(2 * shape.ranks), entries(givenEntries) {
  uint32_t source = isAtRoot(traitsOf(collective).input) ? shape.root : kNone;
  for (const Plan &plan : channels) {
    Plan unguarded = keepRows(plan, /*guarded=*/false);
    PassBuilder(unguarded, source, *this).run();
    // Their messages hold one block, which may then fill a slot.
    guarded.push_back(keepRows(plan, /*guarded=*/true));
    guarded.back().width = std::min(plan.width, plan.parts);
  }
}

} // namespace ccc
