#include "runtime/base/SettingsFile.h"

#include "format/Files.h"
#include "runtime/base/PlainText.h"
#include "runtime/base/SettingValues.h"

#include <sys/stat.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace ccc::setting {
namespace {

constexpr std::string_view kSystemFile = "/etc/ccc.conf";

/// A value, or what is wrong.
template <typename T>
using Read = tl::expected<T, std::string>;

template <typename... Pieces>
tl::unexpected<std::string> wrong(const Pieces &...pieces) {
  return tl::unexpected(concat(pieces...));
}

std::string toUpper(std::string_view text) {
  std::string upper(text);
  for (char &letter : upper)
    if (letter >= 'a' && letter <= 'z')
      letter = static_cast<char>(letter - 'a' + 'A');
  return upper;
}

/// The letters that must be added, dropped or changed.
size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i],
                               std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Empty if none is close.
std::string_view closestName(std::string_view name,
                             std::span<const KnownName> names) {
  auto stemOf = [](std::string_view whole) {
    for (std::string_view prefix : {"CCC_", "NCCL_"})
      if (whole.starts_with(prefix))
        return whole.substr(prefix.size());
    return whole;
  };
  std::string_view closest;
  size_t least = 2 + stemOf(name).size() / 4;
  for (const KnownName &known : names) {
    size_t distance = std::min(editDistance(stemOf(name), stemOf(known.name)),
                               editDistance(name, known.name));
    if (distance < least && known.mayBeInFile) {
      least = distance;
      closest = known.name;
    }
  }
  return closest;
}

Read<std::string_view> readName(std::string_view text,
                                std::span<const KnownName> names) {
  constexpr size_t kLongestName = 64;
  std::string name = toUpper(text);
  if (name.starts_with("EXPORT ") || name.starts_with("EXPORT\t"))
    name = std::string(trim(name.substr(std::size("EXPORT"))));
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_of(" \t") != std::string::npos)
    return wrong("expected one name before '='");
  auto known = std::ranges::find(names, name, &KnownName::name);
  if (known != names.end() && known->mayBeInFile)
    return known->name;
  if (known != names.end())
    return wrong(name, " can be set only in the environment");
  std::string_view closest = closestName(name, names);
  return wrong("there is no setting ", name,
               closest.empty() ? "" : concat("; did you mean ", closest, '?'));
}

/// `text` is all that follows the '='.
Read<std::string_view> readValue(std::string_view text) {
  std::string_view value = trim(text);
  char quote = value.empty() ? '\0' : value.front();
  if (quote == '"' || quote == '\'') {
    size_t end = value.find(quote, 1);
    if (end == std::string_view::npos)
      return wrong("lacks its closing quote");
    if (std::string_view rest = trim(value.substr(end + 1));
        !rest.empty() && !rest.starts_with('#'))
      return wrong("goes on after its closing quote");
    value = value.substr(1, end - 1);
  } else {
    value = text.substr(0, std::min(text.find(" #"), text.find("\t#")));
  }
  // Taken as it stands, CCC_NODE=$HOSTNAME would name all nodes alike.
  if (quote != '\'' && value.find_first_of("$`") != std::string_view::npos)
    return wrong("has a $ or `, but nothing is expanded in this file; write "
                 "the value out, or put it in single quotes to keep the sign");
  return trim(value);
}

/// Adds the line's assignment, if it has one, to those of its file.
Read<void> readLine(std::string_view line, const std::string &place,
                    std::span<const KnownName> names,
                    std::vector<Assignment> &assignments) {
  if (line.empty() || line.starts_with('#'))
    return {};
  size_t equals = line.find('=');
  if (equals == std::string_view::npos)
    return wrong("expected NAME=value, or a comment that starts with #");
  Read<std::string_view> name = readName(trim(line.substr(0, equals)), names);
  if (!name)
    return wrong(name.error());
  Read<std::string_view> value = readValue(line.substr(equals + 1));
  if (!value)
    return wrong("the value of ", *name, ' ', value.error());
  auto earlier = std::ranges::find(assignments, *name, &Assignment::name);
  if (earlier == assignments.end())
    assignments.push_back({*name, std::string(*value), place});
  // A shell would take the last, and NCCL the first.
  else if (earlier->value != *value)
    return wrong(*name, " already has another value, at ", earlier->place);
  return {};
}

Read<std::vector<Assignment>> readOneFile(const std::string &path,
                                          std::span<const KnownName> names) {
  // Opening a FIFO would wait for a writer.
  if (struct stat status{};
      stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return wrong(path, S_ISDIR(status.st_mode) ? ": is a folder, not a file"
                                               : ": is not a regular file");
  Read<std::string> text = readFile(path, kFileBytes);
  if (!text)
    return wrong(text.error());
  if (text = toPlainText(std::move(*text)); !text)
    return wrong(path, ": ", text.error());

  std::vector<Assignment> assignments;
  std::string_view rest = *text;
  for (size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::string place = concat(path, ':', number);
    if (Read<void> read = readLine(trim(line), place, names, assignments);
        !read)
      return wrong(place, ": ", read.error());
  }
  std::erase_if(assignments,
                [](const Assignment &each) { return each.value.empty(); });
  return assignments;
}

std::vector<std::string> findDefaultFiles() {
  std::vector<std::string> paths;
  if (std::string_view config = readVariable("XDG_CONFIG_HOME");
      config.starts_with('/'))
    paths.push_back(concat(config, "/ccc.conf"));
  else if (std::string_view home = readVariable("HOME"); !home.empty())
    paths.push_back(concat(home, "/.config/ccc.conf"));
  paths.emplace_back(kSystemFile);
  // In a container, HOME is often another user's and cannot be entered.
  std::erase_if(paths, [](const std::string &path) {
    struct stat status{};
    return stat(path.c_str(), &status) != 0;
  });
  return paths;
}

} // namespace

Result<std::vector<Assignment>>
readSettingsFiles(std::string_view named, std::span<const KnownName> names) {
  std::vector<Assignment> all;
  if (named == kNoFile)
    return all;
  for (const std::string &path :
       named.empty() ? findDefaultFiles() : std::vector{std::string(named)}) {
    Read<std::vector<Assignment>> read = readOneFile(path, names);
    if (!read)
      return makeError(cccInvalidUsage, "cannot use the settings file ",
                       read.error());
    all.insert(all.end(), read->begin(), read->end());
  }
  return all;
}

} // namespace ccc::setting
