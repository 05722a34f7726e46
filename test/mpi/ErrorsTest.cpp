// Errors reach the communicator's handler.

#include "test/mpi/Forms.h"

#include <array>
#include <numeric>

namespace ccc::test {
namespace {

int handledErrors = 0;
int lastErrorClass = MPI_SUCCESS;

void countError(MPI_Comm *, int *code, ...) {
  ++handledErrors;
  MPI_Error_class(*code, &lastErrorClass);
}

/// A copy of the world whose error handler counts.
MPI_Comm countingErrors() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(countError, &handler);
  MPI_Comm_set_errhandler(copy, handler);
  MPI_Errhandler_free(&handler);
  handledErrors = 0;
  return copy;
}

TEST(BadSetting, EveryCallFailsOnEveryRank) {
  MPI_Comm comm = countingErrors();
  int sum = -1;
  for (int call = 1; call <= 2; ++call) {
    EXPECT_EQ(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm),
              MPI_ERR_OTHER);
    EXPECT_EQ(handledErrors, call);
  }
  EXPECT_EQ(sum, -1);
  MPI_Comm_free(&comm);
}

TEST(Errors, ANullBufferReachesTheHandler) {
  MPI_Comm comm = countingErrors();
  MPI_Allreduce(&rank, nullptr, 1, MPI_INT, MPI_SUM, comm);
#ifdef MPICH
  forwarded(MPI_SUCCESS);
  EXPECT_EQ(lastErrorClass, MPI_ERR_BUFFER);
#else
  // Open MPI itself would crash.
  EXPECT_EQ(lastErrorClass, MPI_ERR_ARG);
#endif
  EXPECT_EQ(handledErrors, 1);
  EXPECT_EQ(sumOfRanks(comm), sumOfRanksWith(0, 1));
  MPI_Comm_free(&comm);
}

/// Expects the handler to hear once, and the same, from the MPI's own function
/// and from both of the interposer's.
template <typename... Arguments>
void expectMpisError(const std::string &function,
                     const Arguments &...arguments) {
  SCOPED_TRACE(function);
  handledErrors = 0;
  call(false, "P" + function, arguments...);
  ASSERT_EQ(handledErrors, 1);
  int expected = lastErrorClass;
  for (bool large : {false, true}) {
    handledErrors = 0;
    // What a call returns after a user's handler has run differs between MPIs.
    call(large, function, arguments...);
    forwarded(MPI_SUCCESS);
    EXPECT_EQ(handledErrors, 1);
    EXPECT_EQ(lastErrorClass, expected);
  }
}

/// Every rank's count is `count`.
void expectMpisErrorsOfMovements(int count, MPI_Datatype type, MPI_Comm comm) {
  std::vector<int> from(2 * ranks), to(2 * ranks), places(ranks);
  std::iota(places.begin(), places.end(), 0);
  int *in = from.data(), *out = to.data();
  Count each{count};
  Table all(std::vector<int>(ranks, count)), order(places);
  expectMpisError("MPI_Bcast", out, each, type, 0, comm);
  expectMpisError("MPI_Gather", in, each, type, out, each, type, 0, comm);
  expectMpisError("MPI_Scatter", in, each, type, out, each, type, 0, comm);
  expectMpisError("MPI_Allgather", in, each, type, out, each, type, comm);
  expectMpisError("MPI_Alltoall", in, each, type, out, each, type, comm);
  expectMpisError("MPI_Gatherv", in, each, type, out, all, order, type, 0,
                  comm);
  expectMpisError("MPI_Scatterv", in, all, order, type, out, each, type, 0,
                  comm);
  expectMpisError("MPI_Allgatherv", in, each, type, out, all, order, type,
                  comm);
  expectMpisError("MPI_Alltoallv", in, all, order, type, out, all, order, type,
                  comm);
}

void expectMpisErrorsOfReductions(int count, MPI_Datatype type, MPI_Op op,
                                  MPI_Comm comm) {
  std::vector<int> from(2 * ranks), to(2 * ranks);
  int *in = from.data(), *out = to.data();
  Count each{count};
  expectMpisError("MPI_Reduce", in, out, each, type, op, 0, comm);
  expectMpisError("MPI_Allreduce", in, out, each, type, op, comm);
  expectMpisError("MPI_Reduce_scatter_block", in, out, each, type, op, comm);
  expectMpisError("MPI_Reduce_scatter", in, out,
                  Table(std::vector<int>(ranks, count)), type, op, comm);
}

