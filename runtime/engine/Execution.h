// Runs rows on the host, in the calling thread. An execution never blocks: its
// whole state is a tile, a step and the rows done for each lane, so the caller
// decides how to wait and may interleave several.

#ifndef CCC_RUNTIME_ENGINE_EXECUTION_H
#define CCC_RUNTIME_ENGINE_EXECUTION_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Geometry.h"
#include "runtime/engine/Invocation.h"
#include "runtime/engine/Transfers.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ccc {

enum class Progress : uint8_t {
  Done,
  /// Something ran, and more is left.
  Advanced,
  Blocked,
  /// A message was not the one expected. None of it was used.
  Mismatch,
};

struct Mismatch {
  uint32_t peer = 0;
  Stamp sent, expected;
  /// The length of the whole block that the message is part of.
  uint64_t sentBytes = 0, expectedBytes = 0;
};

/// A link that a row is waiting on.
struct Obstacle {
  uint32_t peer = 0;
  Direction direction = Direction::Receive;
  SiteId site = 0;
};

class Execution {
public:
  /// Connects the plans' links, each with at least `depth` slots. `channels`
  /// has one plan for each channel. The result can be started many times.
  static Result<std::unique_ptr<Execution>>
  bind(std::span<const Plan> channels, uint32_t depth, LinkTable &links);
  /// An execution with no rows yet, for `startTransfers`.
  Execution() = default;

  /// Allocates nothing.
  void start(const Invocation &invocation);
  /// Replaces the rows with one for each transfer, in order for each peer and
  /// direction, and starts them. A send to this rank itself is paired with its
  /// receive; it is an error if they do not pair up. Allocates nothing if as
  /// many have run before.
  Status startTransfers(std::span<const Transfer> transfers,
                        const MoverSet &movers, LinkTable &links);

  /// Runs rows until none is ready, and rings the peers that it unblocks.
  Progress advance();

  /// After Progress::Mismatch.
  const Mismatch &mismatch() const { return lastMismatch; }
  /// After Progress::Blocked. `out` is cleared first.
  void obstacles(std::vector<Obstacle> &out) const;

private:
  struct Cursor {
    uint64_t tile = 0;
    uint64_t tiles = 0;
    uint32_t step = 0;
    /// Rows of the step that have not run; 0 until its waits hold.
    uint32_t rowsLeft = 0;
    /// Marks the rows that have run in this step. No two steps share one.
    uint64_t mark = 0;

    bool finished() const { return tile == tiles; }
  };
  /// Which slice of which share a step moves.
  struct Position {
    uint32_t share;
    uint32_t slice;
    /// Counts across tiles.
    uint64_t sliceIndex;
  };
  struct Message {
    MessageHeader header;
    uint64_t bytes = 0;
  };
  enum class Outcome : uint8_t { Ran, NotReady, Mismatch };

  void allocateWorkspace();
  bool isUneven() const { return call.inputBlocks != nullptr; }
  const BlockExtent &unevenBlock(const Place &place) const;
  uint64_t blockBytesOf(const Place &place) const;
  uint64_t countTiles(const BoundLane &lane) const;
  bool holds(const Wait &wait, uint64_t tile) const;
  bool mayRun(uint32_t row, const Cursor &cursor) const;

  Outcome advanceLane(const BoundLane &lane, Cursor &cursor);
  template <bool Narrow>
  Outcome tryRow(const BoundRow &row, const Position &position);
  template <bool Narrow>
  Message measure(const BoundRow &row, const Position &position);
  Outcome checkLinks(const BoundRow &row, const Message &message);
  std::byte *addressOf(const Place &place, uint64_t offset,
                       uint32_t slice) const;
  std::byte *stagingFor(uint32_t operand) const;
  void move(const BoundRow &row, uint64_t bytes, bool streams);

  BoundPlan plan;
  Invocation call;
  /// Of every block, unless the call is uneven.
  Geometry geometry;
  /// Outputs of at least this length are written past the caches.
  uint64_t streamingBytes = UINT64_MAX;
  std::vector<Cursor> cursors;
  uint32_t lanesLeft = 0;
  std::vector<uint64_t> rowMarks;
  uint64_t latestMark = 0;

  /// For the row being run: each chunk's window and each operand's address.
  std::vector<Window> windows;
  std::vector<std::byte *> addresses;
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  /// Left uninitialised, so that pages that no call uses cost nothing.
  std::unique_ptr<Line[]> scratch; // NOLINT(modernize-avoid-c-arrays)
  mutable std::vector<Line> staging;

  TransferRows transferRows;
  Mismatch lastMismatch;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_EXECUTION_H
