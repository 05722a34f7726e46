// Building messages.

#ifndef CCC_FORMAT_TEXT_H
#define CCC_FORMAT_TEXT_H

#include <cstdint>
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

} // namespace ccc

#endif // CCC_FORMAT_TEXT_H
