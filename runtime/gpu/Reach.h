// Whose memory the links between GPUs lie in. The device map says where they
// should, and the drivers where they can.

#ifndef CCC_RUNTIME_GPU_REACH_H
#define CCC_RUNTIME_GPU_REACH_H

#include "runtime/gpu/Facts.h"
#include "runtime/routing/ClusterMap.h"

namespace ccc {

/// How a rank reaches another's device arena.
enum class Reach : uint8_t { NotAtAll, Mapped, MappedWithWholeLines };

/// Whether the map has two ranks of a node use each other's device arenas.
bool needsPeerAccess(const topo::ClusterMap &map, uint32_t rank, uint32_t peer);

/// The same on all ranks. The map must outlive it.
class Reaches {
public:
  /// `table` has each rank's reach to the ranks of its node, by their seats.
  Reaches(const topo::ClusterMap &map, std::vector<std::vector<Reach>> table)
      : map(map), table(std::move(table)) {}

  /// The rank whose device arena has a link's slots: the receiver or a relay.
  /// kNone if they are in the receiver's host arena.
  uint32_t holderOf(uint32_t from, uint32_t to) const;
  /// Takes from `facts` what some link of the job cannot do.
  void restrict(Facts &facts) const;
  /// If a driver has refused some route, the longest of those that remain.
  std::optional<topo::Distance> findLimit() const;

private:
  Reach reach(uint32_t from, uint32_t to) const {
    return table[from][map.seatOf(to)];
  }
  template <typename Visit>
  void forEachLink(Visit visit) const;

  const topo::ClusterMap &map;
  std::vector<std::vector<Reach>> table;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_REACH_H
