#include "runtime/bootstrap/Greeting.h"

#include "runtime/base/System.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <map>

namespace ccc {
namespace {

/// Raise it when the meaning of shared memory, or of the messages between
/// nodes, changes within one version.
constexpr uint32_t kLayoutRevision = 4;

/// The name of the agreement that carries JoinRequest::refusal.
constexpr const char *kRefusal = "why they cannot join";
constexpr size_t kLongestRefusal = 2048;

/// A message is a list of fields, each written LENGTH:BYTES.
void addField(std::string &message, std::string_view field) {
  message += concat(field.size(), ':', field);
}

std::optional<uint32_t> toNumber(std::string_view text) {
  uint32_t value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return value;
}

/// Empty if the message is malformed.
std::vector<std::string> splitFields(std::string_view message) {
  std::vector<std::string> fields;
  while (!message.empty()) {
    size_t colon = message.find(':');
    std::optional<uint32_t> length = toNumber(message.substr(0, colon));
    if (colon == std::string_view::npos || !length ||
        *length >= message.size() - colon)
      return {};
    fields.emplace_back(message.substr(colon + 1, *length));
    message.remove_prefix(colon + 1 + *length);
  }
  return fields;
}

/// Takes the same time wherever the two differ.
bool equalSecrets(std::string_view one, std::string_view other) {
  if (one.size() != other.size())
    return false;
  unsigned difference = 0;
  for (size_t i = 0; i < one.size(); ++i)
    difference |= static_cast<uint8_t>(one[i] ^ other[i]);
  return difference == 0;
}

std::string quote(const std::string &value) {
  return value.empty() ? "none" : concat('\'', value, '\'');
}

} // namespace

std::string hostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "?";
}

std::string describeRank(uint32_t rank, std::string_view host, uint32_t pid) {
  return concat("rank ", rank, " (host ", host, ", pid ", pid, ')');
}

std::string describeAbsent(const std::vector<bool> &isPresent) {
  std::vector<uint32_t> absent;
  for (uint32_t rank = 0; rank < isPresent.size(); ++rank)
    if (!isPresent[rank])
      absent.push_back(rank);
  std::vector<std::string> ranges;
  for (std::span<const uint32_t> rest = absent; !rest.empty();)
    ranges.push_back(takeRange(rest, 3));
  return absent.empty() ? ""
                        : concat(absent.size() == 1 ? "rank " : "ranks ",
                                 commaSeparated(ranges));
}

Error makeJoinTimeout(std::string_view description,
                      std::chrono::nanoseconds timeout,
                      std::string_view awaited) {
  return {cccTimeout,
          concat(description, " timed out after ", formatSeconds(timeout),
                 " waiting for ", awaited, " (see CCC_TIMEOUT)")};
}

Error makeAbort(std::string_view description) {
  return {cccRemoteError, concat(description, " aborted the communicator")};
}

Greeting makeGreeting(const JoinRequest &request, std::string secret) {
  Greeting greeting{std::move(secret), request.ranks, request.rank,
                    describeRank(request.rank, hostName(), getpid()),
                    request.agreements};
  greeting.agreements.push_back(
      {"the version of ccc", concat(CCC_MAJOR, '.', CCC_MINOR, '.', CCC_PATCH,
                                    '-', kLayoutRevision)});
  if (!request.refusal.empty())
    greeting.agreements.push_back(
        {kRefusal, request.refusal.substr(0, kLongestRefusal)});
  return greeting;
}

std::string encodeGreeting(const Greeting &greeting) {
  std::string message;
  addField(message, greeting.secret);
  addField(message, std::to_string(greeting.ranks));
  addField(message, std::to_string(greeting.rank));
  addField(message, greeting.description);
  for (const Agreement &agreement : greeting.agreements) {
    addField(message, agreement.name);
    addField(message, agreement.value);
  }
  return message;
}

std::optional<Greeting> decodeGreeting(std::string_view bytes,
                                       std::string_view secret) {
  constexpr size_t kFixedFields = 4;
  std::vector<std::string> fields = splitFields(bytes);
  if (fields.size() < kFixedFields || fields.size() % 2 != 0 ||
      !equalSecrets(fields[0], secret))
    return std::nullopt;
  std::optional<uint32_t> ranks = toNumber(fields[1]);
  std::optional<uint32_t> rank = toNumber(fields[2]);
  if (!ranks || !rank || *rank >= *ranks)
    return std::nullopt;
  Greeting greeting{fields[0], *ranks, *rank, fields[3]};
  for (size_t i = kFixedFields; i < fields.size(); i += 2)
    greeting.agreements.push_back({fields[i], fields[i + 1]});
  return greeting;
}

std::string findDifferences(const Greeting &one, const Greeting &other) {
  const Greeting &low = one.rank <= other.rank ? one : other;
  const Greeting &high = one.rank <= other.rank ? other : one;
  std::map<std::string, std::pair<std::string, std::string>> values;
  for (const Agreement &agreement : low.agreements)
    values[agreement.name].first = agreement.value;
  for (const Agreement &agreement : high.agreements)
    values[agreement.name].second = agreement.value;

  if (auto refusal = values.find(kRefusal); refusal != values.end()) {
    const auto &[lows, highs] = refusal->second;
    return concat((lows.empty() ? high : low).description,
                  " cannot join: ", lows.empty() ? highs : lows);
  }
  std::string text;
  for (const auto &[name, pair] : values)
    if (pair.first != pair.second)
      text += concat(text.empty() ? "ranks disagree on " : "; and on ", name,
                     ": ", low.description, " has ", quote(pair.first), ", ",
                     high.description, " has ", quote(pair.second));
  return text;
}

Error makeMiscount(const Greeting &one, const Greeting &other) {
  return {cccInvalidUsage, concat("ranks disagree on the number of ranks: ",
                                  one.description, " passed ", one.ranks, ", ",
                                  other.description, " passed ", other.ranks)};
}

Error makeDuplicate(uint32_t rank, std::string_view first,
                    std::string_view second) {
  return {cccInvalidUsage, concat("duplicate rank: both ", first, " and ",
                                  second, " joined as rank ", rank)};
}

std::string encodeAnswer(const Result<uint32_t> &seat) {
  std::string message;
  addField(message, std::to_string(seat ? cccSuccess : seat.error().code));
  addField(message, seat ? std::to_string(*seat) : seat.error().message);
  return message;
}

Result<uint32_t> decodeAnswer(std::string_view bytes) {
  std::vector<std::string> fields = splitFields(bytes);
  std::optional<uint32_t> code =
      fields.size() == 2 ? toNumber(fields[0]) : std::nullopt;
  if (!code || *code > cccTimeout ||
      (*code == cccSuccess && !toNumber(fields[1])))
    return makeError(cccSystemError,
                     "the job's socket is held by something that is no rank");
  if (*code == cccSuccess)
    return toNumber(fields[1]).value_or(0);
  return makeError(static_cast<cccResult_t>(*code), fields[1]);
}

} // namespace ccc
