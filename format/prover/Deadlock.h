// Explains why lanes that have stopped can never go on.

#ifndef CCC_FORMAT_PROVER_DEADLOCK_H
#define CCC_FORMAT_PROVER_DEADLOCK_H

#include "format/prover/Links.h"
#include "format/prover/Subject.h"

namespace ccc::prover {

/// A row that is not ready. One of `after` and `operand` is set.
struct StuckRow {
  uint32_t row = 0;
  /// The row that it must follow.
  uint32_t after = kNone;
  /// The link operand that has no message, or no free slot.
  uint32_t operand = kNone;
};

/// A lane that has ended has neither a wait nor rows.
struct StuckLane {
  uint32_t step = 0;
  /// The entry of Plan::waits that keeps the step from starting.
  uint32_t wait = kNone;
  /// Ascending.
  std::vector<StuckRow> rows;

  bool hasEnded() const { return wait == kNone && rows.empty(); }
};

/// `lanes` is indexed by rank and lane. At least one has not ended.
Refutation explainDeadlock(const Subject &subject, const Links &links,
                           const std::vector<std::vector<StuckLane>> &lanes);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_DEADLOCK_H
