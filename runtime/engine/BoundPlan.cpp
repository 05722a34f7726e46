#include "runtime/engine/BoundPlan.h"

#include "format/prover/Prover.h"
#include "runtime/network/Network.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <map>

namespace ccc {
namespace {

/// One of the two is set.
struct ConnectedEnd {
  SharedLink *local = nullptr;
  net::NetLink *remote = nullptr;
};

/// Appends one channel's plan to a bound plan.
class Binder {
public:
  Binder(BoundPlan &bound, const Plan &plan, uint32_t window,
         std::vector<ConnectedEnd> links)
      : bound(bound), plan(plan), window(window), links(std::move(links)),
        uses(plan.links.size()), firstRow(sizeOf(bound.rows)) {}

  /// Returns how many buffers of the pool the plan can hold at once.
  uint64_t run() {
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
    return buffers;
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

  bool isRemote(const Operand &operand) const {
    return operand.isLink() && links[operand.link].remote;
  }

  void addOperand(const Operand &operand, uint32_t position) {
    if (isRemote(operand)) {
      bound.remoteOperands.push_back({links[operand.link].remote, position,
                                      uses[operand.link]++, operand.site});
      return;
    }
    if (operand.isLink()) {
      bound.linkOperands.push_back({links[operand.link].local, position,
                                    uses[operand.link]++, operand.site});
      return;
    }
    bound.localOperands.push_back({position, sizeOf(bound.places)});
    plan.forEachChunk(operand.runs, [&](Chunk chunk) {
      bound.places.push_back(placeOf(chunk));
    });
  }

  /// The source of a copy is best: the input is seldom overwritten.
  static uint32_t findLent(const Row &row, std::span<const Operand> operands) {
    bool copies = row.sources.count == 1 && !row.final;
    for (uint32_t position = copies ? 0 : row.sources.count;
         row.width == 1 && position < operands.size(); ++position)
      if (!operands[position].isLink())
        return position;
    return kNone;
  }

  void addOperands(const Row &row, BoundRow &result) {
    auto sources = row.sources.of(plan.operands);
    std::vector<Operand> operands(sources.begin(), sources.end());
    std::vector<Operand> remoteSends;
    for (const Operand &each : row.destinations.of(plan.operands))
      (isRemote(each) ? remoteSends : operands).push_back(each);
    // Only a mover's first destination can bypass the caches.
    auto destinations = std::span(operands).subspan(sources.size());
    auto output = std::ranges::find_if(
        destinations, [&](const Operand &each) { return isInOutput(each); });
    result.writesOutput = output != destinations.end();
    if (result.writesOutput)
      std::rotate(destinations.begin(), output, output + 1);
    // They go last, so that a mover can leave them out.
    operands.insert(operands.end(), remoteSends.begin(), remoteSends.end());
    if (!remoteSends.empty() && !bound.isNarrowed)
      result.lent = findLent(row, operands);

    result.remotes.first = sizeOf(bound.remoteOperands);
    result.links.first = sizeOf(bound.linkOperands);
    result.locals.first = sizeOf(bound.localOperands);
    for (uint32_t position = 0; position < operands.size(); ++position)
      addOperand(operands[position], position);
    for (const Operand &operand : operands)
      if (operand.isLink())
        uses[operand.link] = 0;
    result.links.count = sizeOf(bound.linkOperands) - result.links.first;
    result.locals.count = sizeOf(bound.localOperands) - result.locals.first;
    result.remotes.count = sizeOf(bound.remoteOperands) - result.remotes.first;
    result.remoteReceives = result.remotes.count - remoteSends.size();
    result.receives = std::ranges::count_if(sources, &Operand::isLink) -
                      result.remoteReceives;
    result.sourceCount = row.sources.count;
    result.destinationCount = row.destinations.count -
                              (result.lent == kNone ? 0 : remoteSends.size());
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

  /// Gives the lane the share of the pool that its proof counted on.
  void openAccount(const Lane &lane) {
    uint32_t mostSends = 0, mostReceives = 0;
    for (const Step &step : lane.steps) {
      uint32_t sends = 0, receives = 0;
      for (uint32_t i = step.rows.first; i < step.rows.end(); ++i) {
        BoundRow &row = bound.rows[firstRow + i];
        row.account = sizeOf(bound.sendLimits);
        sends += row.remotes.count - row.remoteReceives;
        receives += row.remoteReceives;
      }
      mostSends = std::max(mostSends, sends);
      mostReceives = std::max(mostReceives, receives);
    }
    // With fewer, a sender could not work ahead.
    constexpr uint32_t kLeastLimit = 4;
    bound.sendLimits.push_back(
        mostSends == 0 ? 0 : std::max(window * mostSends, kLeastLimit));
    buffers += bound.sendLimits.back() + mostReceives;
  }

  void addLane(const Lane &lane, const std::vector<uint32_t> &laneNumbers) {
    openAccount(lane);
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
  uint32_t window;
  std::vector<ConnectedEnd> links;
  /// How often the row being bound has used each link.
  std::vector<uint32_t> uses;
  uint32_t firstRow;
  uint64_t buffers = 0;
};

Result<std::vector<ConnectedEnd>> connectAll(const Plan &plan, uint32_t channel,
                                             uint32_t depth, LinkTable &links) {
  // The network has one protocol, so shapes share its connections. Only links
  // that one plan tells apart by protocol must stay apart.
  std::map<std::pair<uint32_t, uint16_t>, ProtocolSet> protocols;
  for (const LinkEnd &end : plan.links)
    protocols[{end.peer, end.port}] |= setOf(end.protocol);

  std::vector<ConnectedEnd> connected;
  for (const LinkEnd &end : plan.links) {
    if (!links.isLocal(end.peer)) {
      auto variant = static_cast<uint8_t>(protocols[{end.peer, end.port}] &
                                          (setOf(end.protocol) - 1));
      connected.push_back({.remote = &links.network()->connect(
                               end.peer, channel, end.port, variant, depth)});
    } else if (Result<SharedLink *> link = links.connect(end, channel, depth)) {
      connected.push_back({.local = *link});
    } else {
      return tl::unexpected(link.error());
    }
  }
  return connected;
}

Grid gridOf(const Plan &plan, const LinkTable &links) {
  return {plan.parts, plan.shares, plan.slices,
          hostSliceBytes(links.capacity(plan.fit), plan.width)};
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
                                  const Proof &proof, LinkTable &links,
                                  bool isNarrowed) {
  BoundPlan bound;
  bound.isNarrowed = isNarrowed;
  uint64_t buffers = 0;
  for (uint32_t channel = 0; const Plan &plan : channels) {
    auto connected =
        checkMessagesFit(plan, channels.front(), SharedLink::capacity)
            .and_then([&] {
              return connectAll(plan, channel++, proof.depth, links);
            });
    if (!connected)
      return tl::unexpected(connected.error());
    bound.grid = gridOf(plan, links);
    buffers += Binder(bound, plan, proof.window, std::move(*connected)).run();
  }
  if (bound.remoteOperands.empty())
    return bound;
  bound.pool = &links.network()->pool();
  bound.recallsLoans = true;
  return bound.pool->provide(buffers).map([&] { return std::move(bound); });
}

} // namespace ccc
