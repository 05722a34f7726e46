// Runs the rows of one tile on symbolic values. They must be free of races, so
// that one order gives the values of all.
//
// It runs out of place, and notes any read of an input chunk whose alias in the
// output holds something else by then. Without such a read a rank that is in
// place reads, and so computes, exactly the same. That covers every mix of
// placements in one run.

#ifndef CCC_FORMAT_PROVER_MACHINE_H
#define CCC_FORMAT_PROVER_MACHINE_H

#include "format/prover/Order.h"
#include "format/prover/Values.h"

namespace ccc::prover {

struct Outcome {
  Values values;
  /// Each rank's output and then its scratch, slice by slice. kNone if never
  /// written.
  std::vector<std::vector<ValueId>> cells;
  /// What every event computed for each of its positions.
  std::vector<ValueId> results;
  std::vector<uint32_t> firstResult;

  /// These two do not stop the run. A wrong index often causes them as well as
  /// a wrong result, and the result says more.
  Finding unequalExtents;
  Finding overwrittenInput;

  /// As Proof::ordered. If the program must be, `disorder` says why it is not.
  bool isOrdered = true;
  Finding disorder;
};

tl::expected<Outcome, Refutation> execute(const Subject &subject,
                                          const Order &order);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_MACHINE_H
