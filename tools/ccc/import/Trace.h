// One symbolic run of an MSCCL algorithm, for what a schedule must state and
// the XML does not: which write each read sees, which part of a block a chunk
// holds, and where a sum is complete. It judges nothing. If the run's order
// mattered, the prover finds the race.

#ifndef CCC_TOOLS_CCC_IMPORT_TRACE_H
#define CCC_TOOLS_CCC_IMPORT_TRACE_H

#include "tools/ccc/import/Algo.h"

namespace ccc::msccl {

/// What a chunk of one GPU holds from one write to the next.
struct Version {
  uint32_t gpu = 0;
  /// In a file that is only for calls in place, an input chunk that is also an
  /// output chunk goes by that name.
  Chunk chunk;
  /// Equal for equal bits; kNone if unknown.
  uint32_t value = kNone;
  /// Which part of a block it is, and so how long; kNone if unknown.
  uint32_t part = kNone;
  /// It is from before any write. It then holds this input chunk, or kNone.
  bool isInitial = false;
  uint32_t input = kNone;
  /// The version that replaces it, or kNone.
  uint32_t next = kNone;
};

/// What a step does to one of its chunks.
struct Move {
  /// Versions, or kNone: of the source, and of the destination before and
  /// after.
  uint32_t source = kNone, accumulator = kNone, result = kNone;
  uint32_t value = kNone;
  /// A reduction that has now taken in every rank.
  bool final = false;
};

struct Trace {
  /// In the order of the run.
  std::vector<Version> versions;
  std::vector<Move> moves;
  /// For each step, its moves. It has none if it changes nothing.
  std::vector<Range> movesOf;
  /// For each GPU, the output chunks that are right from the start and never
  /// written, in order. A schedule has to copy them.
  std::vector<std::vector<Copy>> kept;
  /// A step at which the run was stuck, and went on regardless; or kNone.
  uint32_t stuckStep = kNone;
};

Trace traceAlgo(const Algo &algo);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_TRACE_H
