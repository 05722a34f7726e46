#include "format/planner/Teams.h"

#include <algorithm>
#include <unordered_map>

namespace ccc::planner {

static uint32_t positionOf(std::span<const uint32_t> table, uint32_t member) {
  auto found = std::ranges::find(table, member);
  return found == table.end() ? kNone
                              : static_cast<uint32_t>(found - table.begin());
}

static Team teamOf(std::span<const uint32_t> table, uint32_t rank,
                   uint32_t root) {
  return {table, static_cast<uint32_t>(table.size()), positionOf(table, rank),
          root, positionOf(table, root)};
}

static std::vector<uint32_t> membersFrom(const Team &team, uint32_t start) {
  std::vector<uint32_t> table(team.size);
  for (uint32_t i = 0; i < team.size; ++i)
    table[i] = team.member(start + i);
  return table;
}

Teams::Teams(const Shape &shape, uint32_t rank, Budget &fuel)
    : shape(shape), rank(rank), fuel(fuel),
      world(shape.order.empty()
                ? Team{{}, shape.ranks, rank, shape.root, shape.root}
                : teamOf(shape.order, rank, shape.root)) {}

int64_t Teams::add(std::vector<uint32_t> table, uint32_t root) {
  // Moving a vector keeps its storage, so the team's span stays valid.
  Team team = teamOf(table, rank, root);
  derived.push_back({std::move(table), team});
  return static_cast<int64_t>(derived.size());
}

template <typename Compute>
int64_t Teams::remember(Query query, int64_t handle, uint32_t argument,
                        Compute compute) {
  auto [entry, isNew] = answers.try_emplace({query, handle, argument});
  if (isNew) {
    // A copy, since `compute` may add a team.
    Team team = (*this)[handle];
    constexpr uint64_t kCostOfAnEntry = 64;
    fuel.spend(kCostOfAnEntry + team.size);
    entry->second = compute(team);
  }
  return entry->second;
}

std::vector<std::vector<uint32_t>> Teams::groupByNode(const Team &team) const {
  std::vector<std::vector<uint32_t>> groups;
  std::unordered_map<uint32_t, size_t> groupOfNode;
  for (uint32_t member : membersFrom(team, 0)) {
    auto [entry, isNew] =
        groupOfNode.try_emplace(nodeOf(member), groups.size());
    if (isNew)
      groups.emplace_back();
    groups[entry->second].push_back(member);
  }
  return groups;
}

int64_t Teams::node(int64_t handle) {
  return remember(Query::Node, handle, 0, [&](const Team &team) {
    std::vector<uint32_t> table = membersFrom(team, 0);
    std::erase_if(
        table, [&](uint32_t member) { return nodeOf(member) != nodeOf(rank); });
    return add(std::move(table), team.root);
  });
}

int64_t Teams::rail(int64_t handle) {
  uint32_t inNode = (*this)[node(handle)].position;
  return remember(Query::Rail, handle, 0, [&](const Team &team) {
    std::vector<uint32_t> table;
    for (const std::vector<uint32_t> &group : groupByNode(team))
      if (inNode < group.size())
        table.push_back(group[inNode]);
    return add(std::move(table), team.root);
  });
}

int64_t Teams::rotate(int64_t handle, int64_t start) {
  uint32_t first = wrap(start, (*this)[handle].size);
  if (first == 0)
    return handle;
  return remember(Query::Rotate, handle, first, [&](const Team &team) {
    return add(membersFrom(team, first), team.root);
  });
}

int64_t Teams::reroot(int64_t handle, int64_t position) {
  uint32_t root = (*this)[handle].member(position);
  return remember(Query::Reroot, handle, root, [&](const Team &team) {
    return add(membersFrom(team, 0), root);
  });
}

int64_t Teams::nodeCount(int64_t handle) {
  if (shape.nodeOf.empty())
    return 1;
  return remember(Query::Nodes, handle, 0, [&](const Team &team) {
    return static_cast<int64_t>(groupByNode(team).size());
  });
}

bool Teams::hasUniformNodes(int64_t handle) {
  if (shape.nodeOf.empty())
    return true;
  return remember(Query::Uniform, handle, 0, [&](const Team &team) {
           auto groups = groupByNode(team);
           return std::ranges::all_of(groups, [&](const auto &group) {
             return group.size() == groups.front().size();
           });
         }) != 0;
}

bool Teams::offers(int64_t peer, int64_t protocol) const {
  auto member = static_cast<uint32_t>(checkedHandle(peer, shape.ranks, "rank"));
  ProtocolSet offered =
      nodeOf(member) == nodeOf(rank) ? shape.withinNode : shape.betweenNodes;
  return (offered & setOf(checkedProtocol(protocol))) != 0;
}

} // namespace ccc::planner
