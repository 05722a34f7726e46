#include "test/nccl/Harness.h"

#include <numeric>

namespace ccc::test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr size_t kCount = 301;

int valueOf(int rank, size_t index) {
  return rank * 10000 + static_cast<int>(index);
}

/// `expected` takes the block and the index in it.
template <typename Expected>
void expectBlocks(const char *call, std::span<const int> output, int blocks,
                  const Expected &expected) {
  for (size_t i = 0; i < output.size(); ++i) {
    int block = static_cast<int>(i / kCount);
    ASSERT_EQ(output[i], block < blocks ? expected(block, i % kCount) : -1)
        << call << ", element " << i;
  }
}

} // namespace

void checkCollectives(Rank &own) {
  int rank = own.rank, ranks = own.ranks, root = ranks - 1;
  std::span input = own.allocate<int>(ranks * kCount);
  std::span output = own.allocate<int>(ranks * kCount, -1);
  std::iota(input.begin(), input.end(), valueOf(rank, 0));
  int *in = input.data(), *out = output.data();
  // The others' pointers are not used.
  int *rootsIn = rank == root ? in : nullptr;
  int *rootsOut = rank == root ? out : nullptr;
  ncclComm_t comm = own.comm;
  cudaStream_t stream = own.stream();
  auto expect = [&](const char *call, ncclResult_t result, int blocks,
                    const std::function<int(int, size_t)> &expected) {
    EXPECT_OK(result);
    own.finish();
    expectBlocks(call, output, blocks, expected);
    std::ranges::fill(output, -1);
  };
  auto sum = [&](int, size_t i) {
    return ranks * (valueOf(0, i) + valueOf(root, i)) / 2;
  };
  auto roots = [&](int, size_t i) { return valueOf(root, i); };

  expect("allreduce",
         ncclAllReduce(in, out, kCount, ncclInt, ncclSum, comm, stream), 1,
         sum);
  expect("reduce",
         ncclReduce(in, rootsOut, kCount, ncclInt, ncclMax, root, comm, stream),
         rank == root, roots);
  expect("broadcast",
         ncclBroadcast(rootsIn, out, kCount, ncclInt, root, comm, stream), 1,
         roots);
  std::copy_n(in, kCount, out);
  expect("bcast", ncclBcast(out, kCount, ncclInt, root, comm, stream), 1,
         roots);
  std::copy_n(in, kCount, out + rank * kCount);
  expect("allgather in place",
         ncclAllGather(out + rank * kCount, out, kCount, ncclInt, comm, stream),
         ranks, valueOf);
  expect("reduce_scatter",
         ncclReduceScatter(in, out, kCount, ncclInt, ncclSum, comm, stream), 1,
         [&](int, size_t i) { return sum(0, rank * kCount + i); });
  expect("alltoall", ncclAlltoAll(in, out, kCount, ncclInt, comm, stream),
         ranks,
         [&](int from, size_t i) { return valueOf(from, rank * kCount + i); });
  expect("gather",
         ncclGather(in, rootsOut, kCount, ncclInt, root, comm, stream),
         rank == root ? ranks : 0, valueOf);
  expect("scatter",
         ncclScatter(rootsIn, out, kCount, ncclInt, root, comm, stream), 1,
         [&](int, size_t i) { return valueOf(root, rank * kCount + i); });

  // NCCL drops an empty collective, so other ranks need not make it.
  if (rank == 0)
    EXPECT_OK(
        ncclAllReduce(nullptr, nullptr, 0, ncclInt, ncclSum, comm, stream));
  expect("the profiler's name",
         pncclAllReduce(in, out, kCount, ncclInt, ncclMin, comm, stream), 1,
         valueOf);
#ifdef NCCL_COLLCONFIG_INITIALIZER
  ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
  config.maxCTAs = 2;
  expect("reduce with a config",
         ncclReduceConfig(in, rootsOut, kCount, ncclInt, ncclSum, root, comm,
                          stream, &config),
         rank == root, sum);
  expect("allgather with no config",
         ncclAllGatherConfig(in, out, kCount, ncclInt, comm, stream, nullptr),
         ranks, valueOf);
#endif
}

/// As PyTorch's all_to_all with splits: also to itself, and also of nothing.
void checkTransfers(Rank &own) {
  auto countOf = [](int from, int to) {
    return (from + to) % 3 * size_t{9000};
  };
  std::vector<std::span<int>> sent, received;
  for (int peer = 0; peer < own.ranks; ++peer) {
    sent.push_back(own.allocate(countOf(own.rank, peer), own.rank));
    received.push_back(own.allocate(countOf(peer, own.rank), -1));
  }
  EXPECT_OK(grouped([&] {
    for (int peer = 0; peer < own.ranks; ++peer)
      EXPECT_OK(grouped([&] {
        EXPECT_OK(ncclSend(sent[peer].data(), sent[peer].size(), ncclInt, peer,
                           own.comm, own.stream()));
        EXPECT_OK(ncclRecv(received[peer].data(), received[peer].size(),
                           ncclInt, peer, own.comm, own.stream()));
      }));
  }));
  own.finish();
  for (int peer = 0; peer < own.ranks; ++peer)
    EXPECT_EQ(std::ranges::count(received[peer], peer), received[peer].size());
}

