// Collectives of plain arrays, and the types and operators of reductions.

#include "test/mpi/Harness.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace ccc::test {
namespace {

using Ints = std::vector<int>;

class Collectives : public testing::TestWithParam<int> {
protected:
  int count = GetParam();
  MPI_Comm world = MPI_COMM_WORLD;
};

TEST_P(Collectives, Allreduce) {
  Ints in = valuesOf(rank, count), out(count, -1);
  ours(MPI_Allreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, world));
  EXPECT_EQ(out, sums(count));
  ours(MPI_Allreduce(MPI_IN_PLACE, in.data(), count, MPI_INT, MPI_SUM, world));
  EXPECT_EQ(in, sums(count));
}

TEST_P(Collectives, Reduce) {
  for (int root = 0; root < ranks; ++root) {
    bool isRoot = rank == root;
    Ints in = valuesOf(rank, count), out(count, -1);
    ours(MPI_Reduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, root,
                    world));
    EXPECT_EQ(out, isRoot ? sums(count) : Ints(count, -1));
    ours(MPI_Reduce(isRoot ? MPI_IN_PLACE : in.data(),
                    isRoot ? in.data() : nullptr, count, MPI_INT, MPI_SUM, root,
                    world));
    EXPECT_EQ(in, isRoot ? sums(count) : valuesOf(rank, count));
  }
}

TEST_P(Collectives, ReduceScatterBlock) {
  Ints in = valuesOf(rank, count * ranks), out(count, -1);
  ours(MPI_Reduce_scatter_block(in.data(), out.data(), count, MPI_INT, MPI_SUM,
                                world));
  EXPECT_EQ(out, sums(count, rank * count));
  ours(MPI_Reduce_scatter_block(MPI_IN_PLACE, in.data(), count, MPI_INT,
                                MPI_SUM, world));
  in.resize(count);
  EXPECT_EQ(in, sums(count, rank * count));
}

TEST_P(Collectives, Bcast) {
  for (int root = 0; root < ranks; ++root) {
    Ints data = valuesOf(rank, count);
    ours(MPI_Bcast(data.data(), count, MPI_INT, root, world));
    EXPECT_EQ(data, valuesOf(root, count));
  }
}

TEST_P(Collectives, Allgather) {
  Ints in = valuesOf(rank, count), out(count * ranks, -1);
  ours(MPI_Allgather(in.data(), count, MPI_INT, out.data(), count, MPI_INT,
                     world));
  EXPECT_EQ(out, gathered(count));
  std::ranges::fill(out, -1);
  std::ranges::copy(in, out.begin() + rank * count);
  ours(MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, out.data(), count,
                     MPI_INT, world));
  EXPECT_EQ(out, gathered(count));
}

TEST_P(Collectives, Alltoall) {
  Ints in = valuesOf(rank, count * ranks), out(count * ranks, -1);
  ours(MPI_Alltoall(in.data(), count, MPI_INT, out.data(), count, MPI_INT,
                    world));
  EXPECT_EQ(out, gathered(count, rank * count));
  ours(MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in.data(), count,
                    MPI_INT, world));
  EXPECT_EQ(in, gathered(count, rank * count));
}

INSTANTIATE_TEST_SUITE_P(Counts, Collectives,
                         testing::Values(0, 1, 7, 1000, 100003));

/// Negative operands tell signed from unsigned, and three elements the width.
template <typename T>
void expectReductionsOf(MPI_Datatype type) {
  auto operand = [](int owner, int index) {
    return static_cast<T>((owner + index) % 2 ? -1 : 2);
  };
  for (MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}) {
    std::array<T, 3> in{}, out{}, expected{};
    for (int index = 0; index < 3; ++index) {
      in[index] = operand(rank, index);
      T total = operand(0, index);
      for (int owner = 1; owner < ranks; ++owner) {
        T value = operand(owner, index);
        // 1U keeps a product of unsigned shorts from overflowing an int.
        T product = std::is_unsigned_v<T> ? 1U * total * value : total * value;
        total = op == MPI_SUM    ? total + value
                : op == MPI_PROD ? product
                : op == MPI_MIN  ? std::min(total, value)
                                 : std::max(total, value);
      }
      expected[index] = total;
    }
    ours(MPI_Allreduce(in.data(), out.data(), 3, type, op, MPI_COMM_WORLD));
    EXPECT_TRUE(out == expected) << sizeof(T) << " bytes";
  }
}

