#include "tools/ccc/synth/MaxFlow.h"

#include "format/Rows.h"

#include <algorithm>

namespace ccc::synth {

uint32_t MaxFlow::addVertex() {
  arcsFrom.emplace_back();
  return sizeOf(arcsFrom) - 1;
}

uint32_t MaxFlow::addArc(uint32_t from, uint32_t to, int64_t capacity) {
  uint32_t arc = sizeOf(arcs);
  arcsFrom[from].push_back(arc);
  arcs.push_back({to, capacity});
  arcsFrom[to].push_back(arc + 1);
  arcs.push_back({from, 0});
  return arc;
}

bool MaxFlow::findLevels(uint32_t source, uint32_t sink) {
  levels.assign(arcsFrom.size(), kNone);
  levels[source] = 0;
  queue = {source};
  for (size_t next = 0; next < queue.size() && levels[sink] == kNone; ++next)
    for (uint32_t at = queue[next]; uint32_t index : arcsFrom[at])
      if (const Arc &arc = arcs[index];
          arc.spare > 0 && levels[arc.to] == kNone) {
        levels[arc.to] = levels[at] + 1;
        queue.push_back(arc.to);
      }
  return levels[sink] != kNone;
}

int64_t MaxFlow::push(uint32_t at, uint32_t sink, int64_t most) {
  if (at == sink)
    return most;
  int64_t pushed = 0;
  for (uint32_t &next = tried[at]; next < arcsFrom[at].size(); ++next) {
    uint32_t index = arcsFrom[at][next];
    Arc &arc = arcs[index];
    if (arc.spare == 0 || levels[arc.to] != levels[at] + 1)
      continue;
    int64_t more = push(arc.to, sink, std::min(most - pushed, arc.spare));
    arc.spare -= more;
    arcs[index ^ 1].spare += more;
    pushed += more;
    if (pushed == most)
      break;
  }
  return pushed;
}

int64_t MaxFlow::run(uint32_t source, uint32_t sink, int64_t enough) {
  for (Arc &arc : arcs)
    arc.spare = arc.capacity;
  int64_t flow = 0;
  while (flow < enough && findLevels(source, sink)) {
    tried.assign(arcsFrom.size(), 0);
    flow += push(source, sink, enough - flow);
  }
  return flow;
}

} // namespace ccc::synth
