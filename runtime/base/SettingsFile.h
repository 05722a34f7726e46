// Files of settings: finding them, and taking their NAME=value lines apart.
// docs/settings.md has the syntax. What the values mean is not known here.

#ifndef CCC_RUNTIME_BASE_SETTINGSFILE_H
#define CCC_RUNTIME_BASE_SETTINGSFILE_H

#include "runtime/base/Error.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ccc::setting {

inline constexpr size_t kFileBytes = 64 << 10;
inline constexpr const char *kNoFile = "/dev/null";

struct KnownName {
  std::string_view name;
  bool mayBeInFile = true;
};

struct Assignment {
  /// One of the known names.
  std::string_view name;
  std::string value;
  /// "/etc/ccc.conf:3".
  std::string place;
};

/// Reads the file `named` or, if that is empty, the user's and the system's
/// where they exist. Of two assignments to a name the first counts, and none
/// has an empty value. No error quotes a value, which may be a secret.
Result<std::vector<Assignment>>
readSettingsFiles(std::string_view named, std::span<const KnownName> names);

} // namespace ccc::setting

#endif // CCC_RUNTIME_BASE_SETTINGSFILE_H
