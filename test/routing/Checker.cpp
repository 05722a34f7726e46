#include "test/routing/Checker.h"

#include "runtime/routing/Bounds.h"
#include "runtime/topology/Shipped.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace ccc::topo {
namespace {

double rateOfLoads(const ClusterMap &map, const std::vector<double> &loads,
                   size_t channels) {
  double rate = INFINITY;
  for (size_t i = 0; i < loads.size(); ++i)
    if (loads[i] > 0)
      rate = std::min(rate, map.capacities()[i] / (loads[i] / channels));
  return rate;
}

void expectSameRate(double claimed, double real) {
  if (std::isinf(real))
    EXPECT_EQ(claimed, real);
  else
    EXPECT_NEAR(claimed, real, real * 1e-9);
}

void expectNodeByNode(const ClusterMap &map, const RankOrders &orders,
                      uint32_t mostChannels) {
  EXPECT_GE(orders.size(), 1u);
  EXPECT_LE(orders.size(), mostChannels);
  for (Ranks order : orders) {
    EXPECT_TRUE(std::ranges::is_sorted(
        order, {}, [&](uint32_t rank) { return map.nodeOf(rank); }));
    std::ranges::sort(order);
    EXPECT_EQ(order, firstRanks(map.ranks()));
  }
}

} // namespace

Topology loadNode(const std::string &nameOrPath) {
  return loadTopology(nameOrPath).value();
}

Topology randomNode(std::mt19937 &random, uint32_t gpus, uint32_t nics) {
  Topology node;
  auto width = [&] { return 6 * kGB * (1 + random() % 3); };
  auto add = [&](PartKind kind, uint32_t parent, int32_t number) {
    if (parent != kNone)
      node.join({parent, sizeOf(node.parts), WireKind::Pci, 1, width()});
    node.parts.push_back({.kind = kind,
                          .parent = parent,
                          .number = number,
                          .socket = number,
                          .gpuDirect = true,
                          .bytesPerSecond = width()});
  };
  for (int32_t cpu : {0, 1})
    add(PartKind::Cpu, kNone, cpu);
  node.join({0, 1, WireKind::BetweenCpus, 1, width()});
  for (uint32_t cpu : {0, 1})
    add(PartKind::PciSwitch, cpu, -1);
  for (uint32_t gpu = 0; gpu < gpus; ++gpu) {
    add(PartKind::Gpu, random() % 4, gpu);
    for (uint32_t other = 0; other < gpu; ++other)
      if (uint32_t links = random() % 3)
        node.join(
            {4 + other, 4 + gpu, WireKind::Xgmi, links, links * 20 * kGB});
  }
  for (uint32_t nic = 0; nic < nics; ++nic)
    add(PartKind::Nic, random() % 4, nic);
  return node;
}

Cluster fullNodes(const Topology &machine, uint32_t nodes) {
  return Cluster::of(machine, sizeOf(machine.all(PartKind::Gpu)) * nodes,
                     nodes);
}

Cluster onGpus(const Topology &machine, const RankOrders &gpusOfNodes) {
  Cluster cluster = fullNodes(machine, sizeOf(gpusOfNodes));
  cluster.seats.clear();
  Ranks gpus = machine.all(PartKind::Gpu);
  for (uint32_t node = 0; node < gpusOfNodes.size(); ++node)
    for (uint32_t gpu : gpusOfNodes[node])
      cluster.seats.push_back({node, machine.cpuOf(gpus[gpu]), gpus[gpu]});
  return cluster;
}

Ranks firstRanks(uint32_t count) {
  Ranks ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

double rateOfFlows(const ClusterMap &map, const Pattern &pattern,
                   const RankOrders &orders) {
  std::vector<double> loads(map.capacities().size());
  Ranks crossed;
  for (uint32_t channel = 0; channel < orders.size(); ++channel) {
    for (uint32_t first = 0; first < map.ranks(); first += pattern.positions) {
      for (const Flow &flow : pattern.flows) {
        // In all these tests, what enters a node is what leaves the one before.
        bool leaves = flow.kind == Flow::Kind::Leaving;
        if (flow.kind == Flow::Kind::Entering || (leaves && map.nodes() == 1))
          continue;
        uint32_t to = first + flow.to + (leaves ? pattern.positions : 0);
        crossed.clear();
        map.route(orders[channel][first + flow.from],
                  orders[channel][to % map.ranks()], channel, crossed);
        for (uint32_t resource : crossed)
          loads[resource] += flow.weight;
      }
    }
  }
  return rateOfLoads(map, loads, orders.size());
}

uint32_t railCrossings(const ClusterMap &map, const RankOrders &orders) {
  uint32_t crossings = 0;
  for (uint32_t channel = 0; channel < orders.size(); ++channel) {
    for (uint32_t from = orders[channel].back();
         uint32_t to : orders[channel]) {
      auto [out, in] = map.nicsOf(from, to, channel);
      crossings += map.nodeOf(from) != map.nodeOf(to) && out != in;
      from = to;
    }
  }
  return crossings;
}

void expectUnbroken(const ClusterMap &map, uint32_t from, uint32_t to,
                    uint32_t channel) {
  Ranks crossed;
  map.route(from, to, channel, crossed);
  uint32_t node = map.nodeOf(from);
  if (node != map.nodeOf(to) &&
      !(map.mapOf(node).nics() && map.mapOf(map.nodeOf(to)).nics())) {
    EXPECT_TRUE(crossed.empty());
    return;
  }
  // The network is kNone.
  uint32_t at = map.mapOf(node).partOf(map.seatOf(from));
  for (uint32_t resource : crossed) {
    const Topology &machine = map.mapOf(node).topology();
    uint32_t index = resource - map.firstResourceOf(node);
    if (index < machine.wires.size()) {
      ASSERT_EQ(machine.wires[index].from, at);
      ASSERT_EQ(machine.wires[index].bytesPerSecond,
                map.capacities()[resource]);
      at = machine.wires[index].to;
      continue;
    }
    uint32_t port = index - sizeOf(machine.wires);
    uint32_t nic = machine.all(PartKind::Nic).at(port / 2);
    ASSERT_EQ(at, port % 2 ? kNone : nic);
    ASSERT_EQ(machine.parts[nic].bytesPerSecond, map.capacities()[resource]);
    at = port % 2 ? nic : kNone;
    node = map.nodeOf(to);
  }
  EXPECT_EQ(node, map.nodeOf(to));
  EXPECT_EQ(at, map.mapOf(node).partOf(map.seatOf(to)));
}

Assignment checkedAssignment(const ClusterMap &map, const Pattern &pattern,
                             uint32_t mostChannels) {
  Assignment found = assignChannels(map, pattern, mostChannels);
  expectNodeByNode(map, found.orders, mostChannels);
  expectSameRate(found.bytesPerSecond, rateOfFlows(map, pattern, found.orders));
  EXPECT_GE(found.bytesPerSecond * (1 + 1e-6),
            rateOfFlows(map, pattern, {groupedOrder(map)}));
  return found;
}

Assignment checkedRings(const ClusterMap &map, uint32_t mostChannels) {
  Assignment found = checkedAssignment(
      map, ringOf(map.ranks() / map.nodes(), map.nodes()), mostChannels);
  for (uint32_t channel = 0; const Ranks &order : found.orders) {
    for (uint32_t from = order.back(); uint32_t to : order)
      expectUnbroken(map, std::exchange(from, to), to, channel);
    ++channel;
  }
  EXPECT_LE(found.bytesPerSecond, cutBound(map) * (1 + 1e-9));
  return found;
}

} // namespace ccc::topo
