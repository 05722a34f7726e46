#include "runtime/catalog/TuningFile.h"

#include "format/Files.h"
#include "format/Limits.h"
#include "runtime/base/PlainText.h"
#include "runtime/base/SettingValues.h"
#include "runtime/base/Sizes.h"
#include "runtime/topology/Detect.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace ccc {
namespace {

using setting::Parsed;

constexpr std::string_view kFormatName = "ccc-tuning";
constexpr std::array<std::string_view, 3> kLineKinds = {"pin", "measured",
                                                        "machine"};
constexpr std::array<std::string_view, 2> kMemories = {"host", "device"};
constexpr std::array<std::string_view, 8> kOptions = {
    "ranks",    "nodes",  "memory",   "transport",
    "protocol", "slices", "channels", "slice_kib"};

/// Takes the first word off `text`.
std::string_view takeWord(std::string_view &text) {
  std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = setting::trim(text.substr(word.size()));
  return word;
}

/// Adds what was found to what was expected.
template <typename T>
Parsed<T> expecting(std::string_view what, std::string_view found,
                    Parsed<T> parsed) {
  constexpr size_t kLongestQuoted = 60;
  return parsed.map_error([&](const std::string &expected) {
    return concat(what, " must be ", expected, ", not '",
                  found.substr(0, kLongestQuoted), '\'');
  });
}

Parsed<void> readRange(std::string_view text, Rule &rule) {
  size_t dash = text.find('-');
  std::string_view first = text.substr(0, dash);
  std::string_view last =
      dash == std::string_view::npos ? first : text.substr(dash + 1);
  std::optional<uint64_t> least = parseSize(first);
  std::optional<uint64_t> most = last.empty() ? UINT64_MAX : parseSize(last);
  if (!least || !most || *least > *most)
    return tl::unexpected<std::string>("a rising range such as 0-64K, or 1M-");
  rule.leastBytes = *least;
  rule.mostBytes = *most;
  return {};
}

Parsed<void> readOption(size_t option, std::string_view value, Rule &rule) {
  auto number = [&](std::optional<uint32_t> &field, uint32_t most) {
    return setting::parseInteger(value, 1, most).map([&](uint32_t parsed) {
      field = parsed;
    });
  };
  auto word = [&]<typename T>(std::optional<T> &field,
                              std::span<const std::string_view> names) {
    return setting::parseWord(value, names).map([&](size_t index) {
      field = static_cast<T>(index);
    });
  };
  switch (option) {
  case 0:
    return number(rule.scope.ranks, limits::kRanks);
  case 1:
    return number(rule.scope.nodes, limits::kRanks);
  case 2:
    return word(rule.scope.onDevice, kMemories);
  case 3:
    return word(rule.scope.transport, kTransportNames);
  case 4:
    return word(rule.knobs.protocol, kProtocolNames);
  case 5:
    return number(rule.knobs.slices, limits::kSlices);
  case 6:
    return number(rule.knobs.channels, limits::kChannels);
  default:
    return number(rule.knobs.sliceKibibytes, kMostSliceKibibytes);
  }
}

Parsed<void> readOptions(std::string_view text, Rule &rule) {
  for (std::set<size_t> given; !text.empty();) {
    std::string_view word = takeWord(text);
    std::string_view name = word.substr(0, word.find('='));
    std::string_view value =
        word.substr(std::min(name.size() + 1, word.size()));
    Parsed<size_t> option =
        expecting("an option", name, setting::parseWord(name, kOptions));
    if (!option)
      return tl::unexpected(option.error());
    if (!given.insert(*option).second)
      return tl::unexpected(concat(name, " is given twice"));
    if (auto read = expecting(name, value, readOption(*option, value, rule));
        !read)
      return read;
  }
  return {};
}

Parsed<Rule> readRule(std::string_view text) {
  std::string_view collective = takeWord(text), range = takeWord(text),
                   schedule = takeWord(text);
  if (schedule.empty())
    return tl::unexpected<std::string>(
        "expected a collective, a range of bytes and a schedule, as in 'pin "
        "allreduce 1M- ring'");
  std::vector<std::string_view> names;
  names.reserve(kCollectives.size());
  for (const CollectiveTraits &traits : kCollectives)
    names.push_back(traits.name);
  Rule rule;
  return expecting("the collective", collective,
                   setting::parseWord(collective, names))
      .and_then([&](size_t index) {
        rule.scope.collective = kCollectives[index].collective;
        return expecting("the bytes", range, readRange(range, rule));
      })
      .and_then([&] {
        return parseScheduleRequest(schedule).map_error(
            [](const Error &error) { return "cannot read " + error.message; });
      })
      .and_then([&](ScheduleRequest request) {
        rule.schedule = std::move(request);
        return readOptions(text, rule);
      })
      .map([&] { return std::move(rule); });
}

Parsed<void> readHeader(std::string_view text) {
  if (!setting::parseWord(takeWord(text), {&kFormatName, 1}))
    return tl::unexpected(concat("this is no tuning file, which starts with '",
                                 kFormatName, ' ', kTuningFormatVersion, '\''));
  return expecting("the version", text,
                   setting::parseInteger(text, 1, UINT32_MAX))
      .and_then([](uint32_t version) -> Parsed<void> {
        if (version <= kTuningFormatVersion)
          return {};
        return tl::unexpected(concat("it has version ", version,
                                     ", and this ccc reads up to version ",
                                     kTuningFormatVersion));
      });
}

Parsed<void> readEntry(std::string_view text, TuningFile &file) {
  auto line = sizeOf(file.lines);
  std::string_view first = takeWord(text);
  return expecting("a line's first word", first,
                   setting::parseWord(first, kLineKinds))
      .and_then([&](size_t kind) -> Parsed<void> {
        if (kLineKinds[kind] == "machine") {
          file.machines.push_back({std::string(text), line});
          return {};
        }
        return readRule(text).map([&](Rule rule) {
          rule.isMeasured = kLineKinds[kind] == "measured";
          rule.line = line;
          file.rules.push_back(std::move(rule));
        });
      });
}

/// In lower case, with one blank between words.
std::string plainName(std::string_view text) {
  std::string plain;
  while (!text.empty())
    plain += concat(takeWord(text), ' ');
  for (char &letter : plain)
    letter =
        static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return plain;
}

std::string nameProcessor() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (size_t colon = line.find(':');
        line.starts_with("model name") && colon != std::string::npos)
      return std::string(setting::trim(line.substr(colon + 1)));
  return "an unnamed processor";
}

} // namespace

