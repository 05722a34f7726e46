#include "tools/ccc/SharedOptions.h"

#include "format/Limits.h"
#include "format/Text.h"
#include "tools/ccc/Self.h"

#include <CLI/CLI.hpp>

namespace ccc {

void addJobOptions(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--ranks", to.ranks,
                  "Ranks to start (required, unless --launched)")
      ->option_text("N")
      ->check(CLI::Range(1U, bench::kMostRanks));
  CLI::Option *nodes =
      parser
          .add_option("--nodes", to.nodes,
                      "Act as K nodes, which meet only over the network")
          ->option_text("K")
          ->check(CLI::Range(1U, bench::kMostRanks));
  addTransportOption(parser, to);
  parser
      .add_flag("--launched", to.launched,
                "Be one rank of a job that mpirun, srun or torchrun started")
      ->excludes(nodes);
}

void addTransportOption(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--transport", to.transport,
                  "shm or, between nodes, tcp, verbs or plugin;\n"
                  "without --nodes, those make every rank a node")
      ->option_text("NAME")
      ->transform(
          CLI::IsMember({"shm", "tcp", "verbs", "plugin"}, CLI::ignore_case));
}

void addSizeOptions(CLI::App &parser, bench::Arguments &to) {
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
      ->check(CLI::Range(2, 1 << 30));
}

void addSelectionOptions(CLI::App &parser, bench::Arguments &to) {
  addBundleOption(parser, to);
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
}

void addBundleOption(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--bundle", to.bundles,
                  "Try this bundle's schedules first; may be repeated")
      ->option_text("FILE")
      ->allow_extra_args(false);
}

void addDeviceOption(CLI::App &parser, bench::Arguments &to) {
  parser
      .add_option("--device", to.device,
                  "Where the buffers are: host, cuda, hip, emulator or\n"
                  "emulator-hip; NAME:ORDINAL puts all ranks on one GPU [host]")
      ->option_text("NAME");
}

std::vector<std::string> repeatCommand(const CLI::App &parser) {
  std::vector<std::string> command = {ownPath(), parser.get_name()};
  for (const CLI::Option *option : parser.get_options())
    for (const std::string &value : option->results())
      if (!value.empty())
        command.push_back(option->get_positional()
                              ? value
                              : concat(option->get_name(), '=', value));
  return command;
}

void forceSettings(const bench::Arguments &given) {
  auto force = [](const char *name, const std::string &value) {
    if (!value.empty())
      setenv(name, value.c_str(), /*overwrite=*/1);
  };
  force("CCC_SCHEDULE", given.schedule);
  force("CCC_PROTOCOL", given.protocol);
  force("CCC_SLICES", given.slices > 0 ? concat(given.slices) : "");
  force("CCC_CHANNELS", given.channels > 0 ? concat(given.channels) : "");
  force("CCC_TRANSPORTS",
        given.namesNetwork() ? "shm," + given.transport : given.transport);
}

} // namespace ccc
