// Seeded random calls of every collective. Ranks share the lengths and the
// root. Each picks its own layouts, and the int or the large-count form, and
// passes nonsense for all that MPI ignores. No cell outside a block may change.

#include "test/mpi/Forms.h"
#include "test/mpi/Memory.h"

namespace ccc::test {
namespace {

/// The arguments that describe one buffer.
struct Described {
  Described() = default;
  explicit Described(void *address) : address(address) {}
  explicit Described(Memory &memory)
      : address(memory.address()), count{memory.counts[0]},
        counts(memory.counts), displacements(memory.displacements),
        type(memory.type) {}

  void *address = nullptr;
  Count count{-1};
  Table counts, displacements;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

class RandomCalls : public testing::TestWithParam<bool> {
protected:
  static constexpr int kRounds = 40;

  /// Draws the next call, until there are none left.
  bool next() {
    root = shared() % ranks;
    inPlace = shared() % 2;
    large = own() % 2;
    int most = std::array{1, 4, 4, 4, 3000}[shared() % 5];
    lengths.assign(ranks * ranks, shared() % most * Memory::kUnit);
    for (int from = 0; uneven && from < ranks; ++from)
      for (int to = 0; to < ranks; ++to)
        lengths[from * ranks + to] = inPlace && to < from
                                         ? length(to, from)
                                         : shared() % most * Memory::kUnit;
    return ++round <= kRounds;
  }

  int length(int from, int to) const { return lengths[from * ranks + to]; }
  std::vector<int> lengthsFrom(int from) const {
    return {lengths.begin() + from * ranks,
            lengths.begin() + (from + 1) * ranks};
  }
  std::vector<int> lengthsTo(int to) const {
    std::vector<int> column(ranks);
    for (int from = 0; from < ranks; ++from)
      column[from] = length(from, to);
    return column;
  }
  std::vector<int> message(int from, int to) const {
    return valuesOf(from, length(from, to), round + 17 * to);
  }

  /// Every rank's message to `root` ends up with the ranks that `receive`.
  template <typename Call>
  void expectGather(bool receives, Call call) {
    Memory one({length(rank, root)}, false, own);
    Memory all(lengthsTo(root), uneven, own);
    bool isInPlace = inPlace && receives;
    one.write(one.cells, 0, message(rank, root));
    if (isInPlace)
      all.write(all.cells, rank, message(rank, root));
    std::vector<int> sent = one.cells, expected = all.cells;
    for (int from = 0; receives && from < ranks; ++from)
      all.write(expected, from, message(from, root));
    ours(call(isInPlace ? Described(MPI_IN_PLACE) : Described(one),
              receives ? Described(all) : Described()));
    EXPECT_EQ(all.cells, expected) << "round " << round;
    EXPECT_EQ(one.cells, sent) << "round " << round;
  }

