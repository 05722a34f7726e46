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

TEST(Communicators, ManyAtOnce) {
  // Enough for some to share a place in the interposer's table.
  std::array<MPI_Comm, 48> copies{};
  for (MPI_Comm &copy : copies)
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
  for (int pass = 0; pass < 2; ++pass)
    for (MPI_Comm copy : copies) {
      EXPECT_EQ(sumOfRanks(copy), rank);
      EXPECT_EQ(sumOfRanks(MPI_COMM_WORLD), sumOfRanksWith(0, 1));
    }
  for (MPI_Comm &copy : copies)
    MPI_Comm_free(&copy);
}

TEST(Communicators, OneThatTheInterposerDoesNotSeeFreed) {
  for (int modulus : {2, 1}) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % modulus, rank, &part);
    EXPECT_EQ(sumOfRanks(part), sumOfRanksWith(rank % modulus, modulus));
    PMPI_Comm_free(&part);
  }
}

TEST(Communicators, ABarrierWaitsForTheLastRank) {
  using Clock = std::chrono::steady_clock;
  ours(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == ranks - 1)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  int64_t lastEntry = Clock::now().time_since_epoch().count();
  ours(MPI_Barrier(MPI_COMM_WORLD));
  int64_t exit = Clock::now().time_since_epoch().count();
  PMPI_Bcast(&lastEntry, 1, MPI_INT64_T, ranks - 1, MPI_COMM_WORLD);
  EXPECT_GE(exit, lastEntry);
}

/// Rank 1 enters the collective only once rank 0, which waits there, has taken
/// a long message.
void expectProgressDuring(MPI_Comm comm) {
  constexpr int kCount = 4 << 20;
  std::vector<int> data = valuesOf(rank, kCount);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0)
    MPI_Irecv(data.data(), kCount, MPI_INT, 1, 0, comm, &request);
  if (rank == 1) {
    // By then rank 0 is asleep in the collective.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    MPI_Ssend(data.data(), kCount, MPI_INT, 0, 0, comm);
  }
  ours(MPI_Barrier(comm));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(data, valuesOf(rank == 0 ? 1 : rank, kCount));
}

TEST(Progress, AWaitingRankServesItsPostedReceive) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  // The first call sets the communicator up.
  expectProgressDuring(copy);
  expectProgressDuring(copy);
  MPI_Comm_free(&copy);
}

TEST(Progress, WhatARankHasSentArrivesWhileItWaitsInMpi) {
  constexpr int kCount = 4 << 20;
  std::vector<int> data = valuesOf(rank, kCount);
  for (int count : {1, 50000, kCount}) {
    if (rank != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    ours(MPI_Bcast(data.data(), count, MPI_INT, 0, MPI_COMM_WORLD));
    PMPI_Barrier(MPI_COMM_WORLD);
  }
  EXPECT_EQ(data, valuesOf(0, kCount));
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

} // namespace
} // namespace ccc::test
