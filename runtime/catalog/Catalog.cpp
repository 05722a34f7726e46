#include "runtime/catalog/Catalog.h"

#include "format/planner/Planner.h"
#include "runtime/base/Spelling.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace ccc {
namespace {

Result<bool> toResult(const Program &program,
                      const tl::expected<bool, Diagnostic> &verdict) {
  if (verdict)
    return *verdict;
  return makeError(cccInvalidUsage, "cannot tell whether ", program.name,
                   " suits the call: ", verdict.error().str());
}

Status checkParameters(const ScheduleRequest &request,
                       std::span<const Schedule *const> matches) {
  std::set<std::string> known;
  for (const Schedule *schedule : matches)
    for (const Parameter &parameter : schedule->program.parameters)
      known.insert(parameter.name);
  for (const auto &[name, value] : request.parameters)
    if (!known.contains(name))
      return makeError(cccInvalidUsage, "cannot force the schedule '",
                       request.str(), "': it has no parameter '", name, "'; ",
                       known.empty()
                           ? "it has none at all"
                           : "its parameters are " + commaSeparated(known));
  return {};
}

/// Empty if all are the defaults, which is how a bundle's proofs spell those.
std::vector<int64_t> parameterValues(const Program &program,
                                     const ScheduleRequest &request) {
  std::vector<int64_t> values;
  bool allDefault = true;
  for (const Parameter &parameter : program.parameters) {
    auto given = request.parameters.find(parameter.name);
    values.push_back(given == request.parameters.end() ? parameter.defaultValue
                                                       : given->second);
    allDefault &= values.back() == parameter.defaultValue;
  }
  if (allDefault)
    values.clear();
  return values;
}

/// Null if no schedule of this bundle suits the call.
Result<const Candidate *> selectAmong(std::span<Candidate> candidates,
                                      uint32_t root, uint64_t bytes) {
  const Candidate *fallback = nullptr;
  for (Candidate &candidate : candidates) {
    bool hasPreference = candidate.program().preference.has_value();
    Result<bool> suits = candidate.applies(root);
    if (suits && *suits && hasPreference)
      suits = candidate.prefers(root, bytes);
    if (!suits)
      return tl::unexpected(suits.error());
    if (*suits && hasPreference)
      return &candidate;
    if (*suits && !fallback)
      fallback = &candidate;
  }
  return fallback;
}

} // namespace

Candidate::Candidate(const LoadedBundle &bundle, const Schedule &schedule,
                     uint32_t ranks, std::vector<int64_t> parameters)
    : source(&bundle), entry(&schedule),
      shape{.ranks = ranks, .parameters = std::move(parameters)},
      appliesAtRoot(traitsOf(program().collective).rooted() ? ranks : 1) {}

Shape Candidate::shapeFor(uint32_t root, Tuning tuning) const {
  Shape result = shape;
  result.root = root;
  result.tuning = tuning;
  if (!program().usesNodes)
    result.nodeOf.clear();
  return result;
}

Result<bool> Candidate::applies(uint32_t root) {
  if (appliesAtRoot[root].has_value())
    return *appliesAtRoot[root];
  shape.root = root;
  Result<bool> verdict = toResult(program(), ccc::applies(program(), shape));
  if (verdict)
    appliesAtRoot[root] = *verdict;
  return verdict;
}

Result<bool> Candidate::prefers(uint32_t root, uint64_t bytes) {
  shape.root = root;
  return toResult(program(), ccc::prefers(program(), shape, bytes));
}

Result<Catalog> Catalog::load(const Settings &settings, uint32_t ranks) {
  Catalog catalog(ranks, settings.reproducible);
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
  return catalog;
}

void Catalog::add(const LoadedBundle &bundle) {
  if (std::ranges::count(bundles, &bundle))
    return;
  bundles.push_back(&bundle);
  for (Choices &each : choices)
    each.byBundle.emplace_back();
  for (const Schedule &schedule : bundle.schedules())
    if (admits(schedule))
      choicesFor(schedule.program.collective)
          .byBundle.back()
          .emplace_back(bundle, schedule, ranks);
}

void Catalog::placeOn(const std::vector<uint32_t> &nodeOf) {
  for (Choices &each : choices) {
    if (each.forced)
      each.forced->placeOn(nodeOf);
    for (std::vector<Candidate> &candidates : each.byBundle)
      for (Candidate &candidate : candidates)
        candidate.placeOn(nodeOf);
  }
}

Status Catalog::force(const ScheduleRequest &request) {
  std::set<std::string> known;
  for (const LoadedBundle *bundle : bundles) {
    std::vector<const Schedule *> matches;
    for (const Schedule &schedule : bundle->schedules()) {
      known.insert(schedule.program.name);
      if (request.matches(schedule.program))
        matches.push_back(&schedule);
    }
    if (!matches.empty())
      return forceFrom(*bundle, request, matches);
  }
  return makeError(cccInvalidUsage, "cannot force the schedule '", request.name,
                   "': no bundle has it; the schedules are ",
                   commaSeparated(known));
}

Status Catalog::forceFrom(const LoadedBundle &bundle,
                          const ScheduleRequest &request,
                          std::span<const Schedule *const> matches) {
  if (Status status = checkParameters(request, matches); !status)
    return status;
  bool tookEffect = false;
  for (const Schedule *schedule : matches) {
    auto &forced = choicesFor(schedule->program.collective).forced;
    if (forced)
      continue;
    if (!admits(*schedule))
      return makeError(cccInvalidUsage, "cannot force the schedule '",
                       request.name,
                       "' with CCC_REPRODUCIBLE=1: ", schedule->program.name,
                       " is not marked as reproducible");
    forced.emplace(bundle, *schedule, ranks,
                   parameterValues(schedule->program, request));
    tookEffect = true;
  }
  if (tookEffect)
    return {};
  Collective collective = matches.front()->program.collective;
  return makeError(cccInvalidUsage, "cannot force the schedule '", request.name,
                   "': an earlier entry already forces ",
                   choicesFor(collective).forced->program().name, " for ",
                   traitsOf(collective).name);
}

Result<const Candidate *> Catalog::select(Collective collective, uint32_t root,
                                          uint64_t bytes) {
  Choices &available = choicesFor(collective);
  if (available.forced)
    return selectForced(*available.forced, root);
  for (std::vector<Candidate> &candidates : available.byBundle) {
    Result<const Candidate *> choice = selectAmong(candidates, root, bytes);
    if (!choice || *choice)
      return choice;
  }
  // Schedules for longer messages come later.
  for (Candidate &candidate : std::views::reverse(available.byBundle.back()))
    if (candidate.applies(root).value_or(false))
      return &candidate;
  return makeError(cccInternalError, "no bundle has a schedule for ",
                   traitsOf(collective).name, " of ", counted(bytes, "byte"),
                   " on ", counted(ranks, "rank"));
}

Result<const Candidate *> Catalog::selectForced(Candidate &forced,
                                                uint32_t root) const {
  Result<bool> applies = forced.applies(root);
  if (!applies)
    return tl::unexpected(applies.error());
  if (*applies)
    return &forced;
  const Program &program = forced.program();
  return makeError(
      cccInvalidUsage, "the forced schedule ", program.name,
      " does not apply to ", counted(ranks, "rank"),
      traitsOf(program.collective).rooted() ? concat(" with root ", root) : "",
      ": it requires(", program.requirement->text, ") at ",
      program.locate(0).str());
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

} // namespace ccc
