// The subcommands that need MLIR. They live in a second program, so that `ccc`
// starts at once and runs on machines without LLVM.

#ifndef CCC_TOOLS_CCC_COMPILER_H
#define CCC_TOOLS_CCC_COMPILER_H

#include <array>
#include <string_view>

namespace ccc {

struct CompilerCommand {
  std::string_view name;
  std::string_view description;
};

inline constexpr std::array<CompilerCommand, 3> kCompilerCommands = {{
    {"check", "Prove schedules, or show why they are wrong"},
    {"compile", "Prove schedules and compile them into a bundle"},
    {"lsp", "Show an editor the errors and refutations of schedules"},
}};

inline constexpr std::string_view kCompilerProgram = "ccc-compiler";
inline constexpr std::string_view kHowToGetTheCompiler =
    "install the package ccc-compiler, or build that target from source";

bool isCompilerCommand(std::string_view name);

/// Replaces this process with `ccc-compiler`, which gets the same arguments.
/// Returns, with an exit status, only if that fails.
int execCompiler(char **argv);

} // namespace ccc

#endif // CCC_TOOLS_CCC_COMPILER_H
