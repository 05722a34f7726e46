// Appends steps to a plan's lanes, with the waits between lanes, and numbers
// the links that the lanes use.

#ifndef CCC_FORMAT_PLANNER_LANEBUILDER_H
#define CCC_FORMAT_PLANNER_LANEBUILDER_H

#include "format/Rows.h"
#include "format/planner/Fault.h"

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace ccc::planner {

class LaneBuilder {
public:
  LaneBuilder(Plan &plan, const std::vector<std::string> &laneNames,
              Budget &fuel);

  void select(uint32_t lane) { current = lane; }
  /// The current lane's next step waits for all that `lane` has been given.
  void await(uint32_t lane, SiteId site);
  /// It waits for the first `steps` steps of `lane`, which may be yet to come.
  void awaitSteps(uint32_t lane, uint32_t steps, SiteId site);
  /// It waits for the whole of `lane`, in the previous tile.
  void awaitPreviousTile(uint32_t lane, SiteId site);
  /// A step without rows is left out.
  void addStep(Range rows, uint32_t slice, SiteId site);
  /// The index of a link that the current lane uses.
  uint32_t link(const LinkEnd &end);
  void finish();

private:
  /// In a Wait: however many steps the lane ends up with.
  static constexpr uint32_t kAllSteps = kNone;

  void addPending(const Wait &wait);

  Plan &plan;
  Budget &fuel;
  uint32_t current = 0;
  /// For each lane, the waits of its next step.
  std::vector<std::vector<Wait>> pending;
  std::unordered_map<uint64_t, uint32_t> linkIndex;
  std::vector<uint32_t> laneOfLink;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_LANEBUILDER_H
