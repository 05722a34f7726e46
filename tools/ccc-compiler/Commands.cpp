#include "tools/ccc-compiler/Commands.h"

#include "compiler/codegen/targets/Host.h"
#include "compiler/driver/Check.h"
#include "compiler/driver/Straight.h"
#include "compiler/driver/Sweep.h"
#include "format/Files.h"
#include "format/planner/Planner.h"
#include "tools/ccc-compiler/Report.h"
#include "tools/ccc-compiler/Targets.h"
#include "tools/ccc-compiler/lsp/Server.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/draw/Exhibit.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>

namespace ccc {

namespace fs = std::filesystem;
using Text = tl::expected<std::string, std::string>;

static std::vector<std::string> importFolders(const CompilerOptions &options) {
  std::vector<std::string> folders = options.importFolders;
  std::error_code error;
  fs::path self = fs::read_symlink("/proc/self/exe", error);
  if (!error)
    folders.push_back(self.parent_path().parent_path() / "share/ccc/schedules");
  return folders;
}

static tl::expected<CheckOptions, Diagnostic>
toCheckOptions(const CompilerOptions &options) {
  auto ranks = parseRankCounts(options.ranks);
  if (!ranks)
    return tl::unexpected(Diagnostic{{}, "--ranks: " + ranks.error()});
  if (options.nodes > ranks->front())
    return tl::unexpected(Diagnostic{
        {},
        concat("--nodes: ", counted(ranks->front(), "rank"), " cannot fill ",
               options.nodes, " nodes; name larger counts with --ranks")});
  auto keeps = [&](std::string_view pass) {
    return std::ranges::find(options.without, pass) == options.without.end();
  };
  CheckOptions result{.ranks = *ranks,
                      .nodes = options.nodes,
                      .optimisations = {keeps("fuse"),
                                        keeps("chunk") ? limits::kWidth : 1,
                                        keeps("pipeline"), keeps("channels"),
                                        keeps("protocols")},
                      .allTunings = options.allTunings,
                      .allowUnequalBits = options.allowUnequalBits,
                      .seekRanks = options.ranks == kDefaultRanks,
                      .printPlans = options.emit == "plan"};
  for (const std::string &setting : options.parameters) {
    size_t equals = std::min(setting.find('='), setting.size());
    const char *end = setting.data() + setting.size();
    auto [stop, error] =
        std::from_chars(std::min(setting.data() + equals + 1, end), end,
                        result.parameters[setting.substr(0, equals)]);
    if (error != std::errc() || stop != end)
      return tl::unexpected(
          Diagnostic{{}, concat("--set: '", setting, "' is not NAME=INTEGER")});
  }
  return result;
}

/// Reports the verdicts. They are returned only if all is proven; otherwise the
/// exit status is.
static tl::expected<std::vector<Verdict>, ExitStatus>
proveAll(const CompilerOptions &options, Sources &sources, bool listProven,
         std::vector<Formula> &formulas) {
  Report report{sources, options.json};
  auto verdicts = toCheckOptions(options).and_then([&](const auto &checked) {
    return checkFiles(options.files, sources, checked, &formulas);
  });
  if (!verdicts) {
    report.error(verdicts.error());
    return tl::unexpected(kExitUsage);
  }
  report.verdicts(*verdicts, formulas, listProven);
  if (std::ranges::any_of(*verdicts, [](const Verdict &verdict) {
        return verdict.refutation.has_value();
      }))
    return tl::unexpected(kExitFailure);
  return std::move(*verdicts);
}

int runCheck(const CompilerOptions &options) {
  Sources sources(importFolders(options));
  std::vector<Formula> formulas;
  auto verdicts = proveAll(options, sources, /*listProven=*/true, formulas);
  if (verdicts && verdicts->empty() && formulas.empty() && !options.json)
    std::cout << "well formed, with no public sched.algorithm to prove\n";
  return verdicts ? kExitSuccess : verdicts.error();
}

int runLanguageServer(const CompilerOptions &options) {
  auto checked = toCheckOptions(options);
  return checked ? lsp::serve(importFolders(options), *checked)
                 : reportError(kExitUsage, checked.error().message);
}

int runExhibit(const CompilerOptions &options) {
  Sources sources(importFolders(options));
  auto verdicts = toCheckOptions(options).and_then([&](const auto &checked) {
    return checkFiles(options.files, sources, checked);
  });
  if (!verdicts) {
    Report{sources}.error(verdicts.error());
    return kExitUsage;
  }
  auto refuted = std::ranges::find_if(*verdicts, [](const Verdict &verdict) {
    return verdict.failingShape.has_value();
  });
  if (options.schedule.empty() && refuted != verdicts->end())
    verdicts->erase(verdicts->begin(), refuted);
  std::vector<const Program *> programs;
  programs.reserve(verdicts->size());
  for (const Verdict &verdict : *verdicts)
    programs.push_back(&verdict.schedule.program);
  auto chosen = draw::chooseProgram(programs, options.schedule);
  if (!chosen)
    return reportError(kExitUsage,
                       concat(options.files.front(), ": ", chosen.error()));
  const Verdict &verdict = (*verdicts)[*chosen];
  Report{sources}.verdicts({verdict}, {}, /*listProven=*/false);
  if (verdict.refutation && !verdict.failingShape)
    return kExitFailure;
  std::cout << draw::encodeExhibit(
      {verdict.schedule, sources.all(), verdict.failingShape});
  return std::cout.flush() ? kExitSuccess : kExitFailure;
}

/// The rows of every rank, for the plainest shape of each rank count.
static Text listRows(const Schedule &schedule) {
  std::string text;
  uint32_t latest = 0;
  for (const auto &[shape, depth, window] : schedule.proofs) {
    if (std::exchange(latest, shape.ranks) == shape.ranks)
      continue;
    for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
      auto plan = makePlan(schedule.program, shape, rank, /*channel=*/0);
      if (!plan)
        return tl::unexpected(plan.error().str());
      text += concat('@', schedule.program.name, ", rank ", rank, " of ",
                     shape.ranks, '\n', plan->str());
    }
  }
  return text;
}

