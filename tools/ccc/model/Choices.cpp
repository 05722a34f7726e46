#include "tools/ccc/model/Choices.h"

#include "runtime/base/Sizes.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/model/Format.h"

namespace ccc {

static constexpr const char *kChoiceColumns = "%-*s %-8s %6s %8s %6s";

std::string choiceHeadings(int nameWidth) {
  return formatted(kChoiceColumns, nameWidth, "schedule", "protocol", "slices",
                   "channels", "slice");
}

std::string columnsOf(const model::Choice &choice,
                      const std::optional<Grid> &grid, int nameWidth) {
  std::string name = choice.candidate->name();
  if (!grid)
    return formatted(kChoiceColumns, nameWidth, name.c_str(), "-", "-", "-",
                     "-");
  return formatted(kChoiceColumns, nameWidth, name.c_str(),
                   std::string(nameOf(choice.tuning.protocol)).c_str(),
                   concat(grid->slices).c_str(), concat(grid->shares).c_str(),
                   spellSize(grid->longestSlice).c_str());
}

nlohmann::ordered_json toJson(const model::Choice &choice,
                              const std::optional<Grid> &grid) {
  nlohmann::ordered_json fields = {{"schedule", choice.candidate->name()}};
  if (grid)
    fields.update({{"protocol", nameOf(choice.tuning.protocol)},
                   {"slices", grid->slices},
                   {"channels", grid->shares},
                   {"slice_bytes", grid->longestSlice}});
  return fields;
}

nlohmann::ordered_json toJson(const Scenario &scenario) {
  return {{"collective", traitsOf(scenario.collective()).name},
          {"job", scenario.description()},
          {"ranks", scenario.map().ranks()},
          {"nodes", scenario.map().nodes()},
          {"memory", scenario.map().onDevice() ? "device" : "host"}};
}

int printReport(const std::string &text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    return reportError(kExitFailure, "cannot write to standard output");
  return kExitSuccess;
}

int printReport(const nlohmann::ordered_json &report) {
  return printReport(
      report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) +
      '\n');
}

} // namespace ccc
