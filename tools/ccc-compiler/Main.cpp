// The subcommands of `ccc` that need MLIR. `ccc` hands them to this program.

#include "compiler/driver/Sweep.h"
#include "format/Limits.h"
#include "tools/ccc-compiler/Commands.h"
#include "tools/ccc-compiler/Targets.h"
#include "tools/ccc/Command.h"

#include <CLI/CLI.hpp>

#include <exception>

using namespace ccc;

static void addImportOption(CLI::App &command, CompilerOptions &options) {
  command
      .add_option("-I", options.importFolders,
                  "Also look for imports here, before the built-in schedules")
      ->type_name("FOLDER")
      ->allow_extra_args(false);
}

static void addProofOptions(CLI::App &command, CompilerOptions &options) {
  options.ranks = kDefaultRanks;
  command.add_option("FILE", options.files, "Schedule files")->required();
  command.add_option("--ranks", options.ranks, "The rank counts to prove")
      ->type_name("LIST")
      ->capture_default_str();
  command
      .add_option("--nodes", options.nodes,
                  "Prove only for this many nodes, of consecutive ranks")
      ->type_name("K")
      ->check(CLI::Range(1U, limits::kRanks));
  command
      .add_option("--set", options.parameters, "Replace a parameter's default")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_flag(
      "--all-tunings", options.allTunings,
      "Also prove ll128 and direct, and all tunings past 256 ranks");
  command.add_flag("--allow-unequal-bits", options.allowUnequalBits,
                   "Accept an allreduce whose ranks add in different orders");
  command
      .add_option("--without", options.without,
                  "Leave out optimising passes, to see what they gain")
      ->type_name("PASS")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(
          {"fuse", "chunk", "pipeline", "channels", "protocols"}));
  addImportOption(command, options);
  command.add_flag("--json", options.json, "Report as JSON");
}

static void addOutputOptions(CLI::App &command, CompilerOptions &options) {
  command
      .add_option("-o,--output", options.output,
                  "The bundle to write; with --emit, the default is stdout")
      ->type_name("BUNDLE");
  command
      .add_option("--target", options.targets,
                  "What to generate code for: " + listTargets())
      ->type_name("LIST")
      ->allow_extra_args(false);
  command
      .add_option("--straight", options.straight,
                  "Make straight-line GPU kernels for these, or 'none'; by "
                  "default, for every schedule if --ranks has at most 4 counts")
      ->type_name("NAME:COUNTS")
      ->allow_extra_args(false);
  command
      .add_option("--emit", options.emit,
                  "Write text instead: the planner, the rows for --ranks, or "
                  "the code for --target")
      ->type_name("FORM")
      ->check(CLI::IsMember({"plan", "rows", "llvm", "asm"}));
}

static int run(int argc, char **argv) {
  CLI::App app("The ccc schedule compiler", "ccc");
  app.require_subcommand(1);
  CompilerOptions options;

  CLI::App *check = app.add_subcommand(
      "check",
      "Prove schedules right: result, equal bits, no deadlock, no race");
  check->footer("Examples:\n  ccc check ring.mlir\n"
                "  ccc check ring.mlir --ranks 1-16,1024\n\n"
                "Exit status: 0 proven, 1 refuted, 2 bad usage or input.");
  addProofOptions(*check, options);

  CLI::App *compile = app.add_subcommand(
      "compile", "Prove schedules and build a bundle of them");
  compile->footer("Examples:\n  ccc compile ring.mlir -o ring.cccb\n"
                  "  ccc compile ring.mlir -o ring.cccb --target sm_90,gfx942\n"
                  "  ccc compile ring.mlir --emit rows --ranks 4\n\n"
                  "Exit status: 0 written, 1 refuted, 2 bad usage or input.");
  addProofOptions(*compile, options);
  addOutputOptions(*compile, options);

  CLI::App *lsp = app.add_subcommand(
      "lsp", "Serve an editor over the Language Server Protocol, on stdio");
  lsp->add_option("--ranks", options.ranks, "The rank counts to prove")
      ->type_name("LIST")
      ->capture_default_str();
  addImportOption(*lsp, options);
  // Some editors always pass it.
  lsp->add_flag("--stdio")->group("");

  CLI::App *exhibit = app.add_subcommand("exhibit")->group("");
  addProofOptions(*exhibit, options);
  exhibit->add_option("--schedule", options.schedule);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &help) {
    return app.exit(help);
  } catch (const CLI::ParseError &error) {
    return reportError(kExitUsage, std::string(error.what()) + "; see --help");
  }
  if (lsp->parsed())
    return runLanguageServer(options);
  if (exhibit->parsed())
    return runExhibit(options);
  return check->parsed() ? runCheck(options) : runCompile(options);
}

int main(int argc, char **argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception &error) {
    return reportError(kExitFailure, error.what());
  }
}
