// Writing a picture where the user asked for it.

#ifndef CCC_TOOLS_CCC_DRAW_OUTPUT_H
#define CCC_TOOLS_CCC_DRAW_OUTPUT_H

#include "format/Files.h"
#include "tools/ccc/Command.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <vector>

namespace ccc::draw {

inline bool overwritesAny(const std::string &output,
                          const std::vector<std::string> &inputs) {
  return std::ranges::any_of(inputs, [&](const std::string &input) {
    std::error_code absent;
    return std::filesystem::equivalent(input, output, absent);
  });
}

/// "-" is standard output. Returns the exit status.
inline int writeOutput(const std::string &path, const std::string &text) {
  if (path != "-") {
    auto written = writeFileAtomically(path, text);
    return written ? kExitSuccess : reportError(kExitFailure, written.error());
  }
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    return reportError(kExitFailure, "cannot write to standard output");
  return kExitSuccess;
}

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_OUTPUT_H
