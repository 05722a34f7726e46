// The search for latency: the fewest steps, and in those the fewest rounds for
// each chunk.

#ifndef CCC_TOOLS_CCC_SYNTH_LATENCY_H
#define CCC_TOOLS_CCC_SYNTH_LATENCY_H

#include "tools/ccc/synth/Rounds.h"

#include <optional>

namespace ccc::synth {

/// What no schedule can beat.
struct LatencyBounds {
  uint32_t steps = 0;
  /// A fraction in its lowest terms.
  uint32_t rounds = 0, chunks = 1;

  std::string ratio() const { return concat(rounds, '/', chunks); }
  /// Of the rounds for each chunk.
  double shareReachedBy(const Budget &spent) const {
    return double(rounds) / chunks * spent.chunks / spent.rounds;
  }
};

struct Attempt {
  Budget budget;
  Existence existence = Existence::Unknown;
  /// How that is known.
  std::string reason;
  double seconds = 0;
};

struct LatencyFindings {
  LatencyBounds bounds;
  std::vector<Attempt> attempts;
  std::optional<Forest> best;
};

/// It keeps to each field of `asked` that is not 0, and searches the others.
Result<LatencyFindings> searchLatency(const Problem &problem,
                                      const Budget &asked, const Solver &solver,
                                      Progress &progress);

std::string_view spell(Existence existence);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_LATENCY_H
