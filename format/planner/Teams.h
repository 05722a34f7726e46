// The teams that one rank sees while it plans.

#ifndef CCC_FORMAT_PLANNER_TEAMS_H
#define CCC_FORMAT_PLANNER_TEAMS_H

#include "format/Shape.h"
#include "format/planner/Arithmetic.h"
#include "format/planner/Fault.h"

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

namespace ccc::planner {

struct Team {
  /// Ranks of the communicator. Empty means 0, 1, 2...
  std::span<const uint32_t> table;
  uint32_t size = 1;
  /// This rank's position.
  uint32_t position = 0;
  /// A rank of the communicator, and its position or kNone.
  uint32_t root = 0;
  uint32_t rootPosition = 0;

  uint32_t member(int64_t at) const {
    uint32_t wrapped = wrap(at, size);
    return table.empty() ? wrapped : table[wrapped];
  }
};

/// Hands out teams by number. Asking twice gives the same number, so a loop may
/// ask. The world, number 0, needs no allocation.
class Teams {
public:
  Teams(const Shape &shape, uint32_t rank, uint32_t channel, Budget &fuel);

  const Team &operator[](int64_t handle) const {
    if (handle == 0)
      return world;
    return derived[checkedHandle(subtract(handle, 1), derived.size(), "team")]
        .team;
  }

  /// The members on this rank's node.
  int64_t node(int64_t handle);
  /// The members whose position in their node is this rank's.
  int64_t rail(int64_t handle);
  /// One member of each node: the one at `seat`, which wraps round the node.
  /// This rank must be among them.
  int64_t across(int64_t handle, int64_t seat);
  int64_t rotate(int64_t handle, int64_t start);
  int64_t reroot(int64_t handle, int64_t position);
  /// The same members, by their ranks in the communicator.
  int64_t sorted(int64_t handle);

  int64_t nodeCount(int64_t handle);
  bool hasUniformNodes(int64_t handle);
  /// The size of a node, whose number wraps.
  int64_t seats(int64_t handle, int64_t node);
  /// The position in the team of one of a node's members. Both numbers wrap.
  int64_t seated(int64_t handle, int64_t node, int64_t seat);
  bool isRemote(int64_t peer) const;
  /// Whether a link to `peer` can use `protocol`.
  bool offers(int64_t peer, int64_t protocol) const;

private:
  enum class Query : uint8_t {
    Node,
    Rail,
    Across,
    Rotate,
    Reroot,
    Sorted,
    Uniform
  };
  /// The positions of each node's members, with nodes in the order of their
  /// first members.
  using Nodes = std::vector<std::vector<uint32_t>>;
  struct Derived {
    /// Empty if the team shares another's.
    std::vector<uint32_t> table;
    Team team;
  };

  uint32_t nodeOf(uint32_t member) const {
    return shape.nodeOf.empty() ? 0 : shape.nodeOf[member];
  }
  std::vector<uint32_t> membersFrom(const Team &team, uint32_t start);
  const Nodes &nodesOf(int64_t handle);
  int64_t add(std::vector<uint32_t> table, uint32_t root);
  template <typename Compute>
  int64_t remember(Query query, int64_t handle, uint32_t argument,
                   Compute compute);

  const Shape &shape;
  uint32_t rank;
  Budget &fuel;
  Team world;
  /// 0 until it is asked for.
  uint32_t worldNodes = 0;
  std::vector<Derived> derived;
  std::map<std::tuple<Query, int64_t, uint32_t>, int64_t> answers;
  std::map<int64_t, Nodes> nodesOfTeams;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_TEAMS_H
