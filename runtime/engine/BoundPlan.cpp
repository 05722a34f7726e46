#include "runtime/engine/BoundPlan.h"

#include "runtime/transport/LinkTable.h"

#include <algorithm>

namespace ccc {
namespace {

/// Appends one channel's plan to a bound plan.
class Binder {
public:
  Binder(BoundPlan &bound, const Plan &plan, std::vector<SharedLink *> links)
      : bound(bound), plan(plan), links(std::move(links)),
        uses(plan.links.size()), firstRow(sizeOf(bound.rows)) {}

  void run() {
    for (const Row &row : plan.rows)
      addRow(row);
    std::vector<uint32_t> laneNumbers;
    laneNumbers.reserve(plan.lanes.size());
    for (uint32_t next = sizeOf(bound.lanes); const Lane &lane : plan.lanes)
      laneNumbers.push_back(lane.steps.empty() ? kNone : next++);
    for (const Lane &lane : plan.lanes)
      if (!lane.steps.empty())
        addLane(lane, laneNumbers);
    bound.scratchChunks += sizeOf(plan.scratchExtents);
  }

private:
  Place placeOf(Chunk chunk) const {
    if (chunk.buffer == Buffer::Scratch)
      return {chunk.buffer, bound.scratchChunks + chunk.index};
    return {chunk.buffer, chunk.index / plan.parts, chunk.index % plan.parts};
  }

  bool isInOutput(const Operand &operand) const {
    return !operand.isLink() &&
           std::ranges::all_of(operand.runs.of(plan.runs), [](const Run &run) {
             return run.buffer == Buffer::Output;
           });
  }

  void addOperand(const Operand &operand, uint32_t position) {
    if (operand.isLink()) {
      bound.linkOperands.push_back(
          {links[operand.link], position, uses[operand.link]++, operand.site});
      return;
    }
    bound.localOperands.push_back({position, sizeOf(bound.places)});
    plan.forEachChunk(operand.runs, [&](Chunk chunk) {
      bound.places.push_back(placeOf(chunk));
    });
  }

  void addOperands(const Row &row, BoundRow &result) {
    auto sources = row.sources.of(plan.operands);
    std::vector<Operand> operands(sources.begin(), sources.end());
    std::ranges::copy(row.destinations.of(plan.operands),
                      std::back_inserter(operands));
    // Only a mover's first destination can bypass the caches.
    auto destinations = std::span(operands).subspan(sources.size());
    auto output = std::ranges::find_if(
        destinations, [&](const Operand &each) { return isInOutput(each); });
    result.writesOutput = output != destinations.end();
    if (result.writesOutput)
      std::rotate(destinations.begin(), output, output + 1);

    result.links.first = sizeOf(bound.linkOperands);
    result.locals.first = sizeOf(bound.localOperands);
    for (uint32_t position = 0; position < operands.size(); ++position)
      addOperand(operands[position], position);
    for (const Operand &operand : operands)
      if (operand.isLink())
        uses[operand.link] = 0;
    result.links.count = sizeOf(bound.linkOperands) - result.links.first;
    result.locals.count = sizeOf(bound.localOperands) - result.locals.first;
    result.receives = std::ranges::count_if(sources, &Operand::isLink);
    result.sourceCount = row.sources.count;
    result.destinationCount = row.destinations.count;
  }

  void addRow(const Row &row) {
    BoundRow result;
    addOperands(row, result);
    result.final = row.final;
    result.shape = {sizeOf(bound.places), row.width};
    plan.forEachChunk(row.shape, [&](Chunk chunk) {
      bound.places.push_back(placeOf(plan.extentOf(chunk)));
    });
    result.after = {sizeOf(bound.after), row.after.count};
    for (uint32_t earlier : row.after.of(plan.after))
      bound.after.push_back(firstRow + earlier);
    if (row.guard != kNone) {
      const Guard &guard = plan.guards[row.guard];
      result.guard = sizeOf(bound.guards);
      bound.guards.push_back({placeOf(guard.chunk), guard.bytes, guard.above});
    }
    bound.rows.push_back(result);
  }

  void addLane(const Lane &lane, const std::vector<uint32_t> &laneNumbers) {
    bound.firstLanes.push_back(sizeOf(bound.lanes));
    bound.lanes.push_back(
        {{sizeOf(bound.steps), sizeOf(lane.steps)}, plan.share});
    for (Step step : lane.steps) {
      uint32_t firstWait = sizeOf(bound.waits);
      for (Wait wait : step.waits.of(plan.waits)) {
        wait.lane = laneNumbers[wait.lane];
        if (wait.lane != kNone)
          bound.waits.push_back(wait);
      }
      step.waits = {firstWait, sizeOf(bound.waits) - firstWait};
      step.rows.first += firstRow;
      bound.steps.push_back(step);
    }
  }

  BoundPlan &bound;
  const Plan &plan;
  std::vector<SharedLink *> links;
  /// How often the row being bound has used each link.
  std::vector<uint32_t> uses;
  uint32_t firstRow;
};

Grid gridOf(const Plan &plan) {
  constexpr uint64_t kLine = 64, kWidestElement = 16;
  static_assert(SharedLink::capacity(Protocol::LL) / limits::kWidth >=
                kWidestElement);
  uint64_t room = SharedLink::capacity(plan.fit) / plan.width;
  uint64_t unit = room >= kLine ? kLine : kWidestElement;
  return {plan.parts, plan.shares, plan.slices, room / unit * unit};
}

} // namespace

Status checkMessagesFit(const Plan &plan, const Plan &firstChannel,
                        const std::function<uint64_t(Protocol)> &capacityOf) {
  auto fits = [&](const Operand &operand) {
    return !operand.isLink() || capacityOf(plan.links[operand.link].protocol) >=
                                    capacityOf(plan.fit);
  };
  auto rowFits = [&](const Row &row) {
    return row.width == 0 ||
           (std::ranges::all_of(row.sources.of(plan.operands), fits) &&
            std::ranges::all_of(row.destinations.of(plan.operands), fits));
  };
  if (plan.width != 0 && plan.width == firstChannel.width &&
      plan.fit == firstChannel.fit && plan.parts == firstChannel.parts &&
      plan.slices == firstChannel.slices &&
      std::ranges::all_of(plan.rows, rowFits))
    return {};
  return makeError(cccInvalidUsage,
                   "the schedule's messages do not fit its links' slots; "
                   "compile its bundle again");
}

Result<BoundPlan> BoundPlan::bind(std::span<const Plan> channels,
                                  uint32_t depth, LinkTable &links) {
  BoundPlan bound;
  for (uint32_t channel = 0; const Plan &plan : channels) {
    if (Status status =
            checkMessagesFit(plan, channels.front(), SharedLink::capacity);
        !status)
      return tl::unexpected(status.error());
    bound.grid = gridOf(plan);
    std::vector<SharedLink *> connected;
    for (const LinkEnd &end : plan.links) {
      Result<SharedLink *> link = links.connect(end, channel, depth);
      if (!link)
        return tl::unexpected(link.error());
      connected.push_back(*link);
    }
    Binder(bound, plan, std::move(connected)).run();
    ++channel;
  }
  return bound;
}

void BoundPlan::clear() {
  scratchChunks = 0;
  lanes.clear();
  firstLanes.clear();
  steps.clear();
  waits.clear();
  rows.clear();
  after.clear();
  guards.clear();
  linkOperands.clear();
  localOperands.clear();
  places.clear();
}

} // namespace ccc
