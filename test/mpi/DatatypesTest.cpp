// Datatypes that RandomCallsTest.cpp does not draw.

#include "test/mpi/Forms.h"

#include <algorithm>

namespace ccc::test {
namespace {

TEST(Datatypes, APredefinedTypeWithAHole) {
  struct Pair {
    short value;
    int index;
  };
  Pair own{static_cast<short>(rank + 1), rank + 100000};
  std::vector<Pair> all(ranks);
  ours(MPI_Allgather(&own, 1, MPI_SHORT_INT, all.data(), 1, MPI_SHORT_INT,
                     MPI_COMM_WORLD));
  for (int owner = 0; owner < ranks; ++owner) {
    EXPECT_EQ(all[owner].value, owner + 1);
    EXPECT_EQ(all[owner].index, owner + 100000);
  }
}

TEST(Datatypes, NoBytesInManyElements) {
  MPI_Datatype empty = MPI_DATATYPE_NULL;
  MPI_Type_vector(0, 1, 2, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  int data = rank;
  ours(rank % 2 ? MPI_Bcast(&data, 1000, empty, 0, MPI_COMM_WORLD)
                : MPI_Bcast(nullptr, 0, MPI_DOUBLE, 0, MPI_COMM_WORLD));
  EXPECT_EQ(data, rank);
  MPI_Type_free(&empty);
}

#if MPI_VERSION >= 4
TEST(Datatypes, MadeWithLargeCounts) {
  MPI_Datatype three = MPI_DATATYPE_NULL;
  MPI_Type_contiguous_c(3, MPI_INT, &three);
  MPI_Type_commit(&three);
  std::vector<int> data = valuesOf(rank, 6);
  ours(MPI_Bcast(data.data(), 2, three, 0, MPI_COMM_WORLD));
  EXPECT_EQ(data, valuesOf(0, 6));
  MPI_Type_free(&three);
}
#endif

/// Rank 0 has over 2^31 plain bytes, rank 1 as many elements that need packing,
/// and then one such element. It takes 7 GB on two ranks.
TEST(Huge, CountsAndElementsBeyondAnInt) {
  constexpr int kRun = 4099, kRuns = (1 << 19) + 1;
  constexpr MPI_Count kBytes = MPI_Count{kRun} * kRuns;
  MPI_Datatype byte = MPI_DATATYPE_NULL, whole = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_BYTE, 0, 1, &byte);
  MPI_Type_vector(kRuns, kRun, kRun, MPI_BYTE, &whole);
  std::vector<char> data(kBytes);
  for (MPI_Datatype *type : {&byte, &whole}) {
    MPI_Type_commit(type);
    auto letter = [&](int run) { return run % 101 + (type == &byte); };
    for (int run = 0; rank == 0 && run < kRuns; ++run)
      std::fill_n(&data[MPI_Count{run} * kRun], kRun, letter(run));
    ours(call(true, "MPI_Bcast", data.data(),
              Count{rank == 0 || type == &byte ? kBytes : 1},
              rank == 0 ? MPI_BYTE : *type, 0, MPI_COMM_WORLD));
    int wrong = 0;
    for (int run = 0; run < kRuns; ++run)
      wrong += data[MPI_Count{run} * kRun + run % kRun] != letter(run);
    EXPECT_EQ(wrong, 0);
    MPI_Type_free(type);
  }
}

} // namespace
} // namespace ccc::test
