#include "tools/ccc/synth/Wiring.h"

#include "format/Limits.h"

#include <algorithm>
#include <numeric>

namespace ccc::synth {
namespace {

uint32_t periodOf(const topo::ClusterMap &map) {
  uint32_t period = 1;
  for (const topo::NodeMap &node : map.distinctMaps())
    for (uint32_t seat = 0; seat < node.seats() && map.nodes() > 1; ++seat) {
      auto longer = std::lcm<uint32_t, uint32_t>(
          period, std::max<size_t>(node.nearestNics(seat).size(), 1));
      if (longer <= limits::kChannels)
        period = longer;
    }
  return period;
}

std::string spellRanks(const std::vector<uint32_t> &ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::span rest(ranks); !rest.empty();) {
    text += takeRange(rest, 2);
    text += rest.empty() ? "" : ", ";
  }
  return text;
}

Status checkConnected(const Wiring &wiring) {
  std::vector<uint32_t> distances = wiring.distancesFrom(0), reached, others;
  for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
    (distances[rank] == kNone ? others : reached).push_back(rank);
  if (others.empty())
    return {};
  return makeError(cccInvalidUsage,
                   "the topology is disconnected: no NVLink or XGMI link "
                   "leads from ",
                   spellRanks(reached), " to ", spellRanks(others),
                   "; without --gpu-links-only, PCI joins them");
}

} // namespace

std::vector<uint32_t> Wiring::distancesFrom(uint32_t rank) const {
  std::vector<uint32_t> distances(ranks, kNone), queue{rank};
  distances[rank] = 0;
  for (size_t next = 0; next < queue.size(); ++next)
    for (uint32_t from = queue[next], to = 0; to < ranks; ++to)
      if (distances[to] == kNone && hopOf(from, to) != kNone) {
        distances[to] = distances[from] + 1;
        queue.push_back(to);
      }
  return distances;
}

Result<Wiring> describeWiring(const topo::ClusterMap &map,
                              const WiringOptions &options) {
  using topo::Medium;
  Wiring wiring{.ranks = map.ranks(),
                .period = options.oneChannel ? 1 : periodOf(map),
                .capacities = map.capacities()};
  // Each rank's copying is two more wires: one out, and one in.
  uint32_t firstCopier = sizeOf(wiring.capacities);
  wiring.capacities.resize(firstCopier + 2 * wiring.ranks,
                           options.copyBytesPerSecond);
  for (uint32_t from = 0; from < wiring.ranks; ++from) {
    wiring.nodeOf.push_back(map.nodeOf(from));
    wiring.seatOf.push_back(map.seatOf(from));
    for (uint32_t to = 0; to < wiring.ranks; ++to) {
      Hop hop{from, to, std::vector<std::vector<uint32_t>>(wiring.period)};
      Medium medium = Medium::Memory;
      for (uint32_t channel = 0; std::vector<uint32_t> &route : hop.routes) {
        medium = map.route(from, to, channel++, route);
        if (route.empty() || !map.onDevice()) {
          route.insert(route.begin(), firstCopier + 2 * from);
          route.push_back(firstCopier + 2 * to + 1);
        }
      }
      bool isOverPci =
          medium == Medium::PeerPci || medium == Medium::ThroughHost;
      bool isLeftOut = from == to || medium == Medium::Relayed ||
                       (isOverPci && options.gpuLinksOnly);
      wiring.hopOfPair.push_back(isLeftOut ? kNone : sizeOf(wiring.hops));
      if (!isLeftOut)
        wiring.hops.push_back(std::move(hop));
    }
  }
  return checkConnected(wiring).map([&] { return std::move(wiring); });
}

} // namespace ccc::synth
