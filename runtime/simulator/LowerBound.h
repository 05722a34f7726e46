// The time that no schedule of sends and receives can beat on a job's wires.

#ifndef CCC_RUNTIME_SIMULATOR_LOWERBOUND_H
#define CCC_RUNTIME_SIMULATOR_LOWERBOUND_H

#include "runtime/model/Target.h"
#include "runtime/routing/Bounds.h"

namespace ccc::simulator {

/// The nodes are alike. The target must outlive it.
class LowerBound {
public:
  explicit LowerBound(const model::Target &target);

  /// The longest that any cut takes to carry what must cross it. On the host,
  /// also what a rank takes to read its input and write its output.
  double seconds(Collective collective, uint64_t blockBytes) const;

private:
  /// In blocks over bytes a second.
  double across(const topo::Cut &cut, Collective collective) const;

  const model::Target &target;
  std::vector<topo::Cut> cuts;
  /// What all ranks together can send.
  double allSending;
  /// In bytes of an allreduce a second.
  double mostSummed;
};

} // namespace ccc::simulator

#endif // CCC_RUNTIME_SIMULATOR_LOWERBOUND_H
