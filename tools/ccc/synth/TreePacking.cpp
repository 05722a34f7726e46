#include "tools/ccc/synth/TreePacking.h"

#include "tools/ccc/synth/MaxFlow.h"

#include <algorithm>
#include <map>

namespace ccc::synth {
namespace {

constexpr uint64_t bitOf(uint32_t rank) { return uint64_t{1} << rank; }

struct Batch {
  Tree tree;
  int64_t copies = 0;
  uint64_t members = 0;
  /// Hops that it may not take. More edges in any tree never change that.
  std::vector<bool> barred;
};

class TreePacker {
public:
  TreePacker(const Problem &problem, std::vector<int64_t> room, uint32_t parts)
      : wiring(problem.wiring), room(std::move(room)), parts(parts) {
    for (uint32_t root : problem.roots)
      batches.push_back({Tree::seed(wiring.ranks, root), parts, bitOf(root),
                         std::vector<bool>(wiring.hops.size())});
  }

  /// All trees grow in turn, so that none is left with only the long ways.
  std::optional<Forest> run(Progress &progress) {
    for (uint32_t members = 1; members < wiring.ranks; ++members) {
      progress.setTask(concat(counted(parts, "tree"), " a root: they span ",
                              members, " of ", wiring.ranks, " ranks"));
      // A batch that splits adds one to the end.
      for (size_t next = 0; next < batches.size(); ++next)
        if (progress.isOver() || !grow(next))
          return std::nullopt;
    }
    Forest forest{parts};
    std::vector<uint32_t> nextPart(wiring.ranks);
    for (Batch &batch : batches)
      for (int64_t copy = 0; copy < batch.copies; ++copy) {
        batch.tree.part = nextPart[batch.tree.root]++;
        forest.trees.push_back(batch.tree);
      }
    return forest;
  }

private:
  bool grow(size_t index) {
    for (uint32_t hop : candidatesFor(batches[index])) {
      int64_t copies = copiesThatMayTake(batches[index], hop);
      if (copies <= 0) {
        batches[index].barred[hop] = true;
        continue;
      }
      if (copies < batches[index].copies) {
        Batch rest = batches[index];
        rest.copies -= copies;
        batches.push_back(std::move(rest));
      }
      Batch &batch = batches[index];
      const Hop &edge = wiring.hops[hop];
      batch.copies = copies;
      batch.members |= bitOf(edge.to);
      batch.tree.parents[edge.to] = edge.from;
      batch.tree.arrivals[edge.to] = batch.tree.arrivals[edge.from] + 1;
      room[hop] -= copies;
      return true;
    }
    return false;
  }

  /// Nearest the root first, and then the roomiest.
  std::vector<uint32_t> candidatesFor(const Batch &batch) const {
    std::vector<uint32_t> hops;
    for (uint32_t index = 0; const Hop &hop : wiring.hops) {
      if (room[index] > 0 && !batch.barred[index] &&
          (batch.members & (bitOf(hop.from) | bitOf(hop.to))) ==
              bitOf(hop.from))
        hops.push_back(index);
      ++index;
    }
    std::ranges::sort(hops, {}, [&](uint32_t hop) {
      return std::tuple(batch.tree.arrivals[wiring.hops[hop].from], -room[hop],
                        hop);
    });
    return hops;
  }

  /// The edge takes room from each set of ranks that it enters. What such a set
  /// can spare is the room into it, less the other trees that must still enter.
  int64_t copiesThatMayTake(const Batch &batch, uint32_t hop) const {
    const Hop &edge = wiring.hops[hop];
    MaxFlow flow(wiring.ranks);
    for (size_t each = 0; each < room.size(); ++each)
      if (room[each] > 0)
        flow.addArc(wiring.hops[each].from, wiring.hops[each].to, room[each]);
    std::map<uint64_t, int64_t> others;
    for (const Batch &other : batches)
      if (&other != &batch && (other.members & bitOf(edge.to)) == 0)
        others[other.members] += other.copies;
    int64_t owed = 0;
    for (auto [members, copies] : others) {
      uint32_t vertex = flow.addVertex();
      flow.addArc(edge.from, vertex, copies);
      for (uint32_t rank = 0; rank < wiring.ranks; ++rank)
        if ((members & bitOf(rank)) != 0)
          flow.addArc(vertex, rank, MaxFlow::kUnlimited);
      owed += copies;
    }
    int64_t most = std::min(batch.copies, room[hop]);
    return flow.run(edge.from, edge.to, owed + most) - owed;
  }

  const Wiring &wiring;
  std::vector<int64_t> room;
  uint32_t parts;
  std::vector<Batch> batches;
};

} // namespace

std::optional<Forest> packTrees(const Problem &problem,
                                std::vector<int64_t> room, uint32_t parts,
                                Progress &progress) {
  return TreePacker(problem, std::move(room), parts).run(progress);
}

} // namespace ccc::synth
