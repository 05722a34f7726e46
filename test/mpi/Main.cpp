#include "test/mpi/Harness.h"

#include <atomic>
#include <cstdio>

namespace ccc::test {
namespace {
// Default ordering: they are only counters, read after threads are joined.
std::atomic<int> expectedOurs = 0;
std::atomic<int> expectedForwarded = 0;
} // namespace

void ours(int code) {
  EXPECT_EQ(code, MPI_SUCCESS);
  ++expectedOurs;
}

void forwarded(int code) {
  EXPECT_EQ(code, MPI_SUCCESS);
  ++expectedForwarded;
}

} // namespace ccc::test

int main(int argc, char **argv) {
  using namespace ccc::test;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  testing::InitGoogleTest(&argc, argv);
  int status = RUN_ALL_TESTS();
  std::fprintf(stderr, "expected: rank %d ran %d calls and forwarded %d\n",
               rank, expectedOurs.load(), expectedForwarded.load());
  MPI_Finalize();
  return status;
}
