#include "runtime/routing/NodeSearch.h"

#include <algorithm>
#include <numeric>

namespace ccc::topo {
namespace {

/// The least gain that counts.
constexpr double kGain = 1 + 1e-6;
constexpr uint32_t kFewChannels = 8;

/// Many channels seldom gain much, so they get less of the effort. The fewest
/// that could meet the bound get more.
int64_t shareOf(int64_t effort, uint32_t channels, uint32_t promising) {
  return effort * (channels == promising ? 4 : 1) * kFewChannels /
         std::max(channels, kFewChannels);
}

/// Greedy: next comes the order that leaves the fastest prefix, and among those
/// the most even loads. An order moves only to a channel with the same NICs.
void sortByPrefix(const NodeProblem &problem, Orders &orders) {
  uint32_t channels = sizeOf(orders);
  uint32_t period = problem.positions().front().usesNetwork()
                        ? nicPeriodOf(problem.map(), channels)
                        : 1;
  std::vector<Load> loads = problem.noLoads();
  for (uint32_t channel = 0; channel < channels; ++channel) {
    std::pair<double, double> best;
    for (uint32_t other = channel; other < channels; other += period) {
      problem.book(orders[other], channel, 1, loads);
      std::pair merit(problem.rateOf(loads, channel + 1), 0.0);
      for (uint32_t i = 0; double width : problem.map().capacities()) {
        double time = loads[i++] / width;
        merit.second -= time * time;
      }
      problem.book(orders[other], channel, -1, loads);
      if (other == channel || merit > best) {
        best = merit;
        std::swap(orders[channel], orders[other]);
      }
    }
    problem.book(orders[channel], channel, 1, loads);
  }
}

} // namespace

uint32_t nicPeriodOf(const NodeMap &map, uint32_t most) {
  uint64_t period = 1;
  for (uint32_t seat = 0; seat < map.seats() && map.nics(); ++seat)
    period = std::min<uint64_t>(std::lcm(period, map.nearestNics(seat).size()),
                                most);
  return period;
}

Orders searchNode(const NodeProblem &problem, Orders start,
                  uint32_t mostChannels, int64_t steps) {
  std::vector<double> bounds;
  for (uint32_t channels = 1; channels <= mostChannels; ++channels)
    bounds.push_back(problem.bound(channels));
  Pins none;
  Packing packing(problem, none);
  // A small problem has little to find.
  constexpr int64_t kMostTriesOfAChannel = 600;
  steps = std::min(steps, kMostTriesOfAChannel * packing.stepsOfAnOrder() *
                              std::min(mostChannels, kFewChannels));
  Orders best = std::move(start);
  double rate = problem.rateOf(best);
  // Fewer channels need only match the best rate; others must beat it.
  auto improve = [&](uint32_t channels, int64_t share) {
    bool isFewer = channels < best.size();
    double wanted = isFewer ? rate : rate * kGain;
    share = std::min(share, steps - packing.stepsTaken());
    if (isFaster(wanted, bounds[channels - 1]) ||
        (!isFewer && wanted == rate) ||
        share < 2 * channels * packing.stepsOfAnOrder())
      return false;
    std::optional<Orders> found = packing.find(channels, wanted, best, share);
    if (found) {
      best = std::move(*found);
      rate = problem.rateOf(best);
    }
    return found.has_value();
  };
  // Each round tries harder, and with more channels. Once the bound is met, one
  // more looks for fewer.
  auto highest = std::ranges::find_if(bounds, [&](double bound) {
    return !isFaster(std::ranges::max(bounds), bound);
  });
  uint32_t promising = highest - bounds.begin() + 1;
  int64_t effort = 32 * packing.stepsOfAnOrder();
  for (bool isLast = false; !isLast; effort *= 2) {
    isLast = !isFaster(*highest, rate) || effort >= steps;
    for (uint32_t channels = 1; channels <= mostChannels; ++channels)
      while (improve(channels, shareOf(effort, channels, promising))) {
      }
  }
  sortByPrefix(problem, best);
  return best;
}

Orders searchPinned(const NodeProblem &problem, const Pins &pins,
                    const Orders &hints, double enough, int64_t &steps) {
  uint32_t channels = sizeOf(pins);
  enough = std::min(enough, problem.bound(channels));
  Packing packing(problem, pins);
  int64_t least = 4 * packing.stepsOfAnOrder() * channels;
  int64_t share = std::max(steps / 4, least);
  std::optional<Orders> found = packing.find(channels, enough, hints, share);
  if (!found)
    found = packing.find(channels, 0, hints, least);
  Orders best;
  while (found) {
    best = std::move(*found);
    double rate = problem.rateOf(best);
    if (rate <= 0 || !isFaster(enough, rate))
      break;
    found = packing.find(channels, rate * kGain, best,
                         2 * share - packing.stepsTaken());
  }
  steps -= packing.stepsTaken();
  return best;
}

} // namespace ccc::topo
