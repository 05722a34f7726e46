#include "tools/ccc/draw/Finder.h"

#include "format/Files.h"
#include "format/planner/Planner.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/base/Settings.h"
#include "runtime/base/System.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "runtime/catalog/ScheduleRequest.h"
#include "runtime/topology/Shipped.h"
#include "tools/ccc/Compiler.h"
#include "tools/ccc/Processes.h"
#include "tools/ccc/Self.h"
#include "tools/ccc/draw/Flow.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace ccc::draw {

/// Those of `ccc check` that a picture can hold.
constexpr std::string_view kCheckedRanks = "1-33,63-64";
constexpr uint32_t kRanksOfNode = 8;

static tl::unexpected<ExitStatus> refuse(std::string_view message,
                                         ExitStatus status = kExitUsage) {
  reportError(status, message);
  return tl::unexpected(status);
}

static bool hasSuffix(const Options &options, std::string_view suffix) {
  return topo::toLowerCase(options.subject.value_or("")).ends_with(suffix);
}

bool asksForNode(const Options &options) {
  if (!options.subject)
    return options.schedule.empty() && options.bundles.empty();
  const std::string &name = *options.subject;
  return !hasSuffix(options, ".mlir") && !hasSuffix(options, ".cccb") &&
         (name.empty() || name.find_first_of("./") != std::string::npos ||
          access(name.c_str(), F_OK) == 0 ||
          std::ranges::count(topo::kShippedNodes, topo::toLowerCase(name)));
}

/// The compiler reports errors and refutations itself, as `ccc check` would.
static tl::expected<Exhibit, ExitStatus>
askCompiler(const Options &options, const ScheduleRequest &request) {
  auto compiler = findProgram(kCompilerProgram);
  if (!compiler)
    return refuse(concat("drawing a source file needs ", kCompilerProgram,
                         ", which is neither beside ccc nor in PATH: ",
                         kHowToGetTheCompiler),
                  kExitFailure);
  std::string ranks = options.ranks   ? concat(options.ranks)
                      : options.nodes ? concat(options.nodes, '-', kMostRanks)
                                      : std::string(kCheckedRanks);
  std::vector<std::string> words{*compiler, "exhibit", "--ranks", ranks};
  if (options.nodes)
    words.push_back(concat("--nodes=", options.nodes));
  if (!request.name.empty())
    words.push_back("--schedule=" + request.name);
  for (const auto &[name, value] : request.parameters)
    words.push_back(concat("--set=", name, '=', value));
  for (const std::string &folder : options.importFolders)
    words.insert(words.end(), {"-I", folder});
  words.insert(words.end(), {"--", *options.subject});
  std::vector<char *> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](std::string &word) { return word.data(); });

  FileDescriptor output(memfd_create("ccc-exhibit", MFD_CLOEXEC));
  pid_t child = output ? fork() : -1;
  if (child == 0) {
    if (dup2(output.get(), STDOUT_FILENO) >= 0)
      execv(arguments[0], arguments.data());
    _exit(
        reportError(kExitFailure,
                    makeSystemError("cannot run ", words[0]).value().message));
  }
  int status = 0;
  if (child < 0 ||
      retryInterrupted([&] { return waitpid(child, &status, 0); }) < 0)
    return refuse(makeSystemError("cannot run ", words[0]).value().message,
                  kExitFailure);
  if (!WIFEXITED(status))
    return refuse(concat(words[0], ' ', describeEnd(status)), kExitFailure);
  if (status != 0)
    return tl::unexpected(WEXITSTATUS(status) == kExitUsage ? kExitUsage
                                                            : kExitFailure);
  auto exhibit =
      readFile(concat("/proc/self/fd/", output.get()), kBundleBytesLimit)
          .and_then(decodeExhibit);
  if (!exhibit)
    return refuse(concat("cannot use what ", words[0], " made of ",
                         *options.subject, ": ", exhibit.error()));
  return std::move(*exhibit);
}

/// In the first bundle that has the name, as the library would look for it.
static tl::expected<Exhibit, ExitStatus> lookUp(const Options &options,
                                                const std::string &name) {
  Result<Settings> settings = readSettings();
  if (!settings)
    return refuse(settings.error().message);
  bool isNamed = hasSuffix(options, ".cccb");
  std::vector<std::string> paths = options.bundles;
  paths.insert(paths.end(), settings->bundles.begin(), settings->bundles.end());
  if (isNamed)
    paths = {*options.subject};
  for (size_t i = 0;; ++i) {
    auto bundle = i < paths.size() ? readBundle(paths[i])
                                   : decodeForHost(builtinBundleBytes());
    if (!bundle)
      return refuse(bundle.error());
    std::vector<const Program *> programs;
    bool hasIt = name.empty();
    for (const Schedule &schedule : bundle->schedules)
      hasIt |= answersTo(*programs.emplace_back(&schedule.program), name);
    if (!hasIt && !isNamed && i < paths.size())
      continue;
    if (!hasIt && !isNamed)
      return refuse(concat(
          "'", name, "' is no file, node or schedule; `ccc inspect` lists the ",
          "schedules, and the shipped nodes are ",
          commaSeparated(topo::kShippedNodes)));
    auto chosen = chooseProgram(programs, name);
    if (!chosen)
      return refuse(chosen.error());
    return Exhibit{std::move(bundle->schedules[*chosen]),
                   std::move(bundle->sources)};
  }
}

