// How a block is cut: into parts, each part into the channels' shares, and each
// share into slices. Both ends of a link compute it from the same facts.

#ifndef CCC_RUNTIME_ENGINE_GEOMETRY_H
#define CCC_RUNTIME_ENGINE_GEOMETRY_H

#include <algorithm>
#include <cstdint>

namespace ccc {

/// What a plan fixes before the count is known.
struct Grid {
  uint32_t parts = 1;
  uint32_t shares = 1;
  uint32_t slices = 1;
  /// A multiple of every element size.
  uint64_t longestSlice = 0;

  uint64_t scratchOffset(uint32_t chunk, uint32_t slice) const {
    return (uint64_t{chunk} * slices + slice) * longestSlice;
  }
};

/// Bytes of a block.
struct Window {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

class Geometry {
public:
  Geometry() = default;
  Geometry(const Grid &grid, uint64_t blockBytes)
      : block(blockBytes), part(evenPiece(block, grid.parts)),
        share(evenPiece(part, grid.shares)),
        tiles(std::max<uint64_t>(
            1, ceilDivide(share, grid.slices * grid.longestSlice))),
        slice(std::clamp(evenPiece(share, tiles * grid.slices),
                         std::min(kShortestSlice, grid.longestSlice),
                         grid.longestSlice)) {}

  uint64_t blockBytes() const { return block; }
  uint64_t partBytes() const { return part; }
  uint64_t shareBytes() const { return share; }
  uint64_t sliceBytes() const { return slice; }
  uint64_t tileCount() const { return tiles; }

  /// `sliceIndex` counts from the share's start, across tiles. A window past
  /// the end is empty.
  Window window(uint32_t partIndex, uint32_t shareIndex,
                uint64_t sliceIndex) const {
    uint64_t partStart = partIndex * part;
    uint64_t shareStart = partStart + shareIndex * share;
    uint64_t end = std::min({block, partStart + part, shareStart + share});
    uint64_t start = std::min(end, shareStart + sliceIndex * slice);
    return {start, std::min(slice, end - start)};
  }

private:
  /// Cuts fall on cache lines, which are also element boundaries.
  static constexpr uint64_t kAlignment = 64;
  /// A shorter slice is not worth a message of its own.
  static constexpr uint64_t kShortestSlice = 2048;

  static uint64_t ceilDivide(uint64_t x, uint64_t y) {
    return x <= y ? x != 0 : (x - 1) / y + 1;
  }
  static uint64_t evenPiece(uint64_t bytes, uint64_t pieces) {
    uint64_t piece = pieces == 1 ? bytes : ceilDivide(bytes, pieces);
    return (piece + kAlignment - 1) & ~(kAlignment - 1);
  }

  uint64_t block = 0;
  uint64_t part = 0;
  uint64_t share = 0;
  uint64_t tiles = 1;
  uint64_t slice = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_GEOMETRY_H
