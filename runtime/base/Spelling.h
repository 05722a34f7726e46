// How messages spell addresses and checksums.

#ifndef CCC_RUNTIME_BASE_SPELLING_H
#define CCC_RUNTIME_BASE_SPELLING_H

#include "format/Text.h"

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// "0x7f3a".
inline std::string hexadecimal(uint64_t value) {
  std::array<char, 16> digits{};
  auto result = std::to_chars(digits.begin(), digits.end(), value, 16);
  return concat("0x", std::string_view(digits.data(), result.ptr));
}

inline std::string hexadecimal(const void *pointer) {
  return hexadecimal(reinterpret_cast<uintptr_t>(pointer));
}

} // namespace ccc

#endif // CCC_RUNTIME_BASE_SPELLING_H
