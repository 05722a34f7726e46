#include "runtime/routing/Assignment.h"

#include "runtime/routing/NodeSearch.h"
#include "runtime/routing/Rails.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

namespace ccc::topo {
namespace {

/// For the first kind of node, for all others together, and for the rails. A
/// million take under 10 ms.
constexpr int64_t kStepsForGpus = 3'000'000, kStepsForHosts = 500'000;
constexpr uint32_t kMostChannelsSearched = 64;

Order groupedSeats(const ClusterMap &map, uint32_t node) {
  const std::vector<uint32_t> &ranks = map.ranksOf(node);
  const Topology &machine = map.mapOf(node).topology();
  auto cpuOf = [&](uint32_t rank) { return map.cluster().seats[rank].cpu; };
  auto socketOf = [&](uint32_t rank) {
    return machine.parts[cpuOf(rank)].socket;
  };
  std::vector<std::tuple<uint32_t, uint32_t, uint32_t>> keys;
  keys.reserve(ranks.size());
  for (uint32_t rank : ranks)
    keys.emplace_back(*std::ranges::find(ranks, socketOf(rank), socketOf),
                      *std::ranges::find(ranks, cpuOf(rank), cpuOf), rank);
  std::ranges::sort(keys);
  Order order;
  for (auto [socket, cpu, rank] : keys)
    order.push_back(map.seatOf(rank));
  return order;
}

/// Sorted, with equal flows added up, and without those that cross nothing.
Pattern tidyPattern(const Pattern &given, bool hasPeers) {
  Pattern pattern{std::max(given.positions, 1u)};
  std::vector<Flow> flows;
  for (Flow flow : given.flows) {
    flow.from = std::min(flow.from, pattern.positions - 1);
    flow.to = std::min(flow.to, pattern.positions - 1);
    if (std::isnormal(flow.weight) && flow.weight > 0 &&
        (flow.kind == Flow::Kind::Within ? flow.from != flow.to : hasPeers))
      flows.push_back(flow);
  }
  std::ranges::sort(flows);
  auto endsOf = [](const Flow &f) { return std::tuple(f.kind, f.from, f.to); };
  for (const Flow &flow : flows) {
    if (!pattern.flows.empty() && endsOf(pattern.flows.back()) == endsOf(flow))
      pattern.flows.back().weight += flow.weight;
    else
      pattern.flows.push_back(flow);
  }
  return pattern;
}

/// Whether all positions have the same flows, as when all pairs talk.
bool isIndifferent(const Pattern &pattern) {
  // By kind, and by whether they join equal positions.
  std::map<std::pair<Flow::Kind, bool>, std::vector<double>> classes;
  for (const Flow &flow : pattern.flows)
    classes[{flow.kind, flow.from == flow.to}].push_back(flow.weight);
  size_t count = pattern.positions;
  return std::ranges::all_of(classes, [&](const auto &entry) {
    auto [least, most] = std::ranges::minmax(entry.second);
    return !isFaster(most, least) &&
           entry.second.size() == count * (entry.first.second ? 1 : count - 1);
  });
}

/// Ranks on host memory are moved only to reach NICs that would stay idle.
bool mayIdleNics(const ClusterMap &map, const Pattern &pattern) {
  std::set<uint32_t> leaving;
  for (const Flow &flow : pattern.flows)
    if (flow.kind == Flow::Kind::Leaving)
      leaving.insert(flow.from);
  if (leaving.empty() || leaving.size() == pattern.positions)
    return false;
  for (const NodeMap &node : map.distinctMaps())
    for (uint32_t seat = 1; seat < node.seats(); ++seat)
      if (!std::ranges::equal(node.nearestNics(seat), node.nearestNics(0)))
        return true;
  return false;
}

/// With as many channels as it takes to go round the NICs.
Layouts groupedLayouts(const ClusterMap &map, uint32_t mostChannels) {
  uint32_t channels = 1;
  if (map.nodes() > 1)
    for (const NodeMap &node : map.distinctMaps())
      channels = std::min(std::lcm(channels, nicPeriodOf(node, mostChannels)),
                          mostChannels);
  Layouts layouts;
  for (uint32_t node = 0; node < map.nodes(); ++node)
    layouts.indexOfNode.push_back(layouts.intern(
        {&map.mapOf(node), Orders(channels, groupedSeats(map, node))}));
  return layouts;
}

NodeSolutions solveNodes(const ClusterMap &map, const Pattern &pattern,
                         const Layouts &grouped, uint32_t mostChannels,
                         int64_t steps) {
  NodeSolutions solutions;
  // Nodes seldom differ much, so the first gets most of the steps, and the
  // others start from its orders.
  Orders first;
  for (const auto &[node, orders] : grouped.distinct) {
    if (node->seats() != pattern.positions || solutions.contains(node))
      continue;
    NodeProblem problem(*node, pattern);
    Orders start{orders.front()};
    if (!first.empty() &&
        isFaster(problem.rateOf(first), problem.rateOf(start)))
      start = first;
    Orders found =
        searchNode(problem, std::move(start), mostChannels,
                   first.empty() ? steps : steps / sizeOf(map.distinctMaps()));
    if (first.empty())
      first = found;
    solutions.emplace(node, NodeSolution{std::move(problem), std::move(found)});
  }
  return solutions;
}

/// The numbers of channels that suit some node, and one that suits all.
std::set<uint32_t> channelCounts(const NodeSolutions &solutions,
                                 uint32_t mostChannels) {
  std::set<uint32_t> counts;
  for (const auto &[node, solution] : solutions)
    counts.insert(sizeOf(solution.orders));
  uint32_t common = 1;
  for (uint32_t count : counts)
    if (std::lcm(common, count) <= mostChannels)
      common = std::lcm(common, count);
  if (!counts.empty())
    counts.insert(common);
  return counts;
}

/// The shortest of the fastest prefixes of some layouts.
struct RatedLayouts {
  Layouts layouts;
  uint32_t channels = 0;
  double bytesPerSecond = 0;
  bool crossesRails = false;
};

RatedLayouts bestPrefixOf(const ClusterMap &map, const Pattern &pattern,
                          Layouts layouts) {
  Rating rating = rateLayouts(map, pattern, layouts);
  const std::vector<double> &rates = rating.bytesPerSecond;
  uint32_t best = 0;
  for (uint32_t last = 1; last < rates.size(); ++last)
    if (isFaster(rates[last], rates[best]))
      best = last;
  return {std::move(layouts), best + 1, rates[best], rating.crossesRails};
}

bool isPreferred(const RatedLayouts &rival, const RatedLayouts &best,
                 bool onDevice) {
  return isFaster(rival.bytesPerSecond, best.bytesPerSecond) ||
         (onDevice && !isFaster(best.bytesPerSecond, rival.bytesPerSecond) &&
          best.crossesRails && !rival.crossesRails);
}

} // namespace

std::vector<uint32_t> groupedOrder(const ClusterMap &map) {
  std::vector<uint32_t> order;
  order.reserve(map.ranks());
  for (uint32_t node = 0; node < map.nodes(); ++node)
    for (uint32_t seat : groupedSeats(map, node))
      order.push_back(map.ranksOf(node)[seat]);
  return order;
}

Assignment assignChannels(const ClusterMap &map, const Pattern &given,
                          uint32_t mostChannels) {
  mostChannels = std::clamp(mostChannels, 1u, kMostChannelsSearched);
  Pattern pattern = tidyPattern(given, map.nodes() > 1);
  Layouts grouped = groupedLayouts(map, mostChannels);
  RatedLayouts best = bestPrefixOf(map, pattern, grouped);
  if (std::isfinite(best.bytesPerSecond) && !isIndifferent(pattern) &&
      (map.onDevice() || mayIdleNics(map, pattern))) {
    int64_t steps = map.onDevice() ? kStepsForGpus : kStepsForHosts;
    NodeSolutions solutions =
        solveNodes(map, pattern, grouped, mostChannels, steps);
    for (uint32_t channels : channelCounts(solutions, mostChannels)) {
      RatedLayouts rival = bestPrefixOf(
          map, pattern,
          alignRails(map, pattern, grouped, solutions, channels, steps));
      if (isPreferred(rival, best, map.onDevice()))
        best = std::move(rival);
    }
  }

  Assignment assignment{.bytesPerSecond = best.bytesPerSecond};
  for (uint32_t channel = 0; channel < best.channels; ++channel) {
    std::vector<uint32_t> &order = assignment.orders.emplace_back();
    order.reserve(map.ranks());
    for (uint32_t node = 0; node < map.nodes(); ++node)
      for (uint32_t seat : best.layouts.of(node).orders[channel])
        order.push_back(map.ranksOf(node)[seat]);
  }
  return assignment;
}

} // namespace ccc::topo
