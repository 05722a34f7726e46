#include "runtime/topology/detect/Sysfs.h"

#include "format/Files.h"
#include "runtime/base/SettingValues.h"
#include "runtime/topology/Attributes.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <memory>

namespace ccc::topo {

Sysfs::Sysfs() : root(readVariable("HWLOC_FSROOT")) {}

std::string Sysfs::text(const std::string &path) const {
  return std::string(
      setting::trim(readFile(root + path, 1 << 16).value_or("")));
}

int64_t Sysfs::number(const std::string &path, int64_t otherwise) const {
  return toInteger(text(path)).value_or(otherwise);
}

std::vector<uint32_t> Sysfs::numbers(const std::string &path) const {
  // Linux's own limit on hardware threads.
  constexpr int64_t kMost = 8191;
  std::vector<uint32_t> found;
  std::string list = text(path);
  for (std::string_view rest = list; !rest.empty();) {
    std::string_view range = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), range.size() + 1));
    auto first = toInteger(range.substr(0, range.find('-')));
    auto last = toInteger(range.substr(range.find('-') + 1));
    if (!first || !last)
      break;
    for (int64_t next = *first; next <= std::min(*last, kMost); ++next)
      if (found.empty() || next > found.back())
        found.push_back(next);
  }
  return found;
}

bool Sysfs::has(const std::string &path) const {
  return access((root + path).c_str(), F_OK) == 0;
}

std::vector<std::string> Sysfs::list(const std::string &folder) const {
  std::vector<std::string> names;
  std::unique_ptr<DIR, int (*)(DIR *)> entries(opendir((root + folder).c_str()),
                                               closedir);
  while (const dirent *entry = entries ? readdir(entries.get()) : nullptr)
    if (entry->d_name[0] != '.')
      names.emplace_back(entry->d_name);
  std::ranges::sort(names, {}, [](std::string_view name) {
    return std::pair(name.size(), name);
  });
  return names;
}

std::string Sysfs::busIdBehind(const std::string &link) const {
  std::array<char, PATH_MAX> resolved{};
  if (!realpath((root + link).c_str(), resolved.data()))
    return "";
  for (std::string_view path = resolved.data(); !path.empty();) {
    size_t slash = path.rfind('/');
    if (auto busId = toBusId(path.substr(slash + 1)))
      return *busId;
    path = path.substr(0, slash);
  }
  return "";
}

double leadingNumber(std::string_view text) {
  double value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value > 0 && value < 1e12 ? value : 0;
}

} // namespace ccc::topo
