#include "tools/ccc-compiler/Targets.h"

#include "compiler/driver/Straight.h"
#include "compiler/driver/Sweep.h"
#include "format/Text.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

namespace ccc {

/// With more, `--ranks` is a sweep to prove and not the sizes of the user's
/// jobs.
static constexpr size_t kMostImpliedCounts = 4;

std::string listTargets() {
  return concat("host, ", commaSeparated(kGpuTargets, &GpuTarget::name),
                " or all");
}

static std::set<std::string> wordsOf(const std::vector<std::string> &lists) {
  std::set<std::string> words;
  for (std::string list : lists) {
    for (char &c : list)
      c = c == ',' ? ' ' : std::tolower(static_cast<unsigned char>(c));
    std::istringstream stream(list);
    for (std::string word; stream >> word;)
      words.insert(word);
  }
  return words;
}

static tl::expected<Targets, std::string>
parseNames(const std::vector<std::string> &lists) {
  std::set<std::string> names = wordsOf(lists);
  bool none = names.empty();
  bool all = names.erase("all") != 0;
  Targets targets{.host = names.erase("host") != 0 || all};
  for (const GpuTarget &target : kGpuTargets)
    if (names.erase(std::string(target.name)) || (all && !target.sanitized))
      targets.gpus.push_back(target);
  if (none || !names.empty())
    return tl::unexpected(concat("--target: '", none ? "" : *names.begin(),
                                 "' is not a target; choose ", listTargets()));
  return targets;
}

static tl::expected<std::vector<StraightWish>, std::string>
parseWishes(const std::vector<std::string> &settings) {
  std::vector<StraightWish> wishes;
  for (const std::string &setting : settings) {
    if (setting == "none" && settings.size() == 1)
      break;
    size_t start = setting.starts_with('@');
    size_t colon = setting.rfind(':');
    if (colon == std::string::npos || colon == start)
      return tl::unexpected(
          concat("--straight: '", setting,
                 "' is not NAME:COUNTS, such as ring:2,4,8, or a lone 'none'"));
    auto counts = parseRankCounts(setting.substr(colon + 1));
    if (!counts)
      return tl::unexpected("--straight: " + counts.error());
    for (uint32_t ranks : *counts)
      wishes.push_back({setting.substr(start, colon - start), ranks});
  }
  return wishes;
}

static std::vector<StraightWish> impliedWishes(const std::string &ranks) {
  std::vector<StraightWish> wishes;
  if (auto counts = parseRankCounts(ranks);
      counts && counts->size() <= kMostImpliedCounts)
    for (uint32_t count : *counts)
      wishes.push_back({.ranks = count});
  return wishes;
}

tl::expected<Targets, std::string>
parseTargets(const CompilerOptions &options) {
  auto targets = parseNames(options.targets);
  if (!targets)
    return targets;
  auto wishes = parseWishes(options.straight);
  if (!wishes)
    return tl::unexpected(wishes.error());
  if (!targets->gpus.empty())
    targets->straight =
        options.straight.empty() ? impliedWishes(options.ranks) : *wishes;
  else if (!wishes->empty())
    return tl::unexpected<std::string>(
        "--straight needs a GPU target, such as --target sm_90");
  return targets;
}

tl::expected<std::vector<std::string>, std::string>
grantWishes(const std::vector<StraightWish> &wishes,
            std::vector<Schedule> &schedules) {
  std::vector<std::string> notes;
  for (const auto &[name, ranks] : wishes) {
    bool found = name.empty();
    for (size_t i = 0; i < schedules.size(); ++i) {
      if (!name.empty() && name != schedules[i].program.name)
        continue;
      found = true;
      auto added = addStraightKernel(schedules, i, ranks);
      if (!added && !name.empty())
        return tl::unexpected("--straight: " + added.error());
      if (!added)
        notes.push_back(added.error());
    }
    if (!found)
      return tl::unexpected("--straight: no schedule is called @" + name);
  }
  return notes;
}

} // namespace ccc
