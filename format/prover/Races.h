// Finds two uses of a chunk, at least one of them a write, that can happen in
// either order; and likewise two messages at one end of a link.
//
// A race is within one rank, and the order of rows does not depend on
// placement. So checking each placement on all ranks covers every mix of the
// two.

#ifndef CCC_FORMAT_PROVER_RACES_H
#define CCC_FORMAT_PROVER_RACES_H

#include "format/prover/Order.h"

namespace ccc::prover {

/// In place, it looks only for the races that aliasing adds.
Finding findRace(const Subject &subject, const Order &order,
                 Placement placement);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_RACES_H
