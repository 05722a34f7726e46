// `ccc run`: starts a program once for each rank.

#include "format/Limits.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Launcher.h"

#include <CLI/CLI.hpp>

#include <memory>

namespace ccc {

static constexpr const char *kRunFooter =
    R"(Each rank gets CCC_RANK, CCC_RANKS and CCC_ID, which cccCommInitFromEnv reads.
Only rank 0 reads stdin. When a rank fails, or on Ctrl-C, all ranks are ended.

Examples:
  ccc run -n 4 -- ./my_program --its-option
  ccc run -n 4 --nodes 2 -- ./my_program)";

Command addRunCommand(CLI::App &app) {
  auto options = std::make_shared<LaunchOptions>();
  CLI::App *parser =
      app.add_subcommand("run", "Run a program as the ranks of a job");
  parser
      ->add_option("-n,--ranks", options->ranks,
                   "The number of ranks (required)")
      ->required()
      ->option_text("RANKS")
      ->check(CLI::Range(1U, limits::kRanks));
  parser
      ->add_option("--nodes", options->nodes,
                   "Act as K nodes, which meet only over the network")
      ->option_text("K")
      ->check(CLI::Range(1U, limits::kRanks));
  parser
      ->add_option_function<std::string>(
          "--bind",
          [options](const std::string &name) {
            options->binding = name == "auto"   ? Binding::Auto
                               : name == "core" ? Binding::Core
                                                : Binding::None;
          },
          "auto (default): a share of the cores each, if there are enough\n"
          "core: one core each, shared if there are too few\n"
          "none: leave placement to the system")
      ->option_text("HOW")
      ->check(CLI::IsMember({"auto", "core", "none"}));
  // CLI11 takes an argument "[a,b]" apart if its option is open-ended. One that
  // expects more arguments than can ever come gets them as they are.
  constexpr int kMoreThanFit = 1 << 24;
  parser
      ->add_option("PROGRAM", options->command,
                   "The program and its arguments, after --")
      ->take_all()
      ->expected(kMoreThanFit, -1)
      ->allow_extra_args(false)
      ->required();
  parser->positionals_at_end();
  parser->footer(kRunFooter);
  return {parser, [options] { return launch(*options); }};
}

} // namespace ccc
