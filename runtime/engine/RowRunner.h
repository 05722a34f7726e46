// Runs one row, on one slice, if its links are ready. It holds what a call adds
// to a plan, and the memory that rows work in.

#ifndef CCC_RUNTIME_ENGINE_ROWRUNNER_H
#define CCC_RUNTIME_ENGINE_ROWRUNNER_H

#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Geometry.h"
#include "runtime/engine/Invocation.h"
#include "runtime/engine/Outcome.h"
#include "runtime/engine/RemoteOperands.h"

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
  void prepare(uint32_t ranks);

  [[gnu::always_inline]] void start(const Invocation &invocation) {
    call = invocation;
    if (call.blockBytes != geometry.blockBytes())
      geometry = Geometry(plan.grid, call.blockBytes);
  }
  /// The tiles that the longest of these rows needs.
  uint64_t countTiles(std::span<const BoundRow> some) const {
    return isUneven() ? countUnevenTiles(some) : geometry.tileCount();
  }

  Outcome tryRow(uint32_t index, const Position &position) {
    const PreparedRow &row = rows[index];
    return row.functions[isUneven()](*this, row, position);
  }
  /// That of the call, with the least offer so far.
  Stamp &stamp() { return call.stamp; }
  /// After Outcome::Mismatch.
  const Mismatch &mismatch() const { return lastMismatch; }
  RemoteOperands &remotes() { return remoteOperands; }
  const RemoteOperands &remotes() const { return remoteOperands; }

private:
  struct PreparedRow;
  using RowFunction = Outcome (*)(RowRunner &, const PreparedRow &,
                                  const Position &);
  /// A row with its indices resolved, and the code for its operand counts.
  struct PreparedRow : BoundRow {
    /// For an even call, and for an uneven one.
    std::array<RowFunction, 2> functions{};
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
  /// Of every block, unless the call is uneven.
  Geometry geometry;
  /// Output blocks of at least this length are written past the caches.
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
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_ROWRUNNER_H
