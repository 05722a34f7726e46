// `ccc bench`: its options, and the start of its ranks. On the host, each is
// this command again with a hidden option.

#include "format/Limits.h"
#include "format/Text.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Launcher.h"
#include "tools/ccc/bench/FailurePipe.h"
#include "tools/ccc/bench/GpuJob.h"
#include "tools/ccc/bench/Options.h"
#include "tools/ccc/bench/Rank.h"

#include <CLI/CLI.hpp>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>

namespace ccc {
namespace {

constexpr const char *kRankOption = "--rank-failure-pipe";

constexpr const char *kFooter = R"(Examples:
  ccc bench allreduce --ranks 4
  ccc bench allgather --ranks 8 -b 1K -e 1M -f 2 -d bf16
  ccc bench allreduce --ranks 3 --schedule ring --protocol simple
  ccc bench allreduce --ranks 4 --bundle doubling.cccb --json
  ccc bench allreduce --ranks 4 --device cuda --graph

Results are always checked, and a wrong element makes the exit status 1.)";

void addWorkloadOptions(CLI::App &parser, bench::Arguments &to) {
  constexpr int32_t kMost = 1 << 30;
  parser.add_option("COLLECTIVE", to.collective, bench::listCollectives())
      ->option_text(" ")
      ->required();
  parser.add_option("--ranks", to.ranks, "Ranks to start (required)")
      ->option_text("N")
      ->required()
      ->check(CLI::Range(1U, bench::kMostRanks));
  parser
      .add_option("-b,--minbytes", to.minBytes,
                  "Smallest size, as 8, 4K or 1GiB [8]")
      ->option_text("SIZE");
  parser
      .add_option("-e,--maxbytes", to.maxBytes,
                  "Largest size [32M; on an emulator, 512K]")
      ->option_text("SIZE");
  parser.add_option("-f,--stepfactor", to.factor, "Factor between sizes [4]")
      ->option_text("F")
      ->check(CLI::Range(2, kMost));
  parser
      .add_option("-d,--datatype", to.type,
                  bench::listTypes() + ",\nor a name from nccl-tests [f32]")
      ->option_text("TYPE");
  parser.add_option("-o,--op", to.op, bench::listOperators() + " [sum]")
      ->option_text("OP");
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
  parser.add_flag("--json", to.json, "Print JSON in place of the table");
}

void addSelectionOptions(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--bundle", to.bundles,
                  "Try this bundle's schedules first; may be repeated")
      ->option_text("FILE")
      ->allow_extra_args(false);
  parser
      .add_option("--schedule", to.schedule,
                  "Force the schedule NAME or "
                  "NAME_<collective>;\nNAME:param=value sets its parameters")
      ->option_text("NAME");
  parser
      .add_option("--protocol", to.protocol,
                  "Force a protocol: ll, simple or, on GPUs, ll128 or direct")
      ->option_text("NAME")
      ->check(
          CLI::IsMember({"ll", "ll128", "simple", "direct"}, CLI::ignore_case));
  parser.add_option("--slices", to.slices, "Force the slices in a tile")
      ->option_text("K")
      ->check(CLI::Range(1U, limits::kSlices));
  parser.add_option("--channels", to.channels, "Force the number of channels")
      ->option_text("K")
      ->check(CLI::Range(1U, limits::kChannels));
  parser.add_option("--transport", "How ranks reach each other: shm")
      ->option_text("NAME")
      ->check(CLI::IsMember({"shm"}, CLI::ignore_case));
}

void addDeviceOptions(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--device", to.device,
                  "Where the buffers are: host, cuda, hip, emulator or\n"
                  "emulator-hip; NAME:ORDINAL puts all ranks on one GPU [host]")
      ->option_text("NAME");
  parser.add_flag("--graph", to.graph,
                  "Capture the calls in a graph, and time its replay");
  parser.add_flag("--register", to.registers,
                  "Register the buffers, so that peers may read them in place");
}

/// The command that was typed, for a rank to parse again.
std::vector<std::string> repeatCommand(const CLI::App &parser) {
  std::vector<std::string> command = {
      std::filesystem::read_symlink("/proc/self/exe"), parser.get_name()};
  for (const CLI::Option *option : parser.get_options())
    for (const std::string &value : option->results())
      if (!value.empty())
        command.push_back(option->get_positional()
                              ? value
                              : concat(option->get_name(), '=', value));
  return command;
}

std::vector<std::string> forcedSettings(const bench::Arguments &given) {
  std::vector<std::string> settings;
  if (!given.schedule.empty())
    settings.push_back("CCC_SCHEDULE=" + given.schedule);
  if (!given.protocol.empty())
    settings.push_back("CCC_PROTOCOL=" + given.protocol);
  if (given.slices > 0)
    settings.push_back(concat("CCC_SLICES=", given.slices));
  if (given.channels > 0)
    settings.push_back(concat("CCC_CHANNELS=", given.channels));
  return settings;
}

int startRanks(const CLI::App &parser, const bench::Arguments &given) {
  bench::FailurePipe failures;
  if (failures.writeEnd() < 0)
    return reportError(kExitFailure,
                       concat("cannot make a pipe: ", std::strerror(errno)));
  LaunchOptions job{.ranks = given.ranks,
                    .command = repeatCommand(parser),
                    .environment = forcedSettings(given)};
  job.command.push_back(concat(kRankOption, '=', failures.writeEnd()));
  int status = launch(job);
  if (auto failure = failures.first())
    return reportError(failure->status, failure->message);
  return status;
}

int startThreads(const bench::Options &options) {
  for (const std::string &setting : forcedSettings(options.given)) {
    size_t equals = setting.find('=');
    setenv(setting.substr(0, equals).c_str(), &setting[equals + 1],
           /*overwrite=*/1);
  }
  auto outcomes = bench::runOnGpus(options);
  if (!outcomes)
    return reportError(outcomes.error().status, outcomes.error().message);
  return kExitSuccess;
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
  addWorkloadOptions(*parser, given->arguments);
  addSelectionOptions(*parser, given->arguments);
  addDeviceOptions(*parser, given->arguments);
  parser->add_option(kRankOption, given->failurePipe)->group("");
  parser->footer(kFooter);

  return {parser, [parser, given] {
            auto options = bench::checkArguments(given->arguments);
            if (!options)
              return reportError(kExitUsage, options.error());
            if (given->failurePipe >= 0)
              return bench::runRank(*options, given->failurePipe);
            if (!options->isOnHost())
              return startThreads(*options);
            return startRanks(*parser, given->arguments);
          }};
}

} // namespace ccc
