// The rows that a refutation speaks of, so that a picture can mark them.

#ifndef CCC_FORMAT_PROVER_EVIDENCE_H
#define CCC_FORMAT_PROVER_EVIDENCE_H

#include "format/Rows.h"

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace ccc::prover {

/// A row of one rank's plan, or one of its operands.
struct Spot {
  uint32_t rank = 0;
  uint32_t row = 0;
  uint32_t operand = kNone;
};

/// One way for the guards to go.
struct BlockSizes {
  /// One size for every block, or several to draw from. Empty without guards.
  std::vector<uint64_t> choices;
  uint64_t seed = 0;

  uint64_t between(uint32_t sender, uint32_t receiver) const;
};

struct Evidence {
  /// The plans that the spots are in, and the way that their guards went.
  uint32_t channel = 0;
  BlockSizes sizes;

  /// Of the error, and of those notes that have one, by their index.
  std::optional<Spot> place;
  std::map<size_t, Spot> notes;
  /// Each runs from a wrong output back to the row that is blamed for it.
  std::vector<std::vector<Spot>> paths;
  /// Each waits for the next, and the last for the first.
  std::vector<Spot> cycle;
};

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_EVIDENCE_H
