// The tuning for real GPUs, which no emulated run uses.

#include "format/kernel/Wire.h"
#include "format/planner/Planner.h"
#include "runtime/catalog/Catalog.h"
#include "runtime/gpu/Facts.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace ccc {
namespace {

constexpr uint64_t kArenaBytes = 256 << 20;

/// What one rank has carved after calls of every kind and length.
class ArenaUse {
public:
  explicit ArenaUse(const Facts &facts) : facts(facts) {}

  void addCalls(Catalog &catalog, const CollectiveTraits &traits) {
    uint32_t blocks = std::max(blockCount(traits.input, facts.ranks),
                               blockCount(traits.output, facts.ranks));
    for (uint32_t root = 0; root < (traits.rooted() ? facts.ranks : 1); ++root)
      for (uint64_t bytes = 256; bytes <= 1U << 30; bytes *= 4)
        addCall(**catalog.select(traits.collective, root, bytes * blocks), root,
                bytes);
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
  void addCall(const Candidate &candidate, uint32_t root, uint64_t bytes) {
    const Program &program = candidate.program();
    auto [known, isNew] = outlines.try_emplace({&candidate, root});
    Outline &outline = known->second;
    for (uint32_t rank = 0; isNew && rank < facts.ranks; ++rank)
      outline.include(*makePlan(program, candidate.shapeFor(root), rank, 0));
    Tuning tuning = facts.tuningFor(
        program.collective, outline, bytes,
        facts.protocolFor(program.collective, outline, bytes, false));
    EXPECT_LE(tuning.channels * outline.lanes, facts.blocks) << program.name;
    Shape shape = candidate.shapeFor(root, tuning);
    shape.withinNode |= setOf(tuning.protocol);
    uint64_t shapeScratch = 0;
    for (uint32_t channel = 0; channel < tuning.channels; ++channel)
      shapeScratch += addPlan(*makePlan(program, shape, 0, channel), channel);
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
  std::map<std::pair<const Candidate *, uint32_t>, Outline> outlines;
  std::map<std::tuple<LinkEnd, uint32_t, uint32_t>, uint64_t> links;
  uint64_t scratch = 0, largestScratch = 0;
};

TEST(DeviceTuning, AllBuiltinCallsFitTheDefaultArenaTogether) {
  for (uint32_t ranks : {2, 3, 4, 8, 16, 24}) {
    Result<Catalog> catalog = Catalog::load({}, ranks);
    ASSERT_TRUE(catalog);
    for (bool throughHost : {false, true}) {
      Facts facts{.ranks = ranks,
                  .blocks = 264,
                  .linkBytes = throughHost ? kArenaBytes / 4 : kArenaBytes,
                  .throughHost = throughHost,
                  .keepsLinesWhole = !throughHost};
      ArenaUse use(facts);
      for (const CollectiveTraits &traits : kCollectives)
        use.addCalls(*catalog, traits);
      // The rest is for tables and the work of large groups.
      EXPECT_LE(use.bytes(), facts.linkBytes * 7 / 8)
          << ranks << " ranks, through the host: " << throughHost;
    }
  }
}

TEST(DeviceTuning, LongAllreducesGetManyChannelsAndLongSlots) {
  for (uint32_t ranks : {2, 3, 4, 8, 16}) {
    Result<Catalog> catalog = Catalog::load({}, ranks);
    ASSERT_TRUE(catalog);
    Facts facts{.ranks = ranks, .blocks = 132, .linkBytes = kArenaBytes};
    for (uint64_t bytes : {16 << 20, 256 << 20}) {
      const Candidate &candidate =
          **catalog->select(Collective::AllReduce, 0, bytes);
      Outline outline;
      outline.include(
          *makePlan(candidate.program(), candidate.shapeFor(0), 0, 0));
      EXPECT_GE(facts
                    .tuningFor(Collective::AllReduce, outline, bytes,
                               Protocol::Simple)
                    .channels,
                ranks <= 4 ? 32U : 16U)
          << ranks << " ranks";
    }
    EXPECT_GE(facts.slotsFor(Protocol::Simple, 1, 1).bytes,
              ranks <= 8 ? 128U << 10 : 64U << 10);
  }
}

/// Nodes of eight ranks, with the default pool.
Facts acrossNodes(uint32_t ranks, uint32_t rails) {
  return {.ranks = ranks,
          .blocks = 264,
          .linkBytes = kArenaBytes,
          .network = NetworkFacts{8, ranks - 8, rails, 128 << 20}};
}

TEST(DeviceTuning, AnAlltoallFitsThePoolHoweverManyPeersItHas) {
  for (uint32_t ranks : {16, 64, 1024})
    for (uint32_t rails : {1, 3, 8}) {
      Facts facts = acrossNodes(ranks, rails);
      Outline pairs{.localLinks = 7, .networkLinks = 2 * (ranks - 8)};
      uint32_t channels = facts
                              .tuningFor(Collective::AllToAll, pairs, 16 << 20,
                                         Protocol::Simple)
                              .channels;
      EXPECT_EQ(channels % rails, 0U);
      Slots slots = facts.networkSlotsFor(pairs, channels, 1, 128 << 10);
      EXPECT_GE(slots.bytes, ranks <= 64 ? 16U << 10 : 2U << 10);
      EXPECT_LE(uint64_t{slots.count} * slots.bytes * pairs.networkLinks *
                    channels,
                facts.network->collectiveBytes());
    }
}

TEST(DeviceTuning, SendsAndReceivesWithAllPeersFitThePool) {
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

TEST(DeviceTuning, ARingKeepsItsLongSlotsInALargeJob) {
  Facts facts = acrossNodes(1024, 8);
  Outline ring{.parts = 1024, .localLinks = 1, .networkLinks = 2};
  Tuning tuning =
      facts.tuningFor(Collective::AllReduce, ring, 1 << 30, Protocol::Simple);
  EXPECT_EQ(tuning.channels, 16U);
  uint32_t slice = facts.slotsFor(Protocol::Simple, 1, 1).bytes;
  EXPECT_EQ(facts.networkSlotsFor(ring, tuning.channels, 2, slice).bytes,
            128U << 10);
}

TEST(DeviceTuning, ShortCallsSuitStraightKernelsAndLongOnesFillTheGpu) {
  Facts facts{.ranks = 8, .blocks = 132, .linkBytes = kArenaBytes};
  Outline ring{.parts = 8, .localLinks = 1};
  auto tune = [&](uint64_t bytes) {
    return facts.tuningFor(
        Collective::AllReduce, ring, bytes,
        facts.protocolFor(Collective::AllReduce, ring, bytes, false));
  };
  EXPECT_EQ(tune(0), kLatencyTuning);
  EXPECT_EQ(tune(64 << 10), kLatencyTuning);
  EXPECT_EQ(tune(256 << 20), (Tuning{Protocol::Simple, 2, 64}));
  EXPECT_EQ(tune(1 << 20).protocol, Protocol::Simple);
  facts.keepsLinesWhole = true;
  EXPECT_EQ(tune(1 << 20).protocol, Protocol::LL128);
}

} // namespace
} // namespace ccc
