#include "runtime/routing/NodeProblem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace ccc::topo {
namespace {

/// Halves, thirds and the like are exact in these parts of the heaviest weight.
constexpr double kPartsOfAWeight = 80640;

/// With the least whole weights. The network is one more position.
std::vector<Flow> wholeFlows(const Pattern &pattern, bool hasNics) {
  double heaviest = 0;
  for (const Flow &flow : pattern.flows)
    heaviest = std::max(heaviest, flow.weight);
  std::vector<Flow> flows = pattern.flows;
  Load unit = 0;
  for (Flow &flow : flows) {
    flow.weight =
        std::max(1.0, std::round(flow.weight / heaviest * kPartsOfAWeight));
    unit = std::gcd(unit, static_cast<Load>(flow.weight));
    if (flow.kind == Flow::Kind::Leaving)
      flow.to = pattern.positions;
    if (flow.kind == Flow::Kind::Entering)
      flow.from = pattern.positions;
  }
  for (Flow &flow : flows)
    flow.weight /= unit;
  std::erase_if(flows, [&](const Flow &flow) {
    return !hasNics && flow.kind != Flow::Kind::Within;
  });
  return flows;
}

/// At least this much leaves and enters any set of vertices but all and none.
Load leastAcross(const std::vector<Flow> &flows, uint32_t vertices) {
  for (bool isForward : {true, false}) {
    std::vector<bool> reached(vertices);
    reached[0] = true;
    for (bool grew = true; std::exchange(grew, false);)
      for (const Flow &flow : flows)
        if (reached[flow.from] == isForward && reached[flow.to] != isForward)
          grew = reached[flow.from] = reached[flow.to] = true;
    if (flows.empty() || std::ranges::count(reached, false))
      return 0;
  }
  return std::ranges::min(flows, {}, &Flow::weight).weight;
}

} // namespace

NodeProblem::NodeProblem(const NodeMap &map, const Pattern &pattern)
    : node(&map), places(map.distinctPlaces()), ports(places) {
  std::vector<Flow> flows = wholeFlows(pattern, map.nics() > 0);
  arrange(flows);
  findGroups(flows);
  expandRoutes();
}

void NodeProblem::arrange(const std::vector<Flow> &flows) {
  uint32_t count = node->seats();
  std::vector<Position> open(count + 1);
  std::vector<std::vector<Tie>> neighbours(count + 1);
  for (const Flow &flow : flows) {
    auto weight = static_cast<Load>(flow.weight);
    open[flow.from].sent += weight;
    open[flow.to].received += weight;
    if (flow.kind == Flow::Kind::Leaving) {
      open[flow.from].leaving += weight;
    } else if (flow.kind == Flow::Kind::Entering) {
      open[flow.to].entering += weight;
    } else {
      neighbours[flow.from].push_back({flow.to, true, weight});
      neighbours[flow.to].push_back({flow.from, false, weight});
    }
  }
  std::vector<uint32_t> left(count);
  std::iota(left.begin(), left.end(), 0);
  std::vector<Load> tied(count);
  while (!left.empty()) {
    uint32_t next = std::ranges::max(left, {}, [&](uint32_t i) {
      return std::tuple(open[i].usesNetwork(), tied[i],
                        open[i].sent + open[i].received, count - i);
    });
    std::erase(left, next);
    open[next].index = next;
    sequence.push_back(open[next]);
    for (const Tie &tie : neighbours[next]) {
      tied[tie.other] += tie.weight;
      open[tie.other].ties.push_back({next, !tie.isOutward, tie.weight});
    }
  }
}

