// Rows in the form that the host engine runs: all channels together, with links
// connected and runs spelled out, so that running a row looks nothing up.

#ifndef CCC_RUNTIME_ENGINE_BOUNDPLAN_H
#define CCC_RUNTIME_ENGINE_BOUNDPLAN_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/engine/Geometry.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ccc {

class LinkTable;
class SharedLink;

/// Where a chunk lies. For scratch, `block` is the chunk's number.
struct Place {
  Buffer buffer = Buffer::Input;
  uint32_t block = 0;
  uint32_t part = 0;
};

struct BoundOperand {
  /// Null for local chunks.
  SharedLink *link = nullptr;
  /// For a link, how often the row has used it already.
  uint32_t ahead = 0;
  /// For local chunks, the first of the row's width of places.
  uint32_t places = 0;
  SiteId site = 0;
};

struct BoundGuard {
  Place place;
  uint64_t bytes = 0;
  bool above = false;
};

struct BoundRow {
  /// The sources, then the destinations.
  Range operands;
  uint32_t sourceCount = 0;
  /// Places in the input or output that give the extents; as many as the width.
  Range shape;
  Range after;
  uint32_t guard = kNone;
  bool final = false;
  /// The first destination is in the output.
  bool writesOutput = false;
  /// For a send or receive, its place in the group. Otherwise kNone.
  uint32_t transfer = kNone;
};

struct BoundLane {
  Range steps;
  uint32_t share = 0;
};

struct BoundPlan {
  /// In a Wait: every step of every tile.
  static constexpr uint32_t kWholeLane = kNone;

  static Result<BoundPlan> bind(std::span<const Plan> channels, uint32_t depth,
                                LinkTable &links);
  /// Keeps the capacity.
  void clear();

  Grid grid;
  uint32_t scratchChunks = 0;
  /// Only lanes that have steps.
  std::vector<BoundLane> lanes;
  std::vector<Step> steps;
  std::vector<Wait> waits;
  std::vector<BoundRow> rows;
  std::vector<uint32_t> after;
  std::vector<BoundGuard> guards;
  std::vector<BoundOperand> operands;
  std::vector<Place> places;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_BOUNDPLAN_H
