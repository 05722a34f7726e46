#include "tools/ccc/synth/Synthesis.h"

#include "format/Files.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/routing/Bounds.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Compiler.h"
#include "tools/ccc/Self.h"
#include "tools/ccc/model/Choices.h"
#include "tools/ccc/model/Format.h"
#include "tools/ccc/synth/Bandwidth.h"
#include "tools/ccc/synth/Latency.h"
#include "tools/ccc/synth/Listing.h"

#include <sys/mman.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

namespace ccc {
namespace synth {
namespace {

/// A GPU's blocks then suffice for four channels.
constexpr uint32_t kDefaultLanes = 16;

bool isForLatency(const SynthArguments &given) {
  return given.goal == "latency" || given.steps > 0 || given.rounds > 0;
}

bool isNameLetter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_';
}

/// What can be refused before any search has taken time.
Status checkRequest(const SynthArguments &given, const Scenario &scenario) {
  auto refuse = [](const auto &...pieces) {
    return makeError(cccInvalidUsage, pieces...);
  };
  constexpr std::array kServed = {Collective::AllGather,
                                  Collective::ReduceScatter,
                                  Collective::AllReduce, Collective::Broadcast};
  if (std::ranges::count(kServed, scenario.collective()) == 0)
    return refuse("cannot synthesise ", traitsOf(scenario.collective()).name,
                  ", only allgather, reduce_scatter, allreduce and broadcast");
  if (uint32_t ranks = scenario.map().ranks(); ranks < 2 || ranks > kMostRanks)
    return refuse("synthesis takes 2 to ", kMostRanks, " ranks, not ", ranks);
  if (isForLatency(given) && given.goal == "bandwidth")
    return refuse("--steps and --rounds are for --goal latency");
  if (isForLatency(given) && given.lanes > 0)
    return refuse("--lanes is for --goal bandwidth");
  if (given.gpuLinksOnly && !scenario.map().onDevice())
    return refuse("--gpu-links-only needs ranks on GPUs");
  if (!std::ranges::all_of(given.name, isNameLetter) ||
      std::isdigit(static_cast<unsigned char>(given.name.c_str()[0])) != 0)
    return refuse("--name takes letters, digits and '_', and no digit first");
  std::error_code ignored;
  std::filesystem::path file = given.output;
  if (std::filesystem::is_directory(file, ignored))
    return refuse(given.output, ": it is a folder");
  if (!file.empty() && !std::filesystem::exists(file, ignored) &&
      access(file.replace_filename(".").c_str(), W_OK) < 0)
    return makeSystemError(given.output);
  return {};
}

Result<Wiring> wiringOf(const SynthArguments &given, Scenario &scenario) {
  const model::Costs &costs = scenario.costs();
  return describeWiring(
      scenario.map(),
      {given.gpuLinksOnly, isForLatency(given),
       1 / costs.within[static_cast<size_t>(Protocol::Simple)].byte});
}

Problem problemOf(const Wiring &wiring, Collective collective, uint32_t root) {
  std::vector<uint32_t> roots(wiring.ranks);
  std::iota(roots.begin(), roots.end(), 0);
  return {wiring, collective,
          traitsOf(collective).rooted() ? std::vector{root} : roots};
}

/// Runs one search, and then proves, writes and reports what it found.
class Synthesis {
public:
  Synthesis(const SynthArguments &given, const Scenario &scenario,
            const Problem &problem)
      : given(given), scenario(scenario), problem(problem),
        goal(isForLatency(given) ? "latency" : "bandwidth"),
        bound(cutBoundOf(problem)), report(toJson(scenario)) {
    if (problem.collective == Collective::AllReduce)
      bound = std::min(bound, topo::groupBound(scenario.map()));
    report.update({{"goal", goal}, {"found", false}});
  }

  int run() {
    Status status = search().and_then([&] { return prove(); });
    if (status && !given.output.empty())
      status = writeFileAtomically(given.output, source)
                   .map_error([](const std::string &message) {
                     return Error{cccSystemError, message};
                   });
    if (status)
      return finish();
    if (given.described.job.json)
      printReport(report);
    return reportError(kExitFailure, status.error().message);
  }

private:
  Status search() {
    Progress progress(given.timeLimit, given.quiet);
    Status status;
    if (isForLatency(given))
      status = findSteps(progress);
    else
      findTrees(progress);
    report.update({{"seconds", progress.seconds()},
                   {"cut_short", isCutShort |= progress.hasCutShort()}});
    return status;
  }

  void findTrees(Progress &progress) {
    Forest forest = searchBandwidth(problem, given.chunks, bound, progress);
    report.update({{"chunks", forest.parts},
                   {"trees", forest.trees.size()},
                   {"depth", forest.steps()}});
    summary = concat(counted(forest.trees.size(), "tree"), " of depth ",
                     forest.steps(), " or less. ",
                     recordRate(pipelinedRate(problem, forest)));
    source = listInLanes(problem, forest, heading("long"),
                         given.lanes > 0 ? given.lanes : kDefaultLanes);
  }

