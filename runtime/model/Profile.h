// All that the cost model keeps of a schedule's rows, for one slice of one
// channel. Ranks here are positions in an order that keeps each node together.

#ifndef CCC_RUNTIME_MODEL_PROFILE_H
#define CCC_RUNTIME_MODEL_PROFILE_H

#include "runtime/gpu/Facts.h"
#include "runtime/model/CriticalPath.h"
#include "runtime/routing/ClusterMap.h"

namespace ccc::model {

/// Chunks that go from one position to another. Between nodes it stands for all
/// that `own` exchanges with that position of such nodes.
struct Traffic {
  uint32_t own = 0;
  uint32_t peer = 0;
  /// Traffic within a node is listed at its sender.
  Direction direction = Direction::Send;
  double chunks = 0;
};

struct Profile {
  Outline outline;
  /// For a short slice and for a long one.
  std::array<CriticalPath, 2> paths;
  /// Of the ranks, or on a GPU of the lanes, those that may be the busiest.
  std::vector<Effort> busiest;
  /// The rank with the most messages between nodes.
  Effort mostNetworked;
  /// The most messages on one link.
  ByReach<uint32_t> onOneLink{};
  /// The next three are for an average rank.
  Effort mean;
  /// The steps that receive.
  double waits = 0;
  double links = 0;
  /// Of a few whole nodes.
  std::vector<Traffic> traffic;
  /// Over the lanes of the neediest rank: the most messages that one step sends
  /// to other nodes, and receives from them.
  uint32_t networkSends = 0, networkReceives = 0;
};

/// What the ranks of a job have in common for every schedule.
struct Positions {
  explicit Positions(const topo::ClusterMap &map);

  /// The node of each.
  std::vector<uint32_t> nodeOf;
  /// The first of each node.
  std::vector<uint32_t> firstOf;
  bool onDevice;

  uint32_t inNode(uint32_t position) const {
    return position - firstOf[nodeOf[position]];
  }
};

tl::expected<Profile, Diagnostic> makeProfile(const Program &program,
                                              std::vector<int64_t> parameters,
                                              const Positions &positions,
                                              const Costs &costs);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_PROFILE_H
