// Tells the user what `check` and `compile` found.

#ifndef CCC_TOOLS_CCC_COMPILER_REPORT_H
#define CCC_TOOLS_CCC_COMPILER_REPORT_H

#include "compiler/driver/Check.h"

#include <vector>

namespace ccc {

/// As text, diagnostics go to stderr and the rest to stdout. As JSON, one
/// object goes to stdout.
struct Report {
  const Sources &sources;
  bool json = false;

  void error(const Diagnostic &diagnostic) const;
  /// `listProven` is false when stdout is needed for something else.
  void verdicts(const std::vector<Verdict> &all,
                const std::vector<Formula> &formulas, bool listProven) const;
};

} // namespace ccc

#endif // CCC_TOOLS_CCC_COMPILER_REPORT_H
