// Turns a group's sends and receives into rows.
//
// Each becomes a lane of one row, over a block of its own in an uneven
// invocation. A lane starts when the one before it on the same link has ended,
// so the two ends need not group their calls alike.

#ifndef CCC_RUNTIME_ENGINE_TRANSFERS_H
#define CCC_RUNTIME_ENGINE_TRANSFERS_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Invocation.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ccc {

/// One send or receive of a group.
struct Transfer {
  Direction direction = Direction::Send;
  uint32_t peer = 0;
  std::byte *data = nullptr;
  uint64_t bytes = 0;
  /// Must be equal at both ends.
  uint32_t argumentHash = 0;
};

class TransferRows {
public:
  /// Replaces the rows of `plan`. After an error no link has been used.
  Status build(std::span<const Transfer> transfers, LinkTable &links,
               BoundPlan &plan);

  /// For each transfer. The offsets are addresses.
  std::vector<BlockExtent> blocks;
  std::vector<Stamp> stamps;

private:
  /// For each peer and direction, its latest lane.
  std::vector<uint32_t> latestLane;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_TRANSFERS_H
