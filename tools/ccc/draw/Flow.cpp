#include "tools/ccc/draw/Flow.h"

#include "format/planner/Planner.h"

#include <algorithm>
#include <deque>
#include <tuple>

namespace ccc::draw {
namespace {

using Fate = Transfer::Fate;

tl::unexpected<FlowError> pastMost(uint32_t most, std::string_view what) {
  return tl::unexpected(
      FlowError{true, concat("a picture holds at most ", most, ' ', what)});
}

bool isTemporary(const Plan &plan, Chunk chunk) {
  return chunk.buffer == Buffer::Scratch &&
         std::ranges::none_of(plan.scratchAreas, [&](const ScratchArea &area) {
           return chunk.index - area.chunks.first < area.chunks.count;
         });
}

Piece sumOf(const Piece &left, const Piece &right) {
  Piece sum = left;
  sum.ranks |= right.ranks;
  for (uint32_t chunk : {right.chunk, right.stray})
    if (sum.chunk == kNone)
      sum.chunk = chunk;
    else if (chunk != sum.chunk && sum.stray == kNone)
      sum.stray = chunk;
  return sum;
}

/// Runs the rows round by round, on links without a bound.
class Follower {
public:
  explicit Follower(Flow &flow)
      : flow(flow), subject(flow.subject), cells(subject.ranks()) {
    for (const Plan &plan : subject.plans) {
      stepEnds.emplace_back(plan.lanes.size());
      flow.transfers.emplace_back(plan.rows.size());
    }
  }

  /// False if it takes too many rounds.
  bool run() {
    while (flow.rounds <= kMostRounds) {
      // After a deadlock, the rest is laid out as if it did not have to wait.
      bool advanced = runRound(/*heedsWaits=*/true);
      if (!advanced && !std::exchange(isStuck, true))
        continue;
      if (!advanced && !runRound(/*heedsWaits=*/false)) {
        delayInternalRows();
        return true;
      }
      ++flow.rounds;
    }
    return false;
  }

private:
  struct Parcel {
    uint32_t row = 0, message = 0;
  };
  using Link = std::tuple<uint32_t, uint32_t, uint16_t, Protocol>;

  std::deque<Parcel> &queueOf(uint32_t rank, const LinkEnd &end) {
    return end.direction == Direction::Send
               ? queues[{rank, end.peer, end.port, end.protocol}]
               : queues[{end.peer, rank, end.port, end.protocol}];
  }

  bool runRound(bool heedsWaits) {
    bool advanced = false;
    for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
      for (uint32_t lane = 0; lane < stepEnds[rank].size(); ++lane)
        advanced |= advance(rank, lane, heedsWaits);
    return advanced;
  }

  bool mayStart(uint32_t rank, const Step &step) const {
    auto holds = [&](const Wait &wait) {
      const std::vector<uint32_t> &ends = stepEnds[rank][wait.lane];
      return wait.previousTile || wait.steps == 0 ||
             (ends.size() >= wait.steps && ends[wait.steps - 1] <= flow.rounds);
    };
    return std::ranges::all_of(step.waits.of(subject.plans[rank].waits), holds);
  }

  /// Runs what is ready of the lane's step. Returns whether anything was.
  bool advance(uint32_t rank, uint32_t lane, bool heedsWaits) {
    const Plan &plan = subject.plans[rank];
    std::vector<uint32_t> &ends = stepEnds[rank][lane];
    bool advanced = false, ran = false;
    // A step whose guards stop all its rows takes no round.
    while (!ran && ends.size() < plan.lanes[lane].steps.size()) {
      const Step &step = plan.lanes[lane].steps[ends.size()];
      if (heedsWaits && !mayStart(rank, step))
        break;
      bool isDone = true;
      for (uint32_t row = step.rows.first; row < step.rows.end(); ++row) {
        Transfer &transfer = flow.transfers[rank][row];
        if (transfer.fate != Fate::Pending)
          continue;
        transfer = {fateOf(rank, plan.rows[row]), lane, sizeOf(ends),
                    flow.rounds};
        if (transfer.fate == Fate::Runs)
          move(rank, row, step.slice);
        ran |= transfer.fate == Fate::Runs || transfer.fate == Fate::NeverRuns;
        isDone &= transfer.fate != Fate::Pending;
      }
      advanced |= ran || isDone;
      if (!isDone)
        break;
      ends.push_back(flow.rounds + uint32_t{ran});
    }
    return advanced;
  }

  Fate fateOf(uint32_t rank, const Row &row) {
    const Plan &plan = subject.plans[rank];
    if (!subject.runs(rank, row))
      return Fate::GuardedOut;
    if (isStuck)
      return Fate::NeverRuns;
    for (uint32_t earlier : row.after.of(plan.after))
      if (flow.transfers[rank][earlier].fate == Fate::Pending)
        return Fate::Pending;
    std::map<uint32_t, uint32_t> taken;
    for (const Operand &source : row.sources.of(plan.operands)) {
      if (!source.isLink())
        continue;
      const LinkEnd &end = plan.links[source.link];
      const std::deque<Parcel> &queue = queueOf(rank, end);
      uint32_t position = taken[source.link]++;
      if (position >= queue.size() ||
          flow.transfers[end.peer][queue[position].row].round == flow.rounds)
        return Fate::Pending;
    }
    return Fate::Runs;
  }

