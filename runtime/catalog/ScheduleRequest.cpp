#include "runtime/catalog/ScheduleRequest.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>

namespace ccc {
namespace {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// At least one piece, each trimmed.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    size_t end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(trim(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

bool equalIgnoringCase(std::string_view left, std::string_view right) {
  auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

} // namespace

Result<ScheduleRequest> parseScheduleRequest(std::string_view entry) {
  auto malformed = [entry](const auto &...pieces) {
    return makeError(cccInvalidUsage, "the schedule '", entry,
                     "': ", pieces...);
  };
  std::vector<std::string_view> fields = split(entry, ':');
  ScheduleRequest request{std::string(fields.front())};
  if (request.name.empty())
    return malformed("expected NAME[:param=value...]");
  for (std::string_view field : std::span(fields).subspan(1)) {
    std::vector<std::string_view> sides = split(field, '=');
    if (sides.size() != 2 || sides[0].empty())
      return malformed("expected param=value, found '", field, "'");
    int64_t value = 0;
    auto [end, error] =
        std::from_chars(sides[1].begin(), sides[1].end(), value);
    if (error != std::errc() || end != sides[1].end())
      return malformed("'", sides[1], "' is not a 64-bit integer");
    if (!request.parameters.emplace(sides[0], value).second)
      return malformed("'", sides[0], "' is given twice");
  }
  return request;
}

bool ScheduleRequest::matches(const Program &program) const {
  return equalIgnoringCase(program.name, name) ||
         equalIgnoringCase(
             program.name,
             concat(name, '_', traitsOf(program.collective).name));
}

std::string ScheduleRequest::str() const {
  std::string text = name;
  for (const auto &[parameter, value] : parameters)
    text += concat(':', parameter, '=', value);
  return text;
}

Result<std::vector<ScheduleRequest>>
parseScheduleRequests(std::string_view list) {
  std::vector<ScheduleRequest> requests;
  for (std::string_view entry : split(list, ',')) {
    if (entry.empty())
      continue;
    Result<ScheduleRequest> request = parseScheduleRequest(entry);
    if (!request)
      return makeError(cccInvalidUsage, "cannot force ",
                       request.error().message);
    requests.push_back(std::move(*request));
  }
  return requests;
}

} // namespace ccc
