// What the ranks of real jobs learn of machines and devices that are made up,
// and the routes that follow.

#include "runtime/geography/Geography.h"
#include "runtime/geography/MachineCodec.h"
#include "runtime/gpu/Reach.h"
#include "runtime/network/BusId.h"
#include "runtime/topology/Shipped.h"
#include "runtime/topology/Speeds.h"
#include "test/bootstrap/Ranks.h"
#include "test/geography/TopologyFile.h"

namespace ccc::test {
namespace {

using testing::ElementsAre;
using topo::Distance;
using topo::Medium;
using topo::PartKind;

struct Member {
  int node = 0;
  std::string cpus = cpuXml(0, "f");
  int board = -1;
  std::vector<std::string> nics;
  uint32_t core = 0;
};

Equipment equipmentOf(const Member &member, TransportKind transport) {
  Equipment equipment{.cores = CoreSet().set(member.core)};
  if (member.board >= 0)
    equipment.gpu = {
        .kind = PartKind::Gpu, .busId = busOf(member.board), .gpuDirect = true};
  if (!member.nics.empty())
    equipment.transport = transport;
  for (const std::string &name : member.nics)
    equipment.nics.push_back({.kind = PartKind::Nic,
                              .name = name,
                              .gpuDirect = true,
                              .bytesPerSecond = 5e9});
  return equipment;
}

using Outcomes = std::vector<Result<std::unique_ptr<Geography>>>;

Outcomes trySurvey(const std::vector<Member> &members, topo::Policy policy = {},
                   TransportKind transport = TransportKind::Verbs) {
  Outcomes outcomes(members.size());
  JoinRequest shared = requestFor(sizeOf(members));
  shared.interfaces = "=lo";
  inThreads(sizeOf(members), [&](uint32_t rank) {
    TopologyFile file(members[rank].cpus);
    JoinRequest request = shared;
    request.node = concat("node ", members[rank].node);
    outcomes[rank] = Geography::survey(
        *join(request, rank),
        {.timeout = kPatience, .topologyFile = file.path, .routing = policy},
        equipmentOf(members[rank], transport));
  });
  return outcomes;
}

std::string summarise(const topo::Cluster &cluster) {
  std::string text = commaSeparated(cluster.threadsOf);
  for (const topo::Topology &machine : cluster.machines)
    text += topo::encodeLayout(machine);
  for (auto [machine, host] : cluster.nodes)
    text += concat(' ', machine, ' ', host);
  for (auto [node, cpu, gpu] : cluster.seats)
    text += concat(' ', node, ' ', cpu, ' ', gpu);
  return text;
}

/// Also checks that all ranks hold the same.
std::vector<std::unique_ptr<Geography>>
survey(const std::vector<Member> &members, topo::Policy policy = {},
       TransportKind transport = TransportKind::Verbs) {
  std::vector<std::unique_ptr<Geography>> all;
  for (auto &outcome : trySurvey(members, policy, transport)) {
    if (!outcome)
      throw std::runtime_error(outcome.error().message);
    all.push_back(std::move(*outcome));
    EXPECT_EQ(summarise(all.back()->cluster()), summarise(all[0]->cluster()));
  }
  return all;
}

Medium mediumOf(const Geography &geography, uint32_t from, uint32_t to) {
  std::vector<uint32_t> resources;
  return geography.map(true).route(from, to, 0, resources);
}

/// Each CPU has two threads, and a switch with a GPU and a NIC.
std::string twoSockets(std::string_view ofB = "") {
  return cpuXml(0, "3", switchXml(0, gpuXml(0) + slotXml(0, nicXml("a")))) +
         cpuXml(1, "c", switchXml(1, gpuXml(1) + slotXml(1, nicXml("b", ofB))));
}

TEST(Survey, SeatsRanksByTheirCoresAndGpus) {
  auto all = survey({{0, twoSockets(), 1, {}, 3},
                     {0, twoSockets(), 0, {}, 0},
                     {0, twoSockets(), -1, {}, 3}});
  const topo::Cluster &cluster = all[0]->cluster();
  const topo::Topology &machine = cluster.machines.at(0);
  EXPECT_EQ(machine.parts[cluster.seats[0].cpu].number, 1);
  EXPECT_EQ(machine.parts[cluster.seats[1].cpu].number, 0);
  EXPECT_EQ(machine.parts[cluster.seats[0].gpu].busId, busOf(1));
  EXPECT_EQ(all[0]->firstWithoutGpu(), 2U);
  EXPECT_THAT(cluster.threadsOf, ElementsAre(2));
  EXPECT_THAT(machine.all(PartKind::Nic), ElementsAre());
}

TEST(Survey, TellsMachinesApartOnlyByTheirLayout) {
  auto all = survey({{0, cpuXml(0, "3", gpuXml(0)), 0, {"a"}},
                     {1, twoSockets(), 1, {"a", "b"}},
                     {2, cpuXml(0, "c", gpuXml(5)), 5, {"z"}, 2}});
  const topo::Cluster &cluster = all[2]->cluster();
  ASSERT_EQ(cluster.machines.size(), 2U);
  EXPECT_EQ(cluster.nodes[2].machine, cluster.nodes[0].machine);
  EXPECT_EQ(cluster.machines[1].parts[cluster.seats[1].gpu].busId, busOf(1));
  EXPECT_EQ(cluster.nodes[2].host, 0U);
  EXPECT_THAT(cluster.threadsOf, ElementsAre(2));
}

TEST(Survey, MergesWhatContainersSee) {
  // The first two have the same layout, and their GPUs the same index.
  auto all = survey({{0, cpuXml(0, "1", gpuXml(0, {1}) + gpuXml(1)), 0},
                     {0, cpuXml(0, "2", gpuXml(2, {1}) + gpuXml(1)), 2, {}, 1},
                     {0, cpuXml(0, "4", gpuXml(1)), 1, {}, 2}});
  EXPECT_EQ(all[0]->cluster().machines.at(0).all(PartKind::Gpu).size(), 3U);
  EXPECT_EQ(mediumOf(*all[0], 1, 2), Medium::GpuLink);
  EXPECT_EQ(mediumOf(*all[0], 0, 1), Medium::Relayed);
}

TEST(Survey, LeavesAGpuOfUnknownPlaceToItsDriver) {
  std::string bare = cpuXml(0, "f");
  std::vector<Member> members = {
      {0, bare, 0, {"a"}}, {0, bare, 1, {"a"}}, {1, bare, 0, {"a"}}};
  auto all = survey(members, {.peerAccess = Distance::Linked});
  EXPECT_EQ(mediumOf(*all[0], 0, 1), Medium::PeerPci);
  EXPECT_EQ(mediumOf(*all[0], 0, 2), Medium::Network);
  all[0]->stageNetworkTraffic();
  EXPECT_EQ(mediumOf(*all[0], 0, 2), Medium::StagedNetwork);

  all = survey(members, {Distance::Same, Distance::Same});
  EXPECT_EQ(mediumOf(*all[0], 0, 1), Medium::ThroughHost);
  EXPECT_FALSE(all[0]->checkGpuDirect());
}

TEST(Survey, TellsAllRanksOfOneBadFile) {
  for (int node : {0, 1})
    for (auto &outcome : trySurvey({{}, {node, "<cpu"}, {}}))
      expectError(outcome, cccInvalidArgument,
                  testing::ContainsRegex(
                      "rank 1 .*CCC_TOPO_FILE: .*ccc-text-[-0-9]+:1:[0-9]+: "));
}

TEST(Survey, EndsIfARankAbortsInstead) {
  JoinRequest request = requestFor(2);
  inThreads(2, [&](uint32_t rank) {
    std::unique_ptr<Job> job = join(request, rank);
    if (rank == 1)
      job->abort();
    else
      expectError(Geography::survey(*job, {.timeout = kPatience}, {}),
                  cccRemoteError, HasSubstr("aborted"));
  });
}

TEST(Nics, AreTheTransportsAtTheFilesSpeed) {
  std::string cpus = twoSockets("speed='400000'");
  auto all = survey({{0, cpus, -1, {"b:1", "c", "a"}}, {1, cpus, -1, {"a"}}});
  const topo::Topology &machine = all[0]->cluster().machines[0];
  std::vector<std::tuple<std::string, int, double>> found;
  for (uint32_t nic : machine.all(PartKind::Nic))
    found.emplace_back(machine.parts[nic].name,
                       machine.parts[machine.cpuOf(nic)].number,
                       machine.parts[nic].bytesPerSecond);
  EXPECT_THAT(found,
              ElementsAre(std::tuple("b:1", 1, topo::portSpeed(400'000)),
                          std::tuple("c", 0, 5e9), std::tuple("a", 0, 5e9)));
  EXPECT_EQ(all[0]->map(false).mapOf(1).nics(), 1U);
}

TEST(Nics, AreNoneForTcpWithinANamespace) {
  auto all = survey({{0, twoSockets(), 0, {"a"}},
                     {0, twoSockets(), 5, {"a"}},
                     {1, twoSockets(), 1, {"a"}}},
                    {}, TransportKind::Tcp);
  const topo::NodeMap &node = all[0]->map(true).mapOf(0);
  EXPECT_EQ(node.nics(), 0U);
  EXPECT_EQ(node.topology().parts.at(node.partOf(1)).busId, busOf(5));
  EXPECT_EQ(all[0]->railTo(2, 1, false), 0U);
}

TEST(Nics, AreTheNearestAtEachEnd) {
  std::vector<Member> members = {{0, twoSockets(), 1, {"a", "b"}, 0},
                                 {1, twoSockets(), 0, {"a", "b"}, 2}};
  auto all = survey(members);
  for (uint32_t channel : {0, 1})
    for (uint32_t rank : {0, 1}) {
      EXPECT_EQ(all[rank]->railTo(1 - rank, channel, false), rank);
      EXPECT_EQ(all[rank]->railTo(1 - rank, channel, true), 1 - rank);
      EXPECT_TRUE(all[rank]->checkGpuDirect());
    }
  all = survey(members, {.crossesRails = false});
  EXPECT_EQ(all[1]->railTo(0, 0, true), 1U);
  expectError(all[1]->checkGpuDirect(), cccInvalidUsage,
              HasSubstr("to b is SYS, and CCC_GPU_DIRECT_DISTANCE is PXB"));
}

TEST(Nics, TakeTurnsIfEquallyNear) {
  Member first{.nics = {"a", "b", "c"}}, second{.node = 1, .nics = first.nics};
  auto all = survey({first, first, second, second});
  for (uint32_t low : {0, 1})
    for (uint32_t high : {2, 3})
      for (uint32_t channel = 0; channel < 4; ++channel) {
        EXPECT_EQ(all[low]->railTo(high, channel, false), (channel + low) % 3);
        EXPECT_EQ(all[high]->railTo(low, channel, false), (channel + low) % 3);
      }
}

TEST(Nics, MayBeDealtOutToRanks) {
  auto all = survey({{0, twoSockets(), 0, {"a"}},
                     {0, twoSockets(), 1, {"b"}},
                     {1, twoSockets("gdr='0'"), 1, {"b"}}});
  EXPECT_EQ(all[1]->map(true).nicsOf(1, 2, 0).first, 1U);
  EXPECT_EQ(all[1]->railTo(2, 0, true), 0U);
  EXPECT_TRUE(all[1]->checkGpuDirect());
  expectError(all[2]->checkGpuDirect(), cccInvalidUsage,
              HasSubstr("gives b no GPUDirect"));
}

TEST(Nics, HaveTheLastBusIdOfTheirPath) {
  EXPECT_EQ(net::busIdInPath("/no/devices/pci0000:3a/0000:3a:00.0/0000:3B:00.1/"
                             "infiniband/mlx5_1"),
            "0000:3b:00.1");
  EXPECT_EQ(net::busIdInPath("/no/devices/virtual/infiniband/rxe0"), "");
  EXPECT_EQ(net::busIdInPath(""), "");
}

TEST(MachineCodec, KeepsAMachineAndRefusesOneCutShort) {
  std::string bytes = encodeMachine(topo::loadTopology("dgx-1").value());
  EXPECT_EQ(encodeMachine(topo::decodeMachine(bytes).value()), bytes);
  for (size_t length : {size_t{0}, size_t{100}, bytes.size() - 1})
    EXPECT_FALSE(topo::decodeMachine(bytes.substr(0, length)));
}

TEST(MachineCodec, RefusesAMachineThatCannotBe) {
  using topo::Part, topo::PartKind;
  auto isTaken = [](std::vector<Part> parts) {
    return topo::decodeMachine(topo::encodeMachine({"", std::move(parts)}))
        .has_value();
  };
  Part cpu, gpu{.kind = PartKind::Gpu, .parent = 0};
  EXPECT_TRUE(isTaken({cpu, gpu}));
  EXPECT_FALSE(isTaken({}));
  EXPECT_FALSE(isTaken({cpu, {.kind = PartKind::Gpu}}));
  EXPECT_FALSE(isTaken({cpu, {.kind = PartKind::PciSwitch, .parent = 1}}));
  EXPECT_FALSE(isTaken({cpu, gpu, {.kind = PartKind::Nic, .parent = 1}}));
  EXPECT_FALSE(isTaken({{.bytesPerSecond = -1}}));

  std::string bytes = topo::encodeMachine({"", {cpu}});
  char &gpuDirect = bytes[bytes.size() - sizeof(double) - 1];
  gpuDirect = 1;
  EXPECT_TRUE(topo::decodeMachine(bytes).value().parts[0].gpuDirect);
  gpuDirect = 65;
  EXPECT_FALSE(topo::decodeMachine(bytes));
}

/// Eight ranks of a DGX-1, whose drivers allow what `allows` does.
class CubeMesh : public testing::Test {
protected:
  Reaches reachesIf(const std::function<bool(uint32_t, uint32_t)> &allows) {
    std::vector<std::vector<Reach>> table(8);
    for (uint32_t from = 0; from < 8; ++from)
      for (uint32_t to = 0; to < 8; ++to)
        table[from].push_back(
            from == to || (needsPeerAccess(map, from, to) && allows(from, to))
                ? Reach::MappedWithWholeLines
                : Reach::NotAtAll);
    return {map, table};
  }

  topo::Cluster cluster =
      topo::Cluster::of(topo::loadTopology("dgx-1").value(), 8, 1);
  topo::ClusterMap map{cluster, true, {}};
  Facts facts{.linkBytes = 1200, .lends = true};
};

TEST_F(CubeMesh, RelaysNeedRoomAndLendNothing) {
  Reaches reaches = reachesIf([](uint32_t, uint32_t) { return true; });
  EXPECT_EQ(reaches.holderOf(0, 1), 1U);
  EXPECT_THAT(reaches.holderOf(0, 5), testing::AnyOf(1U, 4U));
  EXPECT_FALSE(reaches.findLimit());
  reaches.restrict(facts);
  EXPECT_TRUE(facts.keepsLinesWhole);
  EXPECT_FALSE(facts.lends || facts.throughHost);
  EXPECT_EQ(facts.linkBytes, 600U);
}

TEST_F(CubeMesh, WhatDriversRefuseGoesThroughTheHost) {
  Reaches reaches = reachesIf([](uint32_t from, uint32_t) { return from < 2; });
  EXPECT_EQ(reaches.holderOf(0, 1), 1U);
  EXPECT_EQ(reaches.holderOf(0, 2), kNone);
  EXPECT_EQ(reaches.holderOf(0, 5), kNone);
  EXPECT_EQ(reaches.findLimit(), Distance::Linked);
  reaches.restrict(facts);
  EXPECT_TRUE(facts.throughHost);
  EXPECT_FALSE(facts.lends || facts.keepsLinesWhole);
}

} // namespace
} // namespace ccc::test
