// Decides where each version of an MSCCL chunk lies in the schedule.
//
// MSCCL may write its input and put any chunk anywhere. A schedule may not
// write %in, and its chunks differ in length by their part. So a chunk is read
// from %in until it is written, and a write goes to %out only if it fits there.
// All else goes to scratch, which has a slot for each chunk and part.

#ifndef CCC_TOOLS_CCC_IMPORT_STORAGE_H
#define CCC_TOOLS_CCC_IMPORT_STORAGE_H

#include "tools/ccc/import/Trace.h"

#include <map>
#include <span>

namespace ccc::msccl {

inline constexpr uint32_t kInputArea = 0, kOutputArea = 1;

/// A chunk of the schedule.
struct Spot {
  /// An index into Storage::areas.
  uint32_t area = kInputArea;
  uint32_t offset = 0;

  bool isScratch() const { return area > kOutputArea; }
  bool follows(Spot other) const {
    return area == other.area && offset == other.offset + 1;
  }
  auto operator<=>(const Spot &) const = default;
};

/// A buffer of the schedule.
struct Area {
  /// Chunk i is as long as part `firstPart + i * stride`, wrapped.
  struct Extent {
    uint32_t chunks = 0, firstPart = 0, stride = 0;
  };

  std::string name;
  /// For scratch, on each rank that has it.
  std::map<uint32_t, Extent> extents;
};

struct Storage {
  std::vector<Area> areas;
  /// By version. Only those that an operand has are set.
  std::vector<Spot> spots;
  /// Trace::kept must be copied before the lanes start, as they read it there.
  bool copiesFirst = false;
};

/// The versions that one transfer reads from one place, or writes.
using VersionList = std::vector<uint32_t>;

/// Keeps the chunks of each operand consecutive where it can.
Storage assignStorage(const Algo &algo, const Trace &trace,
                      std::span<const VersionList> operands);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_STORAGE_H