static Text listPlanners(const std::vector<Verdict> &verdicts, bool asRows) {
  std::string text;
  for (const Verdict &verdict : verdicts) {
    Text listing = asRows ? listRows(verdict.schedule) : verdict.plan + '\n';
    if (!listing)
      return listing;
    text += *listing;
  }
  return text;
}

/// What a later compiler needs, beside the sources, to build the same bundle.
static std::vector<std::string> recordOptions(const CompilerOptions &options,
                                              const Targets &targets) {
  std::vector<std::string> recorded{"--ranks=" + options.ranks,
                                    "--target=host"};
  for (const GpuTarget &target : targets.gpus)
    recorded.back() += concat(',', target.name);
  auto record = [&](const char *flag, const std::vector<std::string> &values) {
    for (const std::string &value : values)
      recorded.push_back(flag + value);
  };
  record("--straight=", options.straight);
  record("--set=", options.parameters);
  record("--without=", options.without);
  record("-I", options.importFolders);
  if (options.nodes)
    recorded.push_back(concat("--nodes=", options.nodes));
  if (options.allTunings)
    recorded.emplace_back("--all-tunings");
  if (options.allowUnequalBits)
    recorded.emplace_back("--allow-unequal-bits");
  return recorded;
}

static tl::expected<std::vector<CodeObject>, std::string>
compileCode(const std::vector<Schedule> &schedules,
            const std::vector<Formula> &formulas, const Targets &targets,
            CodeForm form) {
  auto request = requestKernels(schedules);
  if (!request)
    return tl::unexpected(request.error());
  tl::expected<std::vector<CodeObject>, std::string> objects;
  if (targets.host || form == CodeForm::Binary)
    objects = compileHostMovers(form, request->reduces, formulas);
  if (!objects)
    return objects;
  // One launch may have calls with any other operator too.
  request->reduces |= !formulas.empty();
  request->formulas = formulas;
  auto kernels = compileKernels(targets.gpus, *request, form);
  if (!kernels)
    return tl::unexpected(kernels.error());
  for (const std::string &warning : kernels->warnings)
    std::cerr << "ccc: warning: " << warning << '\n';
  std::ranges::move(kernels->objects, std::back_inserter(*objects));
  return objects;
}

/// A comment that names the target, in the syntax of what follows it.
static std::string headingOf(const std::string &target, CodeForm form) {
  if (form == CodeForm::LLVM || target.starts_with("gfx"))
    return concat("; ", target, '\n');
  return concat(target.starts_with("sm_") ? "// " : "# ", target, '\n');
}

