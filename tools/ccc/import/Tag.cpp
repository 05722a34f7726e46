#include "tools/ccc/import/Tag.h"

#include <algorithm>
#include <charconv>

namespace ccc::msccl {

bool equalsIgnoringCase(std::string_view x, std::string_view y) {
  auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c; };
  return std::ranges::equal(x, y, {}, lower, lower);
}

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > kLongest ? shown + "..." : shown;
}

std::optional<std::string_view> Tag::find(std::string_view name) const {
  for (const char **each = attributes; *each; each += 2) {
    if (!equalsIgnoringCase(each[0], name))
      continue;
    // Expat has made every blank a space.
    std::string_view value = each[1];
    value.remove_prefix(std::min(value.find_first_not_of(' '), value.size()));
    return value.substr(0, value.find_last_not_of(' ') + 1);
  }
  return std::nullopt;
}

std::string_view Tag::text(std::string_view name) {
  std::optional<std::string_view> value = find(name);
  if (!value)
    refuse("lacks the attribute ", name);
  return value.value_or("");
}

int64_t Tag::number(std::string_view name, int64_t least, int64_t most,
                    std::optional<int64_t> fallback) {
  if (fallback && !find(name))
    return *fallback;
  std::string_view digits = text(name);
  int64_t value = 0;
  auto [stop, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc::invalid_argument ||
      stop != digits.data() + digits.size())
    refuse("has ", quote(name), ", which is not a whole number");
  else if (error != std::errc() || value < least || value > most)
    refuse("has ", quote(name), "; the range is ", least, " to ", most);
  else
    return value;
  return least;
}

std::string Tag::quote(std::string_view name) const {
  return concat(name, "=\"", printable(find(name).value_or("")), '"');
}

} // namespace ccc::msccl
