// The search over several nodes: NICs, rails, and nodes that differ.

#include "runtime/routing/Bounds.h"
#include "runtime/topology/Shipped.h"
#include "test/routing/Checker.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace ccc::topo {
namespace {

void expectNearestNics(const ClusterMap &map, const RankOrders &orders) {
  for (uint32_t channel = 0; const Ranks &order : orders) {
    for (uint32_t from = order.back(); uint32_t to : order) {
      auto [out, in] = map.nicsOf(from, to, channel);
      if (map.nodeOf(from) != map.nodeOf(to))
        for (auto [rank, nic] : {std::pair(from, out), std::pair(to, in)})
          EXPECT_THAT(map.mapOf(map.nodeOf(rank)).nearestNics(map.seatOf(rank)),
                      testing::Contains(nic));
      from = to;
    }
    ++channel;
  }
}

void expectFullAlignedRings(const Cluster &cluster, const Policy &policy = {}) {
  ClusterMap map(cluster, true, policy);
  Assignment rings = checkedRings(map);
  EXPECT_DOUBLE_EQ(rings.bytesPerSecond, cutBound(map));
  EXPECT_EQ(railCrossings(map, rings.orders), 0u);
  expectNearestNics(map, rings.orders);
}

TEST(AcrossNodes, RingsFillAllNicsOnAlignedRails) {
  for (std::string_view name : kShippedNodes) {
    Topology machine = loadNode(std::string(name));
    for (uint32_t nodes : {2, 3, 6, 7}) {
      SCOPED_TRACE(testing::Message() << nodes << " of " << name);
      expectFullAlignedRings(fullNodes(machine, nodes),
                             {.crossesRails = nodes < 6});
    }
  }
}

TEST(AcrossNodes, RanksMayBeDealtRoundTheNodes) {
  Cluster blocks = fullNodes(loadNode("dgx-a100"), 3), dealt = blocks;
  for (uint32_t rank = 0; rank < 24; ++rank)
    dealt.seats[rank] = blocks.seats[rank % 3 * 8 + rank / 3];
  expectFullAlignedRings(dealt);
}

TEST(AcrossNodes, RanksMayShareGpus) {
  expectFullAlignedRings(Cluster::of(loadNode("dgx-a100"), 48, 3));
}

TEST(AcrossNodes, ManyNodesAlternateTwoLayouts) {
  Cluster cluster = fullNodes(loadNode("dgx-h100"), 512);
  ClusterMap map(cluster, true, {});
  Assignment rings = assignChannels(map, ringOf(8, 512), kManyChannels);
  EXPECT_DOUBLE_EQ(rings.bytesPerSecond, cutBound(map));
  for (const Ranks &order : rings.orders) {
    for (uint32_t i = 0; i < 8; ++i)
      EXPECT_EQ(order[15 - i], order[i] + 8);
    for (uint32_t i = 16; i < order.size(); ++i)
      ASSERT_EQ(order[i], order[i - 16] + 16);
  }
}

TEST(AcrossNodes, EqualPositionsTakeTheSameOrder) {
  Pattern leaders = ringOf(8);
  addAcrossNodes(leaders, 0, 0);
  Cluster cluster = fullNodes(loadNode("dgx-1"), 3);
  ClusterMap map(cluster, true, {});
  for (const auto &[pattern, flowsOut] :
       {std::pair(leaders, 1), std::pair(binaryTreeOf(8), 1),
        std::pair(hierarchyOf(8), 8), std::pair(allPairsOf(8), 64)}) {
    Assignment found = checkedAssignment(map, pattern);
    EXPECT_DOUBLE_EQ(found.bytesPerSecond * flowsOut, cutBound(map));
    for (const Ranks &order : found.orders)
      for (uint32_t i = 8; i < 24; ++i)
        EXPECT_EQ(order[i], order[i - 8] + 8);
  }
}

TEST(AcrossNodes, TwoRailsCannotCloseAnOddRing) {
  Cluster cluster = onGpus(loadNode("dgx-h100"), {{0, 1}, {0, 1}, {0, 1}});
  ClusterMap map(cluster, true, {});
  Assignment rings = checkedRings(map);
  EXPECT_DOUBLE_EQ(rings.bytesPerSecond, 2 * 48 * kGB);
  EXPECT_EQ(railCrossings(map, rings.orders), rings.orders.size());
  ClusterMap onRails(cluster, true, {.crossesRails = false});
  EXPECT_EQ(railCrossings(onRails, checkedRings(onRails).orders), 0u);
}

TEST(AcrossNodes, NodesMayDiffer) {
  Topology h100 = loadNode("dgx-h100");
  expectFullAlignedRings(
      onGpus(h100, {{0, 1, 2, 3}, {3, 1, 0, 2}, {2, 3, 0, 1}}));

  Cluster mixed = fullNodes(h100, 4);
  Cluster other = fullNodes(loadNode("mi300x"), 4);
  mixed.machines.push_back(other.machines[0]);
  mixed.nodes[1].machine = 1;
  std::copy_n(&other.seats[8], 8, &mixed.seats[8]);
  expectFullAlignedRings(mixed);

  // With half as many rails.
  other = fullNodes(loadNode("dgx-1"), 4);
  mixed.machines[1] = other.machines[0];
  std::copy_n(&other.seats[8], 8, &mixed.seats[8]);
  EXPECT_DOUBLE_EQ(checkedRings({mixed, true, {}}).bytesPerSecond, 48 * kGB);
}

TEST(AcrossNodes, EachNodeMayHaveItsOwnDescription) {
  Cluster cluster = fullNodes(loadNode("mi300x"), 100);
  cluster.machines.resize(100, Topology(cluster.machines[0]));
  for (uint32_t node = 0; node < 100; ++node)
    cluster.nodes[node].machine = node;
  expectFullAlignedRings(cluster);
}

TEST(AcrossNodes, AnUnevenNodeKeepsItsOrderAndCounts) {
  Cluster cluster =
      onGpus(loadNode("dgx-h100"), {firstRanks(8), firstRanks(8), {0, 1, 2}});
  ClusterMap map(cluster, true, {});
  Assignment rings = assignChannels(map, ringOf(8, 3), kManyChannels);
  EXPECT_DOUBLE_EQ(rings.bytesPerSecond, 48 * kGB);
  ASSERT_EQ(rings.orders.size(), 1u);
  const Ranks &order = rings.orders[0];
  EXPECT_THAT(order, testing::UnorderedElementsAreArray(firstRanks(19)));
  EXPECT_THAT(Ranks(order.begin() + 16, order.end()),
              testing::ElementsAre(16, 17, 18));
}

TEST(AcrossNodes, HostsMoveOnlyToReachIdleNics) {
  Topology machine = loadNode("dgx-1");
  // Ranks on one socket go round its two NICs in one order.
  Cluster near = onGpus(machine, {firstRanks(4), firstRanks(4)});
  EXPECT_THAT(checkedRings({near, false, {}}).orders,
              testing::ElementsAre(firstRanks(8), firstRanks(8)));

  Cluster spread = fullNodes(machine, 2);
  ClusterMap map(spread, false, {});
  EXPECT_THAT(checkedAssignment(map, hierarchyOf(8)).orders,
              testing::Each(firstRanks(16)));
  EXPECT_GE(checkedRings(map).bytesPerSecond,
            2 * rateOfFlows(map, ringOf(8, 2), {firstRanks(16)}));
}

TEST(AcrossNodes, RandomJobsAreValid) {
  std::mt19937 random(6);
  for (uint32_t round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    uint32_t seats = 1 + random() % 5, nodes = 2 + random() % 4;
    Cluster cluster =
        Cluster::of(randomNode(random, 4, round % 4), seats * nodes, nodes);
    ClusterMap map(cluster, round % 5,
                   {static_cast<Distance>(random() % 7),
                    static_cast<Distance>(random() % 7), random() % 2 == 0});
    checkedRings(map, 3);
  }
}

} // namespace
} // namespace ccc::topo
