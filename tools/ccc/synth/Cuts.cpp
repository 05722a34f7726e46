#include "tools/ccc/synth/Cuts.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ccc::synth {

Cuts::Cuts(const Problem &problem)
    : problem(problem), flow(problem.wiring.ranks), source(flow.addVertex()),
      arcOfWire(problem.wiring.capacities.size(), kNone),
      arcOfHop(problem.wiring.hops.size(), kNone) {
  for (uint32_t root : problem.roots)
    arcsToRoots.push_back(flow.addArc(source, root, 0));
  // A wire is an arc from a vertex of its own to the next.
  std::vector<uint32_t> startOf(arcOfWire.size());
  std::set<std::pair<uint32_t, uint32_t>> turns;
  for (const Hop &hop : problem.wiring.hops)
    for (const std::vector<uint32_t> &route : hop.routes) {
      uint32_t at = hop.from;
      for (uint32_t wire : route) {
        if (arcOfWire[wire] == kNone) {
          startOf[wire] = flow.addVertex();
          arcOfWire[wire] = flow.addArc(startOf[wire], flow.addVertex(), 0);
        }
        turns.emplace(at, startOf[wire]);
        at = startOf[wire] + 1;
      }
      turns.emplace(at, hop.to);
    }
  for (auto [from, to] : turns)
    flow.addArc(from, to, MaxFlow::kUnlimited);
}

int64_t &Cuts::ofEdge(uint32_t hop) {
  if (const Hop &ends = problem.wiring.hops[hop]; arcOfHop[hop] == kNone)
    arcOfHop[hop] = flow.addArc(ends.from, ends.to, 0);
  return flow.capacity(arcOfHop[hop]);
}

void Cuts::setWires(const std::vector<int64_t> &capacities) {
  for (uint32_t wire = 0; wire < arcOfWire.size(); ++wire)
    if (arcOfWire[wire] != kNone)
      ofWire(wire) = capacities[wire];
}

bool Cuts::carry(int64_t fromEachRoot) {
  for (uint32_t arc : arcsToRoots)
    flow.capacity(arc) = fromEachRoot;
  int64_t all = fromEachRoot * sizeOf(arcsToRoots);
  for (uint32_t left = problem.wiring.ranks; left > 0; --left) {
    if (flow.run(source, neediest, all) < all)
      return false;
    neediest = (neediest + 1) % problem.wiring.ranks;
  }
  return true;
}

double cutRate(const Problem &problem, const std::vector<double> &capacities) {
  // Flows are whole numbers, so that no rounding decides a cut.
  constexpr double kWidest = 1e14, kPrecision = 1e-9;
  double scale = kWidest / std::ranges::max(capacities);
  std::vector<int64_t> scaled(capacities.size());
  std::ranges::transform(capacities, scaled.begin(), [&](double capacity) {
    return std::llround(capacity * scale);
  });
  Cuts cuts(problem);
  cuts.setWires(scaled);
  int64_t possible = 0, impossible = MaxFlow::kUnlimited / kMostRanks * 2;
  while (double(impossible - possible) >
         std::max(1.0, double(possible) * kPrecision)) {
    int64_t middle = (possible + impossible) / 2;
    (cuts.carry(middle) ? possible : impossible) = middle;
  }
  return double(possible) / scale;
}

} // namespace ccc::synth
