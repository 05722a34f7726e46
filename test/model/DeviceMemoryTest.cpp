// What the choices for real GPUs, which no emulated run makes, take of their
// memory.

#include "format/kernel/Wire.h"
#include "format/planner/Planner.h"
#include "test/model/DescribedJob.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace ccc::model {
namespace {

constexpr uint64_t kArenaBytes = 256 << 20;

/// What one rank has carved after calls of every kind and length.
class ArenaUse {
public:
  explicit ArenaUse(const Facts &facts) : facts(facts) {}

  void addCalls(DescribedJob &job, const CollectiveTraits &traits) {
    for (uint32_t root = 0; root < (traits.rooted() ? facts.ranks : 1); ++root)
      for (uint64_t bytes = 64; bytes <= 1U << 30; bytes *= 2)
        if (Choice choice =
                job.selector.choose({traits.collective, root, bytes}).value();
            seen.emplace(choice, root).second)
          addCall(choice, job.selector.shapeOf(choice, root));
  }

  uint64_t bytes() const {
    Slots slots = facts.slotsFor(Protocol::Simple, 1, 1);
    uint64_t total = uint64_t{facts.ranks - 1} * slots.count * slots.bytes *
                     facts.channelsForTransfer(1U << 30);
    for (const auto &[key, linkBytes] : links)
      total += linkBytes;
    return total + scratch;
  }

private:
  void addCall(const Choice &choice, const Shape &shape) {
    uint64_t shapeScratch = 0;
    for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
      Plan plan = *makePlan(choice.candidate->program(), shape, 0, channel);
      shapeScratch += addPlan(plan, channel);
    }
    if (shapeScratch > largestScratch)
      scratch += largestScratch = shapeScratch;
  }

  /// Returns its scratch.
  uint64_t addPlan(const Plan &plan, uint32_t channel) {
    for (const LinkEnd &end : plan.links) {
      Slots slots = facts.slotsFor(end.protocol, plan.width, plan.slices + 1);
      if (end.direction == Direction::Receive)
        links[{end, channel, slots.bytes}] =
            uint64_t{slots.count} * (slots.bytes + kernel::kHeaderBytes);
    }
    return plan.scratchExtents.size() * plan.slices *
           kernel::longestSlice(plan.fit,
                                facts.slotsFor(plan.fit, plan.width, 1).bytes,
                                plan.width);
  }

  Facts facts;
  std::set<std::pair<Choice, uint32_t>> seen;
  std::map<std::tuple<LinkEnd, uint32_t, uint32_t>, uint64_t> links;
  uint64_t scratch = 0, largestScratch = 0;
};

TEST(DeviceMemory, AllBuiltinCallsFitTheDefaultArenaTogether) {
  struct Node {
    const char *name;
    uint32_t ranks;
    topo::Distance peerAccess = topo::Distance::AcrossCpus;
  };
  for (auto [name, ranks, peerAccess] : {Node{"dgx-h100", 2},
                                         {"dgx-h100", 3},
                                         {"dgx-h100", 4},
                                         {"dgx-h100", 8},
                                         {"dgx-h100", 24},
                                         {"dgx-h100", 8, topo::Distance::Same},
                                         {"dgx-1", 8},
                                         {"mi300x", 8}}) {
    Settings settings = defaultSettings();
    settings.routing.peerAccess = peerAccess;
    topo::Cluster cluster =
        topo::Cluster::of(topo::loadTopology(name).value(), ranks, 1);
    Facts facts = assumeFacts({cluster, true, settings.routing}, settings);
    facts.blocks = 264;
    DescribedJob job(cluster, settings, std::nullopt, facts);
    ArenaUse use(facts);
    for (const CollectiveTraits &traits : kCollectives)
      use.addCalls(job, traits);
    // The rest is for tables and the work of large groups.
    EXPECT_LE(use.bytes(), facts.linkBytes * 7 / 8)
        << ranks << " ranks of " << name
        << ", through the host: " << facts.throughHost;
  }
}

TEST(DeviceMemory, LongAllreducesGetManyChannelsAndLongSlots) {
  for (uint32_t ranks : {2, 3, 4, 8}) {
    DescribedJob job(
        topo::Cluster::of(topo::loadTopology("dgx-h100").value(), ranks, 1));
    Choice choice = job.choose(Collective::AllReduce, 256 << 20);
    EXPECT_GE(choice.tuning.channels, 16U) << ranks << " ranks";
    EXPECT_GE(job.selector.gridOf(choice).longestSlice, 128U << 10);
  }
}

/// Nodes of eight ranks, with the default pool.
Facts acrossNodes(uint32_t ranks, uint32_t rails) {
  return {.ranks = ranks,
          .blocks = 264,
          .linkBytes = kArenaBytes,
          .network = NetworkFacts{8, ranks - 8, rails, 128 << 20}};
}

TEST(DeviceMemory, AnAlltoallFitsThePoolHoweverManyPeersItHas) {
  for (uint32_t ranks : {16, 64, 1024})
    for (uint32_t rails : {1, 3, 8}) {
      Facts facts = acrossNodes(ranks, rails);
      Outline pairs{.localLinks = 7, .networkLinks = 2 * (ranks - 8)};
      uint32_t channels = facts.mostChannels(pairs, Protocol::Simple, 2);
      EXPECT_EQ(channels % rails, 0U);
      Slots slots = facts.networkSlotsFor(pairs, channels, 1, 128 << 10);
      EXPECT_GE(slots.bytes, ranks <= 64 ? 16U << 10 : 2U << 10);
      EXPECT_LE(uint64_t{slots.count} * slots.bytes * pairs.networkLinks *
                    channels,
                facts.network->collectiveBytes());
    }
}

TEST(DeviceMemory, SendsAndReceivesWithAllPeersFitThePool) {
  for (uint32_t ranks : {16, 64, 1024, 4096}) {
    Facts facts = acrossNodes(ranks, 4);
    Slots slots = facts.slotsForRemoteTransfer();
    EXPECT_LE(uint64_t{slots.count} * slots.bytes * 2 * (ranks - 8) *
                  facts.channelsForRemoteTransfer(1 << 30),
              facts.network->poolBytes - facts.network->collectiveBytes());
  }
  EXPECT_EQ(acrossNodes(16, 4).channelsForRemoteTransfer(1 << 30), 4U);
  EXPECT_EQ(acrossNodes(16, 4).channelsForRemoteTransfer(1 << 10), 1U);
}

TEST(DeviceMemory, ARingKeepsItsLongSlotsInALargeJob) {
  Facts facts = acrossNodes(1024, 8);
  Outline ring{.parts = 1024, .localLinks = 1, .networkLinks = 2};
  uint32_t channels = facts.mostChannels(ring, Protocol::Simple, 2);
  EXPECT_EQ(channels, 16U);
  uint32_t slice = facts.slotsFor(Protocol::Simple, 1, 1).bytes;
  EXPECT_EQ(facts.networkSlotsFor(ring, channels, 2, slice).bytes, 128U << 10);
}

} // namespace
} // namespace ccc::model
