// `ccc simulate`: plays what each call would run, against the lower bound.

#include "runtime/simulator/LowerBound.h"
#include "runtime/simulator/Simulator.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/model/Calibration.h"
#include "tools/ccc/model/Choices.h"
#include "tools/ccc/model/Format.h"

#include <cinttypes>

namespace ccc {
namespace {

constexpr int kScheduleWidth = 34;
/// Between the nodes of one machine, only a traffic shaper limits the rate.
constexpr double kLocalBurstBytes = 256 << 10;

struct Played {
  model::Question question;
  model::Choice choice;
  simulator::Simulation simulation;
  double bound = 0;
};

std::string headingOf(const Scenario &scenario, bool isCalibrated) {
  return concat("# Simulated ", traitsOf(scenario.collective()).name, " with ",
                scenario.description(), "\n# Costs: ",
                isCalibrated ? "just measured on this machine"
                : scenario.map().onDevice()
                    ? "estimates for a GPU"
                    : "the built-in ones for a processor",
                formatted("\n# %12s  ", "size"), choiceHeadings(kScheduleWidth),
                formatted(" %12s %12s %8s %10s\n", "time us", "bound us",
                          "of bound", "busbw GB/s"));
}

std::string lineOf(Scenario &scenario, const Played &played) {
  double seconds = played.simulation.seconds;
  return concat(
      formatted("%14" PRIu64 "  ", scenario.bytesOf(played.question)),
      columnsOf(played.choice, scenario.selector().gridOf(played.choice),
                kScheduleWidth),
      formatted(" %12s %12s %7.0f%% %10.2f", inMicroseconds(seconds).c_str(),
                inMicroseconds(played.bound).c_str(),
                100 * played.bound / seconds,
                scenario.busBandwidth(played.question, seconds)),
      played.simulation.isFolded ? "  folded" : "",
      played.simulation.isExtrapolated ? "  extrapolated" : "", '\n');
}

nlohmann::ordered_json fieldsOf(Scenario &scenario, const Played &played) {
  double seconds = played.simulation.seconds;
  nlohmann::ordered_json fields = {{"size", scenario.bytesOf(played.question)}};
  fields.update(
      toJson(played.choice, scenario.selector().gridOf(played.choice)));
  fields.update({{"time_us", seconds * 1e6},
                 {"bound_us", played.bound * 1e6},
                 {"fraction_of_bound", played.bound / seconds},
                 {"busbw", scenario.busBandwidth(played.question, seconds)},
                 {"busiest_wire", played.simulation.utilisation},
                 {"folded", played.simulation.isFolded},
                 {"extrapolated", played.simulation.isExtrapolated}});
  return fields;
}

Result<std::vector<Played>> chooseAll(Scenario &scenario) {
  std::vector<Played> all;
  for (const model::Question &question : scenario.questions()) {
    Result<model::Choice> choice = scenario.selector().choose(question);
    if (!choice)
      return tl::unexpected(choice.error());
    all.push_back({question, *choice});
  }
  return all;
}

} // namespace

int runSimulate(const ModelArguments &given) {
  auto made = Scenario::make(given);
  if (!made)
    return reportError(kExitUsage, made.error().message);
  Scenario &scenario = **made;
  // A real job chooses by the built-in costs.
  Result<std::vector<Played>> all = chooseAll(scenario);
  if (!all)
    return reportError(kExitUsage, all.error().message);
  bool calibrates = given.calibrates && scenario.isLocal();
  if (calibrates)
    if (Status status = calibrate(scenario); !status)
      return reportError(kExitFailure,
                         concat("cannot measure this machine, which "
                                "--no-calibrate skips: ",
                                status.error().message));

  simulator::LowerBound bound(scenario.selector().target());
  nlohmann::ordered_json report = toJson(scenario);
  report.update({{"simulated", true}, {"calibrated", calibrates}});
  for (Played &played : *all) {
    auto simulation =
        simulator::simulate(scenario.selector(), played.question, played.choice,
                            {scenario.isLocal() ? kLocalBurstBytes : 0});
    if (!simulation)
      return reportError(kExitUsage, simulation.error().message);
    played.simulation = *simulation;
    played.bound =
        bound.seconds(scenario.collective(), played.question.blockBytes);
    report["results"].push_back(fieldsOf(scenario, played));
    std::string heading =
        &played == &all->front() ? headingOf(scenario, calibrates) : "";
    if (!given.job.json && printReport(heading + lineOf(scenario, played)))
      return kExitFailure;
  }
  return given.job.json ? printReport(report) : kExitSuccess;
}

} // namespace ccc
