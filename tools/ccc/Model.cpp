// The options of `ccc explain`, `ccc simulate`, `ccc synth` and `ccc tune`.

#include "format/Limits.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/CoreShares.h"
#include "tools/ccc/Launcher.h"
#include "tools/ccc/LocalNodes.h"
#include "tools/ccc/SharedOptions.h"
#include "tools/ccc/model/Commands.h"
#include "tools/ccc/synth/Synthesis.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {
namespace {

constexpr const char *kExplainFooter = R"(Examples:
  ccc explain allreduce --ranks 4 --size 64K
  ccc explain allgather --topology dgx-h100 --nodes 512 --size 1G
  ccc explain allreduce --ranks 4 --bundle doubling.cccb)";

constexpr const char *kSimulateFooter = R"(Examples:
  ccc simulate allreduce --topology dgx-1 -b 1M -e 1G
  ccc simulate alltoall --topology mi300x --nodes 16 --size 256M
  ccc simulate allreduce --ranks 4 --nodes 2 --net-gbps 1)";

constexpr const char *kSynthFooter = R"(Examples:
  ccc synth allreduce --topology mi250x -o trees.mlir
  ccc synth allgather --topology dgx-a100 --nodes 2 -o trees.mlir
  ccc synth allgather --topology dgx-1 --goal latency -o short.mlir
  ccc synth allgather --topology dgx-1 --chunks 6 --steps 3 --rounds 7

The exit status is 1 if no such schedule exists, or none was found in time.)";

constexpr const char *kTuneFooter = R"(Examples:
  ccc tune --ranks 4
  ccc tune allreduce allgather --ranks 8 --device cuda -e 1G -o node.tuning
  mpirun -n 16 ccc tune --launched

The file's pins, and its rules for other jobs, are kept.)";

void addDescribedRanksOptions(CLI::App &parser, ModelArguments &to) {
  bench::Arguments &job = to.job;
  parser.add_option("COLLECTIVE", job.collective, "As for `ccc bench`")
      ->option_text(" ")
      ->required();
  parser
      .add_option("--topology,--topo", to.topology,
                  "Topology XML, or dgx-1, dgx-a100, dgx-h100, mi250x or\n"
                  "mi300x [this machine]")
      ->option_text("NODE");
  parser.add_option("--ranks", job.ranks, "Ranks in all [one a GPU or a core]")
      ->option_text("N")
      ->check(CLI::Range(1U, limits::kRanks));
  parser.add_option("--nodes", job.nodes, "Nodes [as many as the GPUs need]")
      ->option_text("K")
      ->check(CLI::Range(1U, limits::kRanks));
  addTransportOption(parser, job);
  parser
      .add_option("--net-gbps", to.netGigabits,
                  "The speed of each NIC [the topology's; here, unlimited]")
      ->option_text("RATE")
      ->check(CLI::Range(0.001, 1e6));
  parser
      .add_option("--device", job.device,
                  "Where the buffers are: host or gpu [gpu, if NODE has one]")
      ->option_text("NAME")
      ->transform(
          CLI::IsMember({"host", "gpu", "cuda", "hip"}, CLI::ignore_case));
  parser.add_option("-r,--root", job.root, "Root, if there is one [0]")
      ->option_text("RANK");
}

void addDescribedJobOptions(CLI::App &parser, ModelArguments &to) {
  bench::Arguments &job = to.job;
  addDescribedRanksOptions(parser, to);
  parser.add_flag("--register", job.registers, "The buffers are registered");
  addSizeOptions(parser, job);
  parser
      .add_option_function<std::string>(
          "--size,--bytes",
          [&job](const std::string &size) {
            job.minBytes = job.maxBytes = size;
          },
          "One size, of the larger buffer")
      ->option_text("SIZE")
      ->excludes("-b", "-e");
  addSelectionOptions(parser, job);
  parser.add_flag("--json", job.json, "Print JSON in place of the table");
}

int startTuners(const CLI::App &parser, const TuneArguments &given) {
  const bench::Arguments &job = given.job;
  forceSettings(job);
  if (job.launched)
    return runTune(given);
  if (int status = checkTune(given))
    return status;
  LaunchOptions ranks{.ranks = job.ranks,
                      .nodes = job.nodes == 0 && job.namesNetwork() ? job.ranks
                                                                    : job.nodes,
                      .command = repeatCommand(parser)};
  std::erase_if(ranks.command, [](const std::string &word) {
    return word.starts_with("--nodes=");
  });
  ranks.command.emplace_back("--launched");
  if (ranks.nodes > 1)
    stayOnLoopback();
  return launch(ranks);
}

} // namespace

