// Operators from schedule files and narrow wire types, on the host.

#include "test/runtime/OwnOperators.h"

#include "test/runtime/Builtin.h"

#include <cmath>
#include <cstring>

namespace ccc::test {
namespace {

using testing::HasSubstr;

Options withOperators(std::vector<int> nodeOf = {}, std::string schedule = "") {
  return {.schedule = std::move(schedule),
          .bundles = kOperatorBundle,
          .nodeOf = std::move(nodeOf)};
}

Options withFragile(std::string schedule) {
  Options options = withOperators({}, std::move(schedule));
  options.bundles += ":" CCC_TEST_BUNDLES "/fragile.cccb";
  return options;
}

/// Shared memory, TCP, and both with the ranks out of order.
std::vector<std::vector<int>> layoutsOfFour() {
  return {{}, {0, 1, 2, 3}, {0, 1, 0, 1}};
}

template <typename T>
Bytes bytesOf(const std::vector<T> &elements) {
  auto bytes = std::as_bytes(std::span(elements));
  return {bytes.begin(), bytes.end()};
}

template <typename T>
std::vector<T> elementsOf(const Bytes &bytes) {
  std::vector<T> elements(bytes.size() / sizeof(T));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

TEST(OwnOperators, RunInEveryCollectiveAndLayout) {
  for (const std::vector<int> &nodeOf : layoutsOfFour())
    onRanks(4, withOperators(nodeOf), [](Comm &comm) {
      for (size_t count : {1, 37, 9001}) {
        expectCommutingExamples(comm, count);
        expectOperandsInOrder(comm, count);
      }
    });
}

TEST(OwnOperators, LeaveTheInputOfOneRankAlone) {
  onRanks(1, withOperators(), [](Comm &comm) {
    expectCommutingExamples(comm, 5);
    expectOperandsInOrder(comm, 5);
  });
}

TEST(OwnOperators, KeepTheOrderOnChannelsAndUnlistedRankCounts) {
  ScopedVariable channels("CCC_CHANNELS", "3");
  for (int ranks : {2, 17})
    onRanks(ranks, withOperators(),
            [](Comm &comm) { expectOperandsInOrder(comm, 301); });
}

TEST(OwnOperators, RunOnlySchedulesThatKeepTheOrder) {
  onRanks(3, withOperators({}, "ring"), [](Comm &comm) {
    expectCommutingExamples(comm, 1000);
    EXPECT_THAT(
        [&] { expectOperandsInOrder(comm, 1000); },
        testing::ThrowsMessage<std::runtime_error>(HasSubstr(
            "ring_allreduce is not proven to keep its operands in order")));
  });
}

TEST(OwnOperators, RefuseAShapeForWhichTheMarkDoesNotHold) {
  onRanks(3, withFragile("pairs_in_order"), [](Comm &comm) {
    EXPECT_THAT(
        [&] { expectOperandsInOrder(comm, 1000); },
        testing::ThrowsMessage<std::runtime_error>(HasSubstr(
            "keeps its operands in order only for the shapes in its bundle")));
  });
}

// Each rank takes its peer's operand first.
TEST(OwnOperators, CommuteBitForBitEvenInTies) {
  onRanks(2, withFragile("neighbours_only"), [](Comm &comm) {
    std::vector<int16_t> own = {5, -5};
    if (comm.rank == 1)
      own = {-5, 5};
    EXPECT_THAT(
        elementsOf<int16_t>(allReduced(comm, nullptr, "larger", bytesOf(own))),
        testing::Each(5));
  });
}

/// The operator applies a function to each field.
template <typename T>
void expectAccurate(
    Comm &comm, const char *op,
    const std::vector<long double (*)(long double)> &functions) {
  std::vector<T> arguments = elementsOf<T>(randomBytes(0, 16 << 10));
  for (int step = -4000; step < 4000; ++step)
    arguments.push_back(
        std::ldexp(static_cast<T>(step) / 37, -(step + 4000) % 11));
  std::vector<T> results =
      elementsOf<T>(allReduced(comm, nullptr, op, bytesOf(arguments)));
  for (size_t i = 0; i < results.size(); ++i) {
    long double exact = functions[i % functions.size()](arguments[i]);
    auto nearest = static_cast<T>(exact);
    T unit = std::abs(nearest - std::nextafter(nearest, T{0}));
    unit = std::max(unit, std::numeric_limits<T>::denorm_min());
    ASSERT_TRUE(std::isnan(nearest)
                    ? std::isnan(results[i])
                    : results[i] == nearest ||
                          (std::isfinite(nearest) &&
                           std::abs(results[i] - exact) <= 3 * unit))
        << op << ", field " << i % functions.size() << ": " << arguments[i]
        << " gives " << results[i] << ", not " << exact;
  }
}

TEST(OwnOperators, ComputeFunctionsToThreeUnitsOfTheLastPlace) {
  onRanks(2, withOperators(), [](Comm &comm) {
    expectAccurate<float>(comm, "exponentials", {expl, exp2l, expm1l, tanhl});
    expectAccurate<float>(
        comm, "logarithms",
        {logl, log2l, log1pl, [](long double x) { return 1 / std::sqrt(x); }});
    expectAccurate<double>(comm, "doubles", {expm1l, log1pl});
  });
}

TEST(OwnOperators, DefineWhatMlirLeavesOpen) {
  constexpr int32_t kInfinity = 0x7f800000, kNaN = 0x7fc00000;
  onRanks(2, withOperators(), [](Comm &comm) {
    std::vector<int32_t> left = {7,         7,         1, kInfinity,
                                 INT32_MIN, INT32_MIN, 1, kNaN};
    std::vector<int32_t> right = {0, 0, 33, 0, -1, -1, -1, 0};
    EXPECT_THAT(
        elementsOf<int32_t>(allReduced(comm, nullptr, "edges",
                                       bytesOf(comm.rank == 0 ? left : right))),
        testing::ElementsAre(0, 7, 2, INT32_MAX, INT32_MIN, 0, INT32_MIN, 0));
  });
}

TEST(OwnOperators, GiveTheSameBitsOnEveryInstructionSet) {
  std::vector<Bytes> results;
  for (const char *target : {"x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    ScopedVariable highest("CCC_HOST_TARGET", target);
    Bytes &all = results.emplace_back();
    onRanks(2, withOperators(), [&](Comm &comm) {
      for (const char *op : {"logsumexp", "exponentials", "logarithms",
                             "doubles", "edges", "medley"})
        if (Bytes result =
                allReduced(comm, nullptr, op, randomBytes(comm.rank, 16016));
            comm.rank == 0)
          all.insert(all.end(), result.begin(), result.end());
    });
    EXPECT_TRUE(all == results.front()) << target;
  }
}

TEST(OwnOperators, MixWithOtherCallsInAGroup) {
  onRanks(3, withOperators(), [](Comm &comm) {
    std::array<float, 6> data{};
    cccRedOp_t logSumExp = findOperator(comm, "logsumexp");
    std::ranges::fill(std::span(data).last(4), 1 + 0x1p-10F);
    cccGroupStart();
    for (size_t i = 0; i < data.size(); ++i)
      cccAllReduce(&data[i], &data[i], 1,
                   i < 4 ? cccFloat32 : cccFloat32AsBfloat16,
                   i < 2 ? logSumExp : cccSum, comm, nullptr);
    ASSERT_TRUE(succeeds(cccGroupEnd()));
    float whole = 3 + 0x3p-10F, logarithm = std::log(3.0F);
    EXPECT_THAT(data, testing::Pointwise(
                          testing::FloatEq(),
                          {logarithm, logarithm, whole, whole, 3.0F, 3.0F}));
  });
}

TEST(OwnOperators, DescribeTheirElements) {
  onRanks(1, withOperators(), [](Comm &comm) {
    cccRedOpInfo_t info{sizeof info};
    ASSERT_TRUE(
        succeeds(cccRedOpGetInfo(findOperator(comm, "medley"), comm, &info)));
    EXPECT_EQ(info.elementSize, 16U);
    EXPECT_FALSE(info.commutative);
    EXPECT_THAT(
        std::span(info.fieldTypes, info.fields),
        testing::ElementsAre(cccInt8, cccFloat16, cccBfloat16, cccInt64));
    EXPECT_THAT(std::span(info.fieldOffsets, info.fields),
                testing::ElementsAre(0, 2, 4, 8));
  });
}

TEST(OwnOperators, RefuseBadArguments) {
  cccRedOp_t argMax = cccSum;
  auto expectRefused = [](cccResult_t result, const char *message) {
    EXPECT_TRUE(fails(result, cccInvalidArgument, HasSubstr(message)));
  };
  alignas(8) std::array<std::byte, 16> data{};
  auto reduce = [&](Comm &comm, cccDataType_t type, cccRedOp_t op,
                    size_t at = 0) {
    return cccAllReduce(&data[at], &data[at], 1, type, op, comm, nullptr);
  };
  onRanks(1, withOperators(), [&](Comm &comm) {
    expectRefused(
        cccRedOpFind(&argMax, "argmin", comm),
        "no bundle has an operator 'argmin'; they have argmax, logsumexp");
    expectRefused(cccRedOpFind(&argMax, nullptr, comm), "name");
    argMax = findOperator(comm, "argmax");
    expectRefused(reduce(comm, cccFloat32, argMax),
                  "argmax takes (f32, i32); pass cccRecord");
    expectRefused(reduce(comm, cccRecord, argMax, 2),
                  "not aligned to the 4 bytes");
    expectRefused(reduce(comm, cccRecord, cccSum),
                  "only for an operator from cccRedOpFind");
    expectRefused(
        reduce(comm, cccFloat32AsBfloat16, findOperator(comm, "logsumexp")),
        "only for calls that reduce with cccSum");
    expectRefused(cccBroadcast(data.data(), data.data(), 1, cccFloat32AsFloat16,
                               0, comm, nullptr),
                  "only for calls that reduce");
    expectRefused(cccRedOpDestroy(argMax, comm), "op is");
  });
  onRanks(1, [&](Comm &comm) {
    expectRefused(reduce(comm, cccRecord, argMax),
                  "not an operator of this communicator's bundles");
    expectRefused(cccRedOpFind(&argMax, "argmax", comm),
                  "name one that does in CCC_BUNDLES");
  });
}

TEST(OwnOperators, MustMatchAndSoMustWireTypes) {
  auto expect = [](Reducing usual, Reducing odd, const char *message) {
    for (const std::vector<int> &nodeOf : {std::vector<int>{}, {0, 1}})
      onRanks(2, withOperators(nodeOf),
              [&](Comm &comm) { expectMismatched(comm, usual, odd, message); });
  };
  expect({cccRecord, "argmax"}, {cccRecord, "compose"},
         "rank 1 .* passed operator compose, rank 0 passed argmax");
  expect({cccFloat32}, {cccFloat32, "logsumexp"},
         "passed operator logsumexp, rank 0 passed sum");
  expect({cccFloat32}, {cccFloat32AsBfloat16},
         "passed type f32-as-bf16, rank 0 passed f32");
  expect({cccBfloat16}, {cccFloat32AsBfloat16},
         "passed type f32-as-bf16, rank 0 passed bf16");
  expect({cccFloat32AsBfloat16}, {cccFloat32AsFloat16},
         "passed type f32-as-f16, rank 0 passed f32-as-bf16");
}

TEST(OwnOperators, MustBeInEveryRanksBundles) {
  cccUniqueId id = newId();
  inThreads(2, [&](int rank) {
    cccComm_t comm = nullptr;
    EXPECT_TRUE(fails(
        tryCreate(&comm, 2, id, rank, rank == 0 ? withOperators() : Options{}),
        cccInvalidUsage, HasSubstr("bundles")));
  });
}

TEST(WireTypes, GiveWhatNarrowBuffersDoInEverySchedule) {
  for (const Program *program : builtinPrograms()) {
    if (!traitsOf(program->collective).reduces)
      continue;
    Options options{.schedule = narrowed(*program)};
    // Some schedules need several nodes.
    options.nodeOf = {0, 0, 1, 1};
    onRanks(4, options, [&](Comm &comm) {
      expectNarrowedResults(comm, program->collective, isQuick() ? 301 : 5003,
                            cccAvg);
    });
  }
}

TEST(WireTypes, ServeEveryOperatorAndLength) {
  for (const std::vector<int> &nodeOf : layoutsOfFour())
    onRanks(4, {.nodeOf = nodeOf}, [](Comm &comm) {
      for (cccRedOp_t op : {cccSum, cccProd, cccMax, cccMin})
        expectNarrowedResults(comm, Collective::AllReduce,
                              1 + 20 * static_cast<size_t>(op), op);
      expectNarrowedResults(comm, Collective::AllReduce, 150001, cccSum);
    });
}

TEST(WireTypes, ServeAScheduleThatNeedsDistinctBuffers) {
  onRanks(
      2,
      {.schedule = "overwriting", .bundles = CCC_TEST_BUNDLES "/custom.cccb"},
      [](Comm &comm) {
        expectNarrowedResults(comm, Collective::AllReduce, 5003, cccSum);
      });
}

TEST(WireTypes, RoundNothingOnOneRank) {
  onRanks(1, [](Comm &comm) {
    float in = 1.001F, out = 0;
    EXPECT_TRUE(succeeds(cccAllReduce(&in, &out, 1, cccFloat32AsBfloat16,
                                      cccSum, comm, nullptr)));
    EXPECT_EQ(out, in);
  });
}

} // namespace
} // namespace ccc::test
