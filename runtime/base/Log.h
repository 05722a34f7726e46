// Messages for the user, on stderr. Each is one write, so lines of different
// ranks do not mix. Any thread may log; the level is the process's.

#ifndef CCC_RUNTIME_BASE_LOG_H
#define CCC_RUNTIME_BASE_LOG_H

#include "format/Text.h"

#include <cstdint>
#include <string_view>

namespace ccc {

enum class LogLevel : uint8_t { Off, Warn, Info, Debug };

/// The level is Warn at first.
void setLogLevel(LogLevel level);
bool isLogged(LogLevel level);
/// Writes "ccc: ", the text and a newline, whatever the level.
void writeLogLine(std::string_view text);

template <typename... Pieces>
void log(LogLevel level, const Pieces &...pieces) {
  if (isLogged(level))
    writeLogLine(concat(pieces...));
}

} // namespace ccc

#endif // CCC_RUNTIME_BASE_LOG_H