static Text listCode(const std::vector<Schedule> &schedules,
                     const std::vector<Formula> &formulas,
                     const Targets &targets, CodeForm form) {
  return compileCode(schedules, formulas, targets, form)
      .map([&](const auto &objects) {
        std::string text;
        for (const CodeObject &object : objects)
          text += headingOf(object.target, form) + object.image;
        return text;
      });
}

static Text buildBundle(Bundle bundle, const std::vector<Formula> &formulas,
                        const Targets &targets) {
  auto objects =
      compileCode(bundle.schedules, formulas, targets, CodeForm::Binary);
  if (!objects)
    return tl::unexpected(objects.error());
  bundle.codeObjects = std::move(*objects);
  // Reading it back applies the runtime's limits now, rather than in a job.
  std::string bytes = encodeBundle(bundle);
  if (auto decoded = decodeBundle(bytes); !decoded)
    return tl::unexpected("the bundle could not be loaded: " + decoded.error());
  return bytes;
}

static bool writesToStdout(const CompilerOptions &options) {
  return options.output.empty() || options.output == "-";
}

static int writeOutput(const CompilerOptions &options, const Text &output) {
  if (!output)
    return reportError(kExitFailure, output.error());
  if (writesToStdout(options))
    return std::cout << *output << std::flush
               ? kExitSuccess
               : reportError(kExitFailure, "cannot write to stdout");
  if (auto written = writeFileAtomically(options.output, *output); !written)
    return reportError(kExitUsage, written.error());
  return kExitSuccess;
}

static int generate(const CompilerOptions &options, const Targets &targets,
                    const Sources &sources, std::vector<Verdict> verdicts,
                    const std::vector<Formula> &formulas) {
  if (options.emit == "plan" || options.emit == "rows")
    return writeOutput(options, listPlanners(verdicts, options.emit == "rows"));

  Bundle bundle{.producer = "ccc " CCC_VERSION,
                .sources = sources.all(),
                .options = recordOptions(options, targets)};
  for (Verdict &verdict : verdicts)
    bundle.schedules.push_back(std::move(verdict.schedule));
  for (const Formula &formula : formulas)
    bundle.operators.push_back(formula.declared);
  auto notes = grantWishes(targets.straight, bundle.schedules);
  if (!notes)
    return reportError(kExitUsage, notes.error());
  for (const std::string &note : *notes)
    std::cerr << "ccc: note: " << note << '\n';

  if (options.emit.empty())
    return writeOutput(options,
                       buildBundle(std::move(bundle), formulas, targets));
  CodeForm form = options.emit == "llvm" ? CodeForm::LLVM : CodeForm::Assembly;
  return writeOutput(options,
                     listCode(bundle.schedules, formulas, targets, form));
}

static bool overwritesSource(const std::string &output,
                             const Sources &sources) {
  return std::ranges::any_of(sources.all(), [&](const SourceFile &source) {
    std::error_code absent;
    return fs::equivalent(source.path, output, absent);
  });
}

int runCompile(const CompilerOptions &options) {
  bool toStdout = writesToStdout(options);
  if (toStdout && options.emit.empty())
    return reportError(kExitUsage, "name the bundle to write with -o");
  if (toStdout && options.json)
    return reportError(kExitUsage, "--json needs stdout, so --emit needs -o");
  if (options.emit == "rows" && options.ranks == kDefaultRanks)
    return reportError(kExitUsage, "--emit rows needs --ranks, such as 4");
  auto targets = parseTargets(options);
  if (!targets)
    return reportError(kExitUsage, targets.error());

  Sources sources(importFolders(options));
  std::vector<Formula> formulas;
  auto verdicts =
      proveAll(options, sources, /*listProven=*/!toStdout, formulas);
  if (!verdicts)
    return verdicts.error();
  if (verdicts->empty() && formulas.empty())
    return reportError(kExitUsage,
                       "there is no public sched.algorithm to compile");
  if (overwritesSource(options.output, sources))
    return reportError(kExitUsage,
                       options.output + " is one of the schedule files");
  return generate(options, *targets, sources, std::move(*verdicts), formulas);
}

} // namespace ccc
