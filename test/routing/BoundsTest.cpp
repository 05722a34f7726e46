#include "runtime/routing/Bounds.h"

#include "test/routing/Checker.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace ccc::topo {
namespace {

/// By the number of ranks inside, over all sets of the first node's parts.
std::map<uint32_t, double> cutsByBruteForce(const ClusterMap &map) {
  const NodeMap &node = map.mapOf(0);
  std::vector<Wire> wires = node.topology().wires;
  uint32_t network = sizeOf(node.topology().parts);
  for (uint32_t nic : node.topology().all(PartKind::Nic))
    wires.insert(wires.end(), {{nic, network}, {network, nic}});
  Ranks crossed;
  for (uint32_t from = 0; from < node.seats(); ++from)
    for (uint32_t to = 0; to < map.ranks(); ++to)
      for (uint32_t channel = 0; channel < node.nics() + 1; ++channel) {
        map.route(from, to, channel, crossed);
        map.route(to, from, channel, crossed);
      }
  std::erase_if(crossed, [&](uint32_t i) { return i >= wires.size(); });
  std::set<uint32_t> used(crossed.begin(), crossed.end());

  std::map<uint32_t, double> least;
  for (uint32_t set = 0; set < 1u << network; ++set) {
    uint32_t ranks = 0;
    for (uint32_t seat = 0; seat < node.seats(); ++seat)
      ranks += set >> node.partOf(seat) & 1;
    double out = 0;
    for (uint32_t i : used)
      if (set >> wires[i].from & ~(set >> wires[i].to) & 1)
        out += node.capacities()[i];
    if (ranks > 0 && ranks < map.ranks())
      least[ranks] = std::min(least.try_emplace(ranks, out).first->second, out);
  }
  return least;
}

TEST(Bounds, MatchBruteForce) {
  std::mt19937 random(2);
  for (uint32_t round = 0; round < 30; ++round) {
    SCOPED_TRACE(round);
    uint32_t nodes = 1 + round % 2, seats = 3 + round % 3;
    Cluster cluster =
        Cluster::of(randomNode(random, 4, 2), seats * nodes, nodes);
    ClusterMap map(cluster, true, {});
    std::map<uint32_t, double> found;
    double least = INFINITY;
    for (const Cut &cut : narrowCuts(map)) {
      found[cut.ranksInside] = cut.outBytesPerSecond;
      EXPECT_EQ(cut.inBytesPerSecond, cut.outBytesPerSecond);
      least = std::min(least, cut.outBytesPerSecond);
    }
    EXPECT_EQ(found, cutsByBruteForce(map));
    EXPECT_EQ(cutBound(map), least);
  }
}

TEST(Bounds, CountNoPciBesideNvLink) {
  Cluster cluster = fullNodes(loadNode("dgx-1"));
  std::vector<double> links;
  for (const Cut &cut : narrowCuts(ClusterMap(cluster, true, {})))
    links.push_back(cut.outBytesPerSecond / (20 * kGB));
  EXPECT_THAT(links, testing::ElementsAre(6, 8, 8, 6, 8, 8, 6));
  EXPECT_GT(cutBound(ClusterMap(cluster, true, {Distance::Linked})), 120 * kGB);
}

TEST(Bounds, SetWholeNodesAgainstTheNetwork) {
  Cluster cluster = fullNodes(loadNode("dgx-h100"), 4);
  ClusterMap map(cluster, true, {});
  Cut whole = narrowCuts(map).back();
  EXPECT_EQ(whole.ranksInside, 8u);
  EXPECT_EQ(whole.outBytesPerSecond, 8 * 48 * kGB);
  EXPECT_EQ(cutBound(map), whole.inBytesPerSecond);
}

TEST(Bounds, AreAbsentWhereNoWireIsCrossed) {
  std::mt19937 random(3);
  Topology node = randomNode(random, 3, 0);
  for (const Cluster &cluster :
       {onGpus(node, {{1}}), onGpus(node, {{1, 1}}), fullNodes(node, 2)}) {
    ClusterMap map(cluster, true, {});
    EXPECT_EQ(cutBound(map), INFINITY);
    EXPECT_THAT(narrowCuts(map), testing::IsEmpty());
  }
}

TEST(Bounds, KeepTheNarrowestCutOfALargeNode) {
  std::mt19937 random(4);
  Cluster cluster = fullNodes(randomNode(random, 24, 1));
  ClusterMap map(cluster, true, {});
  std::vector<Cut> cuts = narrowCuts(map);
  EXPECT_EQ(cuts.size(), 23u);
  EXPECT_EQ(
      std::ranges::min(cuts, {}, &Cut::outBytesPerSecond).outBytesPerSecond,
      cutBound(map));
}

} // namespace
} // namespace ccc::topo