  bool uneven = GetParam();
  std::mt19937 shared{7}, own{100U + rank};
  MPI_Comm world = MPI_COMM_WORLD;
  int round = 0, root = 0;
  bool inPlace = false, large = false;
  /// In ints, from each rank to each.
  std::vector<int> lengths;
};

TEST_P(RandomCalls, Bcast) {
  while (next()) {
    Memory data({length(root, 0)}, false, own);
    std::vector<int> expected = data.cells;
    data.write(expected, 0, message(root, 0));
    if (rank == root)
      data.cells.assign(expected.begin(), expected.end());
    Described given(data);
    ours(call(large, "MPI_Bcast", given.address, given.count, given.type, root,
              world));
    EXPECT_EQ(data.cells, expected) << "round " << round;
  }
}

TEST_P(RandomCalls, Gather) {
  while (next())
    expectGather(rank == root, [&](const Described &in, const Described &out) {
      return uneven ? call(large, "MPI_Gatherv", in.address, in.count, in.type,
                           out.address, out.counts, out.displacements, out.type,
                           root, world)
                    : call(large, "MPI_Gather", in.address, in.count, in.type,
                           out.address, out.count, out.type, root, world);
    });
}

TEST_P(RandomCalls, Allgather) {
  while (next())
    expectGather(true, [&](const Described &in, const Described &out) {
      return uneven ? call(large, "MPI_Allgatherv", in.address, in.count,
                           in.type, out.address, out.counts, out.displacements,
                           out.type, world)
                    : call(large, "MPI_Allgather", in.address, in.count,
                           in.type, out.address, out.count, out.type, world);
    });
}

TEST_P(RandomCalls, Scatter) {
  while (next()) {
    Memory all(lengthsFrom(root), uneven, own);
    Memory one({length(root, rank)}, false, own);
    for (int to = 0; to < ranks; ++to)
      all.write(all.cells, to, message(root, to));
    bool isInPlace = inPlace && rank == root;
    std::vector<int> sent = all.cells, expected = one.cells;
    if (!isInPlace)
      one.write(expected, 0, message(root, rank));
    Described in = rank == root ? Described(all) : Described();
    Described out = isInPlace ? Described(MPI_IN_PLACE) : Described(one);
    ours(uneven ? call(large, "MPI_Scatterv", in.address, in.counts,
                       in.displacements, in.type, out.address, out.count,
                       out.type, root, world)
                : call(large, "MPI_Scatter", in.address, in.count, in.type,
                       out.address, out.count, out.type, root, world));
    EXPECT_EQ(one.cells, expected) << "round " << round;
    EXPECT_EQ(all.cells, sent) << "round " << round;
  }
}

TEST_P(RandomCalls, Alltoall) {
  while (next()) {
    Memory from(lengthsFrom(rank), uneven, own);
    Memory to(lengthsTo(rank), uneven, own);
    Memory &source = inPlace ? to : from;
    std::vector<int> expected = to.cells;
    for (int peer = 0; peer < ranks; ++peer) {
      source.write(source.cells, peer, message(rank, peer));
      to.write(expected, peer, message(peer, rank));
    }
    std::vector<int> sent = from.cells;
    Described in = inPlace ? Described(MPI_IN_PLACE) : Described(from);
    Described out(to);
    ours(uneven ? call(large, "MPI_Alltoallv", in.address, in.counts,
                       in.displacements, in.type, out.address, out.counts,
                       out.displacements, out.type, world)
                : call(large, "MPI_Alltoall", in.address, in.count, in.type,
                       out.address, out.count, out.type, world));
    EXPECT_EQ(to.cells, expected) << "round " << round;
    EXPECT_EQ(from.cells, sent) << "round " << round;
  }
}

TEST_P(RandomCalls, ReduceScatter) {
  while (next()) {
    std::vector<int> counts = lengthsTo(root);
    int start = std::accumulate(counts.begin(), counts.begin() + rank, 0);
    int total = std::accumulate(counts.begin(), counts.end(), 0);
    std::vector<int> in = valuesOf(rank, total), out(counts[rank], -1);
    std::vector<int> &result = inPlace ? in : out;
    void *source = inPlace ? MPI_IN_PLACE : in.data();
    ours(uneven ? call(large, "MPI_Reduce_scatter", source, result.data(),
                       Table(counts), MPI_INT, MPI_SUM, world)
                : call(large, "MPI_Reduce_scatter_block", source, result.data(),
                       Count{counts[0]}, MPI_INT, MPI_SUM, world));
    std::vector<int> expected = valuesOf(rank, result.size());
    std::ranges::copy(sums(counts[rank], start), expected.begin());
    EXPECT_EQ(result, expected) << "round " << round;
  }
}

TEST_P(RandomCalls, ReduceAndAllreduce) {
  while (next()) {
    int count = length(root, 0);
    std::vector<int> in = valuesOf(rank, count), out(count, -1);
    ours(call(large, "MPI_Reduce", in.data(),
              rank == root ? out.data() : nullptr, Count{count}, MPI_INT,
              MPI_SUM, root, world));
    EXPECT_EQ(out, rank == root ? sums(count) : std::vector<int>(count, -1));
    ours(call(large, "MPI_Allreduce", in.data(), out.data(), Count{count},
              MPI_INT, MPI_SUM, world));
    EXPECT_EQ(out, sums(count)) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(EvenAndUneven, RandomCalls, testing::Bool());

} // namespace
} // namespace ccc::test
