// CCC_REPRODUCIBLE=1 on the host.

#include "test/runtime/CanonicalSums.h"

namespace ccc::test {
namespace {

using testing::HasSubstr;

// In bf16.
constexpr uint16_t kOne = 0x3f80, k256 = 0x4380, k264 = 0x4384;

class Reproducible : public testing::Test {
  ScopedVariable mode{"CCC_REPRODUCIBLE", "1"};
};

TEST_F(Reproducible, SumsAreTheSameForAnySizeOffsetAndLayout) {
  const std::vector<std::vector<int>> layouts = {
      {}, {0, 1, 2, 3, 4}, {0, 0, 0, 1, 1}, {0, 1, 0, 1, 2}};
  for (const std::vector<int> &nodeOf : layouts)
    onRanks(5, {.nodeOf = nodeOf}, [](Comm &comm) {
      expectCanonicalSums(comm, {1, 77, 1501, 70001});
    });
}

TEST_F(Reproducible, ChannelsDoNotChangeTheOrder) {
  ScopedVariable channels("CCC_CHANNELS", "3");
  onRanks(6, [](Comm &comm) { expectCanonicalSums(comm, {301, 20011}); });
}

TEST_F(Reproducible, HoldsOnManyRanks) {
  onRanks(17, [](Comm &comm) { expectCanonicalSums(comm, {20011}); });
}

TEST_F(Reproducible, HoldsWhereRanksAreReorderedByNode) {
  onRanks(4, {.nodeOf = {0, 1, 0, 1}},
          [](Comm &comm) { expectCanonicalSums(comm, {301, 40009}); });
}

TEST(ReproducibleSums, AreNotWhatARingGives) {
  onRanks(8, {.schedule = "ring"}, [](Comm &comm) {
    EXPECT_FALSE(CanonicalSums(comm, ElementType::F32).allReduce(0, 1501));
    std::vector<uint16_t> data(1000, comm.rank == 0 ? k256 : kOne);
    EXPECT_TRUE(succeeds(cccAllReduce(data.data(), data.data(), data.size(),
                                      cccBfloat16, cccSum, comm, nullptr)));
    EXPECT_THAT(data, testing::Contains(k256));
  });
}

TEST(ReproducibleSums, RoundOnce) {
  cccUniqueId id = newId();
  inThreads(8, [&](int rank) {
    cccConfig_t config = CCC_CONFIG_INITIALIZER;
    config.reproducible = 1;
    config.timeoutSeconds = 60;
    // Two nodes would otherwise round once each, and once more between them.
    config.node = rank < 4 ? "a" : "b";
    cccComm_t comm = nullptr;
    ASSERT_TRUE(succeeds(cccCommInitRankConfig(&comm, 8, id, rank, &config)));
    for (size_t count : {1, 100000}) {
      std::vector<uint16_t> data(count, rank == 0 ? k256 : kOne);
      EXPECT_TRUE(succeeds(cccAllReduce(data.data(), data.data(), count,
                                        cccBfloat16, cccSum, comm, nullptr)));
      EXPECT_EQ(std::ranges::count(data, k264), count);
    }
    EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
  });
}

TEST_F(Reproducible, RefusesToForceAnotherSchedule) {
  cccComm_t comm = nullptr;
  EXPECT_TRUE(fails(tryCreate(&comm, 1, newId(), 0, {.schedule = "ring"}),
                    cccInvalidUsage,
                    HasSubstr("ring_allreduce is not marked as reproducible")));
  onRanks(3, {.schedule = "ring_allgather"}, [](Comm &comm) {
    EXPECT_TRUE(runs(comm, {Collective::AllGather, 100}));
  });
}

// On two ranks a ring adds in the one order that there is.
TEST_F(Reproducible, RefusesAShapeForWhichTheMarkDoesNotHold) {
  Options options{.schedule = "pairs_alike",
                  .bundles = CCC_TEST_BUNDLES "/fragile.cccb"};
  onRanks(2, options, [](Comm &comm) {
    EXPECT_TRUE(CanonicalSums(comm, ElementType::F32).allReduce(0, 100));
  });
  onRanks(3, options, [](Comm &comm) {
    EXPECT_TRUE(fails(
        CheckedCall({}, comm).issue(comm), cccInvalidUsage,
        HasSubstr(
            "pairs_alike is reproducible only for the shapes in its bundle")));
  });
}

} // namespace
} // namespace ccc::test
