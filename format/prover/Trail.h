// Follows a value back through the rows that made and moved it, to find the one
// to blame. Used only once a check has failed.

#ifndef CCC_FORMAT_PROVER_TRAIL_H
#define CCC_FORMAT_PROVER_TRAIL_H

#include "format/prover/Machine.h"
#include "format/prover/Report.h"

#include <functional>
#include <map>
#include <tuple>

namespace ccc::prover {

/// One chunk of a row's result, as it goes to one destination.
struct Write {
  uint32_t event = 0;
  uint32_t position = 0;
  Spot spot;
};

class Trail {
public:
  Trail(const Subject &subject, const Order &order, const Outcome &outcome)
      : subject(subject), order(order), outcome(outcome) {}

  std::optional<Write> firstWrite(uint32_t rank, Chunk chunk, uint32_t slice);
  std::optional<Write> lastWrite(uint32_t rank, Chunk chunk, uint32_t slice,
                                 uint32_t beforeEvent = kNone);
  /// The operand with which event `sender` sent what `receive` took.
  Spot sendOf(uint32_t sender, Spot receive) const;

  /// The rows from `write` back, each time through the first source for which
  /// `matches` holds. Each names that source. The last either read the input,
  /// or had no such source and names none.
  std::vector<Spot> follow(Write write,
                           const std::function<bool(ValueId)> &matches);

private:
  /// By chunk, slice and event.
  using Writes = std::map<std::tuple<Chunk, uint32_t, uint32_t>, Write>;
  const Writes &writesOf(uint32_t rank);

  const Subject &subject;
  const Order &order;
  const Outcome &outcome;
  std::map<uint32_t, Writes> writesByRank;
};

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_TRAIL_H
