// Explains a wrong output: what it holds, and which row made it so.

#ifndef CCC_FORMAT_PROVER_BLAME_H
#define CCC_FORMAT_PROVER_BLAME_H

#include "format/prover/Machine.h"

namespace ccc::prover {

/// One slice of an output chunk, and what it holds at the end.
struct Output {
  uint32_t rank = 0;
  uint32_t chunk = 0;
  uint32_t slice = 0;
  ValueId value = kNone;
};

/// The same input chunk of each of some ranks.
struct Expectation {
  uint32_t chunk = 0;
  Range ranks;
};

Refutation explainWrongOutput(const Subject &subject, const Order &order,
                              const Outcome &outcome, Output output,
                              Expectation expected);

/// Both outputs are right, but their trees differ.
Refutation explainUnequalBits(const Subject &subject, const Order &order,
                              const Outcome &outcome, Output output,
                              Output other);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_BLAME_H
