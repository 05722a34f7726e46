// `ccc explain`, `ccc simulate` and `ccc tune`, once their options are parsed.
// Each returns an exit status.

#ifndef CCC_TOOLS_CCC_MODEL_COMMANDS_H
#define CCC_TOOLS_CCC_MODEL_COMMANDS_H

#include "tools/ccc/bench/Options.h"

namespace ccc {

struct ModelArguments {
  /// An empty `device` means the GPUs, if a named topology has some.
  bench::Arguments job{.device = ""};
  /// A file or a shipped node. Empty means this machine.
  std::string topology;
  /// If positive, every NIC has this speed, and a node without one gets one.
  double netGigabits = 0;
  bool calibrates = true;
};

int runExplain(const ModelArguments &given);
int runSimulate(const ModelArguments &given);

struct TuneArguments {
  bench::Arguments job;
  std::vector<std::string> collectives;
  std::string output = "ccc.tuning";
};

/// What can be found wrong before any rank starts.
int checkTune(const TuneArguments &given);
/// As one rank of the job that the environment describes.
int runTune(const TuneArguments &given);

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_COMMANDS_H
