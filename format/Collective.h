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
};

enum class Blocks : uint8_t {
  /// No rank has this buffer.
  None,
  One,
  /// One block, and only the root has it.
  OneAtRoot,
  PerRank,
};

struct CollectiveTraits {
  Collective collective;
  std::string_view name;
  Blocks input;
  Blocks output;
  /// The call has an element type and an operator. Others move plain bytes.
  bool reduces = false;
  /// Block extents come from tables that only this rank knows.
  bool uneven = false;

  constexpr bool rooted() const {
    return input == Blocks::OneAtRoot || output == Blocks::OneAtRoot;
  }
};

// In place, equal buffers coincide, and a one-block buffer is the rank's own
// block of the larger one. An uneven collective is never in place.
inline constexpr std::array<CollectiveTraits, 8> kCollectives = {{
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
}};

constexpr const CollectiveTraits &traitsOf(Collective collective) {
  return kCollectives[static_cast<size_t>(collective)];
}

constexpr uint32_t blockCount(Blocks blocks, uint32_t ranks) {
  if (blocks == Blocks::None)
    return 0;
  return blocks == Blocks::PerRank ? ranks : 1;
}

std::optional<Collective> parseCollective(std::string_view name);

} // namespace ccc

#endif // CCC_FORMAT_COLLECTIVE_H
