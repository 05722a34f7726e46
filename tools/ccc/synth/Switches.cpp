#include "tools/ccc/synth/Switches.h"

#include "tools/ccc/synth/Cuts.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace ccc::synth {
namespace {

/// Whole routes, unlike pairs of wires, can lead a greedy splitting astray.
struct Strategy {
  /// Hops between nodes come before those within one.
  bool networkFirst;
  /// A hop takes one tree at its turn, and not all that it can.
  bool takesTurns;
};
constexpr std::array<Strategy, 3> kStrategies = {
    {{true, false}, {false, false}, {true, true}}};

/// Next seats and next nodes first, and on one rail. That leaves a rank few
/// peers, and so few links and narrow rows.
std::vector<uint32_t> hopsByPreference(const Wiring &wiring,
                                       bool networkFirst) {
  std::vector<uint32_t> hops(wiring.hops.size());
  std::iota(hops.begin(), hops.end(), 0);
  uint32_t nodes = wiring.nodeOf.back() + 1;
  uint32_t seats = std::ranges::max(wiring.seatOf) + 1;
  std::ranges::sort(hops, {}, [&](uint32_t index) {
    const Hop &hop = wiring.hops[index];
    auto stride = [&](const std::vector<uint32_t> &of, uint32_t count) {
      return (of[hop.to] + count - of[hop.from]) % count;
    };
    uint32_t acrossNodes = stride(wiring.nodeOf, nodes);
    return std::pair(std::tuple((acrossNodes == 0) == networkFirst,
                                stride(wiring.seatOf, seats), acrossNodes),
                     index);
  });
  return hops;
}

class Splitter {
public:
  Splitter(const Problem &problem, const std::vector<int64_t> &wires,
           uint32_t parts)
      : wiring(problem.wiring), cuts(problem),
        demand(int64_t{parts} * wiring.period),
        allTrees(int64_t{parts} * sizeOf(problem.roots)),
        trees(wiring.hops.size()) {
    cuts.setWires(wires);
  }

  std::optional<std::vector<int64_t>> run(Strategy strategy,
                                          Progress &progress) {
    std::vector<uint32_t> open =
        hopsByPreference(wiring, strategy.networkFirst);
    while (!open.empty()) {
      std::vector<uint32_t> again;
      for (uint32_t hop : open) {
        if (progress.isOver())
          return std::nullopt;
        if (splitOff(hop, strategy.takesTurns ? 1 : allTrees) &&
            strategy.takesTurns)
          again.push_back(hop);
      }
      open = std::move(again);
    }
    cuts.setWires(std::vector<int64_t>(wiring.capacities.size()));
    return cuts.carry(demand) ? std::optional(trees) : std::nullopt;
  }

private:
  /// As much as keeps the cuts, up to `most`. False if that is nothing.
  bool splitOff(uint32_t hop, int64_t most) {
    auto crossings = crossingsOf(wiring.hops[hop]);
    most = std::min(most, allTrees - trees[hop]);
    for (auto [wire, times] : crossings)
      most = std::min(most, cuts.ofWire(wire) / times);
    auto shift = [&](int64_t amount) {
      for (auto [wire, times] : crossings)
        cuts.ofWire(wire) -= amount * times;
      cuts.ofEdge(hop) += amount * wiring.period;
      trees[hop] += amount;
    };
    // Most hops can take either all or nothing.
    int64_t taken = 0, tooMany = most + 1;
    for (int64_t next = most; taken + 1 < tooMany;
         next = taken == 0 ? 1 : (taken + tooMany) / 2) {
      shift(next - taken);
      if (cuts.carry(demand)) {
        taken = next;
      } else {
        shift(taken - next);
        tooMany = next;
      }
    }
    return taken > 0;
  }

  const Wiring &wiring;
  Cuts cuts;
  int64_t demand, allTrees;
  /// For each hop.
  std::vector<int64_t> trees;
};

} // namespace

std::vector<std::pair<uint32_t, int64_t>> crossingsOf(const Hop &hop) {
  std::map<uint32_t, int64_t> times;
  for (const std::vector<uint32_t> &route : hop.routes)
    for (uint32_t wire : route)
      ++times[wire];
  return {times.begin(), times.end()};
}

std::optional<std::vector<int64_t>>
removeSwitches(const Problem &problem, const std::vector<int64_t> &wires,
               uint32_t parts, Progress &progress) {
  for (Strategy strategy : kStrategies)
    if (auto trees = Splitter(problem, wires, parts).run(strategy, progress))
      return trees;
  return std::nullopt;
}

} // namespace ccc::synth
