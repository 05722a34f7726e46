// Runs rows on the host, in the calling thread. An execution never blocks: its
// whole state is a tile, a step and the rows done for each lane, so the caller
// decides how to wait and may interleave several.

#ifndef CCC_RUNTIME_ENGINE_EXECUTION_H
#define CCC_RUNTIME_ENGINE_EXECUTION_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Invocation.h"
#include "runtime/engine/Observer.h"
#include "runtime/engine/RowRunner.h"
#include "runtime/engine/ShortRun.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ccc {

class Forwarder;
struct ForwardingPasses;

enum class Progress : uint8_t {
  Done,
  /// Something ran, and more is left.
  Advanced,
  Blocked,
  /// A message was not the one expected. None of it was used.
  Mismatch,
};

class Execution {
public:
  /// Connects the plans' links, with the slots and buffers that the proof asks
  /// for. `channels` has one plan for each channel. The result can be started
  /// many times. `sliceBytes` shortens the slices.
  static Result<std::unique_ptr<Execution>>
  bind(std::span<const Plan> channels, const Proof &proof, LinkTable &links,
       std::optional<uint32_t> sliceBytes = {}, bool isNarrowed = false);
  static Result<std::unique_ptr<Execution>>
  bind(const ForwardingPasses &passes, const Proof &proof, LinkTable &links);
  Execution();
  Execution(const Execution &) = delete;
  ~Execution();

  /// Allocates nothing.
  [[gnu::always_inline]] void start(const Invocation &invocation) {
    runner.start(invocation);
    // Order passes through a lane's waits, so even a lane whose blocks are
    // short takes part in every tile.
    uint64_t tiles = runner.countTiles(plan.rows);
    lanesLeft = static_cast<uint32_t>(plan.lanes.size());
    for (uint32_t i = 0, count = lanesLeft; i < count; ++i)
      cursors[i] = {.lane = &plan.lanes[i], .tiles = tiles};
    if (forwarder) [[unlikely]]
      startForwarder(invocation);
  }
  bool isShort(uint64_t blockBytes) const {
    return !forwarder && shortRun.suits(blockBytes);
  }
  /// For an even call that `isShort`, in place of `start`; see ShortRun. If it
  /// returns false, `start` and `resume` follow.
  [[gnu::always_inline]] bool runShort(const std::byte *input,
                                       std::byte *output, MessageHeader header,
                                       const MoverSet &movers, auto meanwhile) {
    runner.loans().start();
    return shortRun.run(input, output, header, movers, meanwhile);
  }
  void resume();
  /// For all later runs too.
  void observe(Observer &follower) { observer = &follower; }
  /// Right after `start`; see Stamp.
  void offer(uint32_t calls) {
    runner.stamp().call |= calls << Stamp::kCallBits;
  }
  /// The least of its own offer and those that it has received.
  uint32_t offered() { return runner.stamp().call >> Stamp::kCallBits; }

  bool hasLongMessages() const { return runner.hasLongMessages(); }
  bool outgrowsCaches() const { return runner.outgrowsCaches(); }
  /// After `start`, if the prover allows it: what lies in this rank's shared
  /// buffers is lent, and the run lasts until it has been read. Such a run may
  /// be left unfinished only if the job is broken.
  void allowLoans() { runner.loans().allow(); }
  /// Whether the last run lent or borrowed.
  bool ranDirect() const { return runner.loans().wasUsed(); }

  /// Runs rows until none is ready, and rings the peers that it unblocks.
  Progress advance();

  /// After Progress::Mismatch.
  const Mismatch &mismatch() const;
  /// After Progress::Blocked. `out` is cleared first.
  void obstacles(std::vector<Obstacle> &out) const;
  /// For one that will not be finished: the network lets go of its memory.
  void abandon();

private:
  struct Cursor {
    const BoundLane *lane = nullptr;
    uint64_t tile = 0;
    uint64_t tiles = 0;
    uint32_t step = 0;
    /// Rows of the step that have not run; 0 until its waits hold.
    uint32_t rowsLeft = 0;
    /// Marks the rows that have run in this step. No two steps share one.
    uint64_t mark = 0;

    bool finished() const { return tile == tiles; }
  };

  void prepare(LinkTable &links);
  void startForwarder(const Invocation &invocation);
  bool isForwarding() const;
  bool holds(const Wait &wait, uint64_t tile) const;
  bool mayRun(uint32_t row, const Cursor &cursor) const;
  Outcome advanceStep(Range rows, const Position &position, Cursor &cursor);
  template <bool Observed>
  Outcome advanceLane(Cursor &cursor);
  template <bool Observed>
  Progress advanceLanes();
  Progress advanceObserved();

  BoundPlan plan;
  RowRunner runner{plan};
  std::vector<Cursor> cursors;
  uint32_t lanesLeft = 0;
  /// If there is one, its passes run before the plan.
  std::unique_ptr<Forwarder> forwarder;
  Observer *observer = nullptr;
  std::vector<uint64_t> rowMarks;
  uint64_t latestMark = 0;
  ShortRun shortRun{plan, runner};
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_EXECUTION_H
