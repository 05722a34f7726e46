// One schedule on one job's wires: the order of the ranks in each channel, and
// how long its traffic then keeps the busiest wire.

#ifndef CCC_RUNTIME_MODEL_PLACEMENT_H
#define CCC_RUNTIME_MODEL_PLACEMENT_H

#include "runtime/model/Profile.h"
#include "runtime/routing/Assignment.h"

#include <map>

namespace ccc::model {

/// In seconds for each byte of a slice, with all channels at work.
struct WireLoad {
  /// What one slice of all the rows takes of the busiest resource.
  ByReach<double> pass{};
  /// What one chunk of an average sender takes, if all send at once.
  ByReach<double> chunk{};
  /// The same, if it is for the busiest resource and no other wire helps.
  ByReach<double> loneChunk{};
};

/// Whether the schedule has `keeps_ranks`, so that no order moves its roles.
bool keepsRanks(const Program &program);

/// Runs the channel search once for each pattern. The map must outlive it.
class Assigner {
public:
  explicit Assigner(const topo::ClusterMap &map) : map(&map) {}

  /// It lives as long as the assigner.
  const topo::Assignment &assign(const topo::Pattern &pattern);

private:
  const topo::ClusterMap *map;
  std::map<topo::Pattern, topo::Assignment> known;
};

/// What it is given must outlive it.
class Placement {
public:
  Placement(const Profile &profile, const Positions &positions,
            const topo::ClusterMap &map, Assigner &assigner,
            const Program &program);

  /// How many different channels the search found.
  uint32_t orders() const {
    return assignment ? sizeOf(assignment->orders) : 1;
  }
  /// Whether the ranks stay as a bundle's proofs and kernels have them.
  bool keepsOrder(uint32_t channels) const;
  const WireLoad &loadWith(uint32_t channels);
  /// Sets the orders for the shape's channels.
  void arrange(Shape &shape) const;

private:
  uint32_t rankAt(uint32_t position, uint32_t channel, uint32_t channels) const;
  /// Two for each entry of the profile's traffic.
  std::vector<uint32_t> ranksOfTraffic(uint32_t channel,
                                       uint32_t channels) const;
  WireLoad book(uint32_t channels) const;

  const Profile *profile;
  const Positions *positions;
  const topo::ClusterMap *map;
  bool isRooted, usesNodes;
  /// Null if the schedule keeps its ranks.
  const topo::Assignment *assignment = nullptr;
  /// Whether one channel does best with the ranks in their own order.
  bool startsSorted = true;
  std::map<uint32_t, WireLoad> loads;
};

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_PLACEMENT_H
