// This program's own file: what is installed beside it, and running it again.

#ifndef CCC_TOOLS_CCC_SELF_H
#define CCC_TOOLS_CCC_SELF_H

#include "runtime/base/Error.h"
#include "tools/ccc/CoreShares.h"

#include <filesystem>
#include <optional>

namespace ccc {

/// Not argv[0], which may be a symbolic link or a bare name. Empty without
/// /proc.
std::filesystem::path ownPath();

/// In this program's folder, or else in PATH.
std::optional<std::filesystem::path> findProgram(std::string_view name);

/// What a program prints. The first word is its name. With `cpus`, it runs
/// there. If it fails, the error is what it said on stderr. It is killed if
/// this process ends.
Result<std::string> outputOf(const std::filesystem::path &program,
                             std::vector<std::string> words,
                             const Cpus &cpus = {});
/// The same for this program, whose name is left out.
Result<std::string> outputOfSelf(std::vector<std::string> words,
                                 const Cpus &cpus = {});

} // namespace ccc

#endif // CCC_TOOLS_CCC_SELF_H
