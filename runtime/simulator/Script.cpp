#include "runtime/simulator/Script.h"

#include "format/planner/Planner.h"

#include <algorithm>
#include <unordered_map>

namespace ccc::simulator {
namespace {

/// What a row costs to keep and to play, in planner instructions.
constexpr uint64_t kInstructionsForRow = 100;

class Writer {
public:
  Writer(const model::Target &target, const Shape &shape,
         const model::Load &load, const Casting &casting)
      : map(target.map), load(load), played(casting.ranks),
        nodeOf(map.cluster().nodeOf()),
        prices(target.costs, shape.tuning.protocol, 1,
               load.bufferBytes * target.crowding()),
        playedResources(played == map.ranks()
                            ? sizeOf(map.capacities())
                            : map.firstResourceOf(map.nodeOf(played))) {}

  void add(const Plan &plan, uint32_t rank, uint32_t channel) {
    model::RowEfforts efforts(plan, nodeOf, rank);
    std::vector<uint32_t> links;
    links.reserve(plan.links.size());
    for (const LinkEnd &end : plan.links)
      links.push_back(findLink(rank, end, channel));
    uint32_t firstLane = sizeOf(script.lanes);
    script.lanes.resize(firstLane + plan.lanes.size());
    for (uint32_t index = firstLane; const Lane &lane : plan.lanes) {
      if (map.onDevice() || script.workers.size() == rank)
        script.workers.push_back({{index, 0}, rank});
      ++script.workers.back().lanes.count;
      script.lanes[index].channel = channel;
      script.lanes[index++].steps = {sizeOf(script.steps), sizeOf(lane.steps)};
      for (const Step &step : lane.steps) {
        script.steps.push_back({{sizeOf(script.rows), step.rows.count},
                                {sizeOf(script.waits), step.waits.count},
                                step.slice});
        for (Wait wait : step.waits.of(plan.waits)) {
          wait.lane += firstLane;
          script.waits.push_back(wait);
          std::vector<uint32_t> &waiters = script.lanes[wait.lane].waiters;
          if (uint32_t own = sizeOf(script.workers) - 1;
              map.onDevice() && !std::ranges::count(waiters, own))
            waiters.push_back(own);
        }
        addRows(plan, step, efforts, links);
      }
    }
  }

  std::optional<Script> finish() {
    if (std::ranges::any_of(script.links, &Script::Link::balance))
      return std::nullopt;
    return std::move(script);
  }

private:
  uint32_t findLink(uint32_t rank, const LinkEnd &end, uint32_t channel) {
    bool sends = end.direction == Direction::Send;
    uint32_t from = sends ? rank : end.peer, to = sends ? end.peer : rank;
    bool crosses = nodeOf[from] != nodeOf[to];
    uint64_t key = uint64_t{from % played} << 48 | uint64_t{to % played} << 32 |
                   uint64_t{end.port} << 16 | channel << 1 | uint32_t{crosses};
    auto [entry, isNew] = linkOf.try_emplace(key, script.links.size());
    if (isNew) {
      uint32_t first = sizeOf(script.resources);
      map.route(from, to, channel, script.resources);
      for (uint32_t &resource : std::span(script.resources).subspan(first))
        resource %= playedResources;
      script.links.push_back(
          {.reach = crosses ? model::kBetween : model::kWithin,
           .route = {first, sizeOf(script.resources) - first}});
    }
    script.links[entry->second].copies += sends;
    return entry->second;
  }

  Range addUses(const Plan &plan, Range side, std::span<const uint32_t> links,
                Direction direction) {
    Range range{sizeOf(script.uses), 0};
    std::unordered_map<uint32_t, uint32_t> earlier;
    for (const Operand &operand : side.of(plan.operands)) {
      if (!operand.isLink())
        continue;
      uint32_t index = links[operand.link];
      script.uses.push_back({index, side.count > 1 ? earlier[index]++ : 0});
      ++range.count;
      Script::Link &link = script.links[index];
      bool sends = direction == Direction::Send;
      (sends ? link.sender : link.receiver) = sizeOf(script.workers) - 1;
      link.balance += sends ? 1 : -1;
    }
    return range;
  }

  bool runs(const Plan &plan, const Row &row) const {
    return row.guard == kNone ||
           (load.blockBytes > plan.guards[row.guard].bytes) ==
               plan.guards[row.guard].above;
  }

  void addRows(const Plan &plan, const Step &step,
               const model::RowEfforts &efforts,
               std::span<const uint32_t> links) {
    std::vector<uint32_t> order = model::eagerOrder(plan, step);
    std::vector<uint32_t> positionOf(order.size());
    for (uint32_t position = 0; uint32_t index : order)
      positionOf[index - step.rows.first] = position++;
    for (uint32_t index : order) {
      const Row &row = plan.rows[index];
      Script::Row &made = script.rows.emplace_back();
      made.inPlan = index;
      made.after = {sizeOf(script.after), row.after.count};
      for (uint32_t earlier : row.after.of(plan.after))
        script.after.push_back(positionOf[earlier - step.rows.first]);
      if (!runs(plan, row))
        continue;
      model::Effort effort = efforts.of(row);
      effort.steps = index == order.front();
      made.overhead = static_cast<float>(prices.overhead(effort));
      made.copying = static_cast<float>(prices.copying(effort));
      made.width = row.width;
      made.receives = addUses(plan, row.sources, links, Direction::Receive);
      made.sends = addUses(plan, row.destinations, links, Direction::Send);
    }
  }

  const topo::ClusterMap &map;
  const model::Load &load;
  uint32_t played;
  std::vector<uint32_t> nodeOf;
  model::Prices prices;
  uint32_t playedResources;
  Script script;
  std::unordered_map<uint64_t, uint32_t> linkOf;
};

} // namespace

Result<std::optional<Script>> writeScript(const model::Target &target,
                                          const Program &program,
                                          const Shape &shape,
                                          const model::Load &load,
                                          const Casting &casting) {
  /// From so many, the cost of all is projected.
  constexpr uint32_t kTellingRanks = 16;
  Writer writer(target, shape, load, casting);
  uint64_t spent = 0;
  for (uint32_t rank = 0; rank < casting.ranks; ++rank) {
    if (spent / std::max(rank, kTellingRanks) > casting.budget / casting.ranks)
      return std::nullopt;
    for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
      auto plan = makePlan(program, shape, rank, channel, {.fuelUsed = &spent});
      if (!plan)
        return makeError(cccInvalidUsage, "cannot plan ", program.name, ": ",
                         plan.error().str());
      if (plan->forwardsUpTo)
        return makeError(cccInvalidUsage, "cannot simulate ", program.name,
                         ", since it forwards");
      spent += kInstructionsForRow * plan->rows.size();
      writer.add(*plan, rank, channel);
    }
  }
  return writer.finish();
}

} // namespace ccc::simulator
