// A tile's first write to a chunk of scratch must follow the previous tile's
// last uses of it.

#include "tools/ccc/import/Lanes.h"

#include <algorithm>

namespace ccc::msccl {
namespace {

/// A block, and a step of its lane.
using StepPlace = std::pair<uint32_t, uint32_t>;

struct ScratchUses {
  std::optional<StepPlace> firstWrite;
  /// The last write, and the reads after it.
  std::vector<StepPlace> last;
};

/// For each lane of its GPU, the steps that have finished when `block` has.
std::vector<uint32_t> finishedWith(const Algo &algo, const Lanes &lanes,
                                   uint32_t block) {
  Range siblings = algo.gpus[algo.blocks[block].gpu].blocks;
  std::vector<uint32_t> blockOfLane(kMostBlocks), finished(kMostBlocks);
  for (uint32_t other = siblings.first; other < siblings.end(); ++other)
    blockOfLane[algo.blocks[other].id] = other;
  std::vector<std::pair<uint32_t, uint32_t>> pending{
      {algo.blocks[block].id, sizeOf(lanes.steps[block])}};
  while (!pending.empty()) {
    auto [lane, steps] = pending.back();
    pending.pop_back();
    for (uint32_t &known = finished[lane]; known < steps; ++known)
      for (auto wait : lanes.steps[blockOfLane[lane]][known].waits)
        pending.emplace_back(wait);
  }
  return finished;
}

} // namespace

void protectScratch(const Algo &algo, Lanes &lanes,
                    std::span<const StepPlace> runOrder) {
  std::map<std::pair<uint32_t, Spot>, ScratchUses> chunks;
  for (StepPlace place : runOrder) {
    auto use = [&](Spot first, uint32_t width, bool writes) {
      for (uint32_t i = 0; first.isScratch() && i < width; ++i) {
        ScratchUses &uses = chunks[{algo.blocks[place.first].gpu,
                                    {first.area, first.offset + i}}];
        if (writes) {
          uses.firstWrite = uses.firstWrite.value_or(place);
          uses.last.clear();
        }
        uses.last.push_back(place);
      }
    };
    for (const Transfer &transfer :
         lanes.steps[place.first][place.second].transfers) {
      for (Spot source : transfer.sources)
        use(source, transfer.width, /*writes=*/false);
      if (transfer.destination)
        use(*transfer.destination, transfer.width, /*writes=*/true);
    }
  }

  // By the writer's block and the user's lane: the writer's earliest such step.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> needed;
  std::map<uint32_t, std::vector<uint32_t>> finished;
  for (const auto &[chunk, uses] : chunks) {
    if (!uses.firstWrite)
      continue;
    auto [writer, step] = *uses.firstWrite;
    auto [known, isNew] = finished.try_emplace(writer);
    if (isNew)
      known->second = finishedWith(algo, lanes, writer);
    for (auto [user, usersStep] : uses.last)
      if (uint32_t lane = algo.blocks[user].id;
          usersStep >= known->second[lane]) {
        uint32_t &earliest =
            needed.try_emplace({writer, lane}, step).first->second;
        earliest = std::min(earliest, step);
      }
  }
  for (auto [key, step] : needed)
    lanes.steps[key.first][step].waitsForPrevious.push_back(key.second);
}

} // namespace ccc::msccl
