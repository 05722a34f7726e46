// The schedule that an MSCCL algorithm becomes, rank by rank and with plain
// numbers.

#ifndef CCC_TOOLS_CCC_IMPORT_LANES_H
#define CCC_TOOLS_CCC_IMPORT_LANES_H

#include "tools/ccc/import/Storage.h"

namespace ccc::msccl {

/// Reduces what arrives and its sources, then stores and sends the result.
struct Transfer {
  bool receives = false, sends = false, final = false;
  uint32_t width = 1;
  std::vector<Spot> sources;
  std::optional<Spot> destination;
};

/// Lanes go by the ids of their thread blocks.
struct LaneStep {
  /// For each lane, how many of its steps must have finished.
  std::map<uint32_t, uint32_t> waits;
  /// Lanes that must have finished the previous tile.
  std::vector<uint32_t> waitsForPrevious;
  /// More than one only where a step's chunks are not all alike.
  std::vector<Transfer> transfers;
};

struct Lanes {
  std::vector<Area> areas;
  /// For each of Algo::blocks.
  std::vector<std::vector<LaneStep>> steps;
  /// For each rank, the copies that a call in place does not need.
  std::vector<std::vector<Transfer>> copies;
  /// The lanes must start after them.
  bool copiesFirst = false;
};

Lanes makeLanes(const Algo &algo, const Trace &trace);

/// Sets `waitsForPrevious`. MSCCL's scratch holds a whole call, but a
/// schedule's holds one tile.
void protectScratch(const Algo &algo, Lanes &lanes,
                    std::span<const std::pair<uint32_t, uint32_t>> runOrder);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_LANES_H
