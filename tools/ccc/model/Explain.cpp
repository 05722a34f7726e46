// `ccc explain`: what a call would run, and why nothing else.

#include "runtime/base/Sizes.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/model/Choices.h"
#include "tools/ccc/model/Format.h"

#include <chrono>

namespace ccc {
namespace {

struct Explanation {
  model::Question question;
  /// How long the selection took.
  double seconds = 0;
  std::vector<model::Verdict> verdicts;
};

std::optional<Grid> gridIfPriced(Scenario &scenario,
                                 const model::Appraisal &appraisal) {
  if (std::isinf(appraisal.estimate.seconds))
    return std::nullopt;
  return scenario.selector().gridOf(appraisal.choice);
}

std::string asText(Scenario &scenario, const Explanation &each) {
  const CollectiveTraits &traits = traitsOf(scenario.collective());
  size_t width = 0;
  for (const model::Verdict &verdict : each.verdicts)
    width = std::max(width, verdict.appraisal.choice.candidate->name().size());
  std::string text = concat(
      traits.name,
      traits.hidesCounts() ? ", whose lengths not all ranks know,"
      : traits.input == Blocks::None
          ? ""
          : concat(" of ", spellSize(scenario.bytesOf(each.question)),
                   " bytes"),
      " with ", scenario.description(), "\n\n  ", choiceHeadings(int(width)),
      formatted(" %12s  why\n", "predicted us"));
  for (const auto &[appraisal, reason] : each.verdicts) {
    std::optional<Grid> grid = gridIfPriced(scenario, appraisal);
    std::string time = grid ? inMicroseconds(appraisal.estimate.seconds) : "-";
    text += concat(&appraisal == &each.verdicts.front().appraisal ? "* " : "  ",
                   columnsOf(appraisal.choice, grid, int(width)),
                   formatted(" %12s  ", time.c_str()), reason, '\n');
  }
  return text + formatted("\nSelected in %.1f ms.\n", each.seconds * 1e3);
}

nlohmann::ordered_json asJson(Scenario &scenario, const Explanation &each) {
  auto candidates = nlohmann::ordered_json::array();
  for (const auto &[appraisal, reason] : each.verdicts) {
    std::optional<Grid> grid = gridIfPriced(scenario, appraisal);
    nlohmann::ordered_json fields = toJson(appraisal.choice, grid);
    fields["chosen"] = candidates.empty();
    fields["predicted_us"] = nullptr;
    if (grid)
      fields.update({{"predicted_us", appraisal.estimate.seconds * 1e6},
                     {"limit", model::kLimitNames[static_cast<size_t>(
                                   appraisal.estimate.limit)]}});
    fields["reason"] = reason;
    candidates.push_back(std::move(fields));
  }
  return {{"size", scenario.bytesOf(each.question)},
          {"selection_ms", each.seconds * 1e3},
          {"candidates", std::move(candidates)}};
}

} // namespace

int runExplain(const ModelArguments &given) {
  using Clock = std::chrono::steady_clock;
  auto made = Scenario::make(given);
  if (!made)
    return reportError(kExitUsage, made.error().message);
  Scenario &scenario = **made;
  std::vector<Explanation> all;
  // Explaining prices more than selecting does, so it comes after the timing.
  for (const model::Question &question : scenario.questions()) {
    Clock::time_point start = Clock::now();
    if (auto choice = scenario.selector().choose(question); !choice)
      return reportError(kExitUsage, choice.error().message);
    all.push_back(
        {question,
         std::chrono::duration<double>(Clock::now() - start).count()});
  }
  for (Explanation &each : all)
    each.verdicts = *scenario.selector().explain(each.question);
  if (!given.job.json)
    return printReport(joined(all, "\n", [&](const Explanation &each) {
      return asText(scenario, each);
    }));
  nlohmann::ordered_json report = toJson(scenario);
  for (const Explanation &each : all)
    report["results"].push_back(asJson(scenario, each));
  return printReport(report);
}

} // namespace ccc
