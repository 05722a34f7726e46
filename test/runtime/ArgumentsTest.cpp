// Each bad argument gets its own message, sends nothing and does no harm.

#include "test/runtime/CheckedCall.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

extern "C" {
// In C, since a C++ enum cannot hold a value that is out of its range.
cccResult_t allReduceWithIntegers(void *buffer, int type, int op,
                                  cccComm_t comm);
cccResult_t sendWithInteger(void *buffer, int type, cccComm_t comm);
const char *errorStringOfInteger(int result);
}

namespace ccc::test {
namespace {

using testing::ContainsRegex;

testing::AssertionResult refused(cccResult_t result, const char *pattern) {
  return fails(result, cccInvalidArgument, ContainsRegex(pattern));
}

class BadArgument : public testing::Test {
protected:
  /// Only rank 1 of 3 makes the calls. Had it sent anything, or counted them,
  /// the calls that follow would not match.
  static void onRankOne(const CommBody &body) {
    onRanks(3, [&](Comm &comm) {
      // So that the bad calls also meet the path of a repeated call.
      ASSERT_TRUE(runs(comm, {.count = 4}));
      if (comm.rank == 1)
        body(comm);
      for (const CollectiveTraits &traits : kCollectives)
        ASSERT_TRUE(runs(comm, {.collective = traits.collective, .count = 4}));
    });
  }

  std::array<float, 64> storage{};
  float *in = storage.data();
  float *out = storage.data() + 32;
};

TEST_F(BadArgument, NullCommunicator) {
  std::array<size_t, 3> table{};
  auto check = [](cccResult_t result, const char *function) {
    EXPECT_TRUE(
        fails(result, cccInvalidArgument, concat(function, ": comm is NULL")));
  };
  check(cccAllReduce(in, out, 1, cccFloat, cccSum, nullptr, nullptr),
        "cccAllReduce");
  check(cccReduce(in, out, 1, cccFloat, cccSum, 0, nullptr, nullptr),
        "cccReduce");
  check(cccBroadcast(in, out, 1, cccFloat, 0, nullptr, nullptr),
        "cccBroadcast");
  check(cccAllGather(in, out, 1, cccFloat, nullptr, nullptr), "cccAllGather");
  check(cccReduceScatter(in, out, 1, cccFloat, cccSum, nullptr, nullptr),
        "cccReduceScatter");
  check(cccAlltoAll(in, out, 1, cccFloat, nullptr, nullptr), "cccAlltoAll");
  check(cccAlltoAllv(in, table.data(), table.data(), out, table.data(),
                     table.data(), cccFloat, nullptr, nullptr),
        "cccAlltoAllv");
  check(cccBarrier(nullptr, nullptr), "cccBarrier");
  check(cccSend(in, 1, cccFloat, 0, nullptr, nullptr), "cccSend");
  check(cccRecv(out, 1, cccFloat, 0, nullptr, nullptr), "cccRecv");
  int number = 0;
  cccResult_t error = cccSuccess;
  cccCallInfo_t info{sizeof info};
  check(cccCommInitRank(nullptr, 1, newId(), 0), "cccCommInitRank");
  check(cccCommInitFromEnv(nullptr, nullptr), "cccCommInitFromEnv");
  check(cccCommDestroy(nullptr), "cccCommDestroy");
  check(cccCommAbort(nullptr), "cccCommAbort");
  check(cccCommCount(nullptr, &number), "cccCommCount");
  check(cccCommUserRank(nullptr, &number), "cccCommUserRank");
  check(cccCommGetAsyncError(nullptr, &error), "cccCommGetAsyncError");
  check(cccCommGetLastCall(nullptr, &info), "cccCommGetLastCall");
}

TEST_F(BadArgument, NullResult) {
  EXPECT_TRUE(refused(cccGetVersion(nullptr), "version is NULL"));
  EXPECT_TRUE(refused(cccGetUniqueId(nullptr), "id is NULL"));
  onRankOne([](Comm &comm) {
    EXPECT_TRUE(refused(cccCommCount(comm, nullptr), "count is NULL"));
    EXPECT_TRUE(refused(cccCommUserRank(comm, nullptr), "rank is NULL"));
    EXPECT_TRUE(refused(cccCommGetAsyncError(comm, nullptr), "error is NULL"));
    EXPECT_TRUE(refused(cccCommGetLastCall(comm, nullptr), "info is NULL"));
    cccCallInfo_t info{};
    EXPECT_TRUE(refused(cccCommGetLastCall(comm, &info), "info->size is 0"));
  });
}

TEST_F(BadArgument, NullBuffer) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(
        refused(cccAllReduce(nullptr, out, 4, cccFloat, cccSum, comm, nullptr),
                "^cccAllReduce: sendbuff is NULL$"));
    EXPECT_STREQ(cccGetLastError(comm), "cccAllReduce: sendbuff is NULL");
    EXPECT_TRUE(
        refused(cccAllReduce(in, nullptr, 4, cccFloat, cccSum, comm, nullptr),
                "cccAllReduce: recvbuff is NULL"));
    EXPECT_TRUE(
        refused(cccReduce(in, nullptr, 4, cccFloat, cccSum, 1, comm, nullptr),
                "cccReduce: recvbuff is NULL"));
    EXPECT_TRUE(
        refused(cccBroadcast(nullptr, out, 4, cccFloat, 1, comm, nullptr),
                "cccBroadcast: sendbuff is NULL"));
    EXPECT_TRUE(refused(cccSend(nullptr, 4, cccFloat, 0, comm, nullptr),
                        "cccSend: sendbuff is NULL"));
    EXPECT_TRUE(refused(cccRecv(nullptr, 4, cccFloat, 0, comm, nullptr),
                        "cccRecv: recvbuff is NULL"));
  });
}

