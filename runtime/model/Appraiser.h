// Finds the tuning with which a schedule would run a call soonest, and lays it
// on the machine. One thread at a time may use it.

#ifndef CCC_RUNTIME_MODEL_APPRAISER_H
#define CCC_RUNTIME_MODEL_APPRAISER_H

#include "runtime/catalog/Catalog.h"
#include "runtime/model/Estimate.h"

#include <cmath>

namespace ccc::model {

/// All that is bound for a call.
struct Choice {
  const Candidate *candidate = nullptr;
  Tuning tuning;
  /// The most bytes of a chunk in one slice, if that is less than a slot holds.
  std::optional<uint32_t> sliceBytes;

  auto operator<=>(const Choice &) const = default;
};

struct Appraisal {
  Choice choice;
  Estimate estimate{INFINITY};
  /// The estimate, plus a few percent for what a choice costs besides time:
  /// work, links, and a proof and a plan of its own. The least wins.
  double score = INFINITY;
  /// Why it cannot run; empty if it can.
  std::string objection;
};

class Appraiser {
public:
  /// The target must outlive it.
  explicit Appraiser(const Target &target)
      : target(target), positions(target.map), assigner(target.map) {}

  /// Free wires need no channel search, and give a bound on the score.
  enum class Wires : uint8_t { Real, Free };
  Appraisal appraise(const Candidate &candidate, uint64_t blockBytes,
                     const Knobs &knobs, Wires wires = Wires::Real);
  /// Null if the schedule cannot be planned.
  const Profile *profileOf(const Candidate &candidate);
  /// With the channels' orders.
  Shape shapeOf(const Choice &choice, uint32_t root);
  /// As in Appraisal.
  std::string objectionTo(const Choice &choice);
  Grid gridOf(const Choice &choice);

private:
  struct Study {
    tl::expected<Profile, Diagnostic> profile;
    std::optional<Placement> placement;
  };
  class Search;

  Study &studyOf(const Candidate &candidate);
  Placement &placementOf(const Candidate &candidate);

  const Target &target;
  Positions positions;
  Assigner assigner;
  std::map<const Candidate *, Study> studies;
};

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_APPRAISER_H
