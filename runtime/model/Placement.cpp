#include "runtime/model/Placement.h"

#include <algorithm>

namespace ccc::model {
namespace {

using topo::Flow;

/// More would take too many of a GPU's multiprocessors.
constexpr uint32_t kMostOrders = 32;

/// The first position of the node that has the most traffic with others.
uint32_t busiestNode(const Profile &profile, const Positions &positions) {
  std::map<uint32_t, double> crossing{{0, 0}};
  for (const Traffic &each : profile.traffic)
    if (uint32_t node = positions.nodeOf[each.own];
        node != positions.nodeOf[each.peer])
      crossing[node] += each.chunks;
  return std::ranges::max_element(
             crossing, {}, [](const auto &entry) { return entry.second; })
      ->first;
}

topo::Pattern patternOf(const Profile &profile, const Positions &positions,
                        const topo::ClusterMap &map, bool isRooted) {
  uint32_t node = busiestNode(profile, positions);
  topo::Pattern pattern{sizeOf(map.ranksOf(node))};
  using Ends = std::tuple<Flow::Kind, uint32_t, uint32_t>;
  std::map<Ends, double> weights;
  for (const Traffic &each : profile.traffic) {
    if (positions.nodeOf[each.own] != node)
      continue;
    uint32_t own = positions.inNode(each.own);
    uint32_t peer = positions.inNode(each.peer);
    weights[positions.nodeOf[each.peer] == node
                ? Ends(Flow::Kind::Within, own, peer)
            : each.direction == Direction::Send
                ? Ends(Flow::Kind::Leaving, own, peer)
                : Ends(Flow::Kind::Entering, peer, own)] += each.chunks;
  }
  // Ranks count from the root, which an order may put anywhere.
  if (isRooted && map.nodes() == 1) {
    std::vector<double> byStride(pattern.positions);
    for (const auto &[ends, weight] : weights) {
      auto [kind, from, to] = ends;
      double &most =
          byStride[(to + pattern.positions - from) % pattern.positions];
      most = std::max(most, weight);
    }
    for (uint32_t stride = 1; stride < pattern.positions; ++stride)
      for (uint32_t from = 0; from < pattern.positions && byStride[stride] > 0;
           ++from)
        weights[{Flow::Kind::Within, from,
                 (from + stride) % pattern.positions}] = byStride[stride];
  }
  double heaviest = 0;
  for (const auto &entry : weights)
    heaviest = std::max(heaviest, entry.second);
  for (const auto &[ends, weight] : weights)
    pattern.flows.push_back({std::get<0>(ends), std::get<1>(ends),
                             std::get<2>(ends), weight / heaviest});
  return pattern;
}

} // namespace

const topo::Assignment &Assigner::assign(const topo::Pattern &pattern) {
  auto [entry, isNew] = known.try_emplace(pattern);
  if (isNew)
    entry->second = topo::assignChannels(*map, pattern, kMostOrders);
  return entry->second;
}

Placement::Placement(const Profile &profile, const Positions &positions,
                     const topo::ClusterMap &map, Assigner &assigner,
                     bool isRooted)
    : profile(&profile), positions(&positions), map(&map),
      assignment(
          &assigner.assign(patternOf(profile, positions, map, isRooted))) {}

uint32_t Placement::rankAt(uint32_t position, uint32_t channel,
                           uint32_t channels) const {
  // Where one order is as good as any, the schedule's own rotation spreads the
  // roles, and is what bundles have proofs for.
  if (map->nodes() == 1 && orders() == 1 &&
      std::ranges::is_sorted(assignment->orders.front()))
    return (position + rotationOf(channel, channels, map->ranks())) %
           map->ranks();
  return assignment->orders[channel % orders()][position];
}

void Placement::arrange(Shape &shape) const {
  uint32_t channels = shape.tuning.channels;
  shape.channelOrders.assign(channels, std::vector<uint32_t>(shape.ranks));
  for (uint32_t channel = 0; channel < channels; ++channel)
    for (uint32_t position = 0; position < shape.ranks; ++position)
      shape.channelOrders[channel][(position + rotationOf(channel, channels,
                                                          shape.ranks)) %
                                   shape.ranks] =
          rankAt(position, channel, channels);
  if (std::ranges::all_of(shape.channelOrders, std::ranges::is_sorted))
    shape.channelOrders.clear();
}

const WireLoad &Placement::loadWith(uint32_t channels) {
  auto [entry, isNew] = loads.try_emplace(channels);
  if (isNew)
    entry->second = book(channels);
  return entry->second;
}

WireLoad Placement::book(uint32_t channels) const {
  WireLoad load;
  // Traffic is listed node by node, and each books only its own resources.
  for (std::span<const Traffic> rest = profile->traffic; !rest.empty();) {
    uint32_t node = positions->nodeOf[rest.front().own];
    uint32_t first = map->firstResourceOf(node);
    const std::vector<double> &capacities = map->mapOf(node).capacities();
    std::vector<ByReach<double>> booked(capacities.size());
    std::vector<ByReach<double>> sent(map->ranksOf(node).size());
    std::vector<uint32_t> resources;
    for (; !rest.empty() && positions->nodeOf[rest.front().own] == node;
         rest = rest.subspan(1)) {
      const Traffic &each = rest.front();
      bool sends = each.direction == Direction::Send;
      Reach reach = positions->nodeOf[each.peer] == node ? kWithin : kBetween;
      sent[positions->inNode(each.own)][reach] += sends ? each.chunks : 0;
      for (uint32_t channel = 0; channel < channels; ++channel) {
        uint32_t own = rankAt(each.own, channel, channels);
        uint32_t peer = rankAt(each.peer, channel, channels);
        resources.clear();
        map->route(sends ? own : peer, sends ? peer : own, channel, resources);
        for (uint32_t resource : resources)
          if (resource - first < booked.size())
            booked[resource - first][reach] += each.chunks;
      }
    }
    for (Reach reach : {kWithin, kBetween}) {
      double own = 0, mostSent = 0;
      for (size_t i = 0; i < booked.size(); ++i) {
        if (booked[i][reach] == 0)
          continue;
        own = std::max(own, booked[i][reach] / capacities[i]);
        load.pass[reach] = std::max(load.pass[reach],
                                    (booked[i][kWithin] + booked[i][kBetween]) /
                                        capacities[i]);
      }
      for (const ByReach<double> &each : sent)
        mostSent = std::max(mostSent, each[reach]);
      if (mostSent > 0 && (load.chunk[reach] == 0 || own >= load.pass[reach]))
        load.chunk[reach] = own / mostSent;
    }
  }
  return load;
}

} // namespace ccc::model
