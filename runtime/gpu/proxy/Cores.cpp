#include "runtime/gpu/proxy/Cores.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace ccc::proxy {
namespace {

bool take(std::string_view &text, char mark) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (!text.starts_with(mark))
    return false;
  text.remove_prefix(1);
  return true;
}

std::optional<size_t> takeCore(std::string_view &text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  size_t core = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), core);
  if (error != std::errc() || core >= CoreSet().size())
    return std::nullopt;
  text.remove_prefix(end - text.begin());
  return core;
}

bool takeRange(std::string_view &text, CoreSet &cores) {
  std::optional<size_t> first = takeCore(text);
  std::optional<size_t> last = take(text, '-') ? takeCore(text) : first;
  if (!first || !last || *last < *first)
    return false;
  for (size_t core = *first; core <= *last; ++core)
    cores.set(core);
  return true;
}

} // namespace

Result<CoreSet> parseCores(std::string_view text) {
  CoreSet cores;
  for (std::string_view rest = text; takeRange(rest, cores);)
    if (!take(rest, ',')) {
      if (rest.empty())
        return cores;
      break;
    }
  return makeError(cccInvalidArgument, "CCC_PROXY_CORES is '", text,
                   "', but must be cores below ", cores.size(),
                   " and ranges of them, such as 3 or 8-11,24");
}

} // namespace ccc::proxy
