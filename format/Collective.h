// The collectives, and the facts about their buffers that the compiler, the
// prover and the runtime must agree on.
//
// A buffer is one block, or one block for each rank. A schedule splits every
// block into the same number of parts; chunk `block * parts + part` is one.

#ifndef CCC_FORMAT_COLLECTIVE_H
#define CCC_FORMAT_COLLECTIVE_H

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ccc {

enum class Collective : uint8_t {
  AllReduce,
  Reduce,
  Broadcast,
  AllGather,
  ReduceScatter,
  AllToAll,
  AllToAllV,
  Barrier,
  Gather,
  Scatter,
  AllGatherV,
  ReduceScatterV,
  GatherV,
  ScatterV,
};

enum class Blocks : uint8_t {
  /// No rank has this buffer.
  None,
  One,
  /// One block, and only the root has it.
  OneAtRoot,
  PerRank,
  PerRankAtRoot,
};

constexpr bool isPerRank(Blocks blocks) {
  return blocks == Blocks::PerRank || blocks == Blocks::PerRankAtRoot;
}

constexpr bool isAtRoot(Blocks blocks) {
  return blocks == Blocks::OneAtRoot || blocks == Blocks::PerRankAtRoot;
}

struct CollectiveTraits {
  Collective collective;
  std::string_view name;
  Blocks input;
  Blocks output;
  /// The call has an element type and an operator. Others move plain bytes.
  bool reduces = false;
  /// Blocks differ in length, and their extents come from tables. A one-block
  /// buffer is as long as the rank's own block of the other.
  bool uneven = false;

  /// Of the larger buffer.
  constexpr uint32_t mostBlocks(uint32_t ranks) const {
    return isPerRank(input) || isPerRank(output) ? ranks
                                                 : input != Blocks::None;
  }
  constexpr bool rooted() const { return isAtRoot(input) || isAtRoot(output); }
  /// Each pair of ranks has a length of its own. Such a call is never in place.
  constexpr bool pairsDiffer() const { return uneven && input == output; }
  /// No rank knows all that the others do, so the wire cannot depend on counts.
  constexpr bool hidesCounts() const {
    return pairsDiffer() || (uneven && rooted());
  }
  /// The blocks differ in length, but every rank has the same table.
  constexpr bool sharesCounts() const { return uneven && !hidesCounts(); }
};

// In place, equal buffers coincide, and a one-block buffer is the rank's own
// block of the larger one.
inline constexpr std::array<CollectiveTraits, 14> kCollectives = {{
    {Collective::AllReduce, "allreduce", Blocks::One, Blocks::One, true},
    {Collective::Reduce, "reduce", Blocks::One, Blocks::OneAtRoot, true},
    {Collective::Broadcast, "broadcast", Blocks::OneAtRoot, Blocks::One},
    {Collective::AllGather, "allgather", Blocks::One, Blocks::PerRank},
    {Collective::ReduceScatter, "reduce_scatter", Blocks::PerRank, Blocks::One,
     true},
    {Collective::AllToAll, "alltoall", Blocks::PerRank, Blocks::PerRank},
    {Collective::AllToAllV, "alltoallv", Blocks::PerRank, Blocks::PerRank,
     false, true},
    {Collective::Barrier, "barrier", Blocks::None, Blocks::None},
    {Collective::Gather, "gather", Blocks::One, Blocks::PerRankAtRoot},
    {Collective::Scatter, "scatter", Blocks::PerRankAtRoot, Blocks::One},
    {Collective::AllGatherV, "allgatherv", Blocks::One, Blocks::PerRank, false,
     true},
    {Collective::ReduceScatterV, "reduce_scatterv", Blocks::PerRank,
     Blocks::One, true, true},
    {Collective::GatherV, "gatherv", Blocks::One, Blocks::PerRankAtRoot, false,
     true},
    {Collective::ScatterV, "scatterv", Blocks::PerRankAtRoot, Blocks::One,
     false, true},
}};

constexpr const CollectiveTraits &traitsOf(Collective collective) {
  return kCollectives[static_cast<size_t>(collective)];
}

constexpr uint32_t blockCount(Blocks blocks, uint32_t ranks) {
  if (blocks == Blocks::None)
    return 0;
  return isPerRank(blocks) ? ranks : 1;
}

std::optional<Collective> parseCollective(std::string_view name);

} // namespace ccc

#endif // CCC_FORMAT_COLLECTIVE_H
