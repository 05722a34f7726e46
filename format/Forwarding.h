// How an engine runs a plan that forwards. Its ranks do not know the lengths of
// all that they pass on, so it becomes three plans, which run one after
// another:
//
//  1. `lengths`: the rows that have no guard, as an even call. It moves an
//  entry
//     of a table in place of each block, and each row notes what it has moved.
//  2. `forwarded`: the same rows on the data, as long as they have noted. A
//     block that is longer than Plan::forwardsUpTo counts as empty.
//  3. `guarded`: the other rows, whose ranks know their lengths.
//
// The table has `ranks` entries for the input's blocks, as many for the
// output's, and then the noted ones. It is the input and the output of the
// first plan, and the input's table of extents for the second.
//
// The prover checks that no data passes between the two kinds of row. Like the
// short blocks of any v-form, either kind may then drop out.

#ifndef CCC_FORMAT_FORWARDING_H
#define CCC_FORMAT_FORWARDING_H

#include "format/Collective.h"
#include "format/Shape.h"
#include "format/kernel/Forwarding.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ccc {

/// One rank's.
struct ForwardingPasses {
  /// `channels` are proven, and forward.
  ForwardingPasses(std::span<const Plan> channels, Collective collective,
                   const Shape &shape);

  /// Each has a plan for each channel.
  std::vector<Plan> lengths, forwarded, guarded;
  uint64_t longestForwarded = 0;
  /// Of the table: those that the call gives, and all.
  uint32_t givenEntries = 0;
  uint32_t entries = 0;
  /// To be checked before the second plan runs.
  std::vector<kernel::Arrival> arrivals;
};

} // namespace ccc

#endif // CCC_FORMAT_FORWARDING_H
