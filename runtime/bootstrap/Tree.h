// The tree that joins the ranks of a job, whichever of them are left.
//
// Halve the range of ranks again and again: each split is bridged by a link
// between the lowest remaining ranks of its two halves. With all ranks there,
// that is the binomial tree. Its depth and degree stay logarithmic as ranks go,
// and a link is needed for as long as both its ends remain.

#ifndef CCC_RUNTIME_BOOTSTRAP_TREE_H
#define CCC_RUNTIME_BOOTSTRAP_TREE_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ccc {

/// The children of `rank`, and then its parent, which alone is lower than it.
template <typename IsGone>
std::vector<uint32_t> neighboursOf(uint32_t rank, uint32_t ranks,
                                   IsGone isGone) {
  std::vector<uint32_t> neighbours;
  for (uint32_t half = 1; half < ranks; half *= 2) {
    uint32_t other = (rank ^ half) & ~(half - 1);
    uint32_t end = std::min(other + half, ranks);
    while (other < end && isGone(other))
      ++other;
    if (other >= end)
      continue;
    neighbours.push_back(other);
    if (other < rank)
      break;
  }
  return neighbours;
}

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_TREE_H
