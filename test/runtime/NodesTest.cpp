// Jobs of several nodes, over TCP on loopback. The tests of groups and failures
// run across nodes too, through CCC_TEST_RANKS_IN_NODE.

#include "format/planner/Planner.h"
#include "test/runtime/Builtin.h"
#include "test/runtime/Traffic.h"

#include <numeric>
#include <random>

namespace ccc::test {
namespace {

using Layout = std::vector<int>;

/// One rank a node, even nodes, interleaved ones, and uneven ones.
std::vector<Layout> layouts() {
  if (isQuick())
    return {{0, 1}, {0, 0, 1, 1}, {0, 1, 1, 0, 1}};
  return {{0, 1},       {0, 1, 2},       {0, 0, 1, 1},
          {0, 1, 1, 1}, {0, 1, 1, 0, 1}, {0, 1, 2, 0, 1, 2}};
}

Layout apart(int ranks) {
  Layout layout(ranks);
  std::iota(layout.begin(), layout.end(), 0);
  return layout;
}

void onNodes(const Layout &layout, Options options, const CommBody &body) {
  SCOPED_TRACE(testing::PrintToString(layout));
  options.nodeOf = layout;
  onRanks(static_cast<int>(layout.size()), options, body);
}

/// Several tiles of the longest messages, and more than a socket holds.
constexpr uint64_t kLongCount = 1500007;

class AcrossNodes : public testing::TestWithParam<const Program *> {
protected:
  static const Program &program() { return *GetParam(); }

