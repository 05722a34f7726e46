#include "tools/ccc/import/Trace.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace ccc::msccl {
namespace {

/// Hash-consed sums. The input chunks of all ranks come first.
class Sums {
public:
  explicit Sums(const Algo &algo)
      : algo(algo), inputChunks(algo.chunksOf(Buffer::Input)),
        leaves(inputChunks * algo.ranks()) {}

  uint32_t leaf(uint32_t gpu, uint32_t chunk) const {
    return gpu * inputChunks + chunk;
  }

  uint32_t add(uint32_t x, uint32_t y) {
    if (x == kNone || y == kNone)
      return kNone;
    auto [entry, isNew] = known.try_emplace(
        uint64_t{std::min(x, y)} << 32 | std::max(x, y), leaves + nodes.size());
    if (isNew)
      nodes.push_back(
          {partOf(x), std::min(termsOf(x) + termsOf(y), algo.ranks() + 1)});
    return entry->second;
  }

  uint32_t partOf(uint32_t value) const {
    if (value == kNone)
      return kNone;
    return value < leaves ? value % algo.parts : nodes[value - leaves].part;
  }
  bool isComplete(uint32_t value) const {
    return value != kNone && termsOf(value) == algo.ranks();
  }

private:
  struct Node {
    uint32_t part, terms;
  };

  uint32_t termsOf(uint32_t value) const {
    return value < leaves ? 1 : nodes[value - leaves].terms;
  }

  const Algo &algo;
  uint32_t inputChunks, leaves;
  std::vector<Node> nodes;
  std::unordered_map<uint64_t, uint32_t> known;
};

class Tracer {
public:
  explicit Tracer(const Algo &algo)
      : algo(algo), sums(algo), copied(algo.ranks()),
        stepsDone(algo.blocks.size()), firstWaiter(algo.steps.size(), kNone),
        nextWaiter(algo.blocks.size(), kNone), isWaiting(algo.blocks.size()) {
    trace.movesOf.resize(algo.steps.size());
    for (uint32_t gpu = 0; gpu < algo.ranks() && !isAliased(); ++gpu)
      for (Copy copy : algo.gpus[gpu].copies)
        copied[gpu][copy.output] = copy.input;
  }

  Trace run() {
    for (uint32_t block = sizeOf(algo.blocks); block-- > 0;)
      ready.push_back(block);
    drain();
    // A deadlock is the prover's to explain, so it needs a whole schedule.
    for (uint32_t block = 0; block < algo.blocks.size(); ++block)
      while (nextStepOf(block) != kNone) {
        trace.stuckStep = std::min(trace.stuckStep, nextStepOf(block));
        runStep(nextStepOf(block));
        drain();
      }
    for (uint32_t gpu = 0; gpu < algo.ranks(); ++gpu)
      trace.kept.push_back(findKept(gpu));
    return std::move(trace);
  }

private:
  bool isAliased() const { return !algo.outOfPlace; }

  /// In place, the chunk of the other buffer that is the same memory, or kNone.
  uint32_t aliasOf(uint32_t gpu, Chunk chunk) const {
    uint32_t own = algo.chunksOf(chunk.buffer);
    uint32_t other = algo.chunksOf(
        chunk.buffer == Buffer::Input ? Buffer::Output : Buffer::Input);
    if (own == other)
      return chunk.index;
    if (own < other)
      return gpu * algo.parts + chunk.index;
    return chunk.index / algo.parts == gpu ? chunk.index % algo.parts : kNone;
  }

  Chunk chunkAt(uint32_t gpu, Chunk first, uint32_t position) const {
    Chunk chunk{first.buffer, first.index + position};
    if (chunk.buffer == Buffer::Input && isAliased())
      if (uint32_t alias = aliasOf(gpu, chunk); alias != kNone)
        return {Buffer::Output, alias};
    return chunk;
  }

  /// The input chunk that `chunk` holds at the start, or kNone.
  uint32_t inputIn(uint32_t gpu, Chunk chunk) const {
    if (chunk.buffer == Buffer::Scratch || !algo.has(gpu, Buffer::Input))
      return kNone;
    if (chunk.buffer == Buffer::Input)
      return chunk.index;
    if (isAliased())
      return aliasOf(gpu, chunk);
    auto copy = copied[gpu].find(chunk.index);
    return copy == copied[gpu].end() ? kNone : copy->second;
  }

  static uint64_t keyOf(uint32_t gpu, Chunk chunk) {
    return uint64_t{gpu} << 34 | static_cast<uint64_t>(chunk.buffer) << 32 |
           chunk.index;
  }

