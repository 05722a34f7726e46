// What is particular to some types and operators. SchedulesTest.cpp runs them
// all on every schedule.

#include "test/runtime/CheckedCall.h"
#include "test/runtime/OlderBundle.h"

namespace ccc::test {
namespace {

testing::AssertionResult isRefusedWith(cccResult_t result,
                                       const char *message) {
  return fails(result, cccInvalidArgument, testing::HasSubstr(message));
}

cccRedOp_t timesFloat(float factor, cccComm_t comm) {
  cccRedOp_t op = cccSum;
  EXPECT_TRUE(succeeds(cccRedOpCreatePreMulSum(&op, &factor, cccFloat,
                                               cccScalarHostImmediate, comm)));
  return op;
}

TEST(Operators, ThatATypeLacksAreRefused) {
  onRanks(2, [](Comm &comm) {
    alignas(kMostElementBytes) ElementBits data{};
    for (const ElementTraits &element : kElementTypes)
      for (Operator op : {Operator::Max, Operator::Min, Operator::BitAnd,
                          Operator::LogicalXor}) {
        bool lacks = op <= Operator::Min ? element.name[0] == 'c'
                                         : element.kind >= NumberKind::Float;
        if (lacks && comm.rank == 1)
          EXPECT_TRUE(
              isRefusedWith(cccAllReduce(&data, &data, 1, toApi(element.type),
                                         toApi(op), comm, nullptr),
                            concat("cccAllReduce: the type ", element.name,
                                   " has no operator ", nameOf(op))
                                .c_str()));
      }
    EXPECT_TRUE(runs(comm, {}));
  });
}

TEST(Operators, LogicalOnesGiveZeroOrOneOnALoneRank) {
  onRanks(1, [](Comm &comm) {
    for (cccRedOp_t op : {cccLogicalAnd, cccLogicalOr, cccLogicalXor}) {
      std::array<int16_t, 3> data = {0, 256, -1};
      ASSERT_TRUE(succeeds(cccAllReduce(&data, &data, data.size(), cccInt16, op,
                                        comm, nullptr)));
      EXPECT_THAT(data, testing::ElementsAre(0, 1, 1));
    }
  });
}

TEST(Operators, ComplexNumbersNeedOnlyTheirComponentsAlignment) {
  onRanks(2, [](Comm &comm) {
    alignas(16) std::array<double, 3> data = {7, 1.0 + comm.rank, 1};
    ASSERT_TRUE(succeeds(cccAllReduce(&data[1], &data[1], 1, cccComplex128,
                                      cccProd, comm, nullptr)));
    EXPECT_THAT(data, testing::ElementsAre(7, 1, 3));
    void *odd = reinterpret_cast<char *>(data.data()) + 4;
    EXPECT_TRUE(isRefusedWith(
        cccAllReduce(odd, odd, 1, cccComplex128, cccSum, comm, nullptr),
        "not aligned to the 8 bytes of one c128 component"));
  });
}

TEST(Operators, AnOlderBundleBorrowsThoseThatItLacks) {
  OlderBundle older(CCC_TEST_BUNDLES "/custom.cccb");
  for (const char *schedule : {"guarded", "overwriting"})
    onRanks(2, {.schedule = schedule, .bundles = older.path}, [](Comm &comm) {
      uint64_t seed = 0;
      for (auto [type, op] : allReductions())
        ASSERT_TRUE(runs(comm, {.count = 99,
                                .type = type,
                                .op = op,
                                .placement = kPlacements[++seed % 3]}));
    });
}

TEST(PreMulSum, RanksHaveTheirOwnScalarsAndHandles) {
  onRanks(3, [](Comm &comm) {
    // Several live at once, and more on some ranks than on others.
    for (int i = 0; i < comm.rank; ++i)
      timesFloat(100, comm);
    cccRedOp_t byRank = timesFloat(comm.rank, comm);
    cccRedOp_t half = timesFloat(0.5, comm);
    for (auto [op, expected] :
         {std::pair(byRank, 8.0F), {half, 3.0F}, {byRank, 8.0F}}) {
      float in = 1 + comm.rank, out = 0;
      ASSERT_TRUE(
          succeeds(cccAllReduce(&in, &out, 1, cccFloat, op, comm, nullptr)));
      EXPECT_EQ(out, expected);
      EXPECT_EQ(in, 1 + comm.rank);
    }
  });
}

TEST(PreMulSum, MayBeDestroyedBeforeItsGroupEnds) {
  onRanks(2, [](Comm &comm) {
    std::array<float, 4> data = {1, 1, 1, 1};
    cccGroupStart();
    for (size_t i = 0; i < data.size(); ++i) {
      cccRedOp_t op = timesFloat(i + comm.rank, comm);
      EXPECT_TRUE(succeeds(
          cccAllReduce(&data[i], &data[i], 1, cccFloat, op, comm, nullptr)));
      EXPECT_TRUE(succeeds(cccRedOpDestroy(op, comm)));
    }
    ASSERT_TRUE(succeeds(cccGroupEnd()));
    EXPECT_THAT(data, testing::ElementsAre(1, 3, 5, 7));
  });
}

TEST(PreMulSum, MultipliesWhatTheInputHoldsWhenItsTurnComes) {
  onRanks(2, [](Comm &comm) {
    cccRedOp_t op = timesFloat(2 + comm.rank, comm);
    float first = 0, second = 0, third = 0;
    cccRequest_t request = nullptr;
    cccGroupStart();
    cccAllReduce(&first, &second, 1, cccFloat, op, comm, nullptr);
    cccAllReduce(&second, &third, 1, cccFloat, op, comm, nullptr);
    ASSERT_TRUE(succeeds(cccGroupEndPersistent(&request)));
    EXPECT_TRUE(succeeds(cccRedOpDestroy(op, comm)));
    cccRedOp_t half = timesFloat(0.5, comm);
    for (float input : {1, 7}) {
      first = input;
      EXPECT_TRUE(succeeds(cccRequestStart(request)));
      // A lone call behind the request.
      float lone = 4 * comm.rank;
      EXPECT_TRUE(succeeds(
          cccAllReduce(&lone, &lone, 1, cccFloat, half, comm, nullptr)));
      EXPECT_TRUE(succeeds(cccRequestWait(request)));
      EXPECT_EQ(third, 25 * input);
      EXPECT_EQ(lone, 2);
    }
    EXPECT_TRUE(succeeds(cccRequestFree(request)));
  });
}

TEST(PreMulSum, DoesNotMatchASum) {
  onRanks(2, [](Comm &comm) {
    float data = 1;
    EXPECT_NE(cccAllReduce(&data, &data, 1, cccFloat,
                           comm.rank ? timesFloat(1, comm) : cccSum, comm,
                           nullptr),
              cccSuccess);
    comm.expectBroken(cccInvalidUsage, testing::HasSubstr("premulsum"));
  });
}

TEST(PreMulSum, BadArgumentsAreRefused) {
  Comm comm(1, newId(), 0), other(1, newId(), 0);
  float data = 1;
  cccRedOp_t op = cccSum;
  auto create = [](cccRedOp_t *op, const void *scalar, cccComm_t comm,
                   cccScalarResidence_t residence = cccScalarHostImmediate) {
    return cccRedOpCreatePreMulSum(op, scalar, cccFloat, residence, comm);
  };
  EXPECT_TRUE(isRefusedWith(create(nullptr, &data, comm), "op is NULL"));
  EXPECT_TRUE(isRefusedWith(create(&op, nullptr, comm), "scalar is NULL"));
  EXPECT_TRUE(isRefusedWith(create(&op, &data, nullptr), "comm is NULL"));
  EXPECT_TRUE(isRefusedWith(create(&op, &data, comm, cccScalarDevice),
                            "this rank has no GPU"));
  EXPECT_TRUE(isRefusedWith(
      cccRedOpCreatePreMulSum(&op, &data, static_cast<cccDataType_t>(20),
                              cccScalarHostImmediate, comm),
      "datatype is 20"));

  op = timesFloat(2, comm);
  timesFloat(2, other);
  auto reduce = [&](cccDataType_t type, cccComm_t on) {
    return cccAllReduce(&data, &data, 1, type, op, on, nullptr);
  };
  constexpr const char *kUnknown = "not an operator that was made for this";
  EXPECT_TRUE(isRefusedWith(reduce(cccInt, comm),
                            "datatype is i32, but op was made for f32"));
  EXPECT_TRUE(isRefusedWith(reduce(cccFloat, other), kUnknown));
  EXPECT_TRUE(isRefusedWith(
      cccAllReduce(&data, &data, 1, cccFloat, cccMaxRedOp, comm, nullptr),
      kUnknown));
  EXPECT_TRUE(isRefusedWith(cccRedOpDestroy(op, other), kUnknown));
  EXPECT_TRUE(isRefusedWith(cccRedOpDestroy(cccSum, comm), kUnknown));
  EXPECT_TRUE(succeeds(reduce(cccFloat, comm)));
  EXPECT_TRUE(succeeds(cccRedOpDestroy(op, comm)));
  EXPECT_TRUE(isRefusedWith(reduce(cccFloat, comm), kUnknown));
  EXPECT_TRUE(isRefusedWith(cccRedOpDestroy(op, comm), kUnknown));
  EXPECT_EQ(data, 2);
}

} // namespace
} // namespace ccc::test
