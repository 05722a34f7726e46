// How reports show a choice.

#ifndef CCC_TOOLS_CCC_MODEL_CHOICES_H
#define CCC_TOOLS_CCC_MODEL_CHOICES_H

#include "tools/ccc/model/Scenario.h"

#include <nlohmann/json.hpp>

namespace ccc {

/// The headings of `columnsOf`.
std::string choiceHeadings(int nameWidth);
/// Without a `grid`, only the schedule.
std::string columnsOf(const model::Choice &choice,
                      const std::optional<Grid> &grid, int nameWidth);
nlohmann::ordered_json toJson(const model::Choice &choice,
                              const std::optional<Grid> &grid);
/// What every report of the scenario starts with.
nlohmann::ordered_json toJson(const Scenario &scenario);
/// Returns the exit status.
int printReport(const std::string &text);
int printReport(const nlohmann::ordered_json &report);

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_CHOICES_H
