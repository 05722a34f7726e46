// Orders the rows of a straight-line kernel, by running one tile on all ranks.

#ifndef CCC_COMPILER_DRIVER_ROUNDS_H
#define CCC_COMPILER_DRIVER_ROUNDS_H

#include "compiler/codegen/kernels/Kernels.h"

#include <vector>

namespace ccc {

/// Fills each rank's rounds from the plans of all. A round has every row that
/// can run once the messages of earlier rounds have arrived, if no link is ever
/// full. A rank leaves out the rounds in which it has nothing to do. False if
/// some row can never run.
bool findRounds(std::vector<StraightRank> &ranks);

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_ROUNDS_H