  /// Runs `body` on each of these layouts that the schedule applies to.
  static void onEach(const std::vector<Layout> &some, const CommBody &body) {
    bool ran = false;
    for (const Layout &layout : some) {
      Shape shape{.ranks = sizeOf(layout),
                  .nodeOf = {layout.begin(), layout.end()}};
      if (!applies(program(), shape).value())
        continue;
      ran = true;
      onNodes(layout, {.schedule = narrowed(program())}, body);
    }
    EXPECT_TRUE(ran) << "the schedule applies to none of the layouts";
  }
};

TEST_P(AcrossNodes, RunsOnEvenAndUnevenNodes) {
  std::vector<Layout> some;
  if (!isQuick())
    some = program().usesNodes ? layouts() : std::vector<Layout>{{0, 0, 1, 1}};
  some.push_back({0, 1, 1, 0, 2, 1});
  onEach(some, [](Comm &comm) {
    runAwkwardCases(comm, program().collective, isQuick() ? 17 : 11);
  });
}

class RepresentativeAcrossNodes : public AcrossNodes {};

TEST_P(RepresentativeAcrossNodes, TakesAwkwardCountsInEveryPlacement) {
  onEach(layouts(), [](Comm &comm) {
    runAwkwardCases(comm, program().collective, isQuick() ? 7 : 2);
  });
}

TEST_P(RepresentativeAcrossNodes, RunsWithOtherTunings) {
  ScopedVariable slices("CCC_SLICES", "3");
  ScopedVariable channels("CCC_CHANNELS", "2");
  onEach({{0, 0, 1, 1}, {0, 1, 0}}, [](Comm &comm) {
    runAwkwardCases(comm, program().collective, /*stride=*/11);
  });
}

// The others fill their sockets meanwhile, so what they have lent is still
// unsent when their rows come to overwrite it.
TEST_P(RepresentativeAcrossNodes, WaitsForALateRankInPlace) {
  if (isQuick())
    GTEST_SKIP() << "CCC_TEST_QUICK is set";
  onEach({{0, 1}, {0, 0, 1, 1}}, [](Comm &comm) {
    for (uint64_t count : {uint64_t{100}, kLongCount}) {
      CheckedCall call({.collective = program().collective,
                        .count = count,
                        .placement = Placement::InPlace},
                       comm);
      if (comm.rank == comm.ranks - 1)
        std::this_thread::sleep_for(20ms);
      ASSERT_TRUE(succeeds(call.issue(comm)));
      ASSERT_TRUE(call.verify());
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, AcrossNodes, testing::ValuesIn(builtinPrograms()),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, RepresentativeAcrossNodes,
                         testing::ValuesIn(representativePrograms()), nameOf);

TEST(Nodes, RunUnforcedSchedulesInAnyOrder) {
  for (const Layout &layout : layouts()) {
    std::vector<Case> cases;
    for (const CollectiveTraits &traits : kCollectives)
      std::ranges::copy(
          awkwardCases(traits.collective, static_cast<int>(layout.size())),
          std::back_inserter(cases));
    std::ranges::shuffle(cases, std::mt19937(layout.size()));
    cases.resize(cases.size() / (isQuick() ? 16 : 4));
    onNodes(layout, {}, [&](Comm &comm) {
      for (const Case &call : cases)
        ASSERT_TRUE(runs(comm, call));
    });
  }
}

TEST(Nodes, RunGuardsAndStagesOfAUsersBundle) {
  for (auto [schedule, collective] :
       {std::pair{"guarded", Collective::AllReduce},
        {"staged", Collective::AllReduce},
        {"guarded_alltoallv", Collective::AllToAllV}})
    onNodes({0, 0, 1, 1},
            {.schedule = schedule, .bundles = CCC_TEST_BUNDLES "/custom.cccb"},
            [&](Comm &comm) {
              for (uint64_t count : {0, 3, 200, 600, 70001})
                ASSERT_TRUE(runs(comm, {.collective = collective,
                                        .count = count,
                                        .placement = Placement::Mixed,
                                        .seed = count}));
            });
}

/// Only from the second round on are all links there from the start.
void exchangeWithAll(Comm &comm, const std::optional<Case> &collective) {
  for (int round = 0; round < 3; ++round) {
    Traffic traffic(comm);
    inGroup([&] {
      for (int peer = 0; peer < comm.ranks; ++peer) {
        traffic.receive(peer, 300001);
        traffic.send(peer, 300001);
      }
      if (collective)
        traffic.call(*collective);
    });
  }
}

// 1 MiB is four buffers.
TEST(Pool, ServesAnyNumberOfSendsAndReceives) {
  ScopedVariable pool("CCC_NET_POOL", "1");
  onNodes(apart(9), {}, [](Comm &comm) { exchangeWithAll(comm, {}); });
}

TEST(Pool, IsSharedByTheCollectivesAndTransfersOfAGroup) {
  ScopedVariable pool("CCC_NET_POOL", "4");
  onNodes(apart(9), {.schedule = "ring"}, [](Comm &comm) {
    exchangeWithAll(comm,
                    Case{.count = 300001, .placement = Placement::InPlace});
  });
}

// The message fits the sender's socket, but not the receiver's.
TEST(Nodes, DeliverWhatWasSentBeforeDestroyToALateRank) {
  onNodes(apart(2), {}, [](Comm &comm) {
    for (uint64_t bytes : {1, 600000}) {
      if (comm.rank == 1 && bytes > 1)
        std::this_thread::sleep_for(1300ms);
      Traffic traffic(comm);
      // To a socket that has been closed, it brings a reset.
      if (comm.rank == 1)
        traffic.send(0, 1);
      comm.rank == 0 ? traffic.send(1, bytes) : traffic.receive(0, bytes);
    }
  });
}

TEST(Pool, DoesNotGrowWithTheRanksOfAWindowedAlltoall) {
  ScopedVariable pool("CCC_NET_POOL", "4");
  for (int ranks : {4, isQuick() ? 9 : 20})
    onNodes(apart(ranks), {.schedule = "pairwise:window=2"}, [](Comm &comm) {
      for (Collective each : {Collective::AllToAll, Collective::AllToAllV})
        EXPECT_TRUE(runs(comm, {.collective = each,
                                .count = 70001,
                                .placement = Placement::Mixed}));
    });
}

TEST(Pool, ThatIsTooSmallIsAnErrorThatSaysWhatToDo) {
  ScopedVariable pool("CCC_NET_POOL", "4");
  onNodes(apart(9), {.schedule = "all_pairs"}, [](Comm &comm) {
    CheckedCall({.collective = Collective::AllToAll}, comm).issue(comm);
    comm.expectBroken(cccInvalidUsage,
                      AllOf(HasSubstr("cannot run all_pairs_alltoall"),
                            HasSubstr("raise CCC_NET_POOL")));
  });
}

void expectCreationToFail(const testing::Matcher<std::string> &message) {
  cccUniqueId id = newId();
  inThreads(2, [&](int rank) {
    cccComm_t comm = nullptr;
    EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank, {.nodeOf = {0, 1}}),
                      cccInvalidUsage, message));
  });
}

TEST(Transports, ThatNoRankHasAreNamedWithTheReason) {
  ScopedVariable transports("CCC_TRANSPORTS", " SHM, Plugin ");
  ScopedVariable plugin("CCC_NET_PLUGIN", "/nowhere/net.so");
  ScopedVariable quiet("CCC_LOG", "off");
  expectCreationToFail(AllOf(HasSubstr("no transport in CCC_TRANSPORTS works"),
                             HasSubstr("/nowhere/net.so")));
}

TEST(Transports, MustIncludeANetworkOne) {
  ScopedVariable transports("CCC_TRANSPORTS", "shm");
  expectCreationToFail(
      HasSubstr("2 nodes, but CCC_TRANSPORTS allows only shm"));
}

TEST(Transports, MustBeKnown) {
  ScopedVariable transports("CCC_TRANSPORTS", "shm,udp");
  expectCreationToFail(
      AllOf(HasSubstr("plugin, verbs, tcp, shm"), HasSubstr("not 'shm,udp'")));
}

} // namespace
} // namespace ccc::test