/// For two ranks.
void checkOperators(Rank &own) {
  auto reduced = [&]<typename T>(ncclDataType_t type, ncclRedOp_t op, T first,
                                 T second) {
    std::span data = own.allocate(1, own.rank == 0 ? first : second);
    EXPECT_OK(ncclAllReduce(data.data(), data.data(), 1, type, op, own.comm,
                            own.stream()));
    own.finish();
    return data[0];
  };
  using Byte = uint8_t;
  using Short = uint16_t;
  EXPECT_EQ(reduced(ncclInt8, ncclMax, int8_t{-1}, int8_t{1}), 1);
  EXPECT_EQ(reduced(ncclUint8, ncclMax, Byte{255}, Byte{1}), 255);
  EXPECT_EQ(reduced(ncclInt32, ncclAvg, 3, 4), 3);
  EXPECT_EQ(reduced(ncclUint32, ncclMin, ~0U, 1U), 1U);
  EXPECT_EQ(reduced(ncclInt64, ncclProd, -3L, 1L << 40), -(3L << 40));
  EXPECT_EQ(reduced(ncclUint64, ncclMax, ~0UL, 1UL), ~0UL);
  EXPECT_EQ(reduced(ncclFloat32, ncclAvg, 1.F, 2.F), 1.5F);
  EXPECT_EQ(reduced(ncclFloat64, ncclProd, 1.5, 3.), 4.5);
  // 1 + 2 = 3.
  EXPECT_EQ(reduced(ncclFloat16, ncclSum, Short{0x3c00}, Short{0x4000}),
            0x4200);
  EXPECT_EQ(reduced(ncclBfloat16, ncclSum, Short{0x3f80}, Short{0x4000}),
            0x4040);
  EXPECT_EQ(reduced(ncclFloat8e4m3, ncclSum, Byte{0x38}, Byte{0x40}), 0x44);
  EXPECT_EQ(reduced(ncclFloat8e5m2, ncclSum, Byte{0x3c}, Byte{0x40}), 0x42);

  // PyTorch destroys the operator before the group ends.
  std::span data = own.allocate(5, 2.F);
  float immediate = own.rank == 0 ? 0.5F : 3.F;
  float *scalar = own.device ? own.allocate(1, immediate).data() : &immediate;
  EXPECT_OK(grouped([&] {
    ncclRedOp_t op{};
    ASSERT_OK(ncclRedOpCreatePreMulSum(
        &op, scalar, ncclFloat,
        own.device ? ncclScalarDevice : ncclScalarHostImmediate, own.comm));
    EXPECT_GE(op, ncclNumOps);
    EXPECT_OK(ncclAllReduce(data.data(), data.data(), data.size(), ncclFloat,
                            op, own.comm, own.stream()));
    EXPECT_OK(ncclRedOpDestroy(op, own.comm));
  }));
  own.finish();
  EXPECT_THAT(std::vector(data.begin(), data.end()), Each(7.F));
}

/// For three ranks. The last call ends the parent.
void checkChildren(Rank &own) {
  ncclComm_t child = own.comm;
  EXPECT_OK(ncclCommSplit(own.comm, own.rank == 1 ? NCCL_SPLIT_NOCOLOR : 7,
                          -own.rank, &child, nullptr));
  if (own.rank == 1) {
    EXPECT_EQ(child, nullptr);
    // The others shrink without it.
    EXPECT_OK(ncclCommAbort(std::exchange(own.comm, nullptr)));
    return;
  }
  EXPECT_THAT(own.gather(child, own.rank), ElementsAre(2, 0));
  EXPECT_OK(ncclCommDestroy(child));

  for (int flags : {NCCL_SHRINK_DEFAULT, NCCL_SHRINK_ABORT}) {
    int excluded = 1;
    ASSERT_OK(ncclCommShrink(own.comm, &excluded, 1, &child, nullptr, flags));
    EXPECT_THAT(own.gather(child, own.rank), ElementsAre(0, 2));
    EXPECT_OK(ncclCommDestroy(child));
  }
  // PyTorch waits for this after a shrink.
  EXPECT_OK(asyncError(own.comm));
}

} // namespace ccc::test
