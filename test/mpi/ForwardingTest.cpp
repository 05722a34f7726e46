// What the interposer leaves to the MPI arrives there intact, and is counted.

#include "test/mpi/Forms.h"

#include <array>
#include <complex>
#include <cstring>
#include <numeric>

namespace ccc::test {
namespace {

TEST(Forwarding, OtherOperatorsAndTypes) {
  int bit = 1 << rank, bits = 0;
  std::array<int, 2> own = {bit, rank}, largest{};
  forwarded(MPI_Allreduce(own.data(), largest.data(), 1, MPI_2INT, MPI_MAXLOC,
                          MPI_COMM_WORLD));
  EXPECT_EQ(largest[1], ranks - 1);

  std::complex<long double> two = 2, product = 0;
  forwarded(MPI_Allreduce(&two, &product, 1, MPI_C_LONG_DOUBLE_COMPLEX,
                          MPI_PROD, MPI_COMM_WORLD));
  EXPECT_EQ(product.real(), 1 << ranks);

  MPI_Op keepLeft = MPI_OP_NULL;
  MPI_Op_create(
      [](void *left, void *right, int *count, MPI_Datatype *) {
        std::memcpy(right, left, *count * sizeof(int));
      },
      /*commute=*/0, &keepLeft);
  for (bool large : {false, true}) {
    forwarded(call(large, "MPI_Allreduce", &bit, &bits, Count{1}, MPI_INT,
                   keepLeft, MPI_COMM_WORLD));
    EXPECT_EQ(bits, 1);
    std::vector<int> all = valuesOf(rank, ranks);
    forwarded(call(large, "MPI_Reduce_scatter", all.data(), &bits,
                   Table(std::vector<int>(ranks, 1)), MPI_INT, keepLeft,
                   MPI_COMM_WORLD));
    EXPECT_EQ(bits, valueOf(0, rank));
  }
  MPI_Op_free(&keepLeft);
}

TEST(Forwarding, CollectivesThatLibcccLacks) {
  int one = 1, upToHere = 0;
  forwarded(MPI_Scan(&one, &upToHere, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  EXPECT_EQ(upToHere, rank + 1);

  // With the most arguments of all.
  std::vector<int> in = valuesOf(rank, ranks), out(ranks), ones(ranks, 1);
  std::vector<int> places(ranks);
  for (int peer = 0; peer < ranks; ++peer)
    places[peer] = peer * sizeof(int);
  std::vector<MPI_Datatype> types(ranks, MPI_INT);
  MPI_Request request = MPI_REQUEST_NULL;
  forwarded(MPI_Ialltoallw(in.data(), ones.data(), places.data(), types.data(),
                           out.data(), ones.data(), places.data(), types.data(),
                           MPI_COMM_WORLD, &request));
  // It may still be running.
  ours(MPI_Barrier(MPI_COMM_WORLD));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(out, gathered(1, rank));
}

/// Between rank 0 and all the others, so the two groups differ in size.
TEST(Forwarding, IntercommunicatorsInBothForms) {
  if (ranks < 2)
    GTEST_SKIP() << "an intercommunicator needs two ranks";
  bool isAlone = rank == 0;
  MPI_Comm side = MPI_COMM_NULL, inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, isAlone, rank, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, isAlone, 0, &inter);
  int peers = isAlone ? ranks - 1 : 1, root = isAlone ? MPI_ROOT : 0;
  std::vector<int> others(peers), places(peers);
  std::iota(others.begin(), others.end(), isAlone ? 1 : 0);
  std::iota(places.begin(), places.end(), 0);
  Table ones(std::vector<int>(peers, 1)), order(places);

  forwarded(MPI_Barrier(inter));
  for (bool large : {false, true}) {
    std::vector<int> got(peers, -1), own(peers, rank);
    forwarded(call(large, "MPI_Allgatherv", &rank, Count{1}, MPI_INT,
                   got.data(), ones, order, MPI_INT, inter));
    EXPECT_EQ(got, others);
    got.assign(peers, -1);
    forwarded(call(large, "MPI_Alltoallv", own.data(), ones, order, MPI_INT,
                   got.data(), ones, order, MPI_INT, inter));
    EXPECT_EQ(got, others);
    got.assign(peers, -1);
    forwarded(call(large, "MPI_Gatherv", &rank, Count{1}, MPI_INT, got.data(),
                   ones, order, MPI_INT, root, inter));
    EXPECT_EQ(got, isAlone ? others : std::vector{-1});
    int back = 0;
    forwarded(call(large, "MPI_Scatterv", got.data(), ones, order, MPI_INT,
                   &back, Count{1}, MPI_INT, root, inter));
    EXPECT_EQ(back, rank);
  }
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

} // namespace
} // namespace ccc::test
