#include "runtime/base/SettingValues.h"

#include "format/Movers.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace ccc::setting {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

template <typename T, typename... Base>
static bool parseWhole(std::string_view text, T &value, Base... base) {
  auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

Parsed<uint32_t> parseInteger(std::string_view text, uint32_t least,
                              uint32_t most) {
  uint32_t value = 0;
  if (parseWhole(text, value) && value >= least && value <= most)
    return value;
  return tl::unexpected(concat("a whole number from ", least, " to ", most));
}

Parsed<size_t> parseWord(std::string_view text,
                         std::span<const std::string_view> words) {
  auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  std::string expected = "one of ";
  for (size_t i = 0; i < words.size(); ++i) {
    if (std::ranges::equal(text, words[i], {}, lower))
      return i;
    expected += concat(i == 0 ? "" : ", ", words[i]);
  }
  return tl::unexpected(expected);
}

Parsed<std::chrono::nanoseconds> parseTimeout(std::string_view text) {
  double seconds = 0;
  if (parseWhole(text, seconds))
    if (auto timeout = toTimeout(seconds))
      return *timeout;
  return tl::unexpected<std::string>("a positive number of seconds");
}

Parsed<LogLevel> parseLogLevel(std::string_view text) {
  constexpr std::array<std::string_view, 4> kNames = {"off", "warn", "info",
                                                      "debug"};
  return parseWord(text, kNames).map([](size_t index) {
    return static_cast<LogLevel>(index);
  });
}

Parsed<Protocol> parseProtocolName(std::string_view text) {
  return parseWord(text, kProtocolNames).map([](size_t index) {
    return static_cast<Protocol>(index);
  });
}

Parsed<std::string> parseDeviceName(std::string_view text) {
  constexpr std::array<std::string_view, 5> kNames = {
      kHostDevice, "cuda", "hip", "emulator", "emulator-hip"};
  size_t colon = text.find(':');
  Parsed<size_t> index = parseWord(text.substr(0, colon), kNames);
  if (index && colon == std::string_view::npos)
    return std::string(kNames[*index]);
  if (index && kNames[*index] != kHostDevice)
    if (auto ordinal = parseInteger(text.substr(colon + 1), 0, INT32_MAX))
      return concat(kNames[*index], ':', *ordinal);
  return tl::unexpected<std::string>("host, or one of cuda, hip, emulator and "
                                     "emulator-hip with an optional :ORDINAL");
}

Parsed<std::string_view> parseHostTarget(std::string_view text) {
  return parseWord(text, kHostTargets).map([](size_t index) {
    return kHostTargets[index];
  });
}

Parsed<cccUniqueId> parseId(std::string_view text) {
  cccUniqueId id{};
  bool valid = text.size() == 2 * sizeof(id.internal);
  for (size_t i = 0; valid && i < sizeof(id.internal); ++i) {
    uint8_t byte = 0;
    valid = parseWhole(text.substr(2 * i, 2), byte, 16);
    id.internal[i] = static_cast<char>(byte);
  }
  if (valid)
    return id;
  return tl::unexpected(concat(2 * sizeof(id.internal), " hexadecimal digits"));
}

Parsed<HostAndPort> parseHostAndPort(std::string_view text) {
  // PyTorch's users write tcp://HOST:PORT.
  if (constexpr std::string_view kScheme = "tcp://"; text.starts_with(kScheme))
    text.remove_prefix(kScheme.size());
  std::string_view host = text;
  Parsed<uint32_t> port = 0;
  // Without brackets, several colons are all an IPv6 address's.
  if (size_t colon = text.rfind(':');
      colon != std::string_view::npos &&
      (colon == text.find(':') || text[colon - 1] == ']')) {
    host = trim(text.substr(0, colon));
    port = parseInteger(trim(text.substr(colon + 1)), 1, UINT16_MAX);
  }
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  if (!port || host.empty() ||
      host.find_first_of(" \t\n,/[]\"'$") != std::string_view::npos)
    return tl::unexpected<std::string>(
        "one host with an optional port from 1 to 65535, such as n17, "
        "10.0.0.7:29000 or [fd00::7]:29000");
  return HostAndPort{std::string(host), static_cast<uint16_t>(*port)};
}

} // namespace ccc::setting

namespace ccc {

std::string toHexadecimal(const cccUniqueId &id) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (char character : id.internal) {
    auto byte = static_cast<uint8_t>(character);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

std::optional<cccUniqueId> toUniqueId(std::string_view text) {
  auto id = setting::parseId(text);
  return id ? std::optional(*id) : std::nullopt;
}

std::vector<std::string> splitPaths(std::string_view list) {
  std::vector<std::string> paths;
  for (size_t begin = 0; begin < list.size();) {
    size_t end = std::min(list.find(':', begin), list.size());
    if (auto path = setting::trim(list.substr(begin, end - begin));
        !path.empty())
      paths.emplace_back(path);
    begin = end + 1;
  }
  return paths;
}

tl::expected<std::string, std::string> toDeviceName(std::string_view text) {
  return setting::parseDeviceName(setting::trim(text));
}

std::optional<std::chrono::nanoseconds> toTimeout(double seconds) {
  using Seconds = std::chrono::duration<double>;
  if (!(seconds > 0)) // NaN too.
    return std::nullopt;
  return std::chrono::ceil<std::chrono::nanoseconds>(
      std::min<Seconds>(Seconds(seconds), std::chrono::years(10)));
}

} // namespace ccc
