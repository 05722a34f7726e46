#include "runtime/socket/NameFilter.h"

#include "format/Text.h"

#include <algorithm>

namespace ccc {
namespace {

bool takePrefix(std::string_view &text, char prefix) {
  bool found = text.starts_with(prefix);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

} // namespace

NameFilter::NameFilter(std::string_view text) {
  // No name has a blank in it.
  std::string compact(text);
  std::erase_if(compact, [](char c) { return c == ' ' || c == '\t'; });
  text = compact;
  excludes = takePrefix(text, '^');
  wholeNames = takePrefix(text, '=');
  while (!text.empty()) {
    size_t length = std::min(text.find(','), text.size());
    if (length > 0)
      entries.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
    takePrefix(text, ',');
  }
}

std::optional<uint32_t> NameFilter::rank(std::string_view name,
                                         std::optional<uint32_t> port) const {
  auto found = std::ranges::find_if(entries, [&](std::string_view entry) {
    if (size_t colon = entry.find(':'); port && colon != entry.npos) {
      if (entry.substr(colon + 1) != concat(*port))
        return false;
      entry = entry.substr(0, colon);
    }
    return wholeNames ? name == entry : name.starts_with(entry);
  });
  if ((found != entries.end()) != isExplicit())
    return std::nullopt;
  return isExplicit() ? found - entries.begin() : 0;
}

} // namespace ccc
