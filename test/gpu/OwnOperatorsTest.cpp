// Operators from schedule files and narrow wire types, on a GPU.

#include "test/runtime/OwnOperators.h"

#include "test/gpu/Gpu.h"

namespace ccc::test {
namespace {

class OwnOperatorsOnGpu : public testing::Test {
  void SetUp() override {
    if (!isEmulated() && !std::getenv("CCC_TEST_OPERATORS"))
      GTEST_SKIP() << "the bundle has code only for sm_90 and gfx942; on "
                      "those, set CCC_TEST_OPERATORS=1";
  }
};

TEST_F(OwnOperatorsOnGpu, RunInEveryCollectiveAndProtocol) {
  for (const std::string &protocol : protocols())
    onGpu(3,
          {.bundles = kOperatorBundle,
           .protocol = protocol,
           .channels = 2,
           .registered = protocol == "direct"},
          [](GpuComm &comm) {
            expectCommutingExamples(comm, 301);
            expectOperandsInOrder(comm, 301);
            EXPECT_TRUE(ranOnGpu(comm));
          });
}

// Four ranks have straight-line kernels, which know none of these.
TEST_F(OwnOperatorsOnGpu, RunShortCallsAndAcrossNodes) {
  for (const std::vector<int> &nodeOf : {std::vector<int>{}, {0, 1, 0, 1}})
    onGpu(4, {.bundles = kOperatorBundle, .nodeOf = nodeOf}, [](GpuComm &comm) {
      expectOperandsInOrder(comm, 8);
      expectNarrowedResults(comm, Collective::AllReduce, 32, cccSum);
    });
}

TEST_F(OwnOperatorsOnGpu, GiveTheBitsOfTheHost) {
  onGpu(2, {.schedule = "two_shot", .bundles = kOperatorBundle},
        [](GpuComm &comm) {
          Bytes input = randomBytes(comm.rank, 16016);
          for (const char *op :
               {"argmax", "logsumexp", "exponentials", "logarithms", "doubles",
                "edges", "medley", "larger"}) {
            Bytes onHost = allReduced(comm, nullptr, op, input);
            EXPECT_FALSE(ranOnGpu(comm));
            EXPECT_TRUE(allReduced(comm, &comm.space, op, input) == onHost)
                << op;
            EXPECT_TRUE(ranOnGpu(comm));
          }
        });
}

TEST_F(OwnOperatorsOnGpu, RunOnlySchedulesThatKeepTheOrder) {
  onGpu(3, {.schedule = "ring", .bundles = kOperatorBundle}, [](GpuComm &comm) {
    EXPECT_THAT([&] { expectOperandsInOrder(comm, 100); },
                testing::ThrowsMessage<std::runtime_error>(
                    testing::HasSubstr("keep its operands in order")));
  });
}

TEST_F(OwnOperatorsOnGpu, MustMatchAndSoMustWireTypes) {
  onGpu(2, {.bundles = kOperatorBundle}, [](GpuComm &comm) {
    expectMismatched(comm, {cccRecord, "argmax"}, {cccRecord, "compose"},
                     "passed operator compose, rank 0 passed argmax");
  });
  onGpu(2, [](GpuComm &comm) {
    expectMismatched(comm, {cccBfloat16}, {cccFloat32AsBfloat16},
                     "passed type f32-as-bf16, rank 0 passed bf16");
  });
}

TEST(WireTypesOnGpu, GiveWhatNarrowBuffersDoOnEveryProtocol) {
  for (const std::string &protocol : protocols())
    onGpu(3,
          {.schedule = "ring",
           .protocol = protocol,
           .registered = protocol == "direct"},
          [](GpuComm &comm) {
            expectNarrowedResults(comm, Collective::AllReduce, 7001, cccAvg);
            expectNarrowedResults(comm, Collective::ReduceScatterV, 301,
                                  cccMax);
          });
}

TEST(WireTypesOnGpu, GiveWhatNarrowBuffersDoWithScratch) {
  onGpu(3, {.schedule = "rabenseifner"}, [](GpuComm &comm) {
    expectNarrowedResults(comm, Collective::AllReduce, 1003, cccSum);
    expectNarrowedResults(comm, Collective::Reduce, 1003, cccProd);
  });
}

TEST(WireTypesOnGpu, ServeAScheduleThatNeedsDistinctBuffers) {
  onGpu(2, {.schedule = "overwriting", .bundles = userBundle()},
        [](GpuComm &comm) {
          expectNarrowedResults(comm, Collective::AllReduce, 1003, cccSum);
        });
}

} // namespace
} // namespace ccc::test
