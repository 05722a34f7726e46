#include "runtime/engine/Geometry.h"

#include <gtest/gtest.h>

#include <random>

namespace ccc {
namespace {

/// The windows, in order, must tile the block exactly and fit their slots.
void expectExactCover(const Grid &grid, uint64_t blockBytes) {
  SCOPED_TRACE(testing::Message()
               << blockBytes << " bytes, " << grid.parts << " parts, "
               << grid.shares << " shares, " << grid.slices << " slices of "
               << grid.longestSlice);
  Geometry geometry(grid, blockBytes);
  uint64_t covered = 0;
  for (uint32_t part = 0; part < grid.parts; ++part)
    for (uint32_t share = 0; share < grid.shares; ++share)
      for (uint64_t slice = 0; slice < geometry.tileCount() * grid.slices;
           ++slice) {
        Window window = geometry.window(part, share, slice);
        ASSERT_LE(window.bytes, grid.longestSlice);
        ASSERT_EQ(window.offset, covered);
        ASSERT_TRUE(window.bytes == 0 || window.offset % 16 == 0);
        covered += window.bytes;
      }
  EXPECT_EQ(covered, blockBytes);
}

TEST(Geometry, WindowsCoverABlockExactlyOnce) {
  std::mt19937_64 random(1);
  auto upTo = [&](uint64_t most) {
    return static_cast<uint32_t>(1 + random() % most);
  };
  constexpr std::array<uint64_t, 5> kLongest = {16, 48, 2048, 10880, 32768};
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial)
    expectExactCover(
        {upTo(12), upTo(3), upTo(8), kLongest[random() % kLongest.size()]},
        random() % (uint64_t{1} << random() % 20));
}

TEST(Geometry, HandlesBlocksPastFourGibibytes) {
  expectExactCover({3, 2, 4, 32768}, (uint64_t{5} << 30) + 17);
}

TEST(Geometry, AnEmptyBlockStillHasATile) {
  EXPECT_EQ(Geometry({4, 2, 4, 2048}, 0).tileCount(), 1U);
}

} // namespace
} // namespace ccc
