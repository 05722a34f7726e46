// From the text of a setting to its value.

#ifndef CCC_RUNTIME_BASE_SETTINGVALUES_H
#define CCC_RUNTIME_BASE_SETTINGVALUES_H

#include "runtime/base/Settings.h"

#include <span>

namespace ccc::setting {

/// A value, or what was expected in its place.
template <typename T>
using Parsed = tl::expected<T, std::string>;

std::string_view trim(std::string_view text);

Parsed<uint32_t> parseInteger(std::string_view text, uint32_t least,
                              uint32_t most);
/// Returns the position of `text` among `words`, which are in lower case.
Parsed<size_t> parseWord(std::string_view text,
                         std::span<const std::string_view> words);
Parsed<std::chrono::nanoseconds> parseTimeout(std::string_view text);
Parsed<LogLevel> parseLogLevel(std::string_view text);
Parsed<Protocol> parseProtocolName(std::string_view text);
Parsed<std::string> parseDeviceName(std::string_view text);
Parsed<std::string_view> parseHostTarget(std::string_view text);
Parsed<cccUniqueId> parseId(std::string_view text);
Parsed<HostAndPort> parseHostAndPort(std::string_view text);

} // namespace ccc::setting

#endif // CCC_RUNTIME_BASE_SETTINGVALUES_H
