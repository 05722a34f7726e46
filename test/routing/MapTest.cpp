// The routes that NodeMap and ClusterMap give.

#include "test/routing/Checker.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>

namespace ccc::topo {
namespace {

Medium mediumOf(const Cluster &cluster, const Policy &policy, uint32_t from,
                uint32_t to) {
  ClusterMap map(cluster, true, policy);
  expectUnbroken(map, from, to, 0);
  Ranks crossed;
  return map.route(from, to, 0, crossed);
}

TEST(Routes, AllFollowWires) {
  std::mt19937 random(1);
  for (uint32_t round = 0; round < 32; ++round) {
    Cluster cluster = Cluster::of(randomNode(random, 4, round % 4), 10, 2);
    ClusterMap map(cluster, round % 5,
                   {static_cast<Distance>(random() % 7),
                    static_cast<Distance>(random() % 7), random() % 2 == 0});
    for (uint32_t from = 0; from < 10; ++from) {
      for (uint32_t to = 0; to < 10; ++to) {
        expectUnbroken(map, from, to, round);
        if (from / 5 == to / 5)
          continue;
        auto [out, in] = map.nicsOf(from, to, round);
        EXPECT_EQ(map.nicsOf(to, from, round), std::pair(in, out));
        EXPECT_TRUE(out == in || map.crossesRails());
      }
    }
  }
}

TEST(Routes, RelayWhereTheCubeMeshHasNoLink) {
  Cluster cluster = fullNodes(loadNode("dgx-1"));
  ClusterMap map(cluster, true, {});
  const NodeMap &node = map.mapOf(0);
  std::map<uint32_t, uint32_t> relayedOver;
  for (uint32_t from = 0; from < 8; ++from) {
    for (uint32_t to = 0; to < 8; ++to) {
      const Route &route = node.between(from, to);
      bool isLinked = from / 4 == to / 4 || from % 4 == to % 4;
      ASSERT_EQ(route.medium, from == to ? Medium::Memory
                              : isLinked ? Medium::GpuLink
                                         : Medium::Relayed);
      ASSERT_EQ(route.relay, node.between(to, from).relay);
      ASSERT_EQ(route.relay == kNone, isLinked);
      if (isLinked)
        continue;
      for (uint32_t wire : route.resources)
        ++relayedOver[wire];
      EXPECT_THAT(
          route.resources,
          testing::ElementsAre(node.between(from, route.relay).resources.at(0),
                               node.between(route.relay, to).resources.at(0)));
    }
  }
  for (auto [wire, routes] : relayedOver)
    EXPECT_LE(routes, 2 * node.topology().wires[wire].count);
}

TEST(Routes, RelayOnlyThroughTheJobsGpus) {
  Topology dgx = loadNode("dgx-1");
  EXPECT_EQ(mediumOf(onGpus(dgx, {{0, 5}}), {}, 0, 1), Medium::PeerPci);
  Cluster cluster = onGpus(dgx, {{0, 5, 4}});
  EXPECT_EQ(ClusterMap(cluster, true, {}).mapOf(0).between(0, 1).relay, 2u);
}

TEST(Routes, KeepToThePeerDistance) {
  Topology dgx = loadNode("dgx-1");
  Cluster all = fullNodes(dgx), apart = onGpus(dgx, {{0, 5}});
  EXPECT_EQ(mediumOf(all, {Distance::Same}, 0, 1), Medium::ThroughHost);
  EXPECT_EQ(mediumOf(all, {Distance::Linked}, 0, 1), Medium::GpuLink);
  EXPECT_EQ(mediumOf(all, {Distance::Linked}, 0, 5), Medium::ThroughHost);
  EXPECT_EQ(mediumOf(all, {Distance::Relayed}, 0, 5), Medium::Relayed);
  EXPECT_EQ(mediumOf(apart, {Distance::OneCpu}, 0, 1), Medium::ThroughHost);
  EXPECT_EQ(mediumOf(onGpus(dgx, {{3, 3}}), {Distance::Same}, 0, 1),
            Medium::Memory);
}

TEST(Routes, KeepToTheGpuDirectDistance) {
  Cluster cluster = fullNodes(loadNode("dgx-h100"), 2);
  EXPECT_EQ(mediumOf(cluster, {}, 0, 15), Medium::Network);
  EXPECT_EQ(mediumOf(cluster, {.gpuDirect = Distance::Same}, 0, 15),
            Medium::StagedNetwork);
  // On rank 0's rail, rank 15's NIC is on the other socket.
  Policy onRails{.crossesRails = false};
  EXPECT_EQ(mediumOf(cluster, onRails, 0, 15), Medium::StagedNetwork);
  onRails.gpuDirect = Distance::AcrossCpus;
  EXPECT_EQ(mediumOf(cluster, onRails, 0, 15), Medium::Network);
  for (Part &part : cluster.machines[0].parts)
    part.gpuDirect = part.kind == PartKind::Gpu;
  EXPECT_EQ(mediumOf(cluster, {}, 0, 8), Medium::StagedNetwork);
}

TEST(Routes, SpreadSeatsAndChannelsOverTheNearestNics) {
  Cluster cluster = fullNodes(loadNode("dgx-a100"), 2);
  ClusterMap map(cluster, true, {});
  EXPECT_EQ(map.distinctMaps().size(), 1u);
  const NodeMap &node = map.mapOf(1);
  std::set<uint32_t> used;
  for (uint32_t seat = 0; seat < 8; ++seat) {
    used.insert(node.nicOf(seat, 0));
    EXPECT_THAT(node.nearestNics(seat),
                testing::UnorderedElementsAre(node.nicOf(seat, 0),
                                              node.nicOf(seat, 1)));
  }
  EXPECT_EQ(used.size(), 8u);
}

} // namespace
} // namespace ccc::topo
