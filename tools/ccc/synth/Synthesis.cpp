#include "tools/ccc/synth/Synthesis.h"

#include "format/Files.h"
#include "runtime/routing/Bounds.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Compiler.h"
#include "tools/ccc/model/Choices.h"
#include "tools/ccc/model/Format.h"
#include "tools/ccc/synth/Bandwidth.h"
#include "tools/ccc/synth/Latency.h"
#include "tools/ccc/synth/Listing.h"
#include "tools/ccc/synth/Rehearsal.h"
#include "tools/ccc/synth/Roots.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

namespace ccc {
namespace synth {
namespace {

/// Of what the wires allow. No further layout is tried after one reaches it.
constexpr double kFastEnough = 0.995;

double rounded(double value) { return std::round(value * 1e6) / 1e6; }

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
  if (std::isnan(given.timeLimit))
    return refuse("--time-limit takes a number of seconds");
  std::error_code ignored;
  std::filesystem::path file = given.output;
  if (std::filesystem::is_directory(file, ignored))
    return refuse(given.output, ": it is a folder");
  if (std::filesystem::equivalent(file, given.described.topology, ignored))
    return refuse(given.output, ": it is the topology");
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
    std::vector<Forest> forests =
        forEachRoot(forest, pipelinedRate, progress, [&](const Problem &other) {
          return searchBandwidth(other, forest.parts, bound, progress);
        });
    chooseLayout(forests, forest, progress);
  }

  std::vector<Forest> forEachRoot(const Forest &found, RateOf rateOf,
                                  Progress &progress,
                                  const SearchForest &search) {
    if (!problem.isRooted())
      return {found};
    std::vector<Forest> forests =
        coverRoots(problem, found, rateOf, search, progress);
    double own = rateOf(problem, found), least = own;
    for (const Forest &forest : forests)
      least = std::min(least, rateOf(problem, forest));
    report["slowest_root_algbw"] = rounded(least * 1e-9);
    if (least < kFastEnough * own)
      summary += formatted(" From the slowest root, they allow %.1f GB/s.",
                           least * 1e-9);
    return forests;
  }

  /// Without the compiler, or the time, it takes the first.
  void chooseLayout(const std::vector<Forest> &forests, const Forest &forest,
                    Progress &progress) {
    std::vector<Layout> layouts = layoutsFor(problem, forests, given.lanes);
    Layout best = layouts.front();
    double fastest = 0, enough = kFastEnough * pipelinedRate(problem, forest);
    for (const Layout &layout : layouts) {
      if (!hasCompiler() || fastest >= enough || progress.isOver())
        break;
      progress.setTask("simulating " + layout.str());
      Result<double> rate =
          simulatedRate(listInLanes(problem, forests, {name()}, layout),
                        given.described, progress);
      progress.note(
          concat(layout.str(), ": ",
                 rate ? formatted("%.1f GB/s simulated, %.2f%% of the bound",
                                  *rate * 1e-9, 100 * *rate / bound)
                      : rate.error().message));
      if (rate && *rate > fastest) {
        fastest = *rate;
        best = layout;
      }
    }
    report["layout"] = best.str();
    if (fastest > 0) {
      report.update(
          {{"simulated_algbw", rounded(fastest * 1e-9)},
           {"simulated_fraction_of_bound", rounded(fastest / bound)}});
      summary +=
          concat(" Simulated at ", given.described.job.minBytes,
                 formatted(", it reaches %.2f%%.", 100 * fastest / bound));
    }
    source = listInLanes(problem, forests, heading("long"), best);
  }

  Status findSteps(Progress &progress) {
    Result<Solver> solver = Solver::load(given.z3);
    if (!solver)
      return tl::unexpected(solver.error());
    auto findings = searchLatency(
        problem, {given.chunks, given.steps, given.rounds}, *solver, progress);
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
    std::vector<Forest> forests = forEachRoot(
        *findings->best, steppedRate, progress, [&](const Problem &other) {
          auto alike = searchLatency(other, spent, *solver, progress);
          return alike && alike->best ? *alike->best
                                      : shortestTrees(other, spent.chunks);
        });
    source = listInSteps(problem, forests, heading("short"));
    return {};
  }

  std::string recordRate(double rate) {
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
    return given.name.empty()
               ? concat(goal, '_', traitsOf(problem.collective).name)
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
    if (!hasCompiler())
      return {};
    return proveSource(source, scenario.map()).map([&] {
      report["proven"] = true;
    });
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