Command addExplainCommand(CLI::App &app) {
  auto given = std::make_shared<ModelArguments>();
  CLI::App *parser = app.add_subcommand(
      "explain", "Show what a call would run, and why nothing else");
  addDescribedJobOptions(*parser, *given);
  parser->get_option("--size")->description(
      "One size, of the larger buffer [1M]");
  parser->footer(kExplainFooter);
  return {parser, [given] {
            bench::Arguments &job = given->job;
            if (job.minBytes.empty() && job.maxBytes.empty())
              job.minBytes = job.maxBytes = "1M";
            return runExplain(*given);
          }};
}

Command addSimulateCommand(CLI::App &app) {
  auto given = std::make_shared<ModelArguments>();
  CLI::App *parser = app.add_subcommand(
      "simulate", "Play a collective on any topology, against its lower bound");
  addDescribedJobOptions(*parser, *given);
  parser->add_flag_callback(
      "--no-calibrate", [given] { given->calibrates = false; },
      "Use the built-in costs, and do not measure this machine's");
  parser->footer(kSimulateFooter);
  return {parser, [given] { return runSimulate(*given); }};
}

Command addSynthCommand(CLI::App &app) {
  auto given = std::make_shared<SynthArguments>();
  CLI::App *parser =
      app.add_subcommand("synth", "Find a schedule for a topology's wires");
  addDescribedRanksOptions(*parser, given->described);
  parser->get_option("COLLECTIVE")
      ->description("allgather, reduce_scatter, allreduce or broadcast");
  parser
      ->add_option("--goal", given->goal,
                   "bandwidth or latency [bandwidth, unless --steps or\n"
                   "--rounds is given]")
      ->option_text("GOAL")
      ->transform(CLI::IsMember({"bandwidth", "latency"}, CLI::ignore_case));
  auto addCount = [&](const char *name, uint32_t &count, uint32_t most,
                      const char *description) {
    parser->add_option(name, count, description)
        ->option_text("N")
        ->check(CLI::Range(1U, most));
  };
  addCount("--chunks", given->chunks, 64, "Chunks of each root [searched]");
  addCount("--steps", given->steps, 64, "The most steps [the fewest]");
  addCount("--rounds", given->rounds, 1024, "The most rounds [searched]");
  addCount("--lanes", given->lanes, 64, "The most lanes of a rank [searched]");
  bench::Arguments &job = given->described.job;
  job.minBytes = job.maxBytes = "16G";
  parser
      ->add_option_function<std::string>(
          "--size",
          [&job](const std::string &size) {
            job.minBytes = job.maxBytes = size;
          },
          "For bandwidth, the size at which lanes are laid out [16G]")
      ->option_text("SIZE");
  parser->add_flag("--gpu-links-only", given->gpuLinksOnly,
                   "Within a node, use only NVLink and XGMI");
  parser
      ->add_option("--time-limit", given->timeLimit,
                   "Then take the best so far [60]")
      ->option_text("SECONDS")
      ->check(CLI::Range(0.0, 1e7));
  parser->add_option("--name", given->name, "The schedule's [GOAL_COLLECTIVE]")
      ->option_text("NAME");
  parser->add_option("-o,--output", given->output, "The file [stdout]")
      ->option_text("FILE");
  parser->add_option("--z3", given->z3, "Z3's library [the system's]")
      ->option_text("FILE");
  parser->add_flag("-q,--quiet", given->quiet, "Show no progress");
  parser->add_flag("--json", job.json, "Report in JSON");
  parser->footer(kSynthFooter);
  return {parser, [given] {
            if (given->output == "-")
              given->output.clear();
            return runSynth(*given);
          }};
}

Command addTuneCommand(CLI::App &app) {
  auto given = std::make_shared<TuneArguments>();
  bench::Arguments &job = given->job;
  CLI::App *parser = app.add_subcommand(
      "tune", "Measure what is fastest here, and write a tuning file");
  parser
      ->add_option("COLLECTIVE", given->collectives,
                   "As for `ccc bench` [allreduce, allgather, reduce_scatter,\n"
                   "alltoall, broadcast and reduce]")
      ->option_text("...");
  addJobOptions(*parser, job);
  parser->get_option("--ranks")->description(
      "Ranks to start [one a core, and at least 2]");
  addSizeOptions(*parser, job);
  addBundleOption(*parser, job);
  addDeviceOption(*parser, job);
  parser->add_option("-o,--output", given->output, "The file [ccc.tuning]")
      ->option_text("FILE");
  parser->add_flag("--json", job.json, "Report in JSON");
  parser->footer(kTuneFooter);
  return {parser, [parser, given] {
            bench::Arguments &job = given->job;
            if (job.ranks == 0 && !job.launched)
              job.ranks =
                  std::max({sizeOf(findPhysicalCores()), 2U, job.nodes});
            return startTuners(*parser, *given);
          }};
}

} // namespace ccc
