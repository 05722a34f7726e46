// Building messages.

#ifndef CCC_FORMAT_TEXT_H
#define CCC_FORMAT_TEXT_H

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace ccc {

/// Joins strings, characters and integers into one string.
template <typename... Pieces>
std::string concat(const Pieces &...pieces) {
  std::string text;
  auto append = [&text]<typename Piece>(const Piece &piece) {
    if constexpr (std::is_integral_v<Piece> && !std::is_same_v<Piece, char>)
      text += std::to_string(piece);
    else
      text += piece;
  };
  (append(pieces), ...);
  return text;
}

/// "1 rank", "3 ranks".
inline std::string counted(uint64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

/// What `describe` makes of each item, with `separator` between them.
template <typename Items, typename Describe = std::identity>
std::string joined(const Items &items, std::string_view separator,
                   Describe describe = {}) {
  std::string text;
  std::string_view before;
  for (const auto &item : items) {
    text += concat(before, std::invoke(describe, item));
    before = separator;
  }
  return text;
}

/// "a, b, c".
template <typename Items, typename Describe = std::identity>
std::string commaSeparated(const Items &items, Describe describe = {}) {
  return joined(items, ", ", describe);
}

/// Takes one entry of a list off the front of ascending `numbers`: "2-5" if at
/// least `shortestRange` of them are consecutive, and otherwise "2".
inline std::string takeRange(std::span<const uint32_t> &numbers,
                             size_t shortestRange) {
  uint32_t first = numbers.front();
  size_t count = 1;
  while (count < numbers.size() && numbers[count] == first + count)
    ++count;
  bool isRange = count >= shortestRange;
  numbers = numbers.subspan(isRange ? count : 1);
  return isRange ? concat(first, '-', first + count - 1) : concat(first);
}

} // namespace ccc

#endif // CCC_FORMAT_TEXT_H
