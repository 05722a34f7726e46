// The time of one call, from playing its rows on a job's wires.

#ifndef CCC_RUNTIME_SIMULATOR_SIMULATOR_H
#define CCC_RUNTIME_SIMULATOR_SIMULATOR_H

#include "runtime/model/Selector.h"
#include "runtime/simulator/Span.h"

namespace ccc::simulator {

struct Conditions {
  /// If positive, the network is a token bucket that saves up so much while it
  /// idles, and the time is that of a call among many.
  double burstBytes = 0;

  // Beyond these it takes short cuts.
  /// Planner instructions, with a hundred for each row that is kept.
  uint64_t planning = 300'000'000;
  /// Rows that are played, over all tiles.
  uint64_t playing = 6'000'000;

  /// Fills Simulation::spans.
  bool keepsSpans = false;
};

struct Simulation {
  double seconds = 0;
  /// The share of that time in which the busiest wire carries data.
  double utilisation = 0;
  /// Two nodes stood for all.
  bool isFolded = false;
  /// Later tiles were taken to follow at the rate of those that were played.
  bool isExtrapolated = false;
  /// What the call costs besides its rows. The spans' times leave it out.
  double startUp = 0;
  /// Of the first channel's rows that were played, in the order of their
  /// starts.
  std::vector<Span> spans;
};

/// The cluster's ranks are dealt out in blocks, to nodes that are alike. In a
/// v-form, all blocks have one length.
Result<Simulation> simulate(model::Selector &selector,
                            const model::Question &question,
                            const model::Choice &choice,
                            const Conditions &conditions = {});

} // namespace ccc::simulator

#endif // CCC_RUNTIME_SIMULATOR_SIMULATOR_H
