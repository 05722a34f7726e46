#include "runtime/base/Sizes.h"

#include "format/Text.h"

#include <cctype>
#include <charconv>

namespace ccc {

std::optional<uint64_t> parseSize(std::string_view text) {
  std::string plain;
  for (unsigned char letter : text)
    if (!std::isspace(letter))
      plain += static_cast<char>(std::tolower(letter));
  const char *end = plain.data() + plain.size();
  uint64_t number = 0;
  auto [rest, error] = std::from_chars(plain.data(), end, number);
  if (error != std::errc())
    return std::nullopt;
  std::string_view unit(rest, end);
  if (unit.empty() || unit == "b")
    return number;
  size_t power = std::string_view("kmgt").find(unit[0]);
  unit.remove_prefix(1);
  if (power == std::string_view::npos ||
      !(unit.empty() || unit == "b" || unit == "ib"))
    return std::nullopt;
  size_t shift = 10 * (power + 1);
  if (number > UINT64_MAX >> shift)
    return std::nullopt;
  return number << shift;
}

std::string spellSize(uint64_t bytes) {
  std::string_view unit;
  for (std::string_view larger : {"K", "M", "G", "T"}) {
    if (bytes == 0 || bytes % 1024 != 0)
      break;
    bytes /= 1024;
    unit = larger;
  }
  return concat(bytes, unit);
}

} // namespace ccc
