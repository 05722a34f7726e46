#include "runtime/routing/Bounds.h"

#include "runtime/routing/WireGraph.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>
#include <set>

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

double narrowestOn(const NodeMap &node, uint32_t from, uint32_t to) {
  double least = std::numeric_limits<double>::infinity();
  for (uint32_t resource : node.between(from, to).resources)
    least = std::min(least, node.capacities()[resource]);
  return least;
}

/// What can leave each group of places that routes of `width` or more join.
std::vector<double> outOfGroups(const NodeMap &node, NicUse use, double width) {
  std::vector<uint32_t> groupOf(node.distinctPlaces());
  std::iota(groupOf.begin(), groupOf.end(), 0);
  for (uint32_t from = 0; from < node.seats(); ++from)
    for (uint32_t to = 0; to < from; ++to)
      if (uint32_t own = groupOf[node.placeOf(from)],
          other = groupOf[node.placeOf(to)];
          own != other && narrowestOn(node, from, to) >= width)
        std::ranges::replace(groupOf, own, other);
  WireGraph graph(node, use);
  std::vector<double> rates;
  for (uint32_t group : std::set(groupOf.begin(), groupOf.end())) {
    std::vector<bool> inside(groupOf.size());
    for (size_t place = 0; place < groupOf.size(); ++place)
      inside[place] = groupOf[place] == group;
    rates.push_back(measureCut(node, graph.around(inside)).outBytesPerSecond);
  }
  return rates;
}

} // namespace

double groupBound(const ClusterMap &map) {
  double least = std::numeric_limits<double>::infinity();
  if (hasUnlimitedNetwork(map))
    return least;
  std::map<const NodeMap *, uint32_t> copies;
  for (uint32_t node = 0; node < map.nodes(); ++node)
    ++copies[&map.mapOf(node)];
  std::set<double> widths;
  for (const NodeMap &node : map.distinctMaps())
    for (uint32_t from = 0; from < node.seats(); ++from)
      for (uint32_t to = 0; to <= from; ++to)
        widths.insert(narrowestOn(node, from, to));
  for (double width : widths) {
    double groups = 0, leaving = 0;
    for (const NodeMap &node : map.distinctMaps())
      for (double rate : outOfGroups(node, nicUseOf(map), width)) {
        groups += copies[&node];
        leaving += copies[&node] * rate;
      }
    if (groups > 1)
      least = std::min(least, leaving / (2 * (groups - 1)));
  }
  return least;
}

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
