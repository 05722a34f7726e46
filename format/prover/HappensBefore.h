// Which rows come before which in every execution.
//
// Order comes from the steps of a lane, waits, `after` and messages. Credits
// give none, since the runtime may make links deeper than they need be. Nor do
// the messages of an uneven collective, whose rows drop out of later tiles.

#ifndef CCC_FORMAT_PROVER_HAPPENSBEFORE_H
#define CCC_FORMAT_PROVER_HAPPENSBEFORE_H

#include "format/prover/Order.h"

#include <functional>

namespace ccc::prover {

/// The order that one rank's rows have without messages. It is cheap, and
/// settles nearly every question.
class LocalOrder {
public:
  LocalOrder(const Plan &plan, std::span<const uint32_t> rowsAsRun);

  /// True only if row `first` ends before row `second` starts, in the same tile
  /// or in the next. False may mean that it takes a Spread to tell.
  bool precedes(uint32_t first, uint32_t second, bool inNextTile) const;
  uint32_t sliceOf(uint32_t row) const {
    return plan.lanes[places[row].lane].steps[places[row].step].slice;
  }

private:
  struct Place {
    uint32_t lane = 0;
    uint32_t step = 0;
  };

  /// Steps are numbered through two tiles.
  uint32_t stepsBefore(uint32_t lane, bool inNextTile) const {
    return inNextTile ? plan.lanes[lane].steps.size() : 0;
  }
  void addClock(Place place, bool inNextTile);

  const Plan &plan;
  std::vector<Place> places;
  /// Vector clocks, end to end: how many steps of each lane have finished.
  std::vector<uint32_t> clocks;
  /// For each lane and step, where the clock at its start is. Empty if the plan
  /// has no waits, or so many that the clocks would be too large.
  std::vector<std::vector<uint32_t>> clockAt;
};

/// The whole order, across ranks. Marks are put on a few rows and spread to all
/// that happens after them. A clock with a component for every row that can run
/// beside another would be far larger, and mostly unused.
class Spread {
public:
  /// Makes room for `marks` if memory allows, and otherwise for a batch.
  Spread(const Subject &subject, const Order &order, size_t marks);

  size_t capacity() const { return words * 64; }
  /// What a tile costs, to be counted against kSpreadWork.
  uint64_t workOfTile() const;

  /// Removes all marks, and goes back to before the first tile.
  void clear();
  void markEvent(uint32_t event, size_t mark);
  void markStart(uint32_t rank, size_t mark);
  void runTile();

  /// In the tile that ran last.
  bool reachesEvent(size_t mark, uint32_t event) const;
  bool reachesEnd(size_t mark, uint32_t rank) const;

private:
  /// The set that holds once a lane has finished `steps` steps.
  size_t progressAt(uint32_t rank, uint32_t lane, size_t steps) const {
    return (firstProgress[firstLane[rank] + lane] + steps) * words;
  }
  void spreadTo(uint32_t index);

  const Subject &subject;
  const Order &order;
  size_t words = 1;
  std::vector<size_t> firstLane, firstProgress;
  /// Sets of marks, `words` each.
  std::vector<uint64_t> ofEvents, progress, previousProgress;
};

/// Words of marks that one check may spread: a few seconds.
inline constexpr uint64_t kSpreadWork = 1U << 30;
inline constexpr std::string_view kSpreadUnit =
    "operations to follow the order that messages give";

/// That one event must happen before another, of this tile or of the next.
struct Precedence {
  uint32_t first = 0;
  uint32_t second = 0;
  bool inNextTile = false;
};

/// Tests precedences against the whole order, within kSpreadWork in all.
class Arbiter {
public:
  /// Takes the index of a precedence that does not hold.
  using Explain = std::function<Refutation(size_t)>;

  Arbiter(const Subject &subject, const Order &order)
      : subject(subject), order(order) {}

  Finding settle(std::span<const Precedence> needed, const Explain &explain);

private:
  /// Takes as many from `next` on as the spread has marks for, and advances it.
  std::optional<size_t>
  findUnmet(Spread &spread, std::span<const Precedence> needed, size_t &next);

  const Subject &subject;
  const Order &order;
  uint64_t work = 0;
};

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_HAPPENSBEFORE_H
