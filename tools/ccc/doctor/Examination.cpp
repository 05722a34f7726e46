#include "tools/ccc/doctor/Examination.h"

#include "tools/ccc/Command.h"
#include "tools/ccc/doctor/Checks.h"
#include "tools/ccc/doctor/JobReport.h"
#include "tools/ccc/doctor/Visit.h"
#include "tools/ccc/model/Format.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace ccc::doctor {
namespace {

constexpr std::array<const char *, 4> kGradeNames = {"ok", "absent", "warning",
                                                     "error"};

const char *nameOfGrade(Grade grade) {
  return kGradeNames[static_cast<size_t>(grade)];
}

uint64_t countGrade(const Chart &chart, Grade grade) {
  return std::ranges::count(chart.findings, grade, &Finding::grade);
}

std::string_view transportOf(const Chart &chart) {
  return chart.transport
             ? kTransportNames[static_cast<size_t>(*chart.transport)]
             : "";
}

std::string asText(const Chart &chart) {
  std::string text;
  for (const Finding &finding : chart.findings) {
    std::string head = formatted("%-8s %-11s ", nameOfGrade(finding.grade),
                                 finding.topic.c_str());
    text += head;
    for (char letter : finding.text + (finding.advice.empty() ? "" : "\n-> ") +
                           finding.advice)
      text += letter == '\n' ? '\n' + std::string(head.size(), ' ')
                             : std::string(1, letter);
    text += '\n';
  }
  return concat(
      text, "\nJobs will use ",
      chart.settings.network.sharedMemory ? "shared" : "no shared",
      " memory within a node, ",
      chart.transport ? transportOf(chart) : "nothing", " between nodes, and ",
      chart.driver.empty() ? "no GPU" : chart.driver + " for GPU buffers",
      ".\n", counted(countGrade(chart, Grade::Error), "error"), ", ",
      counted(countGrade(chart, Grade::Warning), "warning"), ".\n");
}

std::string asJson(const Chart &chart) {
  using Json = nlohmann::ordered_json;
  auto orNull = [](std::string_view text) {
    return text.empty() ? Json() : Json(text);
  };
  Json findings = Json::array();
  for (const Finding &finding : chart.findings)
    findings.push_back({{"topic", finding.topic},
                        {"grade", nameOfGrade(finding.grade)},
                        {"text", finding.text},
                        {"advice", orNull(finding.advice)}});
  Json report{{"shared_memory", chart.settings.network.sharedMemory},
              {"transport", orNull(transportOf(chart))},
              {"device", orNull(chart.driver)},
              {"errors", countGrade(chart, Grade::Error)},
              {"warnings", countGrade(chart, Grade::Warning)},
              {"findings", findings}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

int print(const std::string &text, ExitStatus status) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    return reportError(kExitFailure, "cannot write to standard output");
  return status;
}

int examineJob(const Options &options) {
  Result<JobReport> report = visit(options.process);
  if (!report)
    return reportError(report.error().code == cccInvalidArgument ? kExitUsage
                                                                 : kExitFailure,
                       report.error().message);
  return print(options.json ? jobAsJson(*report) : jobAsText(*report),
               kExitSuccess);
}

} // namespace

int examine(const Options &options) {
  if (options.process != 0)
    return examineJob(options);
  Chart chart;
  for (auto *check : {checkInstallation, checkSettings, checkNode, checkGpus,
                      checkNetwork, checkLimits})
    check(chart);
  // After an error they would only repeat it.
  if (options.runsTrials && countGrade(chart, Grade::Error) == 0)
    runTrials(chart);
  return print(options.json ? asJson(chart) : asText(chart),
               countGrade(chart, Grade::Error) ? kExitFailure : kExitSuccess);
}

} // namespace ccc::doctor