TEST(Errors, InvalidArgumentsGetTheMpisOwnClass) {
  MPI_Comm comm = countingErrors();
  // Some errors go to the handler of one of these.
  MPI_Errhandler counting = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(comm, &counting);
  for (MPI_Comm other : {MPI_COMM_WORLD, MPI_COMM_SELF})
    MPI_Comm_set_errhandler(other, counting);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);

  expectMpisErrorsOfMovements(-1, MPI_INT, comm);
  expectMpisErrorsOfMovements(1, MPI_DATATYPE_NULL, comm);
  expectMpisErrorsOfReductions(1, MPI_INT, MPI_OP_NULL, comm);
  expectMpisErrorsOfReductions(1, MPI_FLOAT, MPI_BXOR, comm);

  std::vector<int> from(2 * ranks), to(2 * ranks);
  int *in = from.data(), *out = to.data();
  Count two{2};
  expectMpisError("MPI_Bcast", out, Count{1}, uncommitted, 0, comm);
  expectMpisError("MPI_Bcast", out, two, MPI_INT, 0, MPI_COMM_NULL);
  expectMpisError("MPI_Allreduce", in, out, two, MPI_INT, MPI_SUM,
                  MPI_COMM_NULL);
  for (int root : {-1, ranks}) {
    expectMpisError("MPI_Bcast", out, two, MPI_INT, root, comm);
    expectMpisError("MPI_Reduce", in, out, two, MPI_INT, MPI_SUM, root, comm);
    expectMpisError("MPI_Gather", in, two, MPI_INT, out, two, MPI_INT, root,
                    comm);
  }
  expectMpisError("MPI_Allreduce", in, MPI_IN_PLACE, two, MPI_INT, MPI_SUM,
                  comm);
  expectMpisError("MPI_Allgather", in, two, MPI_INT, MPI_IN_PLACE, two, MPI_INT,
                  comm);
  expectMpisError("MPI_Allreduce", out, out, two, MPI_INT, MPI_SUM, comm);
#ifdef MPICH
  expectMpisError("MPI_Allgather", out + 2 * rank, two, MPI_INT, out, two,
                  MPI_INT, comm);
  expectMpisError("MPI_Scatter", in, two, MPI_INT, in, two, MPI_INT, 0,
                  MPI_COMM_SELF);
  // MPICH 4.0 itself would crash.
  EXPECT_EQ(MPI_Allreduce(in, out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);
  EXPECT_EQ(MPI_Reduce(in, out, -1, MPI_INT, MPI_SUM, 0, comm), MPI_ERR_COUNT);
  EXPECT_EQ(MPI_Reduce_scatter_block(in, out, -1, MPI_INT, MPI_SUM, comm),
            MPI_ERR_COUNT);
#else
  expectMpisErrorsOfReductions(-1, MPI_INT, MPI_SUM, comm);
#endif
  EXPECT_EQ(sumOfRanks(comm), sumOfRanksWith(0, 1));

  for (MPI_Comm other : {MPI_COMM_WORLD, MPI_COMM_SELF})
    MPI_Comm_set_errhandler(other, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&counting);
  MPI_Type_free(&uncommitted);
  MPI_Comm_free(&comm);
}

TEST(Errors, ARootThatDisagreesWithItselfFailsEveryRank) {
  MPI_Comm comm = countingErrors();
  std::vector<int> in(2 * ranks), out(2);
  EXPECT_EQ(MPI_Scatter(in.data(), 2, MPI_INT, out.data(), rank == 0 ? 1 : 2,
                        MPI_INT, 0, comm),
            rank == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER);
  EXPECT_EQ(MPI_Barrier(comm), MPI_ERR_OTHER);
  EXPECT_EQ(handledErrors, 2);
  MPI_Comm_free(&comm);
}

TEST(Errors, UnequalCountsFailOnEveryRank) {
  MPI_Comm comm = countingErrors();
  std::array<int, 2> data{};
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, data.data(), rank == 0 ? 1 : 2, MPI_INT,
                          MPI_SUM, comm),
            MPI_ERR_OTHER);
  EXPECT_EQ(handledErrors, 1);
  MPI_Comm_free(&comm);
}

} // namespace
} // namespace ccc::test
