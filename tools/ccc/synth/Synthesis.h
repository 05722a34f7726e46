// `ccc synth`, once its options are parsed.

#ifndef CCC_TOOLS_CCC_SYNTH_SYNTHESIS_H
#define CCC_TOOLS_CCC_SYNTH_SYNTHESIS_H

#include "tools/ccc/model/Commands.h"

namespace ccc {

/// An empty string or a zero leaves the choice to the command.
struct SynthArguments {
  ModelArguments described;
  /// "bandwidth" or "latency".
  std::string goal;
  uint32_t chunks = 0, steps = 0, rounds = 0;
  uint32_t lanes = 0;
  bool gpuLinksOnly = false;
  double timeLimit = 60;
  std::string name;
  std::string output;
  std::string z3;
  bool quiet = false;
};

/// Returns the exit status.
int runSynth(const SynthArguments &given);

} // namespace ccc

#endif // CCC_TOOLS_CCC_SYNTH_SYNTHESIS_H
