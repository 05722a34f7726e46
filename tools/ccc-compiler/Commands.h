// The subcommands of `ccc-compiler`, once their options are parsed.

#ifndef CCC_TOOLS_CCC_COMPILER_COMMANDS_H
#define CCC_TOOLS_CCC_COMPILER_COMMANDS_H

#include <string>
#include <vector>

namespace ccc {

/// As given on the command line.
struct CompilerOptions {
  std::vector<std::string> files;
  std::vector<std::string> importFolders;
  std::string ranks;
  /// NAME=VALUE.
  std::vector<std::string> parameters;
  std::vector<std::string> without;
  uint32_t nodes = 0;
  bool allTunings = false;
  bool allowUnequalBits = false;
  bool json = false;

  std::string output;
  std::vector<std::string> targets{"host"};
  /// NAME:COUNTS, or "none".
  std::vector<std::string> straight;
  /// Empty for a bundle.
  std::string emit;

  /// The one to exhibit. Empty means the first refuted, or else the first.
  std::string schedule;
};

/// All return the exit status.
int runCheck(const CompilerOptions &options);
int runCompile(const CompilerOptions &options);
/// Checks, and writes an Exhibit to stdout for `ccc draw`.
int runExhibit(const CompilerOptions &options);
int runLanguageServer(const CompilerOptions &options);

} // namespace ccc

#endif // CCC_TOOLS_CCC_COMPILER_COMMANDS_H
