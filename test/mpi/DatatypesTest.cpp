// Ranks may describe the same data with different datatypes.

#include "test/mpi/Harness.h"

#include <array>

namespace ccc::test {
namespace {

using Ints = std::vector<int>;

constexpr int kInts = 6;
constexpr int kGap = -7;

/// A way to lay out a block of kInts ints.
class Layout {
public:
  static constexpr int kKinds = 4;

  explicit Layout(int kind) : kind(kind % kKinds) {
    if (this->kind == kContiguous) {
      MPI_Type_contiguous(kInts / 2, MPI_INT, &type);
      count = 2;
    } else if (this->kind == kStrided) {
      MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    } else if (this->kind == kReversed) {
      std::array<int, kInts> places = {5, 4, 3, 2, 1, 0};
      MPI_Type_create_indexed_block(kInts, 1, places.data(), MPI_INT, &type);
      count = 1;
    }
    if (type != MPI_INT)
      MPI_Type_commit(&type);
  }
  ~Layout() {
    if (type != MPI_INT)
      MPI_Type_free(&type);
  }
  Layout(const Layout &) = delete;
  Layout &operator=(const Layout &) = delete;

  /// The memory that holds `values`, which are whole blocks.
  Ints place(const Ints &values) const {
    Ints memory(values.size() * (kind == kStrided ? 2 : 1), kGap);
    for (size_t index = 0; index < values.size(); ++index) {
      size_t mirrored = index / kInts * kInts + (kInts - 1 - index % kInts);
      size_t at = kind == kReversed ? mirrored : index;
      memory[kind == kStrided ? 2 * at : at] = values[index];
    }
    return memory;
  }

  MPI_Datatype type = MPI_INT;
  int count = kInts;

private:
  enum { kPlain, kContiguous, kStrided, kReversed };
  int kind;
};

// Types are freed between tests, so their handles get reused.
class Datatypes : public testing::TestWithParam<int> {
protected:
  Layout send{GetParam() + rank};
  Layout receive{GetParam() + 3 * rank + 1};
  MPI_Comm world = MPI_COMM_WORLD;
};

TEST_P(Datatypes, Bcast) {
  Ints data = send.place(valuesOf(rank, kInts));
  ours(MPI_Bcast(data.data(), send.count, send.type, ranks - 1, world));
  EXPECT_EQ(data, send.place(valuesOf(ranks - 1, kInts)));
}

TEST_P(Datatypes, Allgather) {
  Ints in = send.place(valuesOf(rank, kInts));
  Ints out = receive.place(Ints(kInts * ranks));
  ours(MPI_Allgather(in.data(), send.count, send.type, out.data(),
                     receive.count, receive.type, world));
  EXPECT_EQ(out, receive.place(gathered(kInts)));

  Ints own(kInts * ranks);
  std::ranges::copy(valuesOf(rank, kInts), own.begin() + rank * kInts);
  out = receive.place(own);
  ours(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out.data(),
                     receive.count, receive.type, world));
  EXPECT_EQ(out, receive.place(gathered(kInts)));
}

TEST_P(Datatypes, Alltoall) {
  Ints in = send.place(valuesOf(rank, kInts * ranks));
  Ints out = receive.place(Ints(kInts * ranks));
  ours(MPI_Alltoall(in.data(), send.count, send.type, out.data(), receive.count,
                    receive.type, world));
  EXPECT_EQ(out, receive.place(gathered(kInts, rank * kInts)));

  ours(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in.data(), send.count,
                    send.type, world));
  EXPECT_EQ(in, send.place(gathered(kInts, rank * kInts)));
}

INSTANTIATE_TEST_SUITE_P(Layouts, Datatypes, testing::Range(0, Layout::kKinds));

TEST(SpecialDatatypes, OnlySomeRanksUseBottom) {
  Ints data = valuesOf(rank, kInts);
  MPI_Aint address = 0;
  MPI_Get_address(data.data(), &address);
  MPI_Datatype absolute = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, kInts, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  for (int root : {ranks - 1, 0})
    ours(rank % 2 ? MPI_Bcast(data.data(), kInts, MPI_INT, root, MPI_COMM_WORLD)
                  : MPI_Bcast(MPI_BOTTOM, 1, absolute, root, MPI_COMM_WORLD));
  EXPECT_EQ(data, valuesOf(ranks - 1, kInts));
  MPI_Type_free(&absolute);
}

TEST(SpecialDatatypes, APredefinedTypeWithAHole) {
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

} // namespace
} // namespace ccc::test