  std::vector<Piece> read(uint32_t rank, uint32_t row, const Operand &source,
                          uint32_t slice) {
    const Plan &plan = subject.plans[rank];
    if (source.isLink()) {
      const LinkEnd &end = plan.links[source.link];
      Parcel parcel = queueOf(rank, end).front();
      queueOf(rank, end).pop_front();
      Transfer &sender = flow.transfers[end.peer][parcel.row];
      sender.messages[parcel.message].row = row;
      return sender.pieces;
    }
    bool gathers =
        subject.traits.input == Blocks::One && !subject.traits.reduces;
    uint32_t first = gathers ? rank * subject.parts : 0;
    std::vector<Piece> pieces;
    plan.forEachChunk(source.runs, [&](Chunk chunk) {
      pieces.push_back(
          chunk.buffer == Buffer::Input
              ? Piece{first + chunk.index, kNone, uint64_t{1} << rank}
              : cells[rank][{chunk, slice}]);
    });
    return pieces;
  }

  void move(uint32_t rank, uint32_t index, uint32_t slice) {
    const Plan &plan = subject.plans[rank];
    const Row &row = plan.rows[index];
    Transfer &transfer = flow.transfers[rank][index];
    transfer.pieces.resize(row.width);
    for (const Operand &source : row.sources.of(plan.operands)) {
      std::vector<Piece> pieces = read(rank, index, source, slice);
      pieces.resize(row.width);
      std::ranges::transform(transfer.pieces, pieces, transfer.pieces.begin(),
                             sumOf);
    }
    transfer.isInternal = row.destinations.count > 0;
    for (const Operand &destination : row.destinations.of(plan.operands)) {
      if (destination.isLink()) {
        const LinkEnd &end = plan.links[destination.link];
        queueOf(rank, end).push_back({index, sizeOf(transfer.messages)});
        transfer.messages.push_back({end.peer});
        transfer.isInternal = false;
      }
      size_t position = 0;
      plan.forEachChunk(destination.runs, [&](Chunk chunk) {
        cells[rank][{chunk, slice}] = transfer.pieces[position++];
        transfer.isInternal &= isTemporary(plan, chunk);
        transfer.storesOutput |= chunk.buffer == Buffer::Output;
      });
    }
  }

  /// So that a schedule looks the same whether or not its rows are fused.
  void delayInternalRows() {
    for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
      const Plan &plan = subject.plans[rank];
      std::vector<uint32_t> needed(plan.rows.size(), kNone);
      for (size_t row = plan.rows.size(); row--;) {
        Transfer &transfer = flow.transfers[rank][row];
        transfer.isInternal &= needed[row] != kNone;
        if (transfer.isInternal)
          transfer.round = needed[row];
        if (transfer.fate != Fate::GuardedOut)
          for (uint32_t earlier : plan.rows[row].after.of(plan.after))
            needed[earlier] = std::min(needed[earlier], transfer.round);
      }
    }
  }

  Flow &flow;
  const prover::Subject &subject;
  /// For each rank, lane and finished step, the first round after it.
  std::vector<std::vector<std::vector<uint32_t>>> stepEnds;
  /// For each rank, by chunk and slice.
  std::vector<std::map<std::pair<Chunk, uint32_t>, Piece>> cells;
  std::map<Link, std::deque<Parcel>> queues;
  bool isStuck = false;
};

} // namespace

uint32_t Flow::chunks() const {
  return std::max(subject.inputChunks, subject.outputChunks);
}

tl::expected<Flow, FlowError> followData(const Program &program,
                                         const Shape &shape, uint32_t channel,
                                         const prover::BlockSizes &sizes) {
  if (shape.ranks > kMostRanks)
    return pastMost(kMostRanks, "ranks");
  Flow flow{{program, shape, traitsOf(program.collective), channel}};
  prover::Subject &subject = flow.subject;
  uint64_t rows = 0, moved = 0;
  for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
    auto plan = makePlan(program, shape, rank, channel);
    if (!plan)
      return tl::unexpected(FlowError{false, plan.error().str()});
    for (const Row &row : plan->rows)
      moved += row.width;
    rows += plan->rows.size();
    if (rows > kMostRows)
      return pastMost(kMostRows, "rows");
    if (moved > kMostChunksMoved)
      return pastMost(kMostChunksMoved, "moves of a chunk");
    subject.plans.push_back(std::move(*plan));
  }
  subject.parts = subject.plans[0].parts;
  subject.inputChunks =
      blockCount(subject.traits.input, shape.ranks) * subject.parts;
  subject.outputChunks =
      blockCount(subject.traits.output, shape.ranks) * subject.parts;
  subject.sizes = sizes;
  if (!Follower(flow).run())
    return pastMost(kMostRounds, "rounds");
  return flow;
}

} // namespace ccc::draw
