// The `ccc` command: parses the command line and runs one subcommand.

#include "format/Text.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Compiler.h"

#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <vector>

using namespace ccc;

namespace {

constexpr const char *kMainFooter = R"(Examples:
  ccc check examples/recursive_doubling.mlir
  ccc compile examples/recursive_doubling.mlir -o doubling.cccb
  ccc inspect doubling.cccb
  ccc bench allreduce --ranks 4 --bundle doubling.cccb
  ccc explain allreduce --topology dgx-h100 --nodes 4
  ccc run -n 4 -- ./my_program

`ccc SUBCOMMAND --help` describes a subcommand. The exit status is 0 on success,
1 for a refuted schedule or a failed run, 2 for bad usage or unreadable input.)";

std::vector<Command> addCommands(CLI::App &app) {
  for (const CompilerCommand &command : kCompilerCommands)
    app.add_subcommand(std::string(command.name),
                       std::string(command.description));
  std::vector<Command> commands;
  commands.push_back(addInspectCommand(app));
  commands.push_back(addImportCommand(app));
  commands.push_back(addRunCommand(app));
  commands.push_back(addBenchCommand(app));
  commands.push_back(addTopoCommand(app));
  commands.push_back(addDrawCommand(app));
  commands.push_back(addPlotCommand(app));
  commands.push_back(addExplainCommand(app));
  commands.push_back(addSimulateCommand(app));
  commands.push_back(addTuneCommand(app));
  commands.push_back(addSynthCommand(app));
  commands.push_back(addDoctorCommand(app));
  return commands;
}

int reportUsageError(const CLI::App &app, const CLI::ParseError &error) {
  auto chosen = app.get_subcommands();
  std::string message = error.what();
  if (chosen.empty() && app.remaining_size() > 0)
    message = concat("unknown subcommand or option '", app.remaining()[0], "'");
  std::string name = chosen.empty() ? "ccc" : "ccc " + chosen[0]->get_name();
  return reportError(kExitUsage, concat(message, "\nSee `", name, " --help`."));
}

int parseAndRun(int argc, char **argv) {
  CLI::App app("Prove, compile, run and time collective schedules.", "ccc");
  app.set_version_flag("--version", "ccc " CCC_VERSION);
  app.require_subcommand(0, 1);
  std::vector<Command> commands = addCommands(app);
  // Set last, or the subcommands would inherit it.
  app.footer(kMainFooter);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &helpOrVersion) {
    return app.exit(helpOrVersion);
  } catch (const CLI::ParseError &error) {
    return reportUsageError(app, error);
  }
  for (const Command &command : commands)
    if (command.parser->parsed())
      return command.run();
  std::fputs(app.help().c_str(), stderr);
  return kExitUsage;
}

} // namespace

int main(int argc, char **argv) {
  try {
    if (argc > 1 && isCompilerCommand(argv[1]))
      return execCompiler(argv);
    return parseAndRun(argc, argv);
  } catch (const std::exception &error) {
    return reportError(kExitFailure, error.what());
  }
}
