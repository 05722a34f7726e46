#include "tools/ccc/import/Lanes.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace ccc::msccl {
namespace {

/// Well within what a GPU's row may have.
constexpr uint32_t kMostFusedSteps = 63;

/// The XML steps that become one step of a lane.
struct Group {
  Range steps;
  /// Of LaneMaker::operands: the sources, and then any destination.
  Range operands;
};

class LaneMaker {
public:
  LaneMaker(const Algo &algo, const Trace &trace)
      : algo(algo), trace(trace), stepsThrough(algo.steps.size()),
        origins(algo.steps.size()), isCut(trace.moves.size()),
        waitedIn(algo.steps.size(), kNone) {}

  Lanes run() {
    formGroups();
    storage = assignStorage(algo, trace, operands);
    findCuts();

    Lanes lanes{.steps = std::vector<std::vector<LaneStep>>(algo.blocks.size()),
                .copiesFirst = storage.copiesFirst};
    std::vector<std::pair<uint32_t, uint32_t>> runOrder;
    for (const Group &group : groups) {
      std::vector<LaneStep> &steps = lanes.steps[firstOf(group).block];
      steps.push_back({waitsOf(group), {}, transfersOf(group)});
    }
    std::ranges::sort(groups, {}, [&](const Group &group) {
      return trace.movesOf[group.steps.end() - 1].first;
    });
    runOrder.reserve(groups.size());
    for (const Group &group : groups)
      runOrder.emplace_back(firstOf(group).block,
                            stepsThrough[group.steps.first] - 1);
    protectScratch(algo, lanes, runOrder);
    for (const std::vector<Copy> &kept : trace.kept)
      lanes.copies.push_back(transfersOf(kept));
    lanes.areas = std::move(storage.areas);
    return lanes;
  }

private:
  const XmlStep &firstOf(const Group &group) const {
    return algo.steps[group.steps.first];
  }
  std::span<const Move> movesOf(uint32_t step) const {
    return trace.movesOf[step].of(trace.moves);
  }

  /// Whether the step adds one more source to the `re` before it, unseen.
  bool extendsSum(uint32_t index, const std::vector<bool> &isAwaited) const {
    const XmlStep &step = algo.steps[index], &last = algo.steps[index - 1];
    if (!step.type->readsDestination || !last.type->readsDestination ||
        step.block != last.block || step.awaited != kNone ||
        isAwaited[index - 1] || step.count != last.count ||
        step.destination != last.destination)
      return false;
    Chunk first = trace.versions[movesOf(index).front().result].chunk;
    return std::ranges::none_of(movesOf(index), [&](const Move &move) {
      Chunk source = trace.versions[move.source].chunk;
      return source.buffer == first.buffer &&
             source.index - first.index < step.count;
    });
  }

  /// For each step, whether it joins the one before. A joint step rounds once,
  /// so none do if that could make equal sums differ.
  std::vector<bool> findFusions() const {
    std::vector<bool> isAwaited(algo.steps.size());
    for (const XmlStep &step : algo.steps)
      if (step.awaited != kNone)
        isAwaited[step.awaited] = true;
    std::vector<bool> joins(algo.steps.size() + 1);
    std::unordered_set<uint32_t> unrounded;
    for (uint32_t index = 1, length = 1; index < algo.steps.size(); ++index) {
      joins[index] = length < kMostFusedSteps && extendsSum(index, isAwaited);
      length = joins[index] ? length + 1 : 1;
      if (joins[index])
        for (const Move &move : movesOf(index - 1))
          unrounded.insert(move.value);
    }
    for (uint32_t index = 0; index < algo.steps.size(); ++index)
      for (const Move &move : movesOf(index))
        if (!joins[index + 1] && unrounded.contains(move.value))
          return std::vector<bool>(joins.size());
    return joins;
  }

  void addOperand(uint32_t step, uint32_t Move::*version) {
    if (movesOf(step).front().*version == kNone)
      return;
    VersionList &operand = operands.emplace_back();
    for (const Move &move : movesOf(step))
      operand.push_back(move.*version);
    ++groups.back().operands.count;
  }

  void formGroups() {
    std::vector<bool> joins = findFusions();
    for (const ThreadBlock &block : algo.blocks) {
      size_t earlierGroups = groups.size();
      for (uint32_t step = block.steps.first; step < block.steps.end();
           ++step) {
        if (!movesOf(step).empty()) {
          if (!joins[step]) {
            groups.push_back({{step, 0}, {sizeOf(operands), 0}});
            addOperand(step, &Move::accumulator);
          }
          ++groups.back().steps.count;
          addOperand(step, &Move::source);
          if (!joins[step + 1])
            addOperand(step, &Move::result);
        }
        stepsThrough[step] = groups.size() - earlierGroups;
      }
    }
  }

