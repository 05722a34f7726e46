// What each collective must have achieved once its rows have run.

#ifndef CCC_FORMAT_PROVER_POSTCONDITIONS_H
#define CCC_FORMAT_PROVER_POSTCONDITIONS_H

#include "format/prover/Machine.h"

namespace ccc::prover {

/// Every output chunk holds the right inputs once each; a reduction ends in
/// `final` and has no other; and the ranks of an allreduce hold the same trees.
Finding checkOutputs(const Subject &subject, const Order &order,
                     const Outcome &outcome);

/// Every rank's end happens after every rank's start.
Finding checkBarrier(const Subject &subject, const Order &order);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_POSTCONDITIONS_H
