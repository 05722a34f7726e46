// Writes plans as the tables of format/kernel/Tables.h. It is pure.

#ifndef CCC_RUNTIME_GPU_ENCODER_H
#define CCC_RUNTIME_GPU_ENCODER_H

#include "format/Rows.h"
#include "format/kernel/Wire.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ccc {

struct ConnectedPlan {
  const Plan *plan = nullptr;
  /// Parallel to Plan::links.
  std::vector<kernel::Link> links;
  kernel::Address scratch = 0;
};

struct EncodedTables {
  /// Their number does not depend on where they will lie.
  std::vector<std::byte> bytes;
  kernel::Address lanes = 0;
  uint32_t laneCount = 0;
};

/// For tables that will lie at `base`.
EncodedTables encodeTables(std::span<const ConnectedPlan> channels,
                           uint32_t longestSlice, kernel::Address base);

} // namespace ccc

#endif // CCC_RUNTIME_GPU_ENCODER_H
