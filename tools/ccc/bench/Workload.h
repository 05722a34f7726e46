// One rank's side of one case: where its buffers lie, how it fills them, the
// call itself, and the check of what came out.

#ifndef CCC_TOOLS_CCC_BENCH_WORKLOAD_H
#define CCC_TOOLS_CCC_BENCH_WORKLOAD_H

#include "runtime/include/ccc.h"
#include "tools/ccc/bench/Options.h"
#include "tools/ccc/bench/Pattern.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ccc::bench {

/// Where a call runs: two arenas, which on a GPU are copies of the workload's.
struct Target {
  std::byte *input = nullptr;
  std::byte *output = nullptr;
  cccStream_t stream = nullptr;
};

class Workload {
public:
  /// Both arenas must have Options::arenaBytes. Passing the same one twice
  /// makes the call in place. `position` is the call's in its batch.
  Workload(const Options &options, const Case &test, uint32_t rank,
           std::byte *inputArena, std::byte *outputArena, uint32_t position);

  /// Writes the next call's input. It differs from the last call's, so an
  /// output that the call leaves alone counts as wrong.
  void refill();
  cccResult_t call(cccComm_t comm, const Target &target) const;
  /// Elements of this rank's output that the last call got wrong.
  uint64_t countWrong() const;

  bool isInPlace() const { return inPlace; }
  std::span<std::byte> hostInput() const { return input; }
  std::span<std::byte> hostOutput() const { return output; }
  std::byte *inputIn(const Target &target) const {
    return target.input + inputAt;
  }
  std::byte *outputIn(const Target &target) const {
    return target.output + outputAt;
  }

private:
  /// Counts and displacements of a buffer with a block for each rank.
  struct Table {
    std::vector<size_t> counts;
    std::vector<size_t> starts;
  };

  /// The count of the block that `from` has for `to`.
  uint64_t countBetween(uint32_t from, uint32_t to) const;
  Table tableOf(uint32_t owner, bool sending) const;
  cccResult_t callWith(cccRedOp_t op, cccComm_t comm,
                       const Target &target) const;
  cccResult_t shiftRight(cccComm_t comm, const Target &target) const;
  /// Compares `elements` of the output, from `at`, with the input of rank
  /// `source`, from `start`.
  uint64_t countMiscopied(uint64_t at, uint64_t elements, uint32_t source,
                          uint64_t start) const;

  std::optional<Collective> collective;
  Case test;
  uint32_t rank;
  uint32_t ranks;
  uint32_t root;
  cccDataType_t type;
  std::span<std::byte> input;
  std::span<std::byte> output;
  bool inPlace;
  /// Offsets in the arenas.
  size_t inputAt = 0;
  size_t outputAt = 0;
  Table sends;
  Table receives;
  Pattern own;
  /// Where in the pattern the input starts.
  uint64_t phase;
};

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_WORKLOAD_H
