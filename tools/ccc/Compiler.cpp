#include "tools/ccc/Compiler.h"

#include "format/Text.h"
#include "tools/ccc/Command.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

namespace ccc {

bool isCompilerCommand(std::string_view name) {
  return std::ranges::find(kCompilerCommands, name, &CompilerCommand::name) !=
         kCompilerCommands.end();
}

int execCompiler(char **argv) {
  // Not argv[0], which may be a symbolic link or a bare name from PATH.
  std::error_code error;
  auto self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error)
    return reportError(kExitFailure, concat("cannot find ccc's own folder: ",
                                            error.message()));
  std::string compiler = self.parent_path() / "ccc-compiler";
  argv[0] = compiler.data();
  execv(argv[0], argv);
  const char *reason = std::strerror(errno);
  return reportError(kExitFailure,
                     concat("`ccc ", argv[1], "` needs ", compiler,
                            ", which cannot be run: ", reason,
                            "\nBuild the target `ccc-compiler`, or install it "
                            "in the same folder as ccc."));
}

} // namespace ccc
