// The bench's results on stdout: a table in the layout of nccl-tests, printed
// line by line, or one JSON document at the end.

#ifndef CCC_TOOLS_CCC_BENCH_REPORT_H
#define CCC_TOOLS_CCC_BENCH_REPORT_H

#include "tools/ccc/bench/Options.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccc::bench {

/// What the library found the job to be.
struct Spread {
  int nodes = 1;
  std::string transport = "shm";
};

struct Measurement {
  /// For one call: the mean on the slowest rank.
  double seconds = 0;
  uint64_t iterations = 0;
  /// Elements, over all ranks.
  uint64_t wrong = 0;
  /// Empty, like the rest, if the call needed no schedule.
  std::string schedule;
  std::string protocol;
  /// Empty on the host.
  std::string kernel;
  int slices = 0;
  int channels = 0;
};

struct Outcome {
  Case test;
  Measurement outOfPlace;
  std::optional<Measurement> inPlace;

  uint64_t wrong() const {
    return outOfPlace.wrong + (inPlace ? inPlace->wrong : 0);
  }
};

/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double busFactor(const Options &options);

void printHeader(const Options &options, const Spread &spread);
void printLine(const Options &options, const Outcome &outcome);
void printFooter(const Options &options, const std::vector<Outcome> &outcomes);
void printJson(const Options &options, const Spread &spread,
               const std::vector<Outcome> &outcomes);

/// What can be found wrong with `--plot` before anything is timed.
tl::expected<void, std::string> checkPlot(const Options &options);
tl::expected<void, std::string> writePlot(const Options &options,
                                          const Spread &spread,
                                          const std::vector<Outcome> &outcomes);

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_REPORT_H