bool Scope::covers(const Scope &job) const {
  return collective == job.collective && (!ranks || ranks == job.ranks) &&
         (!nodes || nodes == job.nodes) &&
         (!onDevice || onDevice == job.onDevice) &&
         (!transport || transport == job.transport);
}

std::string Rule::str() const {
  std::string text = concat(
      kLineKinds[isMeasured], ' ', traitsOf(scope.collective).name, ' ',
      spellSize(leastBytes), '-',
      mostBytes == UINT64_MAX ? "" : spellSize(mostBytes), ' ', schedule.str());
  size_t option = 0;
  auto number = [&](std::optional<uint32_t> value) {
    text += value ? concat(' ', kOptions[option], '=', *value) : "";
    ++option;
  };
  auto word = [&](const auto &value, std::span<const std::string_view> names) {
    text += value ? concat(' ', kOptions[option], '=',
                           names[static_cast<size_t>(*value)])
                  : "";
    ++option;
  };
  number(scope.ranks);
  number(scope.nodes);
  word(scope.onDevice, kMemories);
  word(scope.transport, kTransportNames);
  word(knobs.protocol, kProtocolNames);
  number(knobs.slices);
  number(knobs.channels);
  number(knobs.sliceKibibytes);
  return text;
}

Result<TuningFile> TuningFile::parse(std::string bytes,
                                     const std::string &path) {
  auto text = toPlainText(std::move(bytes));
  if (!text)
    return makeError(cccInvalidUsage, path, ": ", text.error());
  TuningFile file{path};
  bool hasHeader = false;
  for (size_t begin = 0; begin < text->size();) {
    size_t end = std::min(text->find('\n', begin), text->size());
    std::string_view line = file.lines.emplace_back(*text, begin, end - begin);
    begin = end + 1;
    line = setting::trim(line.substr(0, line.find('#')));
    if (line.empty())
      continue;
    if (Parsed<void> read = std::exchange(hasHeader, true)
                                ? readEntry(line, file)
                                : readHeader(line);
        !read)
      return makeError(cccInvalidUsage, path, ':', file.lines.size(), ": ",
                       read.error());
  }
  if (!hasHeader)
    return makeError(cccInvalidUsage, path, ": ", readHeader("").error());
  std::ranges::sort(file.rules, {}, [](const Rule &rule) {
    return std::pair(rule.isMeasured, rule.line);
  });
  return file;
}

