// The plans of the ranks that stand for a whole job: all of them if that is
// cheap, and otherwise a few whole nodes and the ranks along the longest chains
// of waits. The choice depends only on the schedule and the shape.

#ifndef CCC_RUNTIME_MODEL_SAMPLE_H
#define CCC_RUNTIME_MODEL_SAMPLE_H

#include "format/Program.h"
#include "format/Shape.h"

#include <tl/expected.hpp>

#include <span>

namespace ccc::model {

struct Sample {
  struct Member {
    uint32_t rank = 0;
    Plan plan;
  };

  std::vector<Member> members;
  /// For each rank, its index in `members` or kNone.
  std::vector<uint32_t> indexOf;
  /// The first rank of each node that was planned from its start.
  std::vector<uint32_t> nodeStarts;
  /// Whether a chain of waits goes on beyond the members.
  bool isCutShort = false;
};

/// `nodeOf` has every rank, and never falls. The shape's root is 0.
tl::expected<Sample, Diagnostic> takeSample(const Program &program,
                                            const Shape &shape,
                                            std::span<const uint32_t> nodeOf);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_SAMPLE_H
