#include "tools/ccc/synth/Rounds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace ccc::synth {
namespace {

const std::vector<uint32_t> &wiresOf(const Wiring &wiring, uint32_t from,
                                     uint32_t to) {
  return wiring.hops[wiring.hopOf(from, to)].routes.front();
}

} // namespace

std::vector<double> chunksInRound(const Wiring &wiring) {
  // More than all chunks that one step can have, and still a small weight.
  constexpr double kMost = 1 << 14, kRounding = 1 + 1e-9;
  double narrowest = INFINITY;
  for (const Hop &hop : wiring.hops)
    for (uint32_t wire : hop.routes.front())
      narrowest = std::min(narrowest, wiring.capacities[wire]);
  std::vector<double> rates = wiring.capacities;
  for (double &rate : rates)
    rate = std::clamp(std::floor(rate / narrowest * kRounding), 1.0, kMost);
  return rates;
}

Budget spentBy(const Wiring &wiring, const Forest &forest) {
  std::vector<double> rates = chunksInRound(wiring);
  Budget spent{forest.parts};
  for (uint32_t step = forest.steps(); step > 0; --step) {
    std::vector<uint32_t> chunks(rates.size());
    uint32_t rounds = 0;
    for (const Tree &tree : forest.trees)
      for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
        if (tree.arrivals[rank] == step)
          for (uint32_t wire : wiresOf(wiring, tree.parents[rank], rank))
            rounds = std::max<uint32_t>(
                rounds, std::lround(std::ceil(++chunks[wire] / rates[wire])));
    spent.steps += rounds > 0;
    spent.rounds += rounds;
  }
  return spent;
}

Encoding::Encoding(const Problem &problem, const Budget &budget,
                   const Group &group)
    : problem(problem), wiring(problem.wiring), budget(budget), group(group),
      rates(chunksInRound(wiring)) {
  addRounds();
  for (uint32_t root : problem.roots) {
    if (std::ranges::any_of(group, [&](const Permutation &permutation) {
          return permutation[root] < root;
        }))
      continue;
    for (uint32_t part = 0; part < budget.chunks; ++part) {
      addTree(root, part);
      if (part > 0)
        orderTrees(trees[trees.size() - 2], trees.back());
    }
  }
  for (uint32_t step = 0; step < budget.steps; ++step)
    limitWires(step);
  for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
    limitArrivals(rank);
}

void Encoding::addRounds() {
  std::vector<Formula::Weighted> all;
  for (uint32_t step = 0; step < budget.steps; ++step) {
    std::vector<Literal> &own = lasts.emplace_back();
    // Steps without a round come last, so each one before takes at least one.
    for (uint32_t round = 0; round + step < budget.rounds; ++round) {
      own.push_back(made.addVariable());
      all.push_back({own.back(), 1});
      if (round > 0)
        made.requireAny({-own.back(), own[round - 1]});
      else if (step > 0)
        made.requireAny({-own.back(), lasts[step - 1].front()});
    }
  }
  made.requireAtMost(all, budget.rounds);
}

void Encoding::requireOne(const std::vector<Literal> &literals) {
  std::vector<Formula::Weighted> terms(literals.size());
  std::ranges::transform(literals, terms.begin(), [](Literal literal) {
    return Formula::Weighted{literal, 1};
  });
  made.requireAny(literals);
  made.requireAtMost(terms, 1);
}

/// A chunk that reaches a rank twice need not, so each reaches it once.
void Encoding::addTree(uint32_t root, uint32_t part) {
  Unknowns tree{root, part};
  // For each rank, its variables of `arrives` so far.
  std::vector<std::vector<Literal>> earlier(wiring.ranks);
  for (uint32_t step = 0; step < budget.steps; ++step) {
    std::vector<std::vector<Literal>> into(wiring.ranks);
    std::vector<Literal> &crosses = tree.crosses.emplace_back();
    for (const Hop &hop : wiring.hops) {
      std::vector<Literal> reasons = earlier[hop.from];
      bool canCross = hop.to != root && (hop.from == root || !reasons.empty());
      crosses.push_back(canCross ? made.addVariable() : 0);
      if (!canCross)
        continue;
      into[hop.to].push_back(crosses.back());
      reasons.push_back(-crosses.back());
      if (hop.from != root)
        made.requireAny(reasons);
    }
    std::vector<Literal> &arrives = tree.arrives.emplace_back(wiring.ranks);
    for (uint32_t rank = 0; rank < wiring.ranks; ++rank) {
      if (into[rank].empty())
        continue;
      earlier[rank].push_back(arrives[rank] = made.addVariable());
      into[rank].push_back(-arrives[rank]);
      requireOne(into[rank]);
    }
  }
  for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
    if (rank != root)
      requireOne(earlier[rank]);
  trees.push_back(std::move(tree));
}