  uint32_t read(uint32_t gpu, Chunk chunk) {
    auto [entry, isNew] =
        current.try_emplace(keyOf(gpu, chunk), sizeOf(trace.versions));
    if (isNew) {
      uint32_t input = inputIn(gpu, chunk);
      uint32_t value = input == kNone ? kNone : sums.leaf(gpu, input);
      trace.versions.push_back(
          {gpu, chunk, value, sums.partOf(value), /*isInitial=*/true, input});
    }
    return entry->second;
  }

  uint32_t write(uint32_t gpu, Chunk chunk, uint32_t value) {
    uint32_t version = sizeOf(trace.versions);
    if (auto [entry, isNew] = current.try_emplace(keyOf(gpu, chunk), version);
        !isNew)
      trace.versions[std::exchange(entry->second, version)].next = version;
    trace.versions.push_back({gpu, chunk, value, sums.partOf(value)});
    return version;
  }

  uint32_t received(const XmlStep &step, uint32_t position) const {
    if (step.sender == kNone || !isDone(step.sender))
      return kNone;
    return trace.moves[trace.movesOf[step.sender].first + position].value;
  }

  Move moveChunk(const XmlStep &step, uint32_t gpu, uint32_t position) {
    const StepType &type = *step.type;
    Chunk destination = chunkAt(gpu, step.destination, position);
    Move move;
    if (type.receives)
      move.value = received(step, position);
    if (type.readsDestination) {
      move.accumulator = read(gpu, destination);
      move.value = trace.versions[move.accumulator].value;
    }
    if (type.readsSource) {
      move.source = read(gpu, chunkAt(gpu, step.source, position));
      uint32_t value = trace.versions[move.source].value;
      move.value = type.reduces() ? sums.add(move.value, value) : value;
    }
    move.final = type.reduces() && sums.isComplete(move.value);
    if (type.writes)
      move.result = write(gpu, destination, move.value);
    return move;
  }

  bool copiesOntoItself(const XmlStep &step, uint32_t gpu) const {
    return step.type->name == "cpy" &&
           chunkAt(gpu, step.source, 0) == chunkAt(gpu, step.destination, 0);
  }

  void runStep(uint32_t index) {
    const XmlStep &step = algo.steps[index];
    uint32_t gpu = algo.blocks[step.block].gpu;
    uint32_t count = copiesOntoItself(step, gpu) ? 0 : step.count;
    trace.movesOf[index] = {sizeOf(trace.moves), count};
    for (uint32_t position = 0; position < count; ++position)
      trace.moves.push_back(moveChunk(step, gpu, position));
    ++stepsDone[step.block];
    for (uint32_t waiter = firstWaiter[index]; waiter != kNone;
         waiter = nextWaiter[waiter]) {
      isWaiting[waiter] = false;
      ready.push_back(waiter);
    }
  }

  uint32_t nextStepOf(uint32_t block) const {
    Range steps = algo.blocks[block].steps;
    return stepsDone[block] < steps.count ? steps.first + stepsDone[block]
                                          : kNone;
  }
  bool isDone(uint32_t step) const {
    return step < nextStepOf(algo.steps[step].block);
  }

  /// Runs the block's next step, or lists the block as waiting.
  bool advance(uint32_t block) {
    uint32_t index = nextStepOf(block);
    if (index == kNone)
      return false;
    for (uint32_t needed :
         {algo.steps[index].awaited, algo.steps[index].sender})
      if (needed != kNone && !isDone(needed)) {
        nextWaiter[block] = std::exchange(firstWaiter[needed], block);
        isWaiting[block] = true;
        return false;
      }
    runStep(index);
    return true;
  }

  void drain() {
    while (!ready.empty()) {
      uint32_t block = ready.back();
      ready.pop_back();
      while (!isWaiting[block] && advance(block)) {
      }
    }
  }

  std::vector<Copy> findKept(uint32_t gpu) const {
    std::vector<Copy> kept;
    if (!algo.has(gpu, Buffer::Output))
      return kept;
    for (uint32_t index = 0; index < algo.chunksOf(Buffer::Output); ++index) {
      Chunk chunk{Buffer::Output, index};
      uint32_t input = inputIn(gpu, chunk);
      if (input == kNone)
        continue;
      auto last = current.find(keyOf(gpu, chunk));
      if (last == current.end() || trace.versions[last->second].isInitial)
        kept.push_back({input, index});
    }
    return kept;
  }

  const Algo &algo;
  Trace trace;
  Sums sums;
  /// For each GPU, its `copy` elements by output chunk.
  std::vector<std::map<uint32_t, uint32_t>> copied;
  /// Each chunk's latest version.
  std::unordered_map<uint64_t, uint32_t> current;
  std::vector<uint32_t> stepsDone, ready;
  /// For each step, a linked list of the blocks that wait for it.
  std::vector<uint32_t> firstWaiter, nextWaiter;
  std::vector<bool> isWaiting;
};

} // namespace

Trace traceAlgo(const Algo &algo) { return Tracer(algo).run(); }

} // namespace ccc::msccl