TEST_F(BadArgument, RootOrPeer) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(refused(
        cccBroadcast(in, out, 4, cccFloat, 3, comm, nullptr),
        "cccBroadcast: root is 3, but the communicator has ranks 0 to 2"));
    EXPECT_TRUE(
        refused(cccReduce(in, out, 4, cccFloat, cccSum, -1, comm, nullptr),
                "cccReduce: root is -1"));
    EXPECT_TRUE(
        refused(cccBroadcast(in, out, 4, cccFloat, 65536, comm, nullptr),
                "root is 65536"));
    EXPECT_TRUE(refused(cccSend(in, 4, cccFloat, 3, comm, nullptr),
                        "cccSend: peer is 3"));
    EXPECT_TRUE(refused(cccRecv(out, 4, cccFloat, -1, comm, nullptr),
                        "cccRecv: peer is -1"));
  });
}

TEST_F(BadArgument, TypeOrOperator) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(refused(allReduceWithIntegers(in, 12, cccSum, comm),
                        "cccAllReduce: datatype is 12, which is not a"));
    EXPECT_TRUE(refused(allReduceWithIntegers(in, 256 + cccFloat, cccSum, comm),
                        "datatype is 263"));
    EXPECT_TRUE(refused(allReduceWithIntegers(in, cccFloat, 5, comm),
                        "cccAllReduce: op is 5, which is not a cccRedOp_t"));
    EXPECT_TRUE(
        refused(allReduceWithIntegers(in, cccFloat, -1, comm), "op is -1"));
    EXPECT_TRUE(
        refused(sendWithInteger(in, -7, comm), "cccSend: datatype is -7"));
  });
  EXPECT_STREQ(errorStringOfInteger(99), "unknown result code");
}

TEST_F(BadArgument, MisalignedPointer) {
  onRankOne([&](Comm &comm) {
    void *odd = reinterpret_cast<char *>(out) + 2;
    EXPECT_TRUE(refused(
        cccAllReduce(in, odd, 4, cccFloat, cccSum, comm, nullptr),
        "recvbuff is 0x[0-9a-f]+, which is not aligned to the 4 bytes of one"));
    EXPECT_TRUE(refused(cccSend(odd, 4, cccFloat, 0, comm, nullptr),
                        "cccSend: sendbuff is 0x.* not aligned"));
  });
}

