// How a subcommand joins `ccc`.
//
// Its file defines `Command addRunCommand(CLI::App &app)`, which is declared
// here and listed in Main.cpp. CLI11 is slow to compile, so only the file that
// declares a subcommand's options includes it.

#ifndef CCC_TOOLS_CCC_COMMAND_H
#define CCC_TOOLS_CCC_COMMAND_H

#include <cstdint>
#include <functional>
#include <string_view>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace ccc {

enum ExitStatus : uint8_t {
  kExitSuccess = 0,
  /// A schedule was refuted, or a run failed.
  kExitFailure = 1,
  /// Bad usage, or input that cannot be read.
  kExitUsage = 2,
};

struct Command {
  /// What `add_subcommand` returned.
  CLI::App *parser;
  /// Called once the whole command line has parsed, if it chose this
  /// subcommand. It owns the variables that the options write to, and returns
  /// the exit status.
  std::function<int()> run;
};

/// Prints "ccc: error: MESSAGE" on stderr and returns `status`.
int reportError(ExitStatus status, std::string_view message);

Command addInspectCommand(CLI::App &app);
Command addImportCommand(CLI::App &app);
Command addRunCommand(CLI::App &app);
Command addBenchCommand(CLI::App &app);
Command addExplainCommand(CLI::App &app);
Command addSimulateCommand(CLI::App &app);
Command addSynthCommand(CLI::App &app);
Command addTuneCommand(CLI::App &app);
Command addTopoCommand(CLI::App &app);
Command addDrawCommand(CLI::App &app);
Command addPlotCommand(CLI::App &app);
Command addDoctorCommand(CLI::App &app);

} // namespace ccc

#endif // CCC_TOOLS_CCC_COMMAND_H
