// The search within one node, and the published figures.

#include "runtime/routing/Bounds.h"
#include "runtime/topology/Shipped.h"
#include "test/routing/Checker.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ccc::topo {
namespace {

using testing::ElementsAre;

/// How many rings' links cross each resource.
Ranks ringsOnResources(const ClusterMap &map, const RankOrders &orders) {
  Ranks crossed, counts(map.capacities().size());
  for (const Ranks &order : orders)
    for (uint32_t i = 0; i < order.size(); ++i)
      map.route(order[i], order[(i + 1) % order.size()], 0, crossed);
  for (uint32_t resource : crossed)
    ++counts[resource];
  return counts;
}

TEST(Search, ReachesTheCutBoundAsPublished) {
  std::ostringstream page;
  page << std::ifstream(CCC_CHANNELS_PAGE).rdbuf();
  for (std::string_view name : kShippedNodes) {
    std::ostringstream row;
    row << "| `" << name << "` |";
    for (uint32_t nodes : {1, 4}) {
      Cluster cluster = fullNodes(loadNode(std::string(name)), nodes);
      ClusterMap map(cluster, true, {});
      Assignment rings = checkedRings(map);
      EXPECT_DOUBLE_EQ(rings.bytesPerSecond, cutBound(map)) << name;
      row << " " << rings.orders.size() << " | " << rings.bytesPerSecond / kGB
          << " | " << cutBound(map) / kGB << " |";
    }
    EXPECT_TRUE(page.str().find(row.str()) != std::string::npos) << row.str();
  }
}

TEST(Search, PutsOneRingOnEachLinkEachWay) {
  for (auto [name, rings] : {std::pair("dgx-1", 6u), std::pair("mi300x", 7u)}) {
    Cluster cluster = fullNodes(loadNode(name));
    ClusterMap map(cluster, true, {});
    RankOrders orders = checkedRings(map).orders;
    EXPECT_EQ(orders.size(), rings);
    Ranks counts = ringsOnResources(map, orders);
    for (uint32_t i = 0; const Wire &wire : cluster.machines[0].wires)
      EXPECT_EQ(counts[i++], wire.kind >= WireKind::NvLink ? wire.count : 0);
  }
}

TEST(Search, NeedsRelaysToFillMi250x) {
  Cluster cluster = fullNodes(loadNode("mi250x"));
  ClusterMap map(cluster, true, {});
  const std::vector<Wire> &wires = cluster.machines[0].wires;
  Ranks counts = ringsOnResources(map, checkedRings(map).orders);
  for (uint32_t i = 0; i < wires.size(); ++i)
    if (wires[i].kind == WireKind::Xgmi && wires[i].count < 4)
      EXPECT_EQ(counts[i], 2 * wires[i].count);
  EXPECT_DOUBLE_EQ(checkedRings(map, 8).bytesPerSecond, 144 * kGB);

  // Every ring without a relay takes two or more of the 8 single links, each
  // way, that join odd GPUs. So those rings carry four links' worth at most.
  Ranks order = firstRanks(8);
  do {
    uint32_t relayed = 0, odd = 0;
    for (uint32_t from = order.back(); uint32_t to : order) {
      relayed += map.mapOf(0).between(from, to).medium != Medium::GpuLink;
      odd += from & to & 1;
      from = to;
    }
    ASSERT_TRUE(relayed > 0 || odd >= 2);
  } while (std::next_permutation(order.begin() + 1, order.end()));
}

TEST(Search, PutsTheWidestRingsFirst) {
  Cluster cluster = fullNodes(loadNode("dgx-1"));
  ClusterMap map(cluster, true, {});
  RankOrders prefix;
  std::vector<double> links;
  for (const Ranks &order : checkedRings(map).orders) {
    prefix.push_back(order);
    links.push_back(rateOfFlows(map, ringOf(8), prefix) / (20 * kGB));
  }
  EXPECT_THAT(links, ElementsAre(2, 4, 3, 4, 5, 6));
  // A third ring would be slower.
  EXPECT_EQ(checkedRings(map, 3).orders.size(), 2u);
}

TEST(Search, IsValidOnTheSharedFiles) {
  if (!std::filesystem::exists(CCC_SHARED_TOPOLOGIES))
    GTEST_SKIP() << CCC_SHARED_TOPOLOGIES " is absent";
  for (const auto &file :
       std::filesystem::directory_iterator(CCC_SHARED_TOPOLOGIES)) {
    SCOPED_TRACE(file.path());
    Topology machine = loadNode(file.path());
    if (machine.all(PartKind::Gpu).empty())
      continue;
    for (uint32_t nodes : {1, 2, 3}) {
      Cluster cluster = fullNodes(machine, nodes);
      ClusterMap map(cluster, true, {});
      Assignment rings = checkedRings(map);
      EXPECT_GE(rings.bytesPerSecond, (nodes < 3 ? 0.8 : 0.7) * cutBound(map));
      if (nodes == 2)
        EXPECT_EQ(railCrossings(map, rings.orders), 0u);
    }
  }
}

TEST(Search, KeepsTheOrderWhereNoneIsBetter) {
  Cluster h100 = fullNodes(loadNode("dgx-h100"));
  ClusterMap map(h100, true, {});
  for (const Pattern &pattern : {ringOf(8), hypercubeOf(8), Pattern{8}})
    EXPECT_THAT(checkedAssignment(map, pattern).orders,
                ElementsAre(firstRanks(8)));
  Cluster mesh = fullNodes(loadNode("dgx-1"));
  EXPECT_THAT(checkedAssignment({mesh, true, {}}, allPairsOf(8)).orders,
              ElementsAre(firstRanks(8)));
  // Its first ranks are not on its first CPU.
  Cluster hosts = fullNodes(loadNode("mi250x"));
  for (const Pattern &pattern : {ringOf(8), binaryTreeOf(8), hypercubeOf(8)})
    EXPECT_THAT(checkedAssignment({hosts, false, {}}, pattern).orders,
                ElementsAre(firstRanks(8)));
}

TEST(Search, GroupsRanksByNodeSocketAndCpu) {
  Topology machine = loadNode("dgx-1");
  machine.parts.push_back({.number = 2, .socket = 1});
  Ranks cpus = machine.all(PartKind::Cpu);
  machine.parts[cpus[0]].socket = 0;
  machine.parts[cpus[1]].socket = 1;
  Cluster cluster = Cluster::of(machine, 2, 2);
  cluster.seats = {{0, cpus[2]}, {1, cpus[0]}, {0, cpus[0]}, {0, cpus[1]},
                   {1, cpus[1]}, {0, cpus[2]}, {1, cpus[0]}};
  EXPECT_THAT(groupedOrder({cluster, false, {}}),
              ElementsAre(0, 5, 3, 2, 1, 6, 4));
}

TEST(Search, SharesOutTheInnerPositionsOfTrees) {
  for (const char *name : {"dgx-a100", "mi300x"}) {
    Cluster cluster = fullNodes(loadNode(name));
    ClusterMap map(cluster, true, {});
    // A tree has 14 flows, and each of the 8 GPUs sends at the cut bound.
    for (const Pattern &tree : {binaryTreeOf(8), binomialTreeOf(8)})
      EXPECT_DOUBLE_EQ(checkedAssignment(map, tree).bytesPerSecond,
                       cutBound(map) * 8 / 14);
  }
}

TEST(Search, BeatsTheGroupedOrderOnMeshes) {
  for (const char *name : {"dgx-1", "mi250x"}) {
    Cluster cluster = fullNodes(loadNode(name));
    ClusterMap map(cluster, true, {});
    for (const Pattern &pattern : {chainOf(8), binaryTreeOf(8), hypercubeOf(8)})
      EXPECT_GE(checkedAssignment(map, pattern).bytesPerSecond,
                1.5 * rateOfFlows(map, pattern, {firstRanks(8)}));
  }
}

TEST(Search, TakesSubsetsOfGpusAndSharedOnes) {
  Topology dgx = loadNode("dgx-1");
  for (const auto &[gpus, gigabytes] :
       std::vector<std::pair<Ranks, double>>{{{3}, INFINITY},
                                             {{3, 3}, INFINITY},
                                             {{0, 1}, 40},
                                             {{0, 5, 4}, 40},
                                             {{3, 1, 0, 2}, 80},
                                             {{0, 1, 0, 1, 0}, 40}}) {
    Cluster cluster = onGpus(dgx, {gpus});
    EXPECT_DOUBLE_EQ(checkedRings({cluster, true, {}}).bytesPerSecond,
                     gigabytes * kGB);
  }
  Cluster crowded = Cluster::of(dgx, 72, 1);
  EXPECT_DOUBLE_EQ(checkedRings({crowded, true, {}}).bytesPerSecond, 120 * kGB);
}

TEST(Search, FollowsThePeerDistance) {
  Cluster cluster = fullNodes(loadNode("dgx-1"));
  EXPECT_GE(checkedRings({cluster, true, {Distance::Linked}}).bytesPerSecond,
            120 * kGB);
  EXPECT_LE(checkedRings({cluster, true, {Distance::Same}}).bytesPerSecond,
            12 * kGB);
}

TEST(Search, IsRepeatableAndIgnoresTheOrderOfFlows) {
  Cluster cluster = fullNodes(loadNode("mi300x"));
  ClusterMap map(cluster, true, {});
  Pattern ring = ringOf(8), untidy = ring;
  std::ranges::reverse(untidy.flows);
  untidy.flows.insert(untidy.flows.end(), {{Flow::Kind::Within, 2, 2},
                                           {Flow::Kind::Within, 1, 5, 0},
                                           {Flow::Kind::Within, 1, 6, NAN},
                                           {Flow::Kind::Leaving, 90, 90}});
  EXPECT_EQ(assignChannels(map, untidy, 16).orders,
            assignChannels(map, ring, 16).orders);
  EXPECT_EQ(assignChannels(map, ring, 0).orders.size(), 1u);
  EXPECT_THAT(assignChannels(map, ringOf(5), 16).orders,
              ElementsAre(firstRanks(8)));
}

/// With one channel, and with at most two.
std::pair<double, double> ratesByBruteForce(const ClusterMap &map,
                                            const Pattern &pattern) {
  RankOrders all;
  Ranks order = firstRanks(map.ranks());
  double one = 0, two = 0;
  do {
    all.push_back(order);
    one = std::max(one, rateOfFlows(map, pattern, {order}));
    for (const Ranks &other : all)
      two = std::max(two, rateOfFlows(map, pattern, {order, other}));
  } while (std::ranges::next_permutation(order).found);
  return {one, two};
}

TEST(Search, MatchesBruteForceOnRandomNodes) {
  std::mt19937 random(5);
  for (uint32_t round = 0; round < 15; ++round) {
    SCOPED_TRACE(round);
    Cluster cluster = Cluster::of(randomNode(random, 3 + round % 2, 0), 4, 1);
    ClusterMap map(cluster, true, {});
    Pattern pattern = round % 3 ? Pattern{4} : ringOf(4);
    while (pattern.flows.size() < 4) {
      uint32_t from = random() % 4, to = (from + 1 + random() % 3) % 4;
      pattern.flows.push_back(
          {Flow::Kind::Within, from, to, 1.0 / (1 + random() % 3)});
    }
    auto [one, two] = ratesByBruteForce(map, pattern);
    EXPECT_FLOAT_EQ(checkedAssignment(map, pattern, 1).bytesPerSecond, one);
    Assignment found = checkedAssignment(map, pattern, 2);
    EXPECT_FLOAT_EQ(found.bytesPerSecond, two);
    EXPECT_EQ(found.orders.size(), two > one * 1.00001 ? 2u : 1u);
  }
}

} // namespace
} // namespace ccc::topo