Result<TuningFile> TuningFile::read(const std::string &path) {
  auto bytes = readFile(path, kTuningBytesLimit);
  if (!bytes)
    return makeError(cccInvalidUsage, "cannot read the tuning file ",
                     bytes.error());
  return parse(std::move(*bytes), path);
}

TuningFile TuningFile::blank(const std::string &path) {
  return {.path = path,
          .lines = {concat(kFormatName, ' ', kTuningFormatVersion),
                    "# The first rule that fits a call counts, and pins come "
                    "first. For example:",
                    "# pin allreduce 1M-64M ring"}};
}

bool TuningFile::lists(std::string_view machine) const {
  return std::ranges::any_of(machines, [&](const Machine &each) {
    return plainName(each.name) == plainName(machine);
  });
}

Status TuningFile::checkMachine() const {
  if (machines.empty() || lists(nameThisMachine()))
    return {};
  return makeError(cccInvalidUsage, path, ':', machines.front().line,
                   ": this file is for another machine, '",
                   machines.front().name, "', and this one is '",
                   nameThisMachine(),
                   "'; run `ccc tune` here for a new file, or delete its "
                   "`machine` lines to use it anyway");
}

std::string TuningFile::rewritten(std::span<const Rule> measured,
                                  std::span<const std::string> names) const {
  std::string added;
  for (const std::string &name : std::set(names.begin(), names.end()))
    added += lists(name) ? "" : concat("machine ", name, '\n');
  for (const Rule &rule : measured)
    added += rule.str() + '\n';

  auto holds = [&](const Rule &old, uint64_t bytes) {
    return std::ranges::any_of(measured, [&](const Rule &rule) {
      return rule.scope == old.scope && rule.leastBytes <= bytes &&
             bytes <= rule.mostBytes;
    });
  };
  std::vector<std::string> kept;
  kept.reserve(lines.size());
  for (const std::string &line : lines)
    kept.push_back(line + '\n');
  // New rules go before the old ones, which still count for other lengths.
  for (const Rule &old : rules)
    if (std::string &line = kept[old.line - 1]; old.isMeasured)
      line =
          std::exchange(added, "") +
          (holds(old, old.leastBytes) && holds(old, old.mostBytes) ? "" : line);
  return joined(kept, "") + added;
}

std::string nameThisMachine() {
  std::string name = concat(nameProcessor(), ", ",
                            counted(sysconf(_SC_NPROCESSORS_CONF), "thread"));
  if (auto node = topo::describeThisNode(topo::Scope::Devices, ""))
    if (std::vector gpus = node->all(topo::PartKind::Gpu); !gpus.empty())
      name += concat(", ", gpus.size(), " x ", node->parts[gpus.front()].name);
  std::erase(name, '#');
  return name;
}

} // namespace ccc
