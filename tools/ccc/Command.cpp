#include "tools/ccc/Command.h"

#include "format/Text.h"

#include <cstdio>

namespace ccc {

int reportError(ExitStatus status, std::string_view message) {
  std::fputs(concat("ccc: error: ", message, '\n').c_str(), stderr);
  return status;
}

} // namespace ccc
