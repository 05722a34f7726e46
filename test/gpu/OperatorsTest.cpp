// What is particular to some types and operators on a GPU.

#include "test/gpu/TestDriver.h"
#include "test/runtime/OlderBundle.h"

namespace ccc::test {
namespace {

template <typename T>
void putValue(GpuComm &comm, std::byte *to, T value) {
  comm.space.upload(to, std::as_bytes(std::span(&value, 1)));
}

template <typename T>
T getValue(GpuComm &comm, const std::byte *from) {
  T value{};
  comm.space.download(std::as_writable_bytes(std::span(&value, 1)), from);
  return value;
}

TEST(Operators, HostTypesAreMovedButNotReduced) {
  onGpu(2, [](GpuComm &comm) {
    for (const ElementTraits &element : kElementTypes) {
      if (!element.reducesOnlyOnHost())
        continue;
      CheckedCall call({.type = element.type}, comm);
      EXPECT_TRUE(
          fails(call.issue(comm), cccInvalidArgument,
                testing::HasSubstr(concat(
                    "a GPU has no operator sum for the type ", element.name))));
      ASSERT_TRUE(runs(comm, {.collective = Collective::AllGather,
                              .count = 333,
                              .type = element.type,
                              .seed = 1}));
    }
  });
}

TEST(Operators, AnOlderBundleBorrowsTheKernel) {
  OlderBundle older(userBundle());
  onGpu(2, {.schedule = "guarded", .bundles = older.path}, [](GpuComm &comm) {
    CheckedCall sum({.count = 99}, comm);
    CheckedCall bits(
        {.count = 99, .type = ElementType::U8, .op = Operator::BitXor}, comm);
    CheckedCall scaled({.count = 99, .op = Operator::PreMulSum}, comm);
    cccGroupStart();
    for (CheckedCall *call : {&bits, &scaled, &sum})
      EXPECT_TRUE(succeeds(call->issue(comm)));
    ASSERT_TRUE(succeeds(cccGroupEnd()));
    ASSERT_TRUE(comm.finishes());
    for (CheckedCall *call : {&bits, &scaled, &sum})
      EXPECT_TRUE(call->verify());
  });
}

TEST(PreMulSum, RunsUnrolledOnEveryProtocolAndPlacement) {
  constexpr std::array kTypes = {ElementType::F32, ElementType::BF16,
                                 ElementType::F16, ElementType::I16};
  uint64_t turn = 0;
  for (const std::string &protocol : protocols()) {
    ++turn;
    onGpu(3,
          {.schedule = "ring",
           .protocol = protocol,
           .channels = 1,
           .registered = protocol == "direct"},
          [&](GpuComm &comm) {
            uint64_t seed = turn;
            for (const CollectiveTraits &traits : kCollectives)
              for (Placement placement :
                   {Placement::OutOfPlace, Placement::Mixed})
                if (traits.reduces)
                  ASSERT_TRUE(
                      runs(comm, {traits.collective, 6151, kTypes[++seed % 4],
                                  Operator::PreMulSum, 1, placement, seed,
                                  kAllRanks}));
          });
  }
}

TEST(PreMulSum, CopiesTheInputForAScheduleThatIsOutOfPlace) {
  onGpu(2, {.schedule = "overwriting", .bundles = userBundle()},
        [](GpuComm &comm) {
          for (Placement placement : kPlacements)
            ASSERT_TRUE(runs(comm, {.count = 999,
                                    .op = Operator::PreMulSum,
                                    .placement = placement}));
        });
}

TEST(PreMulSum, ReadsADeviceScalarAtEachReplay) {
  onGpu(2, [](GpuComm &comm) {
    std::shared_ptr<std::byte> memory = comm.space.allocate(64);
    std::byte *in = memory.get(), *out = in + 16, *scalar = in + 34;
    putValue<int16_t>(comm, in, 10 + comm.rank);
    Owned graph = comm.space.capture([&] {
      cccRedOp_t op = cccSum;
      EXPECT_TRUE(succeeds(cccRedOpCreatePreMulSum(&op, scalar, cccInt16,
                                                   cccScalarDevice, comm)));
      EXPECT_TRUE(succeeds(
          cccAllReduce(in, out, 1, cccInt16, op, comm, comm.space.stream())));
      EXPECT_TRUE(succeeds(cccRedOpDestroy(op, comm)));
    });
    for (int factor : {300, -2}) {
      putValue<int16_t>(comm, scalar, factor + comm.rank);
      comm.space.replay(graph);
      ASSERT_TRUE(comm.finishes());
      EXPECT_EQ(getValue<int16_t>(comm, out), 10 * factor + 11 * (factor + 1));
    }
  });
}

TEST(PreMulSum, RefusesAScalarInTheWrongMemory) {
  onGpu(1, [](GpuComm &comm) {
    std::shared_ptr<std::byte> onDevice = comm.space.allocate(sizeof(float));
    float onHost = 1;
    cccRedOp_t op = cccSum;
    auto create = [&](const void *scalar, cccScalarResidence_t residence) {
      return cccRedOpCreatePreMulSum(&op, scalar, cccFloat, residence, comm);
    };
    EXPECT_TRUE(fails(create(&onHost, cccScalarDevice), cccInvalidArgument,
                      testing::HasSubstr("cannot read")));
    EXPECT_TRUE(fails(create(onDevice.get(), cccScalarHostImmediate),
                      cccInvalidArgument, testing::HasSubstr("device memory")));
    ASSERT_TRUE(succeeds(create(onDevice.get(), cccScalarDevice)));
    EXPECT_TRUE(
        fails(cccAllReduce(&onHost, &onHost, 1, cccFloat, op, comm, nullptr),
              cccInvalidArgument, testing::HasSubstr("is on host memory")));
  });
}

} // namespace
} // namespace ccc::test
