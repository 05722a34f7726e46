// `ccc bench`: its options, and the start of its ranks. On the host, each is
// this command again with a hidden option. With --launched, it starts none.

#include "format/Text.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Launcher.h"
#include "tools/ccc/LocalNodes.h"
#include "tools/ccc/SharedOptions.h"
#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/GpuJob.h"
#include "tools/ccc/bench/Launched.h"
#include "tools/ccc/bench/Options.h"
#include "tools/ccc/bench/Rank.h"

#include <CLI/CLI.hpp>

#include <cerrno>
#include <cstring>
#include <memory>

namespace ccc {
namespace {

constexpr const char *kRankOption = "--rank-failure-pipe";

constexpr const char *kBenchFooter = R"(Examples:
  ccc bench allreduce --ranks 4
  ccc bench allgather --ranks 8 -b 1K -e 1M -f 2 -d bf16
  ccc bench allreduce --ranks 3 --schedule ring --protocol simple
  ccc bench allreduce --ranks 4 --bundle doubling.cccb --json
  ccc bench allreduce --ranks 4 --device cuda --graph
  ccc bench allreduce --ranks 4 --nodes 2 --transport tcp
  mpirun -n 16 ccc bench allreduce --launched

Results are always checked, and a wrong element makes the exit status 1.)";

void addWorkloadOptions(CLI::App &parser, bench::Arguments &to) {
  constexpr int32_t kMost = 1 << 30;
  parser.add_option("COLLECTIVE", to.collective, bench::listCollectives())
      ->option_text(" ")
      ->required();
  addSizeOptions(parser, to);
  parser
      .add_option("-d,--datatype", to.type,
                  bench::listTypes() + ",\nor a name from nccl-tests [f32]")
      ->option_text("TYPE");
  parser.add_option("-o,--op", to.op, bench::listOperators() + " [sum]")
      ->option_text("OP");
  parser.add_option("--wire", to.wire, "Send f32 as bf16 or f16")
      ->option_text("TYPE");
  parser.add_option("-r,--root", to.root, "Root of broadcast and reduce [0]")
      ->option_text("RANK");
  parser
      .add_option("-n,--iters", to.iterations,
                  "Timed calls for each size [as many as take 40 ms]")
      ->option_text("N")
      ->check(CLI::Range(1, kMost));
  parser
      .add_option("-w,--warmup", to.warmup,
                  "Untimed calls before those [as many as take 10 ms]")
      ->option_text("N")
      ->check(CLI::Range(0, kMost));
  parser
      .add_option("--batch", to.batch,
                  "Make N calls at a time, each on its own buffers [1]")
      ->option_text("N")
      ->check(CLI::Range(1U, bench::kLargestBatch));
  parser.add_flag("--out-of-place", to.skipsInPlace, "Make no calls in place");
  parser.add_flag("--group", to.grouped, "Make each batch as one group");
  parser.add_flag("--json", to.json, "Print JSON in place of the table");
  parser.add_option("--plot", to.plot, "Also plot the results, as SVG")
      ->option_text("FILE");
}

void addDeviceOptions(CLI::App &parser, bench::Arguments &to) {
  addDeviceOption(parser, to);
  parser.add_flag("--graph", to.graph,
                  "Capture the calls in a graph, and time its replay");
  parser.add_flag("--register", to.registers,
                  "Register the buffers, so that peers may read them in place");
}

int toExitStatus(const bench::Failure &failure) {
  return reportError(failure.status, failure.message);
}

int startRanks(const CLI::App &parser, const bench::Arguments &given) {
  bench::FailurePipe failures;
  if (failures.writeEnd() < 0)
    return reportError(kExitFailure,
                       concat("cannot make a pipe: ", std::strerror(errno)));
  LaunchOptions job{.ranks = given.ranks, .command = repeatCommand(parser)};
  job.command.push_back(concat(kRankOption, '=', failures.writeEnd()));
  int status = launch(job);
  if (auto failure = failures.first())
    return toExitStatus(*failure);
  return status;
}

int runBench(const CLI::App &parser, const bench::Arguments &given,
             int failurePipe) {
  forceSettings(given);
  if (given.launched) {
    std::optional<bench::Failure> failure = bench::runLaunched(given);
    return failure ? toExitStatus(*failure) : kExitSuccess;
  }
  if (given.ranks == 0)
    return reportError(kExitUsage, "--ranks is required, unless a launcher "
                                   "starts the ranks and --launched is given");
  auto options = bench::checkArguments(given);
  if (!options)
    return reportError(kExitUsage, options.error());
  if (options->given.nodes > 1)
    stayOnLoopback();
  if (failurePipe >= 0)
    return bench::runRank(*options, failurePipe);
  if (options->isOnHost())
    return startRanks(parser, given);
  auto outcomes = bench::runOnGpus(*options);
  return outcomes ? kExitSuccess : toExitStatus(outcomes.error());
}

} // namespace

Command addBenchCommand(CLI::App &app) {
  struct Variables {
    bench::Arguments arguments;
    int failurePipe = -1;
  };
  auto given = std::make_shared<Variables>();
  CLI::App *parser = app.add_subcommand(
      "bench", "Time a collective across ranks and check its results");
  addJobOptions(*parser, given->arguments);
  addWorkloadOptions(*parser, given->arguments);
  addSelectionOptions(*parser, given->arguments);
  addDeviceOptions(*parser, given->arguments);
  parser->add_option(kRankOption, given->failurePipe)->group("");
  parser->footer(kBenchFooter);

  return {parser, [parser, given] {
            return runBench(*parser, given->arguments, given->failurePipe);
          }};
}

} // namespace ccc
