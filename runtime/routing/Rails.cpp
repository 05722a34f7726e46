#include "runtime/routing/Rails.h"

#include "runtime/routing/NodeSearch.h"

#include <algorithm>
#include <limits>
#include <set>

namespace ccc::topo {
namespace {

uint32_t seatsOnRail(const NodeMap &map, uint32_t nic, uint32_t channel) {
  uint32_t count = 0;
  for (uint32_t seat = 0; seat < map.seats() && map.nics(); ++seat)
    count += map.nicOf(seat, channel) == nic;
  return count;
}

bool hasOnePlaceOnRail(const NodeMap &map, uint32_t nic, uint32_t channel) {
  std::set<uint32_t> places;
  for (uint32_t seat = 0; seat < map.seats() && map.nics(); ++seat)
    if (map.nicOf(seat, channel) == nic)
      places.insert(map.placeOf(seat));
  return places.size() == 1;
}

bool obeysPins(const NodeMap &map, const Orders &orders, const Pins &pins) {
  for (uint32_t channel = 0; channel < orders.size(); ++channel)
    for (uint32_t i = 0; i < map.seats(); ++i)
      if (!pins[channel][i].admits(map, orders[channel][i], channel))
        return false;
  return true;
}

Orders mirrorImageOf(Orders orders) {
  for (Order &order : orders)
    std::ranges::reverse(order);
  return orders;
}

class RailWalk {
public:
  RailWalk(const ClusterMap &map, const Pattern &pattern,
           const NodeSolutions &solutions, uint32_t channels, int64_t &steps)
      : map(map), pattern(pattern), solutions(solutions), channels(channels),
        steps(steps) {
    for (const auto &[key, solution] : solutions)
      enough = std::min(enough, solution.problem.rateOf(solution.orders));
  }

  Layouts run(const Layouts &grouped);

private:
  uint32_t railAt(uint32_t node, uint32_t channel, uint32_t position) const;
  std::vector<Pin> pinsOf(uint32_t node, uint32_t channel, bool closes) const;
  Orders obey(const NodeProblem &problem, const Pins &pins, const Orders &own);
  Orders solve(uint32_t node, const NodeSolution &solution);

  const ClusterMap &map;
  const Pattern &pattern;
  const NodeSolutions &solutions;
  uint32_t channels;
  int64_t &steps;
  /// No node need be faster than the slowest.
  double enough = std::numeric_limits<double>::infinity();
  Layouts layouts;
};

uint32_t RailWalk::railAt(uint32_t node, uint32_t channel,
                          uint32_t position) const {
  const Layout &layout = layouts.of(node);
  if (layout.map->nics() == 0)
    return kNone;
  return layout.map->nicOf(layout.seatAt(channel, position, pattern.positions),
                           channel);
}

/// With `closes`, also those that bring the last node back to the first's
/// rails.
std::vector<Pin> RailWalk::pinsOf(uint32_t node, uint32_t channel,
                                  bool closes) const {
  const NodeMap &own = map.mapOf(node);
  std::vector<Pin> pins(own.seats());
  if (node == 0 || own.nics() == 0)
    return pins;
  auto pin = [&](uint32_t position, uint32_t nic) {
    if (pins[position].nic == kNone &&
        std::ranges::count(pins, nic, &Pin::nic) <
            seatsOnRail(own, nic, channel))
      pins[position] = {nic};
  };
  for (const Flow &flow : pattern.flows)
    if (flow.kind == Flow::Kind::Entering)
      pin(flow.to, railAt(node - 1, channel, flow.from));
  for (const Flow &flow : pattern.flows) {
    if (flow.kind != Flow::Kind::Leaving || !closes)
      continue;
    uint32_t closing = railAt(0, channel, flow.to);
    if (node + 1 == map.nodes() || flow.from == flow.to)
      pin(flow.from, closing);
    // The last node must leave by that rail. If only one of its GPUs is on it,
    // it must be entered by another.
    else if (node + 2 == map.nodes() && pins[flow.from].nic == kNone &&
             own.distinctPlaces() > 2 &&
             hasOnePlaceOnRail(map.mapOf(node + 1), closing, channel))
      pins[flow.from] = {closing, true};
  }
  return pins;
}

Orders RailWalk::obey(const NodeProblem &problem, const Pins &pins,
                      const Orders &own) {
  auto suits = [&](const Orders &orders) {
    return orders.front().size() == pattern.positions &&
           obeysPins(problem.map(), orders, pins) &&
           !isFaster(enough, problem.rateOf(orders));
  };
  constexpr size_t kMostReused = 8;
  for (size_t i = 0; i < std::min(layouts.distinct.size(), kMostReused); ++i) {
    const Orders &known = layouts.distinct[i].orders;
    if (suits(known))
      return known;
    if (Orders mirrored = mirrorImageOf(known); suits(mirrored))
      return mirrored;
  }
  return suits(own) ? own : searchPinned(problem, pins, own, enough, steps);
}

Orders RailWalk::solve(uint32_t node, const NodeSolution &solution) {
  const NodeProblem &problem = solution.problem;
  Orders own;
  for (uint32_t channel = 0; channel < channels; ++channel)
    own.push_back(solution.orders[channel % solution.orders.size()]);
  double unpinned = problem.rateOf(own);
  Pins tried;
  for (bool closes : {true, false}) {
    Pins pins;
    for (uint32_t channel = 0; channel < channels; ++channel)
      pins.push_back(pinsOf(node, channel, closes));
    if (pins == tried)
      break;
    tried = std::move(pins);
    Orders found = obey(problem, tried, own);
    if (found.empty())
      continue;
    // Where rails may be crossed, that is better than being slower.
    double rate = problem.rateOf(found);
    if (!map.crossesRails() || !isFaster(std::min(enough, unpinned), rate)) {
      enough = std::min(enough, rate);
      return found;
    }
  }
  return own;
}

Layouts RailWalk::run(const Layouts &grouped) {
  // Away from the ends, a node's layout follows from the one before it.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> successors;
  for (uint32_t node = 0; node < map.nodes(); ++node) {
    bool isInner = node > 0 && node + 2 < map.nodes();
    std::pair key(grouped.indexOfNode[node],
                  isInner ? layouts.indexOfNode.back() : kNone - node);
    auto [entry, isNew] = successors.try_emplace(key);
    if (isNew) {
      const NodeMap *own = &map.mapOf(node);
      auto solution = solutions.find(own);
      entry->second = layouts.intern(
          {own, solution == solutions.end()
                    ? Orders(channels, grouped.of(node).orders.front())
                    : solve(node, solution->second)});
    }
    layouts.indexOfNode.push_back(entry->second);
  }
  return std::move(layouts);
}

} // namespace

Layouts alignRails(const ClusterMap &map, const Pattern &pattern,
                   const Layouts &grouped, const NodeSolutions &solutions,
                   uint32_t channels, int64_t &steps) {
  return RailWalk(map, pattern, solutions, channels, steps).run(grouped);
}

} // namespace ccc::topo