/// Small, but large enough to show a pattern, and on several nodes if they
/// matter.
static std::vector<Shape> listShapes(const Options &options,
                                     const Program &program) {
  std::vector<uint32_t> counts(kMostRanks);
  std::iota(counts.begin(), counts.end(), 1);
  std::ranges::rotate(counts, counts.begin() + 1);
  counts.insert(counts.begin(), {4, 8});
  if (options.ranks)
    counts = {options.ranks};
  std::vector<Shape> shapes;
  for (uint32_t ranks : counts) {
    std::vector<uint32_t> layouts{std::max(options.nodes, 1U)};
    if (!options.nodes && program.usesNodes) {
      layouts.resize(ranks);
      std::iota(layouts.begin(), layouts.end(), 1);
      layouts.insert(layouts.begin(),
                     std::max((ranks + kRanksOfNode - 1) / kRanksOfNode, 2U));
    }
    for (uint32_t nodes : layouts) {
      if (nodes > ranks || options.root >= ranks)
        continue;
      Shape &shape = shapes.emplace_back(Shape{ranks});
      shape.root = traitsOf(program.collective).rooted() ? options.root : 0;
      for (uint32_t rank = 0; nodes > 1 && rank < ranks; ++rank)
        shape.nodeOf.push_back(nodeInBlocks(rank, ranks, nodes));
    }
  }
  return shapes;
}

static tl::expected<Specimen, ExitStatus>
chooseShape(const Options &options, const ScheduleRequest &request,
            Exhibit exhibit) {
  Schedule &schedule = exhibit.schedule;
  const Program &program = schedule.program;
  for (const auto &[name, value] : request.parameters) {
    auto known = std::ranges::find(program.parameters, name, &Parameter::name);
    if (known == program.parameters.end())
      return refuse(concat(program.name, " has no parameter '", name, "'"));
    size_t index = known - program.parameters.begin();
    schedule.program.parameters[index].defaultValue = value;
    if (schedule.proxy && index < schedule.proxy->parameters.size())
      schedule.proxy->parameters[index].defaultValue = value;
  }
  if (std::optional<Shape> failing = exhibit.failingShape)
    return Specimen{std::move(exhibit), *failing};
  for (const Shape &shape : listShapes(options, program))
    if (applies(program, shape).value_or(false))
      return Specimen{std::move(exhibit), shape};
  return refuse(
      concat(program.name, " does not apply to ",
             options.ranks ? counted(options.ranks, "rank")
                           : concat("up to ", kMostRanks, " ranks"),
             options.nodes ? " on " + counted(options.nodes, "node") : "",
             program.requirement
                 ? concat(": it requires(", program.requirement->text, ')')
                 : ""));
}

tl::expected<Specimen, ExitStatus> findSpecimen(const Options &options) {
  uint32_t most = options.ranks ? options.ranks : kMostRanks;
  if (most > kMostRanks || options.nodes > most || options.root >= most)
    return refuse(most > kMostRanks
                      ? concat("a picture holds at most ", kMostRanks, " ranks")
                  : options.nodes > most
                      ? concat(counted(most, "rank"), " cannot fill ",
                               options.nodes, " nodes")
                      : concat("--root ", options.root, " is out of range for ",
                               counted(most, "rank")));
  bool isSource = hasSuffix(options, ".mlir");
  std::string entry = options.schedule;
  if (options.subject && !isSource && !hasSuffix(options, ".cccb")) {
    if (!entry.empty())
      return refuse(concat("name the schedule once; found '", *options.subject,
                           "' and --schedule ", entry));
    entry = *options.subject;
  }
  bool isNamed = !entry.empty();
  std::string settings = joined(options.parameters, ":");
  auto request = parseScheduleRequest(
      concat(isNamed ? entry : "any", options.parameters.empty() ? "" : ":",
             settings));
  if (!request)
    return refuse(request.error().message);
  if (!isNamed)
    request->name.clear();
  return (isSource ? askCompiler(options, *request)
                   : lookUp(options, request->name))
      .and_then([&](Exhibit exhibit) {
        return chooseShape(options, *request, std::move(exhibit));
      });
}

} // namespace ccc::draw
