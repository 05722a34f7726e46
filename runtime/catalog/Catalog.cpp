#include "runtime/catalog/Catalog.h"

#include "runtime/base/Spelling.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <set>

namespace ccc {
namespace {

Status checkParameters(const ScheduleRequest &request,
                       std::span<const Candidate *const> matches) {
  std::set<std::string> known;
  for (const Candidate *match : matches)
    for (const Parameter &parameter : match->program().parameters)
      known.insert(parameter.name);
  for (const auto &[name, value] : request.parameters)
    if (!known.contains(name))
      return makeError(cccInvalidUsage, "the schedule '", request.str(),
                       "': it has no parameter '", name, "'; ",
                       known.empty()
                           ? "it has none at all"
                           : "its parameters are " + commaSeparated(known));
  return {};
}

/// What the cost model tries besides a parameter's default.
constexpr std::array<std::string_view, 2> kVariedParameters = {"radix",
                                                               "window"};
constexpr std::array<int64_t, 4> kTriedValues = {2, 4, 8, 16};

} // namespace

Result<Catalog> Catalog::load(const Settings &settings, uint32_t ranks) {
  Catalog catalog(ranks, settings);
  for (const std::string &path : settings.bundles) {
    auto bundle = LoadedBundle::fromFile(path, settings.hostTarget);
    if (!bundle)
      return tl::unexpected(
          withPlaceInFile(bundle.error(), "CCC_BUNDLES", path));
    catalog.add(**bundle);
  }
  auto builtin = LoadedBundle::builtin(settings.hostTarget);
  if (!builtin)
    return tl::unexpected(builtin.error());
  catalog.add(**builtin);
  if (catalog.ownOperators.size() > LoadedOperator::kMostInCommunicator)
    return makeError(cccInvalidUsage, "the bundles have ",
                     catalog.ownOperators.size(), " operators; the limit is ",
                     LoadedOperator::kMostInCommunicator);

  auto refuse = [&](const Error &error) {
    return tl::unexpected(
        withPlaceInFile(error, "CCC_SCHEDULE", settings.schedule));
  };
  auto requests = parseScheduleRequests(settings.schedule);
  if (!requests)
    return refuse(requests.error());
  catalog.requests = std::move(*requests);
  for (const ScheduleRequest &request : catalog.requests)
    if (Status status = catalog.force(request); !status)
      return refuse(status.error());
  if (!settings.tuningFile.empty())
    if (Status status = catalog.loadRules(settings.tuningFile); !status)
      return tl::unexpected(status.error());
  return catalog;
}

void Catalog::add(const LoadedBundle &bundle) {
  if (std::ranges::count(bundles, &bundle))
    return;
  bundles.push_back(&bundle);
  for (const LoadedOperator &own : bundle.operators())
    ownOperators.push_back(&own);
  for (Choices &each : choices)
    each.byBundle.emplace_back();
  for (const Schedule &schedule : bundle.schedules())
    choicesFor(schedule.program.collective)
        .byBundle.back()
        .push_back(with(Candidate(bundle, schedule, ranks), {}));
}

const Candidate *Catalog::with(const Candidate &plain,
                               const std::map<std::string, int64_t> &values) {
  Candidate candidate = plain.with(values);
  return &made.try_emplace({&plain.schedule(), candidate.parameters()},
                           candidate)
              .first->second;
}

void Catalog::placeOn(const std::vector<uint32_t> &nodeOf) {
  for (auto &[key, candidate] : made)
    candidate.placeOn(nodeOf);
}

/// The matches in the first bundle that has any.
Result<std::vector<const Candidate *>>
Catalog::find(const ScheduleRequest &request,
              std::optional<Collective> collective) {
  std::set<std::string> known;
  for (const LoadedBundle *bundle : bundles) {
    std::vector<const Candidate *> matches;
    for (const Schedule &schedule : bundle->schedules()) {
      if (collective && schedule.program.collective != collective)
        continue;
      known.insert(schedule.program.name);
      if (request.matches(schedule.program))
        matches.push_back(
            with(Candidate(*bundle, schedule, ranks), request.parameters));
    }
    if (!matches.empty())
      return checkParameters(request, matches).map([&] { return matches; });
  }
  return makeError(cccInvalidUsage, "the schedule '", request.name,
                   "': no bundle has it; the schedules are ",
                   commaSeparated(known));
}

Status Catalog::force(const ScheduleRequest &request) {
  auto matches = find(request, std::nullopt);
  if (!matches)
    return makeError(cccInvalidUsage, "cannot force ", matches.error().message);
  bool tookEffect = false;
  for (const Candidate *match : *matches) {
    const Candidate *&forced = choicesFor(match->program().collective).forced;
    if (forced)
      continue;
    if (!admits(match->schedule()))
      return makeError(cccInvalidUsage, "cannot force the schedule '",
                       request.name,
                       "' with CCC_REPRODUCIBLE=1: ", match->program().name,
                       " is not marked as reproducible");
    forced = match;
    tookEffect = true;
  }
  if (tookEffect)
    return {};
  Collective collective = matches->front()->program().collective;
  return makeError(cccInvalidUsage, "cannot force the schedule '", request.name,
                   "': an earlier entry already forces ",
                   choicesFor(collective).forced->program().name, " for ",
                   traitsOf(collective).name);
}

Status Catalog::loadRules(const std::string &path) {
  tuningPath = path;
  Result<TuningFile> file = TuningFile::read(path);
  if (!file)
    return tl::unexpected(file.error());
  if (Status status = file->checkMachine(); !status)
    return status;
  for (Rule &rule : file->rules) {
    auto matches = find(rule.schedule, rule.scope.collective);
    if (!matches)
      return makeError(cccInvalidUsage, path, ':', rule.line, ": cannot use ",
                       matches.error().message);
    pins.push_back({std::move(rule), matches->front()});
  }
  return {};
}

Result<const Candidate *> Catalog::forced(Collective collective, uint32_t root,
                                          bool ordered) const {
  const Candidate *forced = choicesFor(collective).forced;
  if (forced && ordered && !forced->schedule().ordered)
    return makeError(cccInvalidUsage, "the forced schedule ",
                     forced->program().name,
                     " is not proven to keep its operands in order, and the "
                     "operator is not commutative");
  Result<bool> applies = forced ? forced->applies(root) : true;
  if (!applies)
    return tl::unexpected(applies.error());
  if (*applies)
    return forced;
  const Program &program = forced->program();
  return makeError(
      cccInvalidUsage, "the forced schedule ", program.name,
      " does not apply to ", counted(ranks, "rank"),
      traitsOf(program.collective).rooted() ? concat(" with root ", root) : "",
      ": it requires(", program.requirement->text, ") at ",
      program.locate(0).str());
}

const Pin *Catalog::pinned(const Scope &job, uint32_t root, uint64_t bytes,
                           bool ordered) const {
  for (const Pin &pin : pins)
    if (pin.rule.scope.covers(job) && pin.rule.leastBytes <= bytes &&
        bytes <= pin.rule.mostBytes &&
        admits(pin.candidate->schedule(), ordered) &&
        pin.candidate->applies(root).value_or(false))
      return &pin;
  return nullptr;
}

Result<const Candidate *> Catalog::preferred(Collective collective,
                                             uint32_t root, uint64_t bytes,
                                             bool ordered) const {
  for (std::span<const Candidate *const> candidates :
       std::span(choicesFor(collective).byBundle).first(bundles.size() - 1)) {
    Result<const Candidate *> choice =
        preferredAmong(candidates, root, bytes, ordered);
    if (!choice || *choice)
      return choice;
  }
  return nullptr;
}

Result<const Candidate *>
Catalog::preferredAmong(std::span<const Candidate *const> candidates,
                        uint32_t root, uint64_t bytes, bool ordered) const {
  const Candidate *fallback = nullptr;
  for (const Candidate *candidate : candidates) {
    if (!admits(candidate->schedule(), ordered))
      continue;
    bool hasPreference = candidate->program().preference.has_value();
    Result<bool> suits = candidate->applies(root);
    if (suits && *suits && hasPreference)
      suits = candidate->prefers(root, bytes);
    if (!suits)
      return tl::unexpected(suits.error());
    if (*suits && hasPreference)
      return candidate;
    if (*suits && !fallback && !competes)
      fallback = candidate;
  }
  return fallback;
}

std::span<const Candidate *const> Catalog::candidates(Collective collective) {
  Choices &own = choicesFor(collective);
  if (!own.all.empty())
    return own.all;
  for (const std::vector<const Candidate *> &ofBundle : own.byBundle)
    own.all.insert(own.all.end(), ofBundle.begin(), ofBundle.end());
  for (const Candidate *plain : std::vector(own.all))
    for (const Parameter &parameter : plain->program().parameters) {
      if (!std::ranges::count(kVariedParameters, parameter.name))
        continue;
      // All values from the rank count on give the same rows.
      std::set seen{std::min<int64_t>(parameter.defaultValue, ranks)};
      for (int64_t value : kTriedValues)
        if (seen.insert(std::min<int64_t>(value, ranks)).second)
          own.all.push_back(with(*plain, {{parameter.name, value}}));
    }
  return own.all;
}

std::string Catalog::whyBarred(const Candidate &candidate, uint32_t root,
                               bool ordered) const {
  const Program &program = candidate.program();
  if (!candidate.applies(root).value_or(false))
    return concat("it requires(", program.requirement->text, ')');
  if (!admits(candidate.schedule()))
    return "its sums are not reproducible";
  if (!admits(candidate.schedule(), ordered))
    return "it does not keep its operands in order";
  if (&candidate.bundle() == bundles.back())
    return {};
  if (program.preference)
    return concat("it runs only where it prefers(", program.preference->text,
                  ')');
  return competes ? "" : "it competes only with CCC_COMPETE=1";
}

std::string Catalog::describeBundles() const {
  std::vector<std::string> checksums;
  checksums.reserve(bundles.size());
  for (const LoadedBundle *bundle : bundles)
    checksums.push_back(hexadecimal(bundle->checksum()));
  return commaSeparated(checksums);
}

std::string Catalog::describeRequests() const {
  std::vector<std::string> entries;
  entries.reserve(requests.size());
  for (const ScheduleRequest &request : requests)
    entries.push_back(request.str());
  return commaSeparated(entries);
}

std::string Catalog::describeRules() const {
  if (pins.empty())
    return {};
  std::string rules =
      joined(pins, "\n", [](const Pin &pin) { return pin.rule.str(); });
  return concat(counted(pins.size(), "rule"), " with the checksum ",
                hexadecimal(XXH3_64bits(rules.data(), rules.size())));
}

} // namespace ccc
