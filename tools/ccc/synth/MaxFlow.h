// Dinic's maximum flow, on a graph whose capacities may change between runs.

#ifndef CCC_TOOLS_CCC_SYNTH_MAXFLOW_H
#define CCC_TOOLS_CCC_SYNTH_MAXFLOW_H

#include <cstdint>
#include <vector>

namespace ccc::synth {

class MaxFlow {
public:
  static constexpr int64_t kUnlimited = INT64_MAX / 4;

  explicit MaxFlow(uint32_t vertices) : arcsFrom(vertices) {}

  uint32_t addVertex();
  uint32_t addArc(uint32_t from, uint32_t to, int64_t capacity);
  int64_t &capacity(uint32_t arc) { return arcs[arc].capacity; }

  /// It stops once `enough` flows.
  int64_t run(uint32_t source, uint32_t sink, int64_t enough);

private:
  /// Arcs come in pairs, of which the second undoes the flow of the first.
  struct Arc {
    uint32_t to = 0;
    int64_t capacity = 0, spare = 0;
  };

  bool findLevels(uint32_t source, uint32_t sink);
  int64_t push(uint32_t at, uint32_t sink, int64_t most);

  std::vector<Arc> arcs;
  std::vector<std::vector<uint32_t>> arcsFrom;
  /// For each vertex: its distance from the source, and its arcs that are full.
  std::vector<uint32_t> levels, tried;
  std::vector<uint32_t> queue;
};

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_MAXFLOW_H
