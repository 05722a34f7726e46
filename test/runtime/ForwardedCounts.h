// Counts that disagree between two ranks that never talk to each other, for the
// tests of the host and of GPUs.

#ifndef CCC_TEST_RUNTIME_FORWARDEDCOUNTS_H
#define CCC_TEST_RUNTIME_FORWARDEDCOUNTS_H

#include "test/runtime/CheckedCall.h"

#include <array>
#include <numeric>

namespace ccc::test {

/// About a block that goes to rank 0 or, in a scatterv, comes from it.
struct Disagreement {
  static constexpr int kRanks = 4;
  using Counts = std::array<size_t, kRanks>;

  const char *schedule;
  Collective collective;
  /// What each rank says of its block with rank 0, and what rank 0 does.
  Counts own, table;
  const char *message;

  /// Makes the call, which must break the job and write nothing else.
  void provoke(Comm &comm) const {
    Counts all = comm.rank == 0 ? table : Counts{}, offsets{}, zeros{};
    std::exclusive_scan(all.begin(), all.end(), offsets.begin(), size_t{0});
    Counts one{own[comm.rank]};
    GuardedBuffer block(4 * one[0], 0, comm.workspace);
    GuardedBuffer blocks(4 * (offsets.back() + all.back()), 0, comm.workspace);
    cccStream_t stream = comm.workspace ? comm.workspace->stream() : nullptr;
    if (collective == Collective::AllToAllV)
      cccAlltoAllv(block.data(), one.data(), zeros.data(), blocks.data(),
                   all.data(), offsets.data(), cccInt, comm, stream);
    else if (collective == Collective::GatherV)
      cccGatherv(block.data(), one[0], blocks.data(), all.data(),
                 offsets.data(), cccInt, 0, comm, stream);
    else
      cccScatterv(blocks.data(), all.data(), offsets.data(), block.data(),
                  one[0], cccInt, 0, comm, stream);
    EXPECT_TRUE(block.guardsAreIntact() && blocks.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, testing::ContainsRegex(message));
  }
};

inline constexpr std::array<Disagreement, 8> kDisagreements = {{
    // Without forwarding, the error is the same.
    {"linear_gatherv",
     Collective::GatherV,
     {1, 1, 1, 900},
     {1, 1, 1, 2},
     "rank 3 .* sent 900 i32 .*rank 0 expected 2 i32"},
    {"linear_scatterv",
     Collective::ScatterV,
     {1, 1, 1, 0},
     {1, 1, 1, 900},
     "rank 0 .* sent 900 i32 .*rank 3 expected 0 i32"},
    // The two blocks share their last message, whose length is right.
    {"knomial_gatherv:radix=2",
     Collective::GatherV,
     {1, 1, 3, 5},
     {1, 1, 5, 3},
     "rank [23] .* sent [35] i32 .*rank 0 expected [35] i32"},
    {"knomial_scatterv:radix=2",
     Collective::ScatterV,
     {1, 1, 1, 2},
     {1, 1, 1, 900},
     "rank 0 .* sent 900 i32 .*rank 3 expected 2 i32"},
    {"bruck_alltoallv:radix=2",
     Collective::AllToAllV,
     {1, 900, 1, 1},
     {1, 2, 1, 1},
     "rank 1 .* sent 900 i32 .*rank 0 expected 2 i32"},
    // One end would forward the block, and the other move it directly.
    {"hybrid_alltoallv:radix=2",
     Collective::AllToAllV,
     {1, 900, 1, 1},
     {1, 0, 1, 1},
     "rank 1 .* sent 900 i32 .*rank 0 expected 0 i32"},
    {"hybrid_alltoallv:radix=2",
     Collective::AllToAllV,
     {1, 2, 1, 1},
     {1, 900, 1, 1},
     "rank 1 .* sent 2 i32 .*rank 0 expected 900 i32"},
    {"by_node_alltoallv",
     Collective::AllToAllV,
     {1, 1, 1, 7},
     {1, 1, 1, 6},
     "rank 3 .* sent 7 i32 .*rank 0 expected 6 i32"},
}};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_FORWARDEDCOUNTS_H
