// Communicators of every kind, MPI's own progress, and what happens on failure.

#include "test/mpi/Harness.h"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <thread>

namespace ccc::test {
namespace {

/// Adds up the world ranks in `comm`, and tells `tally` of the call.
int sumOfRanks(MPI_Comm comm, void (*tally)(int) = ours) {
  int sum = -1;
  tally(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  return sum;
}

int sumOfRanksWith(int remainder, int modulus) {
  int sum = 0;
  for (int other = remainder; other < ranks; other += modulus)
    sum += other;
  return sum;
}

ptrdiff_t openDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

TEST(Communicators, AReusedHandleIsANewCommunicator) {
  for (int modulus : {1, 2, 3, 1}) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % modulus, rank, &part);
    EXPECT_EQ(sumOfRanks(part), sumOfRanksWith(rank % modulus, modulus));
    MPI_Comm_free(&part);
  }
}

TEST(Communicators, ACollectiveWhileOneIsFreedLeavesNothingBehind) {
  auto onDelete = [](MPI_Comm dying, int, void *, void *) {
    EXPECT_EQ(sumOfRanks(dying, forwarded), sumOfRanksWith(0, 1));
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, onDelete, &key, nullptr);
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_attr(copy, key, nullptr);
  sumOfRanks(copy);
  MPI_Comm_free(&copy);
  MPI_Comm_free_keyval(&key);

  // One of these is likely to get the same handle.
  std::array<MPI_Comm, 4> alone{};
  for (MPI_Comm &each : alone)
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &each);
  for (MPI_Comm &each : alone) {
    EXPECT_EQ(sumOfRanks(each), rank);
    MPI_Comm_free(&each);
  }
}

TEST(Communicators, FreeingOneFreesItsResources) {
  ptrdiff_t before = openDescriptors();
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  sumOfRanks(copy);
  EXPECT_GT(openDescriptors(), before);
  MPI_Comm_free(&copy);
  EXPECT_LE(openDescriptors(), before);
}

TEST(Communicators, RanksKeepTheCommunicatorsOrder) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  int first = rank;
  ours(MPI_Bcast(&first, 1, MPI_INT, 0, reversed));
  EXPECT_EQ(first, ranks - 1);
  EXPECT_EQ(sumOfRanks(MPI_COMM_SELF), rank);
  // `reversed` is left for MPI_Finalize.
}

TEST(Communicators, ThreadsUseOneEach) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE)
    GTEST_SKIP() << "this MPI lacks MPI_THREAD_MULTIPLE";
  std::array<MPI_Comm, 2> copies{};
  for (MPI_Comm &copy : copies)
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  auto work = [](MPI_Comm copy) {
    for (int call = 0; call < 50; ++call)
      EXPECT_EQ(sumOfRanks(copy), sumOfRanksWith(0, 1));
    MPI_Comm_free(&copy);
  };
  std::jthread other(work, copies[0]);
  work(copies[1]);
}

TEST(Communicators, IntercommunicatorsAreForwarded) {
  if (ranks < 2)
    GTEST_SKIP() << "an intercommunicator needs two ranks";
  MPI_Comm half = MPI_COMM_NULL, inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
  EXPECT_EQ(sumOfRanks(inter, forwarded), sumOfRanksWith(1 - rank % 2, 2));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

TEST(Progress, AWaitingRankServesItsPostedReceive) {
  constexpr int kCount = 4 << 20;
  sumOfRanks(MPI_COMM_WORLD);
  std::vector<int> data = valuesOf(rank, kCount);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0)
    MPI_Irecv(data.data(), kCount, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) {
    // By then rank 0 is asleep in the collective.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    MPI_Ssend(data.data(), kCount, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  EXPECT_EQ(sumOfRanks(MPI_COMM_WORLD), sumOfRanksWith(0, 1));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(data, valuesOf(rank == 0 ? 1 : rank, kCount));
}

TEST(Fallback, OneRankIsOutOfDescriptors) {
  for (int starved : {0, 1}) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    int lowestFree = dup(STDERR_FILENO);
    close(lowestFree);
    rlimit few{static_cast<rlim_t>(lowestFree), usual.rlim_max};
    if (rank == starved)
      setrlimit(RLIMIT_NOFILE, &few);
    EXPECT_EQ(sumOfRanks(copy, forwarded), sumOfRanksWith(0, 1));
    setrlimit(RLIMIT_NOFILE, &usual);
    // The choice is for the communicator's life.
    EXPECT_EQ(sumOfRanks(copy, forwarded), sumOfRanksWith(0, 1));
    MPI_Comm_free(&copy);
  }
  EXPECT_EQ(sumOfRanks(MPI_COMM_WORLD), sumOfRanksWith(0, 1));
}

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
  EXPECT_EQ(MPI_Allreduce(&rank, nullptr, 1, MPI_INT, MPI_SUM, comm),
            MPI_ERR_ARG);
  EXPECT_EQ(handledErrors, 1);
  EXPECT_EQ(sumOfRanks(comm), sumOfRanksWith(0, 1));
  MPI_Comm_free(&comm);
}

TEST(Errors, MpiReportsARootOutOfRange) {
  MPI_Comm comm = countingErrors();
  int data = 0;
  // What a call returns after a user's handler has run differs between MPIs.
  MPI_Bcast(&data, 1, MPI_INT, ranks, comm);
  forwarded(MPI_SUCCESS);
  EXPECT_EQ(lastErrorClass, MPI_ERR_ROOT);
  EXPECT_EQ(handledErrors, 1);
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
