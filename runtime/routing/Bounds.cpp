#include "runtime/routing/Bounds.h"

#include "runtime/routing/WireGraph.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

namespace ccc::topo {
namespace {

constexpr uint32_t kMostPlacesToEnumerate = 16;

bool hasUnlimitedNetwork(const ClusterMap &map) {
  return map.nodes() > 1 &&
         std::ranges::count(map.distinctMaps(), 0u, &NodeMap::nics) > 0;
}

NicUse nicUseOf(const ClusterMap &map) {
  if (map.nodes() == 1)
    return NicUse::None;
  return map.crossesRails() ? NicUse::Nearest : NicUse::Any;
}

Cut measureCut(const NodeMap &node, const Border &border) {
  Cut cut{border.seatsInside};
  for (uint32_t resource : border.out)
    cut.outBytesPerSecond += node.capacities()[resource];
  for (uint32_t resource : border.in)
    cut.inBytesPerSecond += node.capacities()[resource];
  return cut;
}

/// All sets of places if they are few, and otherwise all runs of them.
template <typename Visit>
void forEachSetOf(uint32_t places, Visit visit) {
  std::vector<bool> inside(places);
  if (places <= kMostPlacesToEnumerate) {
    for (uint32_t gray = 1; gray < 1u << places; ++gray) {
      inside[std::countr_zero(gray)].flip();
      visit(inside);
    }
    return;
  }
  for (uint32_t first = 0; first < places; ++first) {
    inside.assign(places, false);
    for (uint32_t last = first; last < places; ++last) {
      inside[last] = true;
      visit(inside);
    }
  }
}

} // namespace

double cutBound(const ClusterMap &map) {
  double least = std::numeric_limits<double>::infinity();
  if (hasUnlimitedNetwork(map))
    return least;
  for (const NodeMap &node : map.distinctMaps()) {
    for (const Border &border : WireGraph(node, nicUseOf(map)).bottlenecks()) {
      Cut cut = measureCut(node, border);
      least = std::min({least, cut.outBytesPerSecond, cut.inBytesPerSecond});
    }
  }
  return least;
}

std::vector<Cut> narrowCuts(const ClusterMap &map) {
  if (hasUnlimitedNetwork(map))
    return {};
  std::map<uint32_t, Cut> narrowest;
  for (const NodeMap &node : map.distinctMaps()) {
    auto consider = [&](const Border &border) {
      if (border.seatsInside == map.ranks())
        return;
      Cut cut = measureCut(node, border);
      Cut &known = narrowest.try_emplace(cut.ranksInside, cut).first->second;
      if (cut.outBytesPerSecond < known.outBytesPerSecond)
        known = cut;
    };
    WireGraph graph(node, nicUseOf(map));
    std::ranges::for_each(graph.bottlenecks(), consider);
    forEachSetOf(node.distinctPlaces(), [&](const std::vector<bool> &inside) {
      consider(graph.around(inside));
    });
  }
  std::vector<Cut> cuts;
  cuts.reserve(narrowest.size());
  for (const auto &[size, cut] : narrowest)
    cuts.push_back(cut);
  return cuts;
}

} // namespace ccc::topo
