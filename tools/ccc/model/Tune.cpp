// `ccc tune`: holds a contest for each collective, and writes the winners down.

#include "format/Files.h"
#include "runtime/base/SettingValues.h"
#include "tools/ccc/bench/Launched.h"
#include "tools/ccc/model/Choices.h"
#include "tools/ccc/model/Contest.h"
#include "tools/ccc/model/Format.h"

#include <unistd.h>

#include <filesystem>

namespace ccc {
namespace {

using bench::Failure;

constexpr std::array kUsualCollectives = {"allreduce",      "allgather",
                                          "reduce_scatter", "alltoall",
                                          "broadcast",      "reduce"};
/// A schedule that the model finds so many times slower is not timed.
constexpr double kHopelessRatio = 4;

template <typename T>
using Attempted = tl::expected<T, Failure>;

tl::unexpected<Failure> misused(std::string message) {
  return tl::unexpected(Failure{kExitUsage, std::move(message), true});
}

Attempted<std::vector<bench::Options>> checkWorkloads(TuneArguments given) {
  if (given.collectives.empty())
    given.collectives.assign(kUsualCollectives.begin(),
                             kUsualCollectives.end());
  given.job.silent = given.job.skipsInPlace = true;
  std::vector<bench::Options> workloads;
  for (const std::string &name : given.collectives) {
    given.job.collective = name;
    auto options = bench::checkArguments(given.job);
    if (!options)
      return misused(options.error());
    if (!options->collective)
      return misused("sendrecv runs no schedule, so it cannot be tuned");
    if (traitsOf(*options->collective).hidesCounts())
      return misused(concat(options->name(),
                            " cannot be tuned, since not all ranks know its "
                            "lengths; pin a schedule for it instead"));
    options->cases.resize(std::min(options->cases.size(), kMostSizes));
    workloads.push_back(std::move(*options));
  }
  return workloads;
}

/// The file to rewrite, which must be for this machine.
Attempted<TuningFile> openOutput(const std::string &path) {
  std::error_code ignored;
  std::filesystem::path folder =
      std::filesystem::absolute(path, ignored).parent_path();
  if (access(folder.c_str(), W_OK) != 0)
    return misused(concat("cannot write ", path, ": ", std::strerror(errno)));
  if (!std::filesystem::exists(path, ignored) ||
      std::filesystem::file_size(path, ignored) == 0)
    return TuningFile::blank(path);
  Result<TuningFile> file = TuningFile::read(path);
  Status usable = file.and_then(&TuningFile::checkMachine);
  if (!usable)
    return misused(concat(usable.error().message,
                          "\nIt is left as it is; name another file with -o."));
  return std::move(*file);
}

void showProgress(double done, std::string_view collective) {
  constexpr int kWidth = 40;
  static const bool kIsTerminal = isatty(STDERR_FILENO);
  static int shown = -1;
  // A log gets a line for each tenth.
  int percent = static_cast<int>(100 * done + 1e-9);
  int mark = kIsTerminal ? percent : percent / 10;
  if (std::exchange(shown, mark) == mark)
    return;
  std::string bar(kWidth * percent / 100, '#');
  std::fprintf(stderr, "%s[%-*s] %3d%% %-16s%s", kIsTerminal ? "\r" : "",
               kWidth, bar.c_str(), percent, std::string(collective).c_str(),
               kIsTerminal && percent < 100 ? "" : "\n");
}

struct Field {
  std::map<Contestant, SizeSet> entrants;
  std::vector<std::string> favourites;
};

Attempted<Field> findEntrants(const bench::Options &workload,
                              const Scope &scope) {
  ModelArguments described{workload.given};
  described.job.nodes = *scope.nodes;
  described.job.transport =
      scope.transport ? kTransportNames[static_cast<size_t>(*scope.transport)]
                      : "";
  auto scenario = Scenario::make(described);
  // The topology lacks an emulated GPU.
  if (!scenario && *scope.onDevice) {
    described.topology = "dgx-h100";
    scenario = Scenario::make(described);
  }
  if (!scenario)
    return misused(scenario.error().message);
  Field field;
  for (SizeSet size = 1; const bench::Case &test : workload.cases) {
    auto verdicts = (*scenario)->selector().explain(
        {scope.collective, 0, test.count * traitsOf(test.type).bytes});
    if (!verdicts)
      return misused(verdicts.error().message);
    field.favourites.push_back(
        verdicts->front().appraisal.choice.candidate->name());
    double best = INFINITY;
    for (const auto &[appraisal, reason] : *verdicts)
      best = std::min(best, appraisal.estimate.seconds);
    for (const auto &[appraisal, reason] : *verdicts)
      if (appraisal.estimate.seconds <= kHopelessRatio * best)
        field.entrants[{appraisal.choice.candidate->name()}] |= size;
    size <<= 1;
  }
  return field;
}

Attempted<std::vector<Rule>> holdContests(Trials &trials, Scope scope) {
  std::vector<Field> fields;
  // Before a trial forces anything.
  for (const bench::Options &workload : trials.all()) {
    scope.collective = *workload.collective;
    auto found = findEntrants(workload, scope);
    if (!found)
      return tl::unexpected(found.error());
    fields.push_back(std::move(*found));
  }
  std::vector<Rule> rules;
  for (size_t index = 0; index < fields.size(); ++index) {
    const bench::Options &workload = trials.all()[index];
    scope.collective = *workload.collective;
    std::vector<uint64_t> sizes;
    sizes.reserve(workload.cases.size());
    for (const bench::Case &test : workload.cases)
      sizes.push_back(workload.bytesOf(test));
    Contest contest(std::move(sizes), fields[index].favourites, scope);
    if (auto failure = contest.hold(
            fields[index].entrants,
            [&](const Contestant &contestant, SizeSet which) {
              return trials.run(index, contestant, which);
            },
            [&](double done) {
              showProgress((double(index) + done) / double(fields.size()),
                           workload.name());
            }))
      return tl::unexpected(*failure);
    std::vector<Rule> found = contest.rules();
    if (found.empty())
      return misused(concat("no schedule of ", workload.name(),
                            " can run here; `ccc bench` with the same options "
                            "says why"));
    rules.insert(rules.end(), found.begin(), found.end());
  }
  return rules;
}

Attempted<std::vector<std::string>> gatherMachines(cccComm_t control,
                                                   uint32_t ranks) {
  using Name = std::array<char, 256>;
  Name own{};
  nameThisMachine().copy(own.data(), own.size() - 1);
  std::vector<Name> all(ranks);
  if (cccAllGather(&own, all.data(), sizeof own, cccChar, control, nullptr))
    return tl::unexpected(Failure{kExitFailure, cccGetLastError(control)});
  std::vector<std::string> names;
  names.reserve(ranks);
  for (const Name &name : all)
    names.emplace_back(name.data());
  return names;
}

int writeRules(const TuneArguments &given, std::span<const Rule> rules,
               std::span<const std::string> machines) {
  // Afresh, since it may have been edited meanwhile.
  Attempted<TuningFile> file = openOutput(given.output);
  auto written =
      file.map_error([](const Failure &failure) { return failure.message; })
          .and_then([&](const TuningFile &old) {
            return writeFileAtomically(given.output,
                                       old.rewritten(rules, machines));
          });
  std::string lines = joined(rules, "\n", &Rule::str) + '\n';
  if (!written) {
    printReport(lines);
    return reportError(kExitFailure, written.error());
  }
  if (!given.job.json)
    return printReport(
        concat(lines, "Wrote ", given.output,
               ". To use it, set CCC_TUNING_FILE to its path.\n"));
  nlohmann::ordered_json report = {{"file", given.output}};
  for (const Rule &rule : rules)
    report["rules"].push_back(rule.str());
  return printReport(report);
}

/// The contest decides these. The user's bundles take part.
void hideForcedSettings() {
  moveFileSettingsToEnvironment();
  for (const char *name : {"CCC_SCHEDULE", "CCC_PROTOCOL", "CCC_SLICES",
                           "CCC_CHANNELS", "CCC_SLICE_KIB", "CCC_TUNING_FILE"})
    unsetenv(name);
}

Attempted<int> lead(const TuneArguments &given, Trials &trials,
                    const cccNodeInfo_t &node,
                    std::span<const std::string> machines) {
  Scope scope{.ranks = given.job.ranks,
              .nodes = node.nodes,
              .onDevice = !trials.all().front().isOnHost()};
  if (auto kind = setting::parseWord(node.transport, kTransportNames))
    scope.transport = static_cast<TransportKind>(*kind);
  auto rules = openOutput(given.output).and_then([&](const TuningFile &) {
    return holdContests(trials, scope);
  });
  if (rules || rules.error().status == kExitUsage)
    trials.dismiss();
  return rules.map([&](const std::vector<Rule> &found) {
    return writeRules(given, found, machines);
  });
}

Attempted<int> takePart(TuneArguments given) {
  hideForcedSettings();
  cccNodeInfo_t node{sizeof node};
  auto control = bench::joinLaunched(given.job, node);
  if (!control)
    return tl::unexpected(control.error());
  int rank = 0;
  cccCommUserRank(control->get(), &rank);
  auto machines = gatherMachines(control->get(), given.job.ranks);
  auto workloads =
      machines.and_then([&](const auto &) { return checkWorkloads(given); });
  if (!workloads)
    return tl::unexpected(workloads.error());
  Trials trials(std::move(*control), node.localRank, std::move(*workloads));
  if (rank == 0)
    return lead(given, trials, node, *machines);
  if (std::optional<Failure> failure = trials.follow())
    return tl::unexpected(*failure);
  return kExitSuccess;
}

} // namespace

int checkTune(const TuneArguments &given) {
  hideForcedSettings();
  auto checked = checkWorkloads(given).and_then(
      [&](const std::vector<bench::Options> &workloads) {
        const bench::Options &first = workloads.front();
        return findEntrants(first, {*first.collective, given.job.ranks,
                                    std::max(first.given.nodes, 1U),
                                    !first.isOnHost()})
            .and_then([&](const auto &) { return openOutput(given.output); });
      });
  return checked ? kExitSuccess
                 : reportError(kExitUsage, checked.error().message);
}

int runTune(const TuneArguments &given) {
  Attempted<int> status = takePart(given);
  return status ? *status
                : reportError(status.error().status, status.error().message);
}

} // namespace ccc
