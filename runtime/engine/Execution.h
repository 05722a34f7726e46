// Runs rows on the host, in the calling thread. An execution never blocks: its
// whole state is a tile, a step and the rows done for each lane, so the caller
// decides how to wait and may interleave several.

#ifndef CCC_RUNTIME_ENGINE_EXECUTION_H
#define CCC_RUNTIME_ENGINE_EXECUTION_H

#include "format/Movers.h"
#include "format/Rows.h"
#include "runtime/base/Error.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ccc {

/// runtime/transport/LinkTable.h: `explicit LinkTable(Job &)`, one for each
/// communicator. It connects links on first use and owns them.
class LinkTable;

/// The movers for one type and operator, by MoverShape.
struct MoverSet {
  std::array<Mover, kMoverShapes> copy{};
  std::array<Mover, kMoverShapes> reduce{};
  /// For `final` rows. Differs from `reduce` only for an average.
  std::array<Mover, kMoverShapes> finish{};
};

/// Every message carries one, and the receiver takes none that differs from its
/// own.
struct Stamp {
  uint32_t call = 0;
  /// A hash of the arguments that ranks must agree on.
  uint32_t arguments = 0;

  bool operator==(const Stamp &) const = default;
};

struct BlockExtent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// What a call adds to the rows. All that it points to must outlive the run.
struct Invocation {
  const std::byte *input = nullptr;
  std::byte *output = nullptr;
  /// The length of every block, unless the tables below are given.
  uint64_t blockBytes = 0;
  /// For an uneven collective, one entry for each block.
  const BlockExtent *inputBlocks = nullptr;
  const BlockExtent *outputBlocks = nullptr;
  const MoverSet *movers = nullptr;
  /// The number of ranks, for an average.
  uint64_t divisor = 1;
  Stamp stamp;
};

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

/// One send or receive of a group.
struct Transfer {
  Direction direction = Direction::Send;
  uint32_t peer = 0;
  std::byte *data = nullptr;
  uint64_t bytes = 0;
  /// Must be equal at both ends.
  uint32_t argumentHash = 0;
};

class Execution {
public:
  /// Connects the plans' links, each with at least `depth` slots. `channels`
  /// has one plan for each channel. The result can be started many times.
  static Result<std::unique_ptr<Execution>>
  bind(std::span<const Plan> channels, uint32_t depth, LinkTable &links);
  /// An execution with no rows yet, for `startTransfers`.
  Execution();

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
  const Mismatch &mismatch() const;
  /// After Progress::Blocked. `out` is cleared first.
  void obstacles(std::vector<Obstacle> &out) const;
};

/// The protocol and the number of slices that suit messages of `chunkBytes` a
/// chunk: runtime/engine/Tuning.h, `Tuning tuningFor(uint64_t chunkBytes)`.

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_EXECUTION_H
