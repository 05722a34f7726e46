// What a call adds to the rows.

#ifndef CCC_RUNTIME_ENGINE_INVOCATION_H
#define CCC_RUNTIME_ENGINE_INVOCATION_H

#include "runtime/engine/MoverSet.h"
#include "runtime/transport/Message.h"

#include <cstddef>
#include <cstdint>

namespace ccc {

struct BlockExtent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// All that it points to must outlive the run.
struct Invocation {
  const std::byte *input = nullptr;
  std::byte *output = nullptr;
  /// The length of every block, unless the tables below are given.
  uint64_t blockBytes = 0;
  /// For an uneven collective, one entry for each block.
  const BlockExtent *inputBlocks = nullptr;
  const BlockExtent *outputBlocks = nullptr;
  const MoverSet *movers = nullptr;
  /// The number of ranks, for an average.
  uint64_t divisor = 1;
  Stamp stamp;
  /// For sends and receives, one for each, instead of `stamp`.
  const Stamp *transferStamps = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_INVOCATION_H