void NodeProblem::findGroups(const std::vector<Flow> &flows) {
  Position all, least = sequence.front();
  for (const Position &position : sequence) {
    all.leaving += position.leaving;
    all.entering += position.entering;
    all.sent += position.sent;
    all.received += position.received;
    least.sent = std::min(least.sent, position.sent);
    least.received = std::min(least.received, position.received);
  }
  Load across = leastAcross(flows, node->seats() + all.usesNetwork());

  std::map<std::vector<uint32_t>, uint32_t> known;
  auto add = [&](const std::vector<uint32_t> &members, Load demand) {
    if (members.empty())
      return kNone;
    auto [entry, isNew] = known.try_emplace(members, sizeOf(allGroups));
    if (isNew)
      allGroups.push_back({members});
    Group &group = allGroups[entry->second];
    group.demand = std::max(group.demand, demand);
    return resources() + entry->second;
  };
  auto addBorder = [&](const Border &border) -> Ports {
    if (border.seatsInside == 1)
      return {add(border.out, least.sent), add(border.in, least.received)};
    bool isWhole = border.seatsInside == node->seats();
    add(border.out, isWhole ? all.leaving : across);
    add(border.in, isWhole ? all.entering : across);
    return {};
  };

  WireGraph graph(*node, all.usesNetwork() ? NicUse::Nearest : NicUse::None);
  std::ranges::for_each(graph.bottlenecks(), addBorder);
  addBorder(graph.around(std::vector(places, true)));
  Border every;
  for (uint32_t place = 0; place < places; ++place) {
    std::vector<bool> alone(places);
    alone[place] = true;
    Border border = graph.around(alone);
    ports[place] = addBorder(border);
    every.out.insert(every.out.end(), border.out.begin(), border.out.end());
    every.in.insert(every.in.end(), border.in.begin(), border.in.end());
  }
  if (places == node->seats()) {
    add(every.out, all.sent);
    add(every.in, all.received);
  }
}

void NodeProblem::expandRoutes() {
  std::vector<std::vector<uint32_t>> groupsOf(resources());
  for (uint32_t group = 0; group < allGroups.size(); ++group)
    for (uint32_t resource : allGroups[group].resources)
      groupsOf[resource].push_back(resources() + group);
  auto expand = [&](const Route &route) {
    std::vector<uint32_t> all = route.resources;
    for (uint32_t resource : route.resources)
      all.insert(all.end(), groupsOf[resource].begin(),
                 groupsOf[resource].end());
    return all;
  };
  std::vector<uint32_t> seats(places);
  for (uint32_t seat = 0; seat < node->seats(); ++seat)
    seats[node->placeOf(seat)] = seat;
  for (uint32_t from : seats) {
    for (uint32_t to : seats)
      inside.push_back(expand(node->between(from, to)));
    for (uint32_t nic = 0; nic < node->nics(); ++nic) {
      outward.push_back(expand(node->out(from, nic)));
      inward.push_back(expand(node->in(from, nic)));
    }
  }
}

void NodeProblem::book(const Order &order, uint32_t channel, Load times,
                       std::vector<Load> &loads) const {
  for (const Position &position : sequence)
    forEachFlow(position, order, channel,
                [&](const std::vector<uint32_t> &route, Load weight) {
                  for (uint32_t resource : route)
                    loads[resource] += times * weight;
                });
}

std::vector<Load> NodeProblem::noLoads() const {
  return std::vector<Load>(resources() + allGroups.size());
}

double NodeProblem::rateOf(const std::vector<Load> &loads,
                           uint32_t channels) const {
  double rate = std::numeric_limits<double>::infinity();
  for (uint32_t i = 0; i < resources(); ++i)
    if (loads[i] > 0)
      rate = std::min(rate, channels * node->capacities()[i] / loads[i]);
  return rate;
}

double NodeProblem::rateOf(const Orders &orders) const {
  std::vector<Load> loads = noLoads();
  for (uint32_t channel = 0; channel < orders.size(); ++channel)
    book(orders[channel], channel, 1, loads);
  return rateOf(loads, sizeOf(orders));
}

Load NodeProblem::limitOf(uint32_t resource, uint32_t channels,
                          double rate) const {
  constexpr double kUnlimited = 1e13;
  double limit = channels * node->capacities()[resource] / rate * (1 + 1e-11);
  return static_cast<Load>(limit < kUnlimited ? limit : kUnlimited);
}

double NodeProblem::bound(uint32_t channels) const {
  const std::vector<double> &widths = node->capacities();
  double rate = std::numeric_limits<double>::infinity();
  for (const Group &group : allGroups) {
    if (group.demand == 0)
      continue;
    double width = 0;
    for (uint32_t resource : group.resources)
      width += widths[resource];
    rate = std::min(rate, width / group.demand);
  }
  // Loads are whole, so lower it until each group's limits add up.
  for (const Group &group : allGroups) {
    while (std::isfinite(rate)) {
      Load room = 0;
      double lower = 0;
      for (uint32_t resource : group.resources) {
        Load limit = limitOf(resource, channels, rate);
        room += limit;
        lower = std::max(lower, channels * widths[resource] / (limit + 1));
      }
      if (room >= channels * group.demand || lower >= rate)
        break;
      rate = lower;
    }
  }
  return rate;
}

} // namespace ccc::topo
