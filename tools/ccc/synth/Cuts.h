// Whether every cut of the wires is wide enough for the roots behind it.
//
// A source feeds each root. All cuts are wide enough exactly if all that it
// feeds can flow to each rank, so a maximum flow for each rank decides it. A
// flow may turn from one wire onto another only where some route does.

#ifndef CCC_TOOLS_CCC_SYNTH_CUTS_H
#define CCC_TOOLS_CCC_SYNTH_CUTS_H

#include "tools/ccc/synth/Forest.h"
#include "tools/ccc/synth/MaxFlow.h"

namespace ccc::synth {

class Cuts {
public:
  /// The problem must outlive it. All capacities start at 0.
  explicit Cuts(const Problem &problem);

  /// Of a wire that some route crosses.
  int64_t &ofWire(uint32_t wire) { return flow.capacity(arcOfWire[wire]); }
  /// Of an edge that joins the hop's ranks without any wire.
  int64_t &ofEdge(uint32_t hop);
  void setWires(const std::vector<int64_t> &capacities);

  bool carry(int64_t fromEachRoot);

private:
  const Problem &problem;
  MaxFlow flow;
  uint32_t source;
  std::vector<uint32_t> arcOfWire, arcOfHop, arcsToRoots;
  /// The rank that failed last is likeliest to fail next.
  uint32_t neediest = 0;
};

/// The most that each root can send to all ranks at once, by binary search, in
/// the unit of `capacities` and to nine digits.
double cutRate(const Problem &problem, const std::vector<double> &capacities);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_CUTS_H
