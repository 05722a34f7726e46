// What one part of a proof is about: every rank's plan for one channel of one
// shape, and the block sizes that decide its guards.

#ifndef CCC_FORMAT_PROVER_SUBJECT_H
#define CCC_FORMAT_PROVER_SUBJECT_H

#include "format/prover/Prover.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccc::prover {

/// Empty if the check passed.
using Finding = std::optional<Refutation>;

enum class Placement : uint8_t { OutOfPlace, InPlace };

/// Slices of chunks in the buffers of all ranks, on one channel.
inline constexpr uint64_t kCellsInProof = 1U << 26;
/// Chunks in the operands of all rows, on one channel.
inline constexpr uint64_t kMovesInProof = 1U << 26;
/// Different sizes that guards compare with.
inline constexpr uint32_t kThresholds = 64;

struct Subject {
  const Program &program;
  const Shape &shape;
  const CollectiveTraits &traits;
  uint32_t channel = 0;
  std::vector<Plan> plans;
  /// The number of each rank's first row among all rows, and then their count.
  std::vector<uint32_t> firstRow;
  uint32_t parts = 1;
  uint32_t slices = 1;
  uint32_t inputChunks = 0;
  uint32_t outputChunks = 0;
  BlockSizes sizes;

  uint32_t ranks() const { return shape.ranks; }
  bool mayBeInPlace() const {
    return traits.uneven ? !traits.pairsDiffer() : program.worksInPlace;
  }
  bool spansNodes() const;
  /// Of the input or the output.
  Blocks blocksOf(Buffer buffer) const {
    return buffer == Buffer::Input ? traits.input : traits.output;
  }
  bool has(uint32_t rank, Buffer buffer) const;

  /// Whether the row's guard, if it has one, lets it run.
  bool runs(uint32_t rank, const Row &row) const {
    return row.guard == kNone || holds(rank, plans[rank].guards[row.guard]);
  }
  bool holds(uint32_t rank, const Guard &guard) const;

  /// Whether the row's lengths are those of whatever it moves.
  bool forwards(uint32_t rank, const Row &row) const {
    return plans[rank].forwardsUpTo && row.guard == kNone;
  }
  /// Whether a row that runs leaves a destination as it is, since that block of
  /// the output is too long to be forwarded.
  bool leavesOut(uint32_t rank, const Row &row, Chunk destination) const;

  /// Chunks of the same class are equally long in every call.
  uint32_t extentClass(uint32_t rank, Chunk chunk) const {
    Chunk like = plans[rank].extentOf(chunk);
    if (!traits.uneven)
      return like.index % parts;
    if (!traits.pairsDiffer())
      return isPerRank(blocksOf(like.buffer)) ? like.index
                                              : rank * parts + like.index;
    if (like.buffer == Buffer::Input)
      return rank * inputChunks + like.index;
    return like.index / parts * inputChunks + rank * parts + like.index % parts;
  }
  /// "the block from rank 1 to rank 2", or "part 0 of a block".
  std::string nameOfExtent(uint32_t extent) const;
  /// The length of the block that has a chunk of this class.
  uint64_t blockBytesOf(uint32_t extent) const;

  /// The output chunk that an input chunk is when in place, or kNone.
  uint32_t aliasOf(uint32_t rank, uint32_t input) const {
    if (inputChunks == outputChunks)
      return input;
    if (inputChunks < outputChunks)
      return rank * parts + input;
    return input / parts == rank ? input % parts : kNone;
  }
};

/// What the channels of one proof have used so far.
struct Spending {
  uint64_t rows = 0;
  uint64_t fuel = 0;
};

/// Plans every rank, and checks what needs no execution: the limits, that ranks
/// cut buffers alike, and that rows use only buffers and lengths that they may.
tl::expected<Subject, Refutation> planAllRanks(const Program &program,
                                               const Shape &shape,
                                               uint32_t channel,
                                               Spending &spending);

/// The block sizes to prove the subject for; at least one entry.
tl::expected<std::vector<BlockSizes>, Refutation>
sizesToTry(const Subject &subject);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_SUBJECT_H
