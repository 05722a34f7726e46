// The neighbour graphs of the usual schedules.

#ifndef CCC_TEST_ROUTING_PATTERNS_H
#define CCC_TEST_ROUTING_PATTERNS_H

#include "runtime/routing/Assignment.h"

namespace ccc::topo {

inline void addBothWays(Pattern &pattern, uint32_t a, uint32_t b,
                        double weight = 1) {
  pattern.flows.push_back({Flow::Kind::Within, a, b, weight});
  pattern.flows.push_back({Flow::Kind::Within, b, a, weight});
}

inline void addAcrossNodes(Pattern &pattern, uint32_t from, uint32_t to) {
  pattern.flows.push_back({Flow::Kind::Leaving, from, to});
  pattern.flows.push_back({Flow::Kind::Entering, from, to});
}

inline Pattern chainOf(uint32_t positions) {
  Pattern pattern{positions};
  for (uint32_t i = 0; i + 1 < positions; ++i)
    pattern.flows.push_back({Flow::Kind::Within, i, i + 1});
  return pattern;
}

inline Pattern ringOf(uint32_t positions, uint32_t nodes = 1) {
  Pattern pattern = chainOf(positions);
  if (nodes > 1)
    addAcrossNodes(pattern, positions - 1, 0);
  else
    pattern.flows.push_back({Flow::Kind::Within, positions - 1, 0});
  return pattern;
}

/// Its root talks to the roots of other nodes.
inline Pattern binaryTreeOf(uint32_t positions) {
  Pattern pattern{positions};
  for (uint32_t i = 1; i < positions; ++i)
    addBothWays(pattern, i, (i - 1) / 2);
  addAcrossNodes(pattern, 0, 0);
  return pattern;
}

inline Pattern binomialTreeOf(uint32_t positions) {
  Pattern pattern{positions};
  for (uint32_t i = 1; i < positions; ++i)
    addBothWays(pattern, i, i & (i - 1));
  return pattern;
}

inline Pattern hypercubeOf(uint32_t positions) {
  Pattern pattern{positions};
  for (uint32_t bit = 1; bit < positions; bit *= 2)
    for (uint32_t i = 0; i < positions; ++i)
      if (i & bit)
        addBothWays(pattern, i, i ^ bit, 1.0 / bit);
  return pattern;
}

inline Pattern allPairsOf(uint32_t positions) {
  Pattern pattern{positions};
  for (uint32_t i = 0; i < positions; ++i) {
    for (uint32_t j = 0; j < positions; ++j) {
      addAcrossNodes(pattern, i, j);
      if (i < j)
        addBothWays(pattern, i, j);
    }
  }
  return pattern;
}

inline Pattern hierarchyOf(uint32_t positions) {
  Pattern pattern = ringOf(positions);
  for (uint32_t i = 0; i < positions; ++i)
    addAcrossNodes(pattern, i, i);
  return pattern;
}

} // namespace ccc::topo

#endif // CCC_TEST_ROUTING_PATTERNS_H