/// Two chunks of one root can trade trees, so any solution can be sorted by
/// their arrivals, as words are by their letters.
void Encoding::orderTrees(const Unknowns &first, const Unknowns &second) {
  Literal equalSoFar = made.addVariable();
  made.requireAny({equalSoFar});
  for (uint32_t step = 0; step + 1 < budget.steps; ++step)
    for (uint32_t rank = 0; rank < wiring.ranks; ++rank) {
      Literal one = first.arrives[step][rank];
      Literal other = second.arrives[step][rank];
      if (one == 0)
        continue;
      Literal stillEqual = made.addVariable();
      made.requireAny({-equalSoFar, one, -other});
      made.requireAny({-equalSoFar, one, stillEqual});
      made.requireAny({-equalSoFar, -other, stillEqual});
      equalSoFar = stillEqual;
    }
}

void Encoding::limit(std::vector<Formula::Weighted> terms, uint32_t step,
                     int64_t rate) {
  for (Literal round : lasts[step])
    terms.push_back({-round, rate});
  made.requireAtMost(terms, rate * sizeOf(lasts[step]));
}

/// For each wire that ends at a rank: what all such wires of that rank can
/// carry in all rounds, less what the rank needs. Otherwise -1.
std::vector<int64_t> Encoding::sparesOfLastWires() const {
  std::vector<std::set<uint32_t>> into(wiring.ranks);
  for (const Hop &hop : wiring.hops)
    into[hop.to].insert(hop.routes.front().back());
  std::vector<int64_t> spares(rates.size(), -1);
  for (uint32_t rank = 0; rank < wiring.ranks; ++rank) {
    int64_t spare = -budget.chunks * (std::ssize(problem.roots) -
                                      std::ranges::count(problem.roots, rank));
    for (uint32_t wire : into[rank])
      spare += std::llround(rates[wire]) * budget.rounds;
    for (uint32_t wire : into[rank])
      spares[wire] = spare;
  }
  return spares;
}

void Encoding::limitWires(uint32_t step) {
  std::vector<std::map<Literal, int64_t>> loads(rates.size());
  for (const Unknowns &tree : trees)
    for (uint32_t index = 0; const Hop &hop : wiring.hops)
      if (Literal crosses = tree.crosses[step][index++]; crosses != 0)
        for (const Permutation &image : group)
          for (uint32_t wire : wiresOf(wiring, image[hop.from], image[hop.to]))
            ++loads[wire][crosses];
  std::vector<int64_t> spares = sparesOfLastWires();
  // The images of a wire have the same load.
  std::set<std::pair<int64_t, std::map<Literal, int64_t>>> seen;
  for (size_t wire = 0; wire < loads.size(); ++wire) {
    int64_t rate = std::llround(rates[wire]), all = 0;
    if (loads[wire].empty() || !seen.emplace(rate, loads[wire]).second)
      continue;
    std::vector<Formula::Weighted> used, unused;
    for (auto [literal, weight] : loads[wire]) {
      used.push_back({literal, weight});
      unused.push_back({-literal, weight});
      all += weight;
    }
    limit(used, step, rate);
    // It follows that the wire idles no more than its rank can afford, but a
    // solver that cannot count takes long to see that.
    for (Literal round : lasts[step])
      unused.push_back({round, rate});
    if (spares[wire] >= 0)
      made.requireAtMost(unused, all + spares[wire]);
  }
}

/// These too follow from the wires' limits.
void Encoding::limitArrivals(uint32_t rank) {
  std::set<uint32_t> into;
  for (const Hop &hop : wiring.hops)
    if (hop.to == rank)
      into.insert(hop.routes.front().back());
  int64_t rate = 0;
  for (uint32_t wire : into)
    rate += std::llround(rates[wire]);
  for (uint32_t step = 0; step < budget.steps; ++step) {
    std::vector<Formula::Weighted> terms;
    for (const Unknowns &tree : trees)
      for (const Permutation &image : group)
        if (Literal arrives = tree.arrives[step][image[rank]]; arrives != 0)
          terms.push_back({arrives, 1});
    limit(terms, step, rate);
  }
}

Forest Encoding::decode(const std::vector<bool> &values) const {
  // Steps in which nothing moves are dropped.
  Forest forest{budget.chunks};
  for (const Unknowns &tree : trees)
    for (const Permutation &image : group)
      forest.trees.push_back(
          Tree::seed(wiring.ranks, image[tree.root], tree.part));
  for (uint32_t step = 0; step < budget.steps; ++step) {
    uint32_t arrival = forest.steps() + 1;
    for (auto found = forest.trees.begin(); const Unknowns &tree : trees)
      for (const Permutation &image : group) {
        for (uint32_t index = 0; const Hop &hop : wiring.hops)
          if (values[tree.crosses[step][index++]]) {
            found->parents[image[hop.to]] = image[hop.from];
            found->arrivals[image[hop.to]] = arrival;
          }
        ++found;
      }
  }
  return forest;
}

} // namespace ccc::synth