  /// Marks where a step must be split, since its chunks are not consecutive or
  /// not all final. Every step on the message's way is split there too.
  void findCuts() {
    std::vector<uint32_t> inRunOrder(algo.steps.size());
    std::iota(inRunOrder.begin(), inRunOrder.end(), 0);
    origins = inRunOrder;
    std::ranges::sort(inRunOrder, {},
                      [&](uint32_t step) { return trace.movesOf[step].first; });
    for (uint32_t step : inRunOrder)
      if (algo.steps[step].sender != kNone)
        origins[step] = origins[algo.steps[step].sender];

    for (const Group &group : groups) {
      std::span<const Move> results = movesOf(group.steps.end() - 1);
      for (uint32_t at = 1; at < results.size(); ++at) {
        bool differs = results[at].final != results[at - 1].final;
        for (const VersionList &operand : group.operands.of(operands))
          differs |= !storage.spots[operand[at]].follows(
              storage.spots[operand[at - 1]]);
        if (differs)
          isCut[cutsOf(group) + at] = true;
      }
    }
  }

  /// An index into `isCut`.
  uint32_t cutsOf(const Group &group) const {
    return trace.movesOf[origins[group.steps.first]].first;
  }

  std::vector<Transfer> transfersOf(const Group &group) const {
    const StepType &type = *firstOf(group).type;
    std::span<const Move> results = movesOf(group.steps.end() - 1);
    std::vector<Transfer> transfers;
    for (uint32_t at = 0; at < results.size(); ++at) {
      if (at > 0 && !isCut[cutsOf(group) + at]) {
        ++transfers.back().width;
        continue;
      }
      Transfer transfer{type.receives, type.sends, results[at].final};
      for (const VersionList &operand : group.operands.of(operands))
        transfer.sources.push_back(storage.spots[operand[at]]);
      if (type.writes) {
        transfer.destination = transfer.sources.back();
        transfer.sources.pop_back();
      }
      transfers.push_back(std::move(transfer));
    }
    return transfers;
  }

  static std::vector<Transfer> transfersOf(const std::vector<Copy> &kept) {
    std::vector<Transfer> transfers;
    for (size_t i = 0; i < kept.size(); ++i) {
      if (i > 0 && kept[i].input == kept[i - 1].input + 1 &&
          kept[i].output == kept[i - 1].output + 1)
        ++transfers.back().width;
      else
        transfers.push_back({.sources = {{kInputArea, kept[i].input}},
                             .destination = Spot{kOutputArea, kept[i].output}});
    }
    return transfers;
  }

  /// Adds what `step` and the idle steps just before it wait for, unless
  /// `block` has waited for that already.
  void collectAwaited(uint32_t step, uint32_t block,
                      std::vector<uint32_t> &awaited) {
    uint32_t first = algo.blocks[algo.steps[step].block].steps.first;
    while (std::exchange(waitedIn[step], block) != block) {
      if (algo.steps[step].awaited != kNone)
        awaited.push_back(algo.steps[step].awaited);
      if (step == first || !movesOf(step - 1).empty())
        return;
      --step;
    }
  }

  /// Call it for the groups of each block in order.
  std::map<uint32_t, uint32_t> waitsOf(const Group &group) {
    uint32_t block = firstOf(group).block;
    if (stepsThrough[group.steps.first] == 1)
      stepsAwaited.clear();
    std::map<uint32_t, uint32_t> waits;
    std::vector<uint32_t> awaited;
    collectAwaited(group.steps.first, block, awaited);
    while (!awaited.empty()) {
      uint32_t step = awaited.back();
      awaited.pop_back();
      // An idle step is not in the lane, so its own waits stand in for it.
      if (movesOf(step).empty())
        collectAwaited(step, block, awaited);
      uint32_t lane = algo.blocks[algo.steps[step].block].id;
      if (algo.steps[step].block != block &&
          stepsThrough[step] > stepsAwaited[lane])
        waits[lane] = stepsAwaited[lane] = stepsThrough[step];
    }
    return waits;
  }

  const Algo &algo;
  const Trace &trace;
  std::vector<Group> groups;
  std::vector<VersionList> operands;
  Storage storage;
  /// For each XML step, the steps that its lane has up to and with it.
  std::vector<uint32_t> stepsThrough;
  /// For each XML step, the first one on its message's way.
  std::vector<uint32_t> origins;
  /// By the moves of origins: a transfer starts here.
  std::vector<bool> isCut;
  /// For each XML step, the last block that took over its wait.
  std::vector<uint32_t> waitedIn;
  /// How far the lane being made has waited for each other.
  std::map<uint32_t, uint32_t> stepsAwaited;
};

} // namespace

Lanes makeLanes(const Algo &algo, const Trace &trace) {
  return LaneMaker(algo, trace).run();
}

} // namespace ccc::msccl
