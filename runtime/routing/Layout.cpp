#include "runtime/routing/Layout.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

namespace ccc::topo {
namespace {

/// Lowers `rating` to what the resources of one node allow.
void rateNode(const ClusterMap &map, const Pattern &pattern,
              const Layouts &layouts, uint32_t node, Rating &rating) {
  uint32_t next = (node + 1) % map.nodes();
  uint32_t previous = (node + map.nodes() - 1) % map.nodes();
  const NodeMap &own = map.mapOf(node);
  std::vector<double> loads(own.capacities().size());
  for (uint32_t channel = 0; channel < layouts.channels(); ++channel) {
    for (const Flow &flow : pattern.flows) {
      uint32_t source = flow.kind == Flow::Kind::Entering ? previous : node;
      uint32_t target = flow.kind == Flow::Kind::Leaving ? next : node;
      uint32_t from =
          layouts.of(source).seatAt(channel, flow.from, pattern.positions);
      uint32_t to =
          layouts.of(target).seatAt(channel, flow.to, pattern.positions);
      auto book = [&](const Route &route) {
        for (uint32_t resource : route.resources)
          loads[resource] += flow.weight;
      };
      if (source == target) {
        book(own.between(from, to));
        continue;
      }
      auto [out, in] = map.nicsOf(map.ranksOf(source)[from],
                                  map.ranksOf(target)[to], channel);
      if (out == kNone || in == kNone)
        continue;
      rating.crossesRails |= out != in;
      book(source == node ? own.out(from, out) : own.in(to, in));
    }
    double &rate = rating.bytesPerSecond[channel];
    for (size_t i = 0; i < loads.size(); ++i)
      if (loads[i] > 0)
        rate = std::min(rate, (channel + 1) * own.capacities()[i] / loads[i]);
  }
}

/// Which node has the lower ranks, and so picks the rails. If they interleave,
/// a number that no other node gets.
uint32_t seniorityOf(const ClusterMap &map, uint32_t node, uint32_t peer) {
  if (map.ranksOf(node).back() < map.ranksOf(peer).front())
    return 0;
  return map.ranksOf(peer).back() < map.ranksOf(node).front() ? 1 : node + 2;
}

} // namespace

uint32_t Layout::seatAt(uint32_t channel, uint32_t position,
                        uint32_t positions) const {
  const Order &order = orders[channel];
  if (order.size() == positions || position == 0)
    return order[position];
  return order[position * (order.size() - 1) / (positions - 1)];
}

uint32_t Layouts::intern(Layout layout) {
  uint32_t index = std::ranges::find(distinct, layout) - distinct.begin();
  if (index == distinct.size())
    distinct.push_back(std::move(layout));
  return index;
}

Rating rateLayouts(const ClusterMap &map, const Pattern &pattern,
                   const Layouts &layouts) {
  Rating rating;
  rating.bytesPerSecond.assign(layouts.channels(),
                               std::numeric_limits<double>::infinity());
  std::set<std::array<uint32_t, 5>> rated;
  const std::vector<uint32_t> &index = layouts.indexOfNode;
  for (uint32_t node = 0; node < map.nodes(); ++node) {
    uint32_t next = (node + 1) % map.nodes();
    uint32_t previous = (node + map.nodes() - 1) % map.nodes();
    if (rated
            .insert({index[previous], index[node], index[next],
                     seniorityOf(map, node, previous),
                     seniorityOf(map, node, next)})
            .second)
      rateNode(map, pattern, layouts, node, rating);
  }
  return rating;
}

} // namespace ccc::topo
