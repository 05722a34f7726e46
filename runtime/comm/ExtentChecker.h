// Checks of an uneven collective's tables of counts and displacements.

#ifndef CCC_RUNTIME_COMM_EXTENTCHECKER_H
#define CCC_RUNTIME_COMM_EXTENTCHECKER_H

#include "runtime/comm/Arguments.h"

#include <span>
#include <vector>

namespace ccc {

/// Gives an uneven call's key its count, and drops a buffer that only the root
/// has. It checks nothing.
void completeUneven(CallKey &key, CallBuffers &buffers,
                    const CountTables &tables, uint32_t rank, uint32_t ranks);

/// Turns an uneven collective's tables into extents. Allocates only when made.
class ExtentChecker {
public:
  ExtentChecker(uint32_t rank, uint32_t ranks);

  /// Fills `extents` with the input's blocks and then, from its middle, the
  /// output's. Blocks whose counts this rank was not given are empty. The
  /// extents are in the bytes of the wire.
  Status check(const Signature &signature, CallBuffers buffers,
               const CountTables &tables, std::span<BlockExtent> extents);
  /// After `check`: a hash of the counts if all ranks have the same, or else 0.
  uint32_t sharedCountsHash() const { return hash; }

private:
  struct Region {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    uint32_t peer = 0;
    bool received = false;
  };

  Status checkSide(const Signature &signature, const std::byte *buffer,
                   const CountTables &tables, bool received,
                   std::span<BlockExtent> blocks);
  Status checkOverlaps(const Signature &signature);

  uint32_t rank;
  uint32_t ranks;
  std::vector<Region> regions;
  uint32_t hash = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_EXTENTCHECKER_H
