#include "tools/ccc/synth/Symmetry.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace ccc::synth {
namespace {

/// Looks for one more symmetry, which commutes with those of a group.
class SymmetrySearch {
public:
  explicit SymmetrySearch(const Wiring &wiring) : ranks(wiring.ranks) {
    std::map<std::vector<double>, uint32_t> known;
    for (uint32_t hop : wiring.hopOfPair) {
      std::vector<double> speeds;
      if (hop != kNone)
        for (uint32_t wire : wiring.hops[hop].routes.front())
          speeds.push_back(wiring.capacities[wire]);
      kinds.push_back(known.try_emplace(speeds, known.size()).first->second);
    }
  }

  /// Empty if none is found.
  Group enlarge(const Group &group) {
    constexpr uint32_t kMostTries = 20'000;
    tries = kMostTries;
    return extend(group, Permutation(ranks, kNone));
  }

private:
  Group extend(const Group &group, const Permutation &partial) {
    uint32_t rank = std::ranges::find(partial, kNone) - partial.begin();
    if (rank == ranks)
      return generate(group, partial);
    for (uint32_t shift = 1; shift < ranks && tries > 0; ++shift, --tries) {
      uint32_t image = (rank + shift) % ranks;
      auto isReached = [&](const Permutation &known) {
        return known[rank] == image;
      };
      Permutation more = partial;
      auto follows = [&](const Permutation &known) {
        return assign(more, known[rank], known[image]);
      };
      if (std::ranges::any_of(group, isReached) ||
          !std::ranges::all_of(group, follows))
        continue;
      if (Group larger = extend(group, more); !larger.empty() || tries == 0)
        return larger;
    }
    return {};
  }

  bool assign(Permutation &partial, uint32_t rank, uint32_t image) const {
    for (uint32_t other = 0; other < ranks; ++other)
      if (uint32_t its = partial[other];
          its != kNone && (its == image || kinds[rank * ranks + other] !=
                                               kinds[image * ranks + its]))
        return false;
    partial[rank] = image;
    return true;
  }

  /// Empty if some member would leave a rank in its place.
  Group generate(const Group &group, const Permutation &added) const {
    Group all = group;
    for (size_t next = 0; next < all.size(); ++next) {
      Permutation product(ranks);
      bool fixesAny = false;
      for (uint32_t rank = 0; rank < ranks; ++rank) {
        product[rank] = added[all[next][rank]];
        fixesAny |= product[rank] == rank;
      }
      if (std::ranges::find(all, product) != all.end())
        continue;
      if (fixesAny)
        return {};
      all.push_back(std::move(product));
    }
    return all;
  }

  uint32_t ranks;
  /// For each ordered pair. Those of one kind have routes of the same speeds.
  std::vector<uint32_t> kinds;
  uint32_t tries = 0;
};

} // namespace

std::vector<Group> findSymmetries(const Wiring &wiring) {
  Permutation identity(wiring.ranks);
  std::iota(identity.begin(), identity.end(), 0);
  SymmetrySearch search(wiring);
  std::vector<Group> groups;
  for (Group group{identity}; !group.empty(); group = search.enlarge(group))
    groups.push_back(group);
  return groups;
}

} // namespace ccc::synth
