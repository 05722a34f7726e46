// The values that cccSetDefaults gives to settings. Each thread has its own.

#ifndef CCC_RUNTIME_BASE_DEFAULTS_H
#define CCC_RUNTIME_BASE_DEFAULTS_H

#include "runtime/base/SettingsFile.h"

namespace ccc::setting {

/// Of all settings. Those that may be in a file may have a default.
std::vector<KnownName> listNames();

/// After an error the last ones remain.
Status setDefaults(std::span<const cccDefault_t> defaults);
std::span<const Assignment> defaultsOfThisThread();

} // namespace ccc::setting

#endif // CCC_RUNTIME_BASE_DEFAULTS_H
