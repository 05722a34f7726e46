// Runs one row, on one slice, if its links are ready. It holds what a call adds
// to a plan, and the memory that rows work in.

#ifndef CCC_RUNTIME_ENGINE_ROWRUNNER_H
#define CCC_RUNTIME_ENGINE_ROWRUNNER_H

#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Geometry.h"
#include "runtime/engine/Invocation.h"
#include "runtime/engine/LocalLoans.h"
#include "runtime/engine/Narrower.h"
#include "runtime/engine/Outcome.h"
#include "runtime/engine/RemoteOperands.h"
#include "runtime/transport/Capacity.h"
#include "runtime/transport/FanOut.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ccc {

/// Which slice of which share a step moves.
struct Position {
  uint32_t share;
  uint32_t slice;
  /// Counts across tiles.
  uint64_t sliceIndex;
};

class RowRunner {
public:
  explicit RowRunner(const BoundPlan &plan) : plan(plan) {}

  /// Call it whenever the plan has changed.
  void prepare(LinkTable &links);

  [[gnu::always_inline]] void start(const Invocation &invocation) {
    call = invocation;
    localLoans.start();
    if (call.blockBytes != geometry.blockBytes())
      geometry = Geometry(plan.grid, call.blockBytes);
  }
  /// The tiles that the longest of these rows needs.
  uint64_t countTiles(std::span<const BoundRow> some) const {
    return isUneven() ? countUnevenTiles(some) : geometry.tileCount();
  }

  /// Whether a message of this call may be long enough to be lent.
  bool hasLongMessages() const {
    return !plan.isNarrowed &&
           (isUneven() || geometry.sliceBytes() >= LocalLoans::kShortestLoan);
  }

  bool outgrowsCaches() const { return call.blockBytes > streamingBytes; }

  Outcome tryRow(uint32_t index, const Position &position) {
    const PreparedRow &row = rows[index];
    return row.functions[localLoans.isAllowed()][isUneven()](*this, row,
                                                             position);
  }
  /// That of the call, with the least offer so far.
  Stamp &stamp() { return call.stamp; }
  /// After Outcome::Mismatch.
  const Mismatch &mismatch() const { return lastMismatch; }
  RemoteOperands &remotes() { return remoteOperands; }
  const RemoteOperands &remotes() const { return remoteOperands; }
  LocalLoans &loans() { return localLoans; }
  const LocalLoans &loans() const { return localLoans; }
  std::byte *scratchStart() const {
    return reinterpret_cast<std::byte *>(scratch.get());
  }
  /// For the link at this place among a row's.
  std::byte *stagingFor(uint32_t link) {
    return reinterpret_cast<std::byte *>(staging.data()) +
           link * hostSlotBytes(Protocol::LL, /*allRemote=*/false);
  }

private:
  struct PreparedRow;
  using RowFunction = Outcome (*)(RowRunner &, const PreparedRow &,
                                  const Position &);
  /// A row with its indices resolved, and the code for its operand counts.
  struct PreparedRow : BoundRow {
    /// Those that only copy, and those that also lend and borrow; each for an
    /// even call, and for an uneven one.
    std::array<std::array<RowFunction, 2>, 2> functions{};
    /// The position of the operand that its sends within the node may lend.
    uint32_t lendable = kNone;
    /// Whether its sends within the node can share a buffer.
    bool mayFanOut = false;
    const LinkOperand *linkOperands = nullptr;
    const LocalOperand *localOperands = nullptr;
    const Place *places = nullptr;
    std::array<Mover, kMoverShapes> MoverSet::*movers = nullptr;
    MoverShape moverShape = MoverShape::General;
  };
  template <bool Uneven, typename Counts>
  class Attempt;
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  PreparedRow prepare(const BoundRow &row) const;
  bool isUneven() const { return call.inputBlocks != nullptr; }
  const BlockExtent &unevenBlock(const Place &place) const {
    return (place.buffer == Buffer::Input ? call.inputBlocks
                                          : call.outputBlocks)[place.block];
  }
  uint64_t countUnevenTiles(std::span<const BoundRow> some) const;

  const BoundPlan &plan;
  Invocation call;
  LocalLoans localLoans{plan};
  FanOut *fanOut = nullptr;
  /// Of every block, unless the call is uneven.
  Geometry geometry;
  /// Output blocks longer than this are written past the caches.
  uint64_t streamingBytes = UINT64_MAX;
  std::vector<PreparedRow> rows;

  /// For a row of any width and operand counts, while it runs.
  std::vector<Window> windows;
  std::vector<std::byte *> addresses;
  /// Where `ll` payloads are gathered, one buffer for each link of a row.
  std::vector<Line> staging;
  /// Left uninitialised, so that pages that no call uses cost nothing.
  std::unique_ptr<Line[]> scratch;
  Mismatch lastMismatch;
  RemoteOperands remoteOperands{plan};
  Narrower narrower;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_ROWRUNNER_H
