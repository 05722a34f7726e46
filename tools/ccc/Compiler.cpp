#include "tools/ccc/Compiler.h"

#include "format/Text.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Self.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace ccc {

bool isCompilerCommand(std::string_view name) {
  return std::ranges::find(kCompilerCommands, name, &CompilerCommand::name) !=
         kCompilerCommands.end();
}

int execCompiler(char **argv) {
  auto compiler = findProgram(kCompilerProgram);
  if (!compiler)
    return reportError(kExitFailure,
                       concat("`ccc ", argv[1], "` needs ", kCompilerProgram,
                              ", which is neither beside ccc nor in PATH: ",
                              kHowToGetTheCompiler));
  std::string path = *compiler;
  argv[0] = path.data();
  execv(argv[0], argv);
  const char *reason = std::strerror(errno);
  return reportError(kExitFailure, concat("cannot run ", path, ": ", reason));
}

} // namespace ccc
