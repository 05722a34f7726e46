#include "compiler/driver/Check.h"

#include "compiler/driver/Frontend.h"
#include "compiler/driver/Sweep.h"
#include "format/planner/Planner.h"

#include "llvm/Support/Parallel.h"

#include <algorithm>
#include <memory>
#include <set>

namespace ccc {
namespace {

struct Fallback {
  bool fuse, pipeline;
  std::string_view without;
};

/// Fusion cannot see which peers will coincide or which chunks will overlap,
/// nor slicing whether both ends of a link group its messages into the same
/// steps.
constexpr std::array<Fallback, 3> kFallbacks = {
    {{false, true, "fusion"},
     {true, false, "pipelining"},
     {false, false, "fusion and pipelining"}}};

struct Candidate {
  /// For the fallbacks: its file, and its place among that file's programs.
  std::shared_ptr<const ParsedFile> file;
  size_t index;
  Program asWritten;
  Verdict optimised;
};

tl::expected<ParsedFile::Lowered, Diagnostic>
lower(const ParsedFile &file, const Optimisations &optimisations,
      const CheckOptions &options) {
  auto lowered = file.lower(optimisations, options.printPlans);
  auto setParameters = [&](Program &program) {
    for (Parameter &parameter : program.parameters)
      if (auto given = options.parameters.find(parameter.name);
          given != options.parameters.end())
        parameter.defaultValue = given->second;
  };
  if (lowered)
    for (Schedule &schedule : lowered->schedules) {
      setParameters(schedule.program);
      if (schedule.proxy)
        setParameters(*schedule.proxy);
    }
  return lowered;
}

void noteStaging(Verdict &verdict, const Shape &shape) {
  const Program &program = verdict.schedule.program;
  auto note = [&](std::optional<Diagnostic> &first,
                  std::optional<Refutation> &why) {
    if (first || !why)
      return;
    first = std::move(why->diagnostic);
    first->message.insert(
        0, concat('@', program.name, " sends copies on direct links: "));
  };
  Lending lending = proveLending(program, shape);
  // What is unsafe in any placement need not be said again for one.
  if (!lending.outOfPlace)
    note(verdict.stagesInPlace, lending.inPlace);
  note(verdict.stagesOutOfPlace, lending.outOfPlace);
}

/// Proves `verdict`'s program for one shape, if it applies. False if refuted.
bool proveShape(Verdict &verdict, const Shape &shape) {
  const Program &program = verdict.schedule.program;
  auto refute = [&](Refutation refutation) {
    verdict.refutation = std::move(refutation);
    verdict.failingRanks = shape.ranks;
    return false;
  };
  auto refuteCondition = [&](Diagnostic diagnostic) {
    diagnostic.message.insert(0, "with " + counted(shape.ranks, "rank") + ", ");
    return refute({Check::Planning, 0, std::move(diagnostic)});
  };
  auto applicable = applies(program, shape);
  if (!applicable)
    return refuteCondition(applicable.error());
  if (!*applicable)
    return true;
  // 0, and each power of two up to a tebibyte.
  for (unsigned bits = 0; bits <= 41; ++bits)
    if (auto preferred = prefers(program, shape, uint64_t{1} << bits >> 1);
        !preferred)
      return refuteCondition(preferred.error());
  auto proof = prove(program, verdict.schedule.proxy, shape);
  if (!proof) {
    verdict.failingShape = shape;
    return refute(proof.error());
  }
  Schedule &schedule = verdict.schedule;
  schedule.reproducible = traitsOf(program.collective).reduces &&
                          proof->reproducible &&
                          (schedule.reproducible || schedule.proofs.empty());
  schedule.ordered = traitsOf(program.collective).reduces && proof->ordered &&
                     (schedule.ordered || schedule.proofs.empty());
  schedule.proofs.push_back({shape, proof->depth, proof->window});
  if (shape.tuning.protocol == Protocol::Direct)
    noteStaging(verdict, shape);
  return true;
}

/// Proves one rank count under each of `tunings`. False if refuted.
bool proveRanks(Verdict &verdict, uint32_t ranks, const CheckOptions &options,
                const std::vector<Tuning> &tunings) {
  uint32_t nodes = options.nodes;
  const Program &program = verdict.schedule.program;
  bool isFirst = verdict.schedule.proofs.empty();
  for (Shape &shape : shapesFor(program, ranks, nodes, isFirst)) {
    if (options.stop.stop_requested())
      break;
    for (const Tuning &tuning : tunings) {
      shape.tuning = tuning;
      shape.withinNode = Shape().withinNode | setOf(tuning.protocol);
      if ((nodes || isWorthProving(program, shape)) &&
          !proveShape(verdict, shape))
        return false;
    }
  }
  return true;
}

bool proveOptimised(Verdict &verdict, const CheckOptions &options) {
  return std::ranges::all_of(options.ranks, [&](uint32_t ranks) {
    return proveRanks(
        verdict, ranks, options,
        tuningsFor(ranks, options.optimisations.channels, options.allTunings));
  });
}

Verdict judge(Candidate &candidate, const CheckOptions &options) {
  // The schedule as written takes several times the memory of what ships, so at
  // scale it is proven only to learn whose fault a failure is.
  Verdict asWritten{{candidate.asWritten}};
  for (uint32_t ranks : options.ranks)
    if (ranks <= limits::kRanksProvenAtRunTime &&
        !proveRanks(asWritten, ranks, options, {{}}))
      return asWritten;

  Verdict &verdict = candidate.optimised;
  if (proveOptimised(verdict, options)) {
    if (verdict.schedule.proofs.empty())
      verdict.refutation = {
          Check::Limit,
          0,
          {verdict.schedule.program.locate(0),
           concat("nothing is proven: 'requires' holds for none of the rank "
                  "counts ",
                  formatRankCounts(options.ranks),
                  "; name some that it holds for with --ranks")}};
    return verdict;
  }
  if (verdict.refutation->check == Check::Limit)
    return verdict;
  if (verdict.failingRanks > limits::kRanksProvenAtRunTime &&
      !proveRanks(asWritten, verdict.failingRanks, options, {{}}))
    return asWritten.refutation->check == Check::Limit ? verdict : asWritten;

  Diagnostic &failure = verdict.refutation->diagnostic;
  for (const Fallback &way : kFallbacks) {
    Optimisations fewer = options.optimisations;
    fewer.fuse &= way.fuse;
    fewer.pipeline &= way.pipeline;
    auto lowered = lower(*candidate.file, fewer, options);
    if (!lowered)
      continue;
    Verdict fallback{lowered->schedules[candidate.index],
                     lowered->plans[candidate.index]};
    fallback.schedule.program.allowsUnequalBits =
        candidate.asWritten.allowsUnequalBits;
    if (!proveOptimised(fallback, options))
      continue;
    fallback.warning = {failure.location,
                        concat('@', verdict.schedule.program.name,
                               " is compiled without ", way.without,
                               ", so it will run more slowly"),
                        {{{},
                          concat(way.fuse ? "if pipelined" : "if fused",
                                 ", then ", failure.message)}}};
    return fallback;
  }
  failure.notes.push_back(
      {{},
       "the schedule is right as written, and fails only once optimised; "
       "please report this, and meanwhile see --without"});
  return verdict;
}

/// The least rank count that `requires` allows, if it allows none of `ranks`.
std::optional<uint32_t> seekRanks(const Program &program,
                                  const std::vector<uint32_t> &ranks) {
  constexpr uint32_t kMostSought = 1024;
  // Nodes multiply the shapes, and such a schedule is not for one count.
  if (program.usesNodes)
    return std::nullopt;
  auto holds = [&](uint32_t count) {
    return applies(program, {.ranks = count}).value_or(true);
  };
  if (std::ranges::none_of(ranks, holds))
    for (uint32_t count = 1; count <= kMostSought; ++count)
      if (holds(count))
        return count;
  return std::nullopt;
}

/// `judge`, with the options that bend to the schedule.
Verdict judgeLeniently(Candidate &candidate, CheckOptions options) {
  if (options.seekRanks)
    if (std::optional count = seekRanks(candidate.asWritten, options.ranks))
      options.ranks = {*count};
  Verdict verdict = judge(candidate, options);
  if (!verdict.refutation || verdict.refutation->check != Check::EqualBits)
    return verdict;
  if (!options.allowUnequalBits) {
    verdict.refutation->diagnostic.notes.push_back(
        {{}, "if that is acceptable, pass --allow-unequal-bits"});
    return verdict;
  }

  Verdict &optimised = candidate.optimised;
  optimised = {{.program = std::move(optimised.schedule.program),
                .proxy = std::move(optimised.schedule.proxy)},
               std::move(optimised.plan)};
  optimised.schedule.program.allowsUnequalBits = true;
  candidate.asWritten.allowsUnequalBits = true;
  Verdict lenient = judge(candidate, options);
  lenient.unequalBits = std::move(verdict.refutation->diagnostic);
  return lenient;
}

tl::expected<void, Diagnostic> addCandidates(const SourceFile &file,
                                             Sources &sources,
                                             const CheckOptions &options,
                                             std::vector<Candidate> &out,
                                             std::vector<Formula> &formulas) {
  auto parsed = ParsedFile::parse(file, sources);
  if (!parsed)
    return tl::unexpected(parsed.error());
  auto shared = std::make_shared<const ParsedFile>(std::move(*parsed));
  std::ranges::copy(shared->formulas(), std::back_inserter(formulas));
  auto asWritten = lower(*shared, Optimisations::none(), options);
  if (!asWritten)
    return tl::unexpected(asWritten.error());
  auto optimised = lower(*shared, options.optimisations, options);
  if (!optimised)
    return tl::unexpected(optimised.error());
  for (size_t i = 0; i < asWritten->schedules.size(); ++i)
    out.push_back({shared,
                   i,
                   asWritten->schedules[i].program,
                   {optimised->schedules[i], optimised->plans[i]}});
  return {};
}

std::optional<Diagnostic> findMisuse(const std::vector<Candidate> &candidates,
                                     const CheckOptions &options) {
  std::map<std::string, SourceLocation> names;
  std::set<std::string> parameters;
  for (const Candidate &candidate : candidates) {
    const Program &program = candidate.asWritten;
    auto [first, isNew] = names.try_emplace(program.name, program.locate(0));
    if (!isNew)
      return Diagnostic{program.locate(0),
                        concat("two schedules are called @", program.name),
                        {{first->second, "this is the other"}}};
    for (const Parameter &parameter : program.parameters)
      parameters.insert(parameter.name);
  }
  for (const auto &[name, value] : options.parameters)
    if (!parameters.contains(name))
      return Diagnostic{{}, concat("no schedule has a parameter '", name, "'")};
  return std::nullopt;
}

std::optional<Diagnostic> findMisuse(const std::vector<Formula> &formulas) {
  std::map<std::string, SourceLocation> names;
  for (const Formula &formula : formulas) {
    const std::string &name = formula.declared.name;
    auto [first, isNew] = names.try_emplace(name, formula.location);
    if (!isNew)
      return Diagnostic{formula.location,
                        concat("two operators are called @", name),
                        {{first->second, "this is the other"}}};
    if (names.size() > kMostOwnOperators)
      return Diagnostic{
          formula.location,
          concat("a bundle has at most ", kMostOwnOperators, " operators")};
  }
  return std::nullopt;
}

} // namespace

tl::expected<std::vector<Verdict>, Diagnostic>
checkFiles(const std::vector<std::string> &paths, Sources &sources,
           const CheckOptions &options, std::vector<Formula> *formulas) {
  std::vector<Formula> defined;
  std::vector<Candidate> candidates;
  std::set<const SourceFile *> seen;
  for (const std::string &path : paths) {
    auto file = sources.read(path, /*imported=*/false);
    if (!file)
      return tl::unexpected(file.error());
    if (!seen.insert(*file).second)
      continue;
    if (auto added =
            addCandidates(**file, sources, options, candidates, defined);
        !added)
      return tl::unexpected(added.error());
  }
  if (std::optional<Diagnostic> misuse = findMisuse(candidates, options))
    return tl::unexpected(*misuse);
  if (std::optional<Diagnostic> misuse = findMisuse(defined))
    return tl::unexpected(*misuse);
  if (formulas)
    *formulas = std::move(defined);

  std::vector<Verdict> verdicts(candidates.size());
  auto judgeOne = [&](size_t i) {
    verdicts[i] = judgeLeniently(candidates[i], options);
  };
  // A proof at scale may take a gigabyte, so those run one at a time.
  if (options.ranks.back() <= limits::kRanksProvenAtRunTime)
    llvm::parallelFor(0, candidates.size(), judgeOne);
  else
    for (size_t i = 0; i < candidates.size(); ++i)
      judgeOne(i);
  return verdicts;
}

} // namespace ccc
