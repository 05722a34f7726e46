// Views: how a schedule's chunks map to the plan's.
//
// A view is a list of the plan's chunks, cut into equally many pieces. Each
// piece is one chunk to the schedule, so a called schedule can cut its
// caller's buffers its own way.

#ifndef CCC_FORMAT_PLANNER_VIEWS_H
#define CCC_FORMAT_PLANNER_VIEWS_H

#include "format/Collective.h"
#include "format/Rows.h"
#include "format/planner/Fault.h"
#include "format/planner/Teams.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ccc::planner {

class Views {
public:
  explicit Views(Budget &chunkBudget) : chunkBudget(chunkBudget) {}

  /// All of a buffer, as one chunk. Block i is that of the team's member i.
  int64_t ofBuffer(Buffer buffer, Blocks blocks, uint32_t parts,
                   const Team &team);
  int64_t split(int64_t handle, int64_t pieces);
  int64_t count(int64_t handle) const { return at(handle).pieces; }

  /// Adds one piece of a view to the list. The index wraps.
  void pick(int64_t handle, int64_t index);
  void pickAll(int64_t handle);

  std::span<const Run> list() const { return picked; }
  uint32_t listWidth() const { return pickedChunks; }
  void clearList();
  /// A view with a piece for each pick.
  int64_t ofList();
  /// The same, but over scratch chunks that start at `first`.
  int64_t ofScratch(uint32_t first);

private:
  struct View {
    /// Consecutive chunks of `buffer` or, if `listed`, entries of `pool`.
    Range chunks;
    Buffer buffer = Buffer::Input;
    bool listed = false;
    uint32_t pieces = 0;
  };

  const View &at(int64_t handle) const {
    return views[checkedHandle(handle, views.size(), "buffer")];
  }
  int64_t add(const View &view);
  void append(const View &view, uint32_t offset, uint32_t count);
  void append(Run run);

  Budget &chunkBudget;
  std::vector<View> views;
  std::vector<Chunk> pool;
  std::vector<Run> picked;
  uint32_t pickedChunks = 0;
  uint32_t pickedPieces = 0;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_VIEWS_H
