#include "format/planner/LaneBuilder.h"

#include <algorithm>
#include <bit>

namespace ccc::planner {

LaneBuilder::LaneBuilder(Plan &plan, const std::vector<std::string> &laneNames,
                         Budget &fuel)
    : plan(plan), fuel(fuel), pending(laneNames.size()) {
  for (const std::string &name : laneNames)
    plan.lanes.push_back({name, {}});
}

void LaneBuilder::addPending(const Wait &wait) {
  // A wait for its own previous tile is kept for the lanes that this one
  // starts.
  if ((wait.lane == current && !wait.previousTile) || wait.steps == 0)
    return;
  fuel.spend(pending[current].size() + sizeof(Wait));
  for (Wait &known : pending[current])
    if (known.lane == wait.lane && known.previousTile == wait.previousTile) {
      known.steps = std::max(known.steps, wait.steps);
      return;
    }
  pending[current].push_back(wait);
}

void LaneBuilder::await(uint32_t lane, SiteId site) {
  if (lane == current)
    return;
  addPending({lane, static_cast<uint32_t>(plan.lanes[lane].steps.size()), false,
              site});
  // A lane that has no step left to hold its own waits passes them on.
  for (const Wait &wait : pending[lane])
    addPending(wait);
}

void LaneBuilder::awaitSteps(uint32_t lane, uint32_t steps, SiteId site) {
  if (lane == current && steps * plan.slices > plan.lanes[lane].steps.size())
    fault("makes lane @", plan.lanes[lane].name,
          " wait for one of its own later steps");
  addPending({lane, steps * plan.slices, false, site});
}

void LaneBuilder::awaitPreviousTile(uint32_t lane, SiteId site) {
  addPending({lane, kAllSteps, true, site});
}

void LaneBuilder::addStep(Range rows, uint32_t slice, SiteId site) {
  if (rows.count == 0)
    return;
  std::vector<Wait> &waits = pending[current];
  std::erase_if(waits, [&](const Wait &wait) { return wait.lane == current; });
  Range range{static_cast<uint32_t>(plan.waits.size()),
              static_cast<uint32_t>(waits.size())};
  plan.waits.insert(plan.waits.end(), waits.begin(), waits.end());
  waits.clear();
  plan.lanes[current].steps.push_back({rows, range, slice, site});
}

uint32_t LaneBuilder::link(const LinkEnd &end) {
  auto [entry, isNew] = linkIndex.try_emplace(
      std::bit_cast<uint64_t>(end), static_cast<uint32_t>(plan.links.size()));
  if (isNew) {
    plan.links.push_back(end);
    laneOfLink.push_back(current);
  }
  if (uint32_t owner = laneOfLink[entry->second]; owner != current)
    fault(end.direction == Direction::Send ? "sends to" : "receives from",
          " rank ", end.peer, " on one port in two lanes, @",
          plan.lanes[owner].name, " and @", plan.lanes[current].name,
          "; give each its own port");
  return entry->second;
}

void LaneBuilder::finish() {
  for (Wait &wait : plan.waits) {
    const Lane &lane = plan.lanes[wait.lane];
    if (wait.steps == kAllSteps)
      wait.steps = sizeOf(lane.steps);
    if (wait.steps > lane.steps.size())
      faultAt(wait.site, "waits for ",
              counted(wait.steps / plan.slices, "step"), " of lane @",
              lane.name, ", which has ", lane.steps.size() / plan.slices);
  }
}

} // namespace ccc::planner