  Status findSteps(Progress &progress) {
    auto findings = Solver::load(given.z3).and_then([&](const Solver &solver) {
      return searchLatency(problem, {given.chunks, given.steps, given.rounds},
                           solver, progress);
    });
    if (!findings)
      return tl::unexpected(findings.error());
    const LatencyBounds &bounds = findings->bounds;
    report.update({{"least_steps", bounds.steps},
                   {"least_rounds_per_chunk", bounds.ratio()}});
    for (const auto &[budget, existence, reason, seconds] :
         findings->attempts) {
      isCutShort |= existence == Existence::Unknown;
      report["attempts"].push_back({{"chunks", budget.chunks},
                                    {"steps", budget.steps},
                                    {"rounds", budget.rounds},
                                    {"verdict", spell(existence)},
                                    {"reason", reason},
                                    {"seconds", seconds}});
    }
    if (!findings->best) {
      const Attempt &last = findings->attempts.back();
      return makeError(cccInvalidUsage,
                       "(chunks, steps, rounds) = ", last.budget.str(), ' ',
                       spell(last.existence), " (", last.reason, ')');
    }
    Budget spent = spentBy(problem.wiring, *findings->best);
    report.update({{"chunks", spent.chunks},
                   {"steps", spent.steps},
                   {"rounds", spent.rounds}});
    summary = concat(
        counted(spent.chunks, "chunk"), ", ", counted(spent.steps, "step"),
        " and ", counted(spent.rounds, "round"),
        problem.sums() && problem.copies() ? ", up and again down" : "",
        "; the bounds are ", counted(bounds.steps, "step"),
        " and rounds/chunks = ", bounds.ratio(), ". ",
        recordRate(steppedRate(problem, *findings->best)));
    source = listInSteps(problem, *findings->best, heading("short"));
    return {};
  }

  std::string recordRate(double rate) {
    auto rounded = [](double value) { return std::round(value * 1e6) / 1e6; };
    report.update({{"found", true},
                   {"schedule", name()},
                   {"algbw", rounded(rate * 1e-9)},
                   {"bound_algbw", rounded(bound * 1e-9)},
                   {"fraction_of_bound", rounded(rate / bound)}});
    return formatted("The wires allow it %.1f GB/s, which is %.2f%% of the cut "
                     "bound of %.1f GB/s.",
                     rate * 1e-9, 100 * rate / bound, bound * 1e-9);
  }

  std::string name() const {
    std::string root =
        problem.roots.size() == 1 ? concat("from", problem.roots[0], '_') : "";
    return given.name.empty()
               ? concat(goal, '_', root, traitsOf(problem.collective).name)
               : given.name;
  }

  Heading heading(std::string_view messages) const {
    return {name(),
            {concat("Synthesised ", traitsOf(problem.collective).name, " for ",
                    scenario.description(),
                    scenario.map().onDevice()
                        ? ", with each node's ranks on its GPUs in order."
                        : "."),
             concat("Cost: ", summary, " Wins on ", messages, " messages.")}};
  }

  Status prove() {
    report["proven"] = false;
    if (!findProgram(kCompilerProgram))
      return {};
    // The compiler inherits the descriptor.
    FileDescriptor file(memfd_create("schedule", 0));
    if (!file ||
        write(file.get(), source.data(), source.size()) != std::ssize(source))
      return makeSystemError("cannot hand the schedule to the prover");
    return outputOfSelf({"check", concat("/proc/self/fd/", file.get()),
                         "--ranks", concat(scenario.map().ranks()), "--nodes",
                         concat(scenario.map().nodes())})
        .map([&](const std::string &) { report["proven"] = true; });
  }

  int finish() {
    if (given.described.job.json) {
      if (given.output.empty())
        report["source"] = source;
      return printReport(report);
    }
    std::string text = concat(
        '@', name(), ": ", summary, '\n',
        isCutShort ? "The search was cut short, so this is the best so far.\n"
                   : "",
        report["proven"] == true
            ? "Proven"
            : concat("Not proven, for want of ", kCompilerProgram),
        given.output.empty() ? "" : ", and written to " + given.output, ".\n");
    if (!given.output.empty())
      return printReport(text);
    if (!given.quiet)
      std::fputs(text.c_str(), stderr);
    return printReport(source);
  }

  const SynthArguments &given;
  const Scenario &scenario;
  const Problem &problem;
  std::string goal;
  /// In bytes of the larger buffer a second.
  double bound;
  nlohmann::ordered_json report;
  std::string summary, source;
  bool isCutShort = false;
};

} // namespace
} // namespace synth

int runSynth(const SynthArguments &given) {
  auto made = Scenario::make(given.described);
  if (!made)
    return reportError(kExitUsage, made.error().message);
  Scenario &scenario = **made;
  auto wiring = synth::checkRequest(given, scenario).and_then([&] {
    return synth::wiringOf(given, scenario);
  });
  if (!wiring)
    return reportError(kExitUsage, wiring.error().message);
  synth::Problem problem = synth::problemOf(*wiring, scenario.collective(),
                                            given.described.job.root);
  if (uint32_t most = synth::mostParts(problem); given.chunks > most)
    return reportError(kExitUsage,
                       concat("--chunks may be at most ", most, " for ",
                              counted(wiring->ranks, "rank")));
  return synth::Synthesis(given, scenario, problem).run();
}

} // namespace ccc
