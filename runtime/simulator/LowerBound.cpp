#include "runtime/simulator/LowerBound.h"

#include "runtime/model/Estimate.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ccc::simulator {
namespace {

/// By the first wires of its routes.
double sendingRateOf(const topo::NodeMap &node, bool hasNetwork) {
  std::set<uint32_t> wires;
  for (uint32_t seat = 0; seat < node.seats(); ++seat) {
    std::vector<const topo::Route *> routes;
    for (uint32_t other = 0; other < node.seats(); ++other)
      if (other != seat)
        routes.push_back(&node.between(seat, other));
    for (uint32_t nic = 0; hasNetwork && nic < node.nics(); ++nic)
      routes.push_back(&node.out(seat, nic));
    for (const topo::Route *route : routes) {
      if (route->resources.empty())
        return INFINITY;
      wires.insert(route->resources.front());
    }
  }
  double rate = 0;
  for (uint32_t wire : wires)
    rate += node.capacities()[wire];
  return wires.empty() || (hasNetwork && node.nics() == 0) ? INFINITY : rate;
}

} // namespace

LowerBound::LowerBound(const model::Target &target)
    : target(target), cuts(topo::narrowCuts(target.map)), allSending(0),
      mostSummed(topo::groupBound(target.map)) {
  for (uint32_t node = 0; node < target.map.nodes(); ++node)
    allSending += sendingRateOf(target.map.mapOf(node), target.map.nodes() > 1);
}

double LowerBound::across(const topo::Cut &cut, Collective collective) const {
  const topo::ClusterMap &map = target.map;
  const CollectiveTraits &traits = traitsOf(collective);
  double inside = cut.ranksInside, outside = map.ranks() - inside;
  auto carrying = [&](double out, double in) {
    return std::max(out / cut.outBytesPerSecond, in / cut.inBytesPerSecond);
  };
  if (traits.rooted()) {
    // The root may be on either side, but some node holds it.
    double fastest = std::max(cut.outBytesPerSecond, cut.inBytesPerSecond);
    bool isPerRank = traits.mostBlocks(map.ranks()) > 1;
    bool isNode = map.nodes() > 1 && map.ranks() == map.nodes() * inside;
    return (!isPerRank ? 1
            : isNode   ? outside
                       : std::min(inside, outside)) /
           fastest;
  }
  if (isPerRank(traits.input) && isPerRank(traits.output))
    return carrying(inside * outside, inside * outside);
  if (isPerRank(traits.output))
    return carrying(inside, outside);
  if (isPerRank(traits.input))
    return carrying(outside, inside);
  // p parties must send 2 (p - 1) blocks in all to share a sum.
  double nodes = map.nodes();
  double blocks =
      nodes > 1 && map.ranks() == nodes * inside ? 2 * (nodes - 1) / nodes : 1;
  return carrying(blocks, blocks);
}

double LowerBound::seconds(Collective collective, uint64_t blockBytes) const {
  const topo::ClusterMap &map = target.map;
  double aByte = 0;
  for (const topo::Cut &cut : cuts)
    aByte = std::max(aByte, across(cut, collective));
  if (collective == Collective::AllReduce)
    aByte =
        std::max({aByte, 2.0 * (map.ranks() - 1) / allSending, 1 / mostSummed});
  double bufferBytes =
      model::Load::of(collective, map.ranks(), blockBytes).bufferBytes;
  return std::max(aByte * double(blockBytes),
                  map.onDevice()
                      ? 0
                      : bufferBytes * target.costs.localByte.at(bufferBytes));
}

} // namespace ccc::simulator
