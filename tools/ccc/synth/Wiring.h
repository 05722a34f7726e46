// A job's ranks and wires, as synthesis sees them. It is built from the routes
// that the runtime really takes, so a schedule loads the wires that were
// planned for it. A route and its way back cross wires of the same speeds.

#ifndef CCC_TOOLS_CCC_SYNTH_WIRING_H
#define CCC_TOOLS_CCC_SYNTH_WIRING_H

#include "runtime/base/Error.h"
#include "runtime/routing/ClusterMap.h"

namespace ccc::synth {

/// A set of them fits a word.
inline constexpr uint32_t kMostRanks = 64;

/// Two ranks, of which one may send to the other.
struct Hop {
  uint32_t from = 0, to = 0;
  /// The wires that it crosses, for each channel of the period.
  std::vector<std::vector<uint32_t>> routes;
};

struct Wiring {
  uint32_t ranks = 0;
  /// Channels go round a rank's NICs, and repeat after so many.
  uint32_t period = 1;
  /// Of each wire, one way, in bytes a second.
  std::vector<double> capacities;
  std::vector<Hop> hops;
  /// For each rank. A node's ranks are consecutive.
  std::vector<uint32_t> nodeOf, seatOf;
  /// For each ordered pair, an index into `hops` or kNone.
  std::vector<uint32_t> hopOfPair;

  uint32_t hopOf(uint32_t from, uint32_t to) const {
    return hopOfPair[from * ranks + to];
  }
  /// In hops, or kNone.
  std::vector<uint32_t> distancesFrom(uint32_t rank) const;
};

struct WiringOptions {
  /// Leaves out the routes within a node that are not NVLink or XGMI.
  bool gpuLinksOnly = false;
  /// Leaves out the routes of all channels but the first.
  bool oneChannel = false;
  /// Of one rank's copies. It limits ranks on the host, and those that no wire
  /// parts.
  double copyBytesPerSecond = 0;
};

/// Relayed routes are left out, since a tree passes through the relay itself.
/// Fails if some rank cannot reach another.
Result<Wiring> describeWiring(const topo::ClusterMap &map,
                              const WiringOptions &options);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_WIRING_H
