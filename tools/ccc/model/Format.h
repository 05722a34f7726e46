// printf into a string.

#ifndef CCC_TOOLS_CCC_MODEL_FORMAT_H
#define CCC_TOOLS_CCC_MODEL_FORMAT_H

#include <cstdio>
#include <string>

namespace ccc {

template <typename... Values>
std::string formatted(const char *format, Values... values) {
  std::string text(std::snprintf(nullptr, 0, format, values...), '\0');
  std::snprintf(text.data(), text.size() + 1, format, values...);
  return text;
}

/// With as many decimals as mean something.
inline std::string inMicroseconds(double seconds) {
  return formatted("%.*f", seconds < 1e-4 ? 2 : 0, seconds * 1e6);
}

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_FORMAT_H
