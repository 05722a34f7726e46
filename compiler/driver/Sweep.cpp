#include "compiler/driver/Sweep.h"

#include "format/Limits.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <set>

namespace ccc {

/// Up to here, every root is tried, and also other orders and channels.
static constexpr uint32_t kSmall = 8;
/// Up to here, rows that depend on nodes are tried on many layouts.
static constexpr uint32_t kMedium = 16;

tl::expected<std::vector<uint32_t>, std::string>
parseRankCounts(std::string_view text) {
  std::set<uint32_t> counts;
  for (llvm::StringRef item : llvm::split(text, ',')) {
    auto [from, to] = item.split('-');
    uint32_t first = 0, last = 0;
    if (from.trim().getAsInteger(10, first) ||
        (item.contains('-') ? to : from).trim().getAsInteger(10, last) ||
        first < 1 || first > last || last > limits::kRanks)
      return tl::unexpected(concat("'", item.str(),
                                   "' is not a rank count from 1 to ",
                                   limits::kRanks, " or a range such as 1-16"));
    for (uint32_t count = first; count <= last; ++count)
      counts.insert(count);
  }
  return std::vector(counts.begin(), counts.end());
}

std::string formatRankCounts(const std::vector<uint32_t> &counts) {
  std::string text;
  for (std::span rest(counts); !rest.empty();)
    text += concat(text.empty() ? "" : ",", takeRange(rest, 2));
  return text;
}

template <typename Entry>
static std::vector<uint32_t> tabulate(uint32_t ranks, Entry entry) {
  std::vector<uint32_t> table(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank)
    table[rank] = entry(rank);
  return table;
}

static std::vector<uint32_t> blocksOf(uint32_t ranks, uint32_t nodes) {
  return tabulate(nodes == 1 ? 0 : ranks, [&](uint32_t rank) {
    return nodeInBlocks(rank, ranks, nodes);
  });
}

/// One node first. Where the count does not divide, the nodes are uneven.
static std::set<std::vector<uint32_t>>
layoutsFor(const Program &program, uint32_t ranks, bool isFirst) {
  std::set<std::vector<uint32_t>> layouts{{}};
  auto addRunsOf = [&](uint32_t perNode) {
    if (perNode < ranks)
      layouts.insert(tabulate(ranks, [&](uint32_t r) { return r / perNode; }));
  };
  // Even rows that do not depend on nodes get a few, for their proxy program.
  if (ranks <= kSmall)
    addRunsOf(1);
  if (ranks <= kMedium)
    addRunsOf((ranks + 1) / 2);
  else if (isFirst || program.usesNodes)
    addRunsOf(kSmall);
  // A requirement may hold for only one of the rest, so then all are tried.
  if (!program.usesNodes || ranks == 1 ||
      (ranks > kMedium && !isFirst && !program.requirement))
    return layouts;
  for (uint32_t perNode : {1U, 2U, 3U, 8U, (ranks + 1) / 2})
    addRunsOf(perNode);
  layouts.insert(tabulate(ranks, [](uint32_t r) { return r % 2; }));
  layouts.insert(tabulate(ranks, [](uint32_t r) { return r != 0; }));
  return layouts;
}

static std::set<uint32_t> rootsFor(uint32_t ranks) {
  if (ranks > kSmall)
    return {0, 1, ranks / 2, ranks - 1};
  std::vector<uint32_t> all = tabulate(ranks, [](uint32_t r) { return r; });
  return {all.begin(), all.end()};
}

std::vector<Shape> shapesFor(const Program &program, uint32_t ranks,
                             uint32_t nodes, bool isFirst) {
  std::vector<std::vector<uint32_t>> orders{{}};
  if (ranks > 1 && ranks <= kSmall)
    // The odd ranks, then the even ones.
    orders.push_back(tabulate(ranks, [&](uint32_t at) {
      return at < ranks / 2 ? 2 * at + 1 : 2 * (at - ranks / 2);
    }));
  auto layouts = nodes ? std::set{blocksOf(ranks, nodes)}
                       : layoutsFor(program, ranks, isFirst);
  auto roots = rootsFor(traitsOf(program.collective).rooted() ? ranks : 1);

  std::vector<Shape> shapes;
  for (const std::vector<uint32_t> &order : orders)
    for (const std::vector<uint32_t> &layout : layouts)
      for (uint32_t root : roots)
        if (nodes || layout.empty() || program.usesNodes ||
            (order.empty() && root == 0))
          shapes.push_back(
              {.ranks = ranks, .root = root, .nodeOf = layout, .order = order});
  return shapes;
}

std::vector<Tuning> tuningsFor(uint32_t ranks, bool hasChannels, bool all) {
  std::vector<Tuning> tunings{{}};
  if (ranks <= limits::kRanksProvenAtRunTime || all)
    tunings.insert(tunings.end(), {kLatencyTuning, kBandwidthTuning});
  if (all)
    tunings.insert(tunings.end(), {{Protocol::LL128}, {Protocol::Direct}});
  if (ranks <= kSmall && hasChannels)
    tunings.push_back({Protocol::Simple, 3, 2});
  return tunings;
}

bool isWorthProving(const Program &program, const Shape &shape) {
  if (shape.tuning == Tuning{})
    return true;
  if (shape.nodeOf.empty())
    return !program.usesNodes || shape.ranks <= kMedium;
  return shape.ranks <= kSmall && shape.root == 0 && shape.order.empty();
}

} // namespace ccc
