#include "tools/ccc/synth/Bandwidth.h"

#include "tools/ccc/model/Format.h"
#include "tools/ccc/synth/Cuts.h"
#include "tools/ccc/synth/Switches.h"
#include "tools/ccc/synth/TreePacking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace ccc::synth {
namespace {

constexpr double kNearEnough = 0.9975;
/// What more trees must gain to be worth their rows.
constexpr double kLeastGain = 1.001;
/// Splitting is dear, so after it fails the rate falls at least by this.
constexpr double kRetreat = 0.99;

class BandwidthSearch {
public:
  BandwidthSearch(const Problem &problem, uint32_t parts, double bound,
                  Progress &progress)
      : problem(problem), wiring(problem.wiring), progress(progress),
        oneWay{wiring, Collective::AllGather, problem.roots}, bound(bound),
        ideal(cutRate(problem, wiring.capacities)), cuts(problem),
        grains(wiring.capacities.size()) {
    for (const Hop &hop : wiring.hops)
      for (auto [wire, times] : crossingsOf(hop))
        grains[wire] = std::gcd(grains[wire], times);
    keep(shortestTrees(problem, std::max(parts, 1U)), "shortest paths");
  }

  Forest run(uint32_t fewestParts, uint32_t mostParts) {
    for (uint32_t parts = fewestParts;
         parts <= mostParts && bestRate < kNearEnough * ideal; ++parts)
      if (std::optional<Forest> forest = packWith(parts))
        keep(std::move(*forest), "packed");
    return std::move(best);
  }

private:
  void keep(Forest forest, std::string_view how) {
    bestRate = pipelinedRate(oneWay, forest) / sizeOf(problem.roots);
    double rate = pipelinedRate(problem, forest);
    if (!best.trees.empty() && rate < pipelinedRate(problem, best))
      return;
    best = std::move(forest);
    progress.note(concat(counted(best.parts, "tree"), " a root, ", how,
                         formatted(": %.1f GB/s, %.2f%% of the bound",
                                   rate * 1e-9, 100 * rate / bound)));
  }

  /// Lowers the rate of a tree until the wires, rounded down, hold enough.
  std::optional<Forest> packWith(uint32_t parts) {
    progress.setTask(concat(counted(parts, "tree"), " a root: splitting"));
    for (double rate = ideal / parts;
         rate * parts > kLeastGain * bestRate && !progress.isOver();) {
      std::vector<int64_t> wires(grains.size());
      double next = roundWires(rate, parts, wires);
      cuts.setWires(wires);
      if (cuts.carry(int64_t{parts} * wiring.period)) {
        if (auto room = removeSwitches(problem, wires, parts, progress))
          return packTrees(problem, std::move(*room), parts, progress);
        next = std::min(next, rate * kRetreat);
      }
      rate = next;
    }
    return std::nullopt;
  }

  /// Returns the highest lower rate at which some wire holds more that it could
  /// use.
  double roundWires(double rate, uint32_t parts,
                    std::vector<int64_t> &wires) const {
    constexpr double kRounding = 1 + 1e-7;
    double allEdges = double(parts) * sizeOf(problem.roots) * wiring.ranks;
    double next = 0;
    for (size_t wire = 0; wire < wires.size(); ++wire) {
      if (grains[wire] == 0)
        continue;
      double capacity =
          wiring.capacities[wire] * wiring.period / double(grains[wire]);
      double enough = 2 * allEdges * wiring.period;
      double count = std::min(std::floor(capacity / rate * kRounding), enough);
      wires[wire] = std::llround(count) * grains[wire];
      if (count < enough)
        next = std::max(next, capacity / (count + 1));
    }
    return next;
  }

  const Problem &problem;
  const Wiring &wiring;
  Progress &progress;
  /// Trees are packed for the way down. The way up mirrors it.
  Problem oneWay;
  double bound;
  /// These two are what one root sends.
  double ideal, bestRate = 0;
  Cuts cuts;
  /// For each wire, what all hops take a multiple of; 0 if none crosses it.
  std::vector<int64_t> grains;
  Forest best;
};

} // namespace

uint32_t mostParts(const Problem &problem) {
  constexpr uint32_t kMostEdges = 1 << 14, kMostParts = 64;
  // A broadcast's file, too, has trees for every root.
  uint32_t ranks = problem.wiring.ranks;
  return std::min(kMostEdges / ranks / ranks, kMostParts);
}

double cutBoundOf(const Problem &problem) {
  const Wiring &wiring = problem.wiring;
  if (problem.collective != Collective::AllReduce)
    return cutRate(problem, wiring.capacities) * sizeOf(problem.roots);
  // A block must cross each cut, and the ranks must send 2 (n - 1) in all.
  std::set<uint32_t> firstWires;
  for (const Hop &hop : wiring.hops)
    for (const std::vector<uint32_t> &route : hop.routes)
      firstWires.insert(route.front());
  double sending = 0;
  for (uint32_t wire : firstWires)
    sending += wiring.capacities[wire];
  return std::min(
      cutRate({wiring, Collective::Broadcast, {0}}, wiring.capacities),
      sending / (2 * (wiring.ranks - 1)));
}

Forest searchBandwidth(const Problem &problem, uint32_t parts, double bound,
                       Progress &progress) {
  return BandwidthSearch(problem, parts, bound, progress)
      .run(std::max(parts, 1U), parts > 0 ? parts : mostParts(problem));
}

} // namespace ccc::synth
