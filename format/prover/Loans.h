// Finds a chunk that its rank lends on a `direct` link, and may overwrite
// before the receiving row has read it.
//
// Only the lender writes the chunk, so only the lender's placement matters. The
// next tile has other bytes, and the next call starts after the loan has ended.

#ifndef CCC_FORMAT_PROVER_LOANS_H
#define CCC_FORMAT_PROVER_LOANS_H

#include "format/prover/Order.h"

namespace ccc::prover {

/// The subject must be free of the races that `findRace` finds.
Finding findOverwrittenLoan(const Subject &subject, const Order &order,
                            Placement placement);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_LOANS_H