TEST(Reductions, EveryTypeAndOperator) {
  expectReductionsOf<float>(MPI_FLOAT);
  expectReductionsOf<double>(MPI_DOUBLE);
  expectReductionsOf<long double>(MPI_LONG_DOUBLE);
  expectReductionsOf<signed char>(MPI_SIGNED_CHAR);
  expectReductionsOf<unsigned char>(MPI_UNSIGNED_CHAR);
  expectReductionsOf<short>(MPI_SHORT);
  expectReductionsOf<unsigned short>(MPI_UNSIGNED_SHORT);
  expectReductionsOf<int>(MPI_INT);
  expectReductionsOf<unsigned>(MPI_UNSIGNED);
  expectReductionsOf<long>(MPI_LONG);
  expectReductionsOf<unsigned long>(MPI_UNSIGNED_LONG);
  expectReductionsOf<long long>(MPI_LONG_LONG);
  expectReductionsOf<unsigned long long>(MPI_UNSIGNED_LONG_LONG);
  expectReductionsOf<int8_t>(MPI_INT8_T);
  expectReductionsOf<uint8_t>(MPI_UINT8_T);
  expectReductionsOf<int16_t>(MPI_INT16_T);
  expectReductionsOf<uint16_t>(MPI_UINT16_T);
  expectReductionsOf<int32_t>(MPI_INT32_T);
  expectReductionsOf<uint32_t>(MPI_UINT32_T);
  expectReductionsOf<int64_t>(MPI_INT64_T);
  expectReductionsOf<uint64_t>(MPI_UINT64_T);
  expectReductionsOf<MPI_Aint>(MPI_AINT);
  expectReductionsOf<MPI_Count>(MPI_COUNT);
  expectReductionsOf<MPI_Offset>(MPI_OFFSET);
  expectReductionsOf<signed char>(MPI_CHAR);
}

TEST(Reductions, FortransTypes) {
  expectReductionsOf<int>(MPI_INTEGER);
  expectReductionsOf<int8_t>(MPI_INTEGER1);
  expectReductionsOf<int16_t>(MPI_INTEGER2);
  expectReductionsOf<int32_t>(MPI_INTEGER4);
  expectReductionsOf<int64_t>(MPI_INTEGER8);
  expectReductionsOf<float>(MPI_REAL);
  expectReductionsOf<float>(MPI_REAL4);
  expectReductionsOf<double>(MPI_REAL8);
  expectReductionsOf<double>(MPI_DOUBLE_PRECISION);
#ifdef MPI_REAL16
  expectReductionsOf<__float128>(MPI_REAL16);
#endif
  MPI_Datatype byKind = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_integer(15, &byKind);
  expectReductionsOf<int64_t>(byKind);
  MPI_Type_create_f90_real(6, 30, &byKind);
  expectReductionsOf<float>(byKind);
}

template <typename T>
T allReduced(T value, MPI_Datatype type, MPI_Op op) {
  ours(MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, op, MPI_COMM_WORLD));
  return value;
}

TEST(Reductions, BitsAndTruths) {
  int bit = 1 << rank, all = (1 << ranks) - 1;
  EXPECT_EQ(allReduced(bit | 1, MPI_INT, MPI_BOR), all);
  EXPECT_EQ(allReduced(~bit, MPI_INT, MPI_BAND), ~all);
  EXPECT_EQ(allReduced<uint8_t>(6, MPI_BYTE, MPI_BXOR), ranks % 2 * 6);
  // A lone rank gets its input back, as from the MPI.
  EXPECT_EQ(allReduced(2 * bit, MPI_INT, MPI_LAND), ranks == 1 ? 2 : 1);
  EXPECT_EQ(allReduced<long>(2L * bit, MPI_LONG, MPI_LXOR),
            ranks == 1 ? 2 : ranks % 2);
  EXPECT_EQ(allReduced<int>(rank == 0, MPI_LOGICAL, MPI_LAND), ranks == 1);
  EXPECT_EQ(allReduced(true, MPI_CXX_BOOL, MPI_LXOR), ranks % 2 == 1);
  EXPECT_TRUE(allReduced(rank == 0, MPI_C_BOOL, MPI_LOR));
}

template <typename T>
void expectComplexReductionsOf(MPI_Datatype type) {
  std::complex<T> term(2, 1), power = 1;
  for (int owner = 0; owner < ranks; ++owner)
    power *= term;
  EXPECT_EQ(allReduced(term, type, MPI_SUM), term * static_cast<T>(ranks));
  if (sizeof(T) <= sizeof(double))
    EXPECT_EQ(allReduced(term, type, MPI_PROD), power);
}

TEST(Reductions, ComplexNumbers) {
  for (MPI_Datatype type :
       {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8})
    expectComplexReductionsOf<float>(type);
  for (MPI_Datatype type : {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
                            MPI_DOUBLE_COMPLEX, MPI_COMPLEX16})
    expectComplexReductionsOf<double>(type);
  for (MPI_Datatype type :
       {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX})
    expectComplexReductionsOf<long double>(type);
}