TEST_F(BadArgument, CountThatOverflows) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(
        refused(cccAllReduce(in, in, SIZE_MAX, cccInt8, cccSum, comm, nullptr),
                "count is 18446744073709551615.*overflows"));
    // Its length in bytes wraps to 4.
    EXPECT_TRUE(
        refused(cccSend(in, (1UL << 62) + 1, cccFloat, 0, comm, nullptr),
                "cccSend: count is .*overflows"));
    // One block fits, and three do not.
    EXPECT_TRUE(
        refused(cccAllGather(in, out, 1UL << 60, cccFloat, comm, nullptr),
                "cccAllGather: sendcount is .*overflows"));
  });
}

TEST_F(BadArgument, Stream) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(refused(cccAllReduce(in, out, 4, cccFloat, cccSum, comm, in),
                        "cccAllReduce: stream is 0x.*host buffers take NULL"));
    EXPECT_TRUE(refused(cccBarrier(comm, in), "cccBarrier: stream is"));
    EXPECT_TRUE(refused(cccRecv(out, 4, cccFloat, 0, comm, in), "stream is"));
  });
}

TEST_F(BadArgument, OverlapThatIsNotInPlace) {
  onRankOne([&](Comm &comm) {
    EXPECT_TRUE(
        refused(cccAllReduce(in, in + 3, 4, cccFloat, cccSum, comm, nullptr),
                "sendbuff .16 bytes at 0x.* overlaps recvbuff .16 bytes at "
                ".*only if sendbuff == recvbuff$"));
    EXPECT_TRUE(refused(cccAllGather(in, in, 4, cccFloat, comm, nullptr),
                        "only if sendbuff == recvbuff . rank . sendcount"));
    EXPECT_TRUE(refused(
        cccReduceScatter(in, in + 8, 4, cccFloat, cccSum, comm, nullptr),
        "only if recvbuff == sendbuff . rank . recvcount"));
    EXPECT_TRUE(refused(cccAlltoAll(in + 4, in, 4, cccFloat, comm, nullptr),
                        "cccAlltoAll: .*overlaps"));
  });
}

TEST_F(BadArgument, UnevenTables) {
  onRankOne([&](Comm &comm) {
    using Table = std::array<size_t, 3>;
    const Table twos = {2, 2, 2}, packed = {0, 2, 4};
    auto call = [&](const void *from, const Table &sendCounts,
                    const Table &receiveOffsets) {
      return cccAlltoAllv(from, sendCounts.data(), packed.data(), out,
                          twos.data(), receiveOffsets.data(), cccFloat, comm,
                          nullptr);
    };
    EXPECT_TRUE(refused(call(in, twos, {3, 0, 4}),
                        "cccAlltoAllv: the block from rank 2 .rdispls.2.*"
                        "overlaps the block from rank 0"));
    EXPECT_TRUE(
        refused(call(out + 5, twos, packed),
                "the block for rank 0 .*overlaps the block from rank 2"));
    EXPECT_TRUE(refused(call(in, {2, 1, 2}, packed),
                        "sendcounts.1. is 1 but recvcounts.1. is 2"));
    EXPECT_TRUE(refused(call(in, twos, {0, 2, SIZE_MAX}),
                        "rdispls.2. is 18446744073709551615.*overflows"));
    EXPECT_TRUE(refused(call(nullptr, twos, packed), "sendbuff is NULL"));
    EXPECT_TRUE(
        refused(cccAlltoAllv(in, twos.data(), packed.data(), out, nullptr,
                             packed.data(), cccFloat, comm, nullptr),
                "recvcounts is NULL"));
    EXPECT_TRUE(refused(cccAlltoAllv(in, twos.data(), nullptr, out, twos.data(),
                                     packed.data(), cccFloat, comm, nullptr),
                        "sdispls is NULL"));
  });
}

