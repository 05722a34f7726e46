#include "runtime/engine/Execution.h"

#include "runtime/engine/Forwarder.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <bit>

namespace ccc {

Result<std::unique_ptr<Execution>>
Execution::bind(std::span<const Plan> channels, const Proof &proof,
                LinkTable &links, std::optional<uint32_t> sliceBytes,
                bool isNarrowed) {
  Result<BoundPlan> bound = BoundPlan::bind(channels, proof, links, isNarrowed);
  if (!bound)
    return tl::unexpected(bound.error());
  auto execution = std::make_unique<Execution>();
  execution->plan = std::move(*bound);
  if (uint64_t &longest = execution->plan.grid.longestSlice; sliceBytes)
    longest = std::min<uint64_t>(longest, *sliceBytes);
  execution->prepare(links);
  return execution;
}

Result<std::unique_ptr<Execution>>
Execution::bind(const ForwardingPasses &passes, const Proof &proof,
                LinkTable &links) {
  return Forwarder::bind(passes, proof, links)
      .and_then([&](std::unique_ptr<Forwarder> first) {
        return bind(passes.guarded, proof, links)
            .map([&](std::unique_ptr<Execution> execution) {
              execution->forwarder = std::move(first);
              return execution;
            });
      });
}

Execution::Execution() = default;
Execution::~Execution() = default;

void Execution::startForwarder(const Invocation &invocation) {
  forwarder->start(invocation);
}

bool Execution::isForwarding() const {
  return forwarder && forwarder->running();
}

const Mismatch &Execution::mismatch() const {
  return isForwarding() ? forwarder->mismatch() : runner.mismatch();
}

void Execution::abandon() {
  if (isForwarding())
    forwarder->running()->abandon();
  runner.remotes().abandon();
}

void Execution::prepare(LinkTable &links) {
  runner.prepare(links);
  cursors.resize(plan.lanes.size());
  rowMarks.resize(plan.rows.size());
  // Some microseconds, after which the usual way's overhead does not matter.
  constexpr uint32_t kSpins = 256;
  shortRun.prepare(links.ranks(),
                   links.membership().oversubscribed() ? 0 : kSpins);
}

void Execution::resume() {
  auto [step, rowsDone] = shortRun.stop();
  Range rows = plan.steps[step].rows;
  Cursor &cursor = cursors.front();
  cursor.step = step;
  cursor.rowsLeft = rows.count - std::popcount(rowsDone);
  cursor.mark = ++latestMark;
  for (; rowsDone != 0; rowsDone &= rowsDone - 1)
    rowMarks[rows.first + std::countr_zero(rowsDone)] = cursor.mark;
}

bool Execution::holds(const Wait &wait, uint64_t tile) const {
  const Cursor &other = cursors[wait.lane];
  if (other.finished() || (wait.previousTile && tile == 0))
    return true;
  uint64_t wanted = tile - wait.previousTile;
  return other.tile > wanted ||
         (other.tile == wanted && other.step >= wait.steps);
}

bool Execution::mayRun(uint32_t row, const Cursor &cursor) const {
  return rowMarks[row] != cursor.mark &&
         std::ranges::all_of(
             plan.rows[row].after.of(plan.after),
             [&](uint32_t other) { return rowMarks[other] == cursor.mark; });
}

/// Tries each row of a step once.
Outcome Execution::advanceStep(Range rows, const Position &position,
                               Cursor &cursor) {
  // A lone row has no other to wait for, and needs no mark.
  if (rows.count == 1) {
    Outcome outcome = runner.tryRow(rows.first, position);
    cursor.rowsLeft = outcome != Outcome::Ran;
    return outcome;
  }
  Outcome result = Outcome::NotReady;
  for (uint32_t row = rows.first; row < rows.end(); ++row) {
    if (!mayRun(row, cursor))
      continue;
    Outcome outcome = runner.tryRow(row, position);
    if (outcome == Outcome::Mismatch)
      return outcome;
    if (outcome == Outcome::Ran) {
      rowMarks[row] = cursor.mark;
      --cursor.rowsLeft;
      result = Outcome::Ran;
    }
  }
  return result;
}

/// Runs the lane until it blocks or ends a tile, so that lanes take turns.
template <bool Observed>
Outcome Execution::advanceLane(Cursor &cursor) {
  const BoundLane &lane = *cursor.lane;
  Outcome result = Outcome::NotReady;
  for (; cursor.step < lane.steps.count; ++cursor.step) {
    const Step &step = plan.steps[lane.steps.first + cursor.step];
    if (cursor.rowsLeft == 0) {
      for (const Wait &wait : step.waits.of(plan.waits))
        if (!holds(wait, cursor.tile))
          return result;
      cursor.rowsLeft = step.rows.count;
      cursor.mark = ++latestMark;
      if constexpr (Observed)
        observer->beginStep(&cursor - cursors.data(), cursor.step, cursor.tile,
                            step.site);
    }
    Position position{lane.share, step.slice,
                      cursor.tile * plan.grid.slices + step.slice};
    if (Outcome outcome = advanceStep(step.rows, position, cursor);
        outcome != Outcome::NotReady)
      result = outcome;
    if (cursor.rowsLeft > 0)
      return result;
    if constexpr (Observed)
      observer->endStep(&cursor - cursors.data());
  }
  cursor.step = 0;
  ++cursor.tile;
  lanesLeft -= cursor.finished();
  return result;
}

template <bool Observed>
Progress Execution::advanceLanes() {
  // The bound lets the caller notice an abort during a long call.
  constexpr int kMostRounds = 256;
  for (int round = 0; round < kMostRounds; ++round) {
    bool ran = false;
    for (Cursor &cursor : cursors) {
      Outcome outcome =
          cursor.finished() ? Outcome::NotReady : advanceLane<Observed>(cursor);
      if (outcome == Outcome::Mismatch)
        return Progress::Mismatch;
      ran |= outcome == Outcome::Ran;
    }
    if (!runner.remotes().isIdle()) [[unlikely]]
      ran |= runner.remotes().advance();
    if (lanesLeft == 0 && !runner.loans().areReturned()) [[unlikely]]
      ran |= runner.loans().collect();
    if (lanesLeft == 0 && runner.remotes().isIdle() &&
        runner.loans().areReturned())
      return Progress::Done;
    if (!ran)
      return round == 0 ? Progress::Blocked : Progress::Advanced;
  }
  return Progress::Advanced;
}

[[gnu::noinline]] Progress Execution::advanceObserved() {
  observer->beforeAdvance();
  Progress progress =
      isForwarding() ? forwarder->advance() : advanceLanes<true>();
  observer->afterAdvance(*this, progress);
  return progress;
}

[[gnu::flatten]] Progress Execution::advance() {
  if (observer) [[unlikely]]
    return advanceObserved();
  if (isForwarding()) [[unlikely]]
    return forwarder->advance();
  return advanceLanes<false>();
}

void Execution::obstacles(std::vector<Obstacle> &out) const {
  if (isForwarding())
    return forwarder->running()->obstacles(out);
  out.clear();
  runner.remotes().addUnsent(out);
  if (lanesLeft == 0)
    runner.loans().addObstacles(out);
  for (const Cursor &cursor : cursors) {
    if (cursor.rowsLeft == 0)
      continue;
    Range rows = plan.steps[cursor.lane->steps.first + cursor.step].rows;
    for (uint32_t row = rows.first; row < rows.end(); ++row) {
      if (!mayRun(row, cursor))
        continue;
      runner.remotes().addObstacles(plan.rows[row], out);
      for (const LinkOperand &each :
           plan.rows[row].links.of(plan.linkOperands)) {
        const LinkEnd &end = each.link->end();
        if (end.direction == Direction::Send ? !each.link->hasRoom(each.ahead)
                                             : !each.link->peek(each.ahead))
          out.push_back({end.peer, end.direction, each.site});
      }
    }
  }
}

} // namespace ccc