TEST(Reductions, AWideComplexNumberCountsAsOneElement) {
  std::vector<int> counts(ranks);
  std::iota(counts.begin(), counts.end(), 1);
  std::vector<std::complex<long double>> data(ranks * (ranks + 1) / 2);
  for (size_t index = 0; index < data.size(); ++index)
    data[index] = {1, static_cast<long double>(index)};
  ours(MPI_Reduce_scatter(MPI_IN_PLACE, data.data(), counts.data(),
                          MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD));
  int start = rank * (rank + 1) / 2;
  for (int index = 0; index <= rank; ++index)
    EXPECT_EQ(data[index],
              std::complex<long double>(ranks, ranks * (start + index)));
}

TEST(Reductions, OnlySomeRanksAreUnaligned) {
  constexpr int kCount = 333;
  Ints in = valuesOf(rank, kCount * ranks), out(kCount);
  std::vector<char> storage(in.size() * sizeof(int) + 1);
  char *data = storage.data() + rank % 2;
  auto fill = [&] { std::memcpy(data, in.data(), in.size() * sizeof(int)); };
  auto result = [&] {
    std::memcpy(out.data(), data, kCount * sizeof(int));
    return out;
  };
  fill();
  ours(MPI_Allreduce(MPI_IN_PLACE, data, kCount, MPI_INT, MPI_SUM,
                     MPI_COMM_WORLD));
  EXPECT_EQ(result(), sums(kCount));
  fill();
  ours(MPI_Reduce_scatter_block(MPI_IN_PLACE, data, kCount, MPI_INT, MPI_SUM,
                                MPI_COMM_WORLD));
  EXPECT_EQ(result(), sums(kCount, rank * kCount));
}

TEST(Broadcasts, TheRootMayBeReadOnly) {
  constexpr int kCount = 1 << 16;
  constexpr size_t kBytes = kCount * sizeof(int);
  auto *data = static_cast<int *>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::ranges::copy(valuesOf(rank, kCount), data);
  if (rank == 0)
    mprotect(data, kBytes, PROT_READ);
  ours(MPI_Bcast(data, 1, MPI_INT, 0, MPI_COMM_WORLD));
  ours(MPI_Bcast(data, kCount, MPI_INT, 0, MPI_COMM_WORLD));
  EXPECT_EQ(Ints(data, data + kCount), valuesOf(0, kCount));
  munmap(data, kBytes);
}

TEST(Scatters, ARootInPlaceMayBeReadOnly) {
  constexpr int kCount = 1 << 14;
  size_t bytes = sizeof(int) * 2 * kCount * ranks;
  void *all =
      mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &strided);
  MPI_Type_commit(&strided);
  for (MPI_Datatype type : {MPI_INT, strided})
    for (int count : {1, kCount}) {
      Ints out(count, -1);
      ours(MPI_Scatter(all, count, type, rank == 0 ? MPI_IN_PLACE : out.data(),
                       count, MPI_INT, 0, MPI_COMM_WORLD));
      EXPECT_EQ(out, Ints(count, rank == 0 ? -1 : 0));
    }
  MPI_Type_free(&strided);
  munmap(all, bytes);
}

TEST(Scatters, BlocksThatAreReadMayOverlap) {
  constexpr int kCount = 5;
  Ints in = valuesOf(rank, kCount + ranks), counts(ranks, kCount), steps(ranks);
  std::iota(steps.begin(), steps.end(), 0);
  for (bool inPlace : {false, true}) {
    Ints out = valuesOf(0, kCount, rank == 0 && inPlace ? 0 : 99);
    ours(MPI_Scatterv(in.data(), counts.data(), steps.data(), MPI_INT,
                      rank == 0 && inPlace ? MPI_IN_PLACE : out.data(), kCount,
                      MPI_INT, 0, MPI_COMM_WORLD));
    EXPECT_EQ(out, valuesOf(0, kCount, rank));
  }
  Ints out(kCount * ranks), places(ranks);
  std::exclusive_scan(counts.begin(), counts.end(), places.begin(), 0);
  ours(MPI_Alltoallv(in.data(), counts.data(), steps.data(), MPI_INT,
                     out.data(), counts.data(), places.data(), MPI_INT,
                     MPI_COMM_WORLD));
  EXPECT_EQ(out, gathered(kCount, rank));
}

/// MPI forbids this, but its implementations let it pass.
TEST(Gathers, TheSendBufferMayLieInTheReceiveBuffer) {
  Ints all(ranks + 1, valueOf(rank, 0));
  ours(MPI_Allgather(&all[(rank + 1) % (ranks + 1)], 1, MPI_INT, all.data(), 1,
                     MPI_INT, MPI_COMM_WORLD));
  all.pop_back();
  EXPECT_EQ(all, gathered(1));
}

} // namespace
} // namespace ccc::test