TEST_F(BadArgument, Creation) {
  cccComm_t comm = nullptr;
  cccUniqueId id = newId();
  EXPECT_TRUE(refused(cccCommInitRank(&comm, 0, id, 0), "nranks is 0"));
  EXPECT_TRUE(refused(cccCommInitRank(&comm, 65537, id, 0), "1 to 65536"));
  EXPECT_TRUE(refused(cccCommInitRank(&comm, 2, id, 2), "rank is 2"));
  EXPECT_TRUE(refused(cccCommInitRank(&comm, 2, id, -1), "rank is -1"));
  EXPECT_TRUE(refused(cccCommInitRank(&comm, 1, {}, 0), "id"));
  for (double timeout : {-1.0, std::nan("")})
    EXPECT_TRUE(refused(tryCreate(&comm, 1, id, 0, {.timeout = timeout}),
                        "timeoutSeconds is .*must be positive"));
  cccConfig_t config{};
  EXPECT_TRUE(refused(cccCommInitRankConfig(&comm, 1, id, 0, &config),
                      "config->size is 0"));
  EXPECT_TRUE(fails(cccCommInitFromEnv(&comm, nullptr), cccInvalidUsage,
                    HasSubstr("CCC_RANK")));
  ScopedVariable slices("CCC_SLICES", "99");
  EXPECT_TRUE(fails(cccCommInitRank(&comm, 1, id, 0), cccInvalidUsage,
                    HasSubstr("CCC_SLICES")));
  EXPECT_EQ(comm, nullptr);
}

TEST(GoodArgument, BuffersMayTouch) {
  onRanks(2, [](Comm &comm) {
    std::array<int, 4> values = {1, 2, 0, 0};
    ASSERT_TRUE(succeeds(cccAllReduce(&values[0], &values[2], 2, cccInt, cccSum,
                                      comm, nullptr)));
    EXPECT_THAT(values, testing::ElementsAre(1, 2, 2, 4));
  });
}

TEST(GoodArgument, AnUnusedBufferMayBeAnything) {
  onRanks(2, [](Comm &comm) {
    std::array<int, 2> values = {comm.rank + 1, 7};
    void *junk = reinterpret_cast<char *>(values.data()) + 1;
    ASSERT_TRUE(
        succeeds(cccBroadcast(comm.rank == 0 ? values.data() : junk,
                              values.data(), 2, cccInt, 0, comm, nullptr)));
    EXPECT_THAT(values, testing::ElementsAre(1, 7));
  });
}

TEST(GoodArgument, UnevenBlocksMayShareTheirSourceAndInterleave) {
  onRanks(2, [](Comm &comm) {
    std::array<int, 3> values = {-1, 10 + comm.rank, -1};
    std::array<size_t, 2> ones = {1, 1}, from = {1, 1}, to = {0, 2};
    ASSERT_TRUE(succeeds(cccAlltoAllv(values.data(), ones.data(), from.data(),
                                      values.data(), ones.data(), to.data(),
                                      cccInt, comm, nullptr)));
    EXPECT_THAT(values, testing::ElementsAre(10, 10 + comm.rank, 11));
  });
}

TEST(Queries, Answer) {
  int version = 0;
  EXPECT_TRUE(succeeds(cccGetVersion(&version)));
  EXPECT_EQ(version, CCC_VERSION_CODE);
  onRanks(3, [](Comm &comm) {
    int count = 0, rank = -1;
    cccResult_t error = cccInternalError;
    EXPECT_TRUE(succeeds(cccCommCount(comm, &count)));
    EXPECT_TRUE(succeeds(cccCommUserRank(comm, &rank)));
    EXPECT_TRUE(succeeds(cccCommGetAsyncError(comm, &error)));
    EXPECT_EQ(count, 3);
    EXPECT_EQ(rank, comm.rank);
    EXPECT_EQ(error, cccSuccess);
    cccCallInfo_t info{sizeof info};
    EXPECT_TRUE(fails(cccCommGetLastCall(comm, &info), cccInvalidUsage,
                      HasSubstr("no collective has run yet")));
  });
}

} // namespace
} // namespace ccc::test
