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

/// How many nodes there are if they are numbered in the order of their first
/// ranks, or else 0.
static uint32_t countOrderedNodes(std::span<const uint32_t> nodeOf) {
  uint32_t count = 0;
  for (uint32_t node : nodeOf) {
    if (node > count)
      return 0;
    count += node == count;
  }
  return count;
}

Teams::Teams(const Shape &shape, uint32_t rank, uint32_t channel, Budget &fuel)
    : shape(shape), rank(rank), fuel(fuel),
      world(shape.orderOn(channel).empty()
                ? Team{{}, shape.ranks, rank, shape.root, shape.root}
                : teamOf(shape.orderOn(channel), rank, shape.root)) {}

std::vector<uint32_t> Teams::membersFrom(const Team &team, uint32_t start) {
  fuel.spend(team.size);
  std::vector<uint32_t> table(team.size);
  for (uint32_t i = 0; i < team.size; ++i)
    table[i] = team.member(start + i);
  return table;
}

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
    fuel.spend(kCostOfAnEntry);
    entry->second = compute(team);
  }
  return entry->second;
}

const Teams::Nodes &Teams::nodesOf(int64_t handle) {
  Nodes &nodes = nodesOfTeams[handle];
  if (!nodes.empty())
    return nodes;
  std::unordered_map<uint32_t, size_t> numbers;
  for (uint32_t position = 0;
       uint32_t member : membersFrom((*this)[handle], 0)) {
    auto [entry, isNew] = numbers.try_emplace(nodeOf(member), nodes.size());
    if (isNew)
      nodes.emplace_back();
    nodes[entry->second].push_back(position++);
  }
  return nodes;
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
    for (const std::vector<uint32_t> &positions : nodesOf(handle))
      if (inNode < positions.size())
        table.push_back(team.member(positions[inNode]));
    return add(std::move(table), team.root);
  });
}

int64_t Teams::across(int64_t handle, int64_t seat) {
  uint32_t checked = checkedRange(seat, 0, UINT32_MAX, "as a seat");
  return remember(Query::Across, handle, checked, [&](const Team &team) {
    std::vector<uint32_t> table;
    for (const std::vector<uint32_t> &positions : nodesOf(handle))
      table.push_back(team.member(positions[checked % positions.size()]));
    fuel.spend(table.size());
    if (positionOf(table, rank) == kNone)
      fault("asks for the team across seat ", seat, ", which it is not in");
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
  uint32_t at = wrap(position, (*this)[handle].size);
  return remember(Query::Reroot, handle, at, [&](Team team) {
    team.root = team.member(at);
    team.rootPosition = at;
    derived.push_back({{}, team});
    return static_cast<int64_t>(derived.size());
  });
}

int64_t Teams::sorted(int64_t handle) {
  if ((*this)[handle].table.empty())
    return handle;
  return remember(Query::Sorted, handle, 0, [&](const Team &team) {
    std::vector<uint32_t> table = membersFrom(team, 0);
    std::ranges::sort(table);
    return add(std::move(table), team.root);
  });
}

int64_t Teams::nodeCount(int64_t handle) {
  if (shape.nodeOf.empty())
    return 1;
  if (handle != 0)
    return std::ssize(nodesOf(handle));
  // Selection asks this during calls, which should not allocate.
  if (worldNodes == 0)
    worldNodes = countOrderedNodes(shape.nodeOf);
  if (worldNodes == 0)
    worldNodes = sizeOf(nodesOf(handle));
  return worldNodes;
}

bool Teams::hasUniformNodes(int64_t handle) {
  if (shape.nodeOf.empty())
    return true;
  return remember(Query::Uniform, handle, 0, [&](const Team &) {
           const Nodes &nodes = nodesOf(handle);
           return std::ranges::all_of(nodes, [&](const auto &positions) {
             return positions.size() == nodes.front().size();
           });
         }) != 0;
}

int64_t Teams::seats(int64_t handle, int64_t node) {
  const Nodes &nodes = nodesOf(handle);
  return std::ssize(nodes[wrap(node, sizeOf(nodes))]);
}

int64_t Teams::seated(int64_t handle, int64_t node, int64_t seat) {
  const Nodes &nodes = nodesOf(handle);
  const std::vector<uint32_t> &positions = nodes[wrap(node, sizeOf(nodes))];
  return positions[wrap(seat, sizeOf(positions))];
}

bool Teams::isRemote(int64_t peer) const {
  auto member = static_cast<uint32_t>(checkedHandle(peer, shape.ranks, "rank"));
  return nodeOf(member) != nodeOf(rank);
}

bool Teams::offers(int64_t peer, int64_t protocol) const {
  ProtocolSet offered = isRemote(peer) ? shape.betweenNodes : shape.withinNode;
  return (offered & setOf(checkedProtocol(protocol))) != 0;
}

} // namespace ccc::planner
