// Compiles schedule files to programs and proves each over a sweep of shapes.

#ifndef CCC_COMPILER_DRIVER_CHECK_H
#define CCC_COMPILER_DRIVER_CHECK_H

#include "compiler/dialect/Formula.h"
#include "compiler/driver/Sources.h"
#include "compiler/passes/Optimisations.h"
#include "format/Bundle.h"
#include "format/prover/Prover.h"

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace ccc {

struct CheckOptions {
  /// Ascending, so that the first failure is the smallest.
  std::vector<uint32_t> ranks;
  /// If not 0, the ranks form only this many nodes, in blocks.
  uint32_t nodes = 0;
  /// Values that replace the defaults of parameters with these names.
  std::map<std::string, int64_t> parameters;
  Optimisations optimisations;
  bool allTunings = false;
  /// A schedule that only the equal-bits check refutes is accepted, and marked.
  bool allowUnequalBits = false;
  /// A schedule whose `requires` holds for none of `ranks` is proven for the
  /// least count that it does hold for.
  bool seekRanks = false;
  /// Fills Verdict::plan.
  bool printPlans = false;
  /// Once it asks, the verdicts come soon and mean nothing.
  std::stop_token stop;
};

struct Verdict {
  /// What would ship, and the shapes that it is proven for so far.
  Schedule schedule;
  /// In the `plan` dialect.
  std::string plan;
  std::optional<Refutation> refutation;
  /// Of the shape that was refuted.
  uint32_t failingRanks = 0;
  /// That shape, if it is the rows that are wrong and not a clause.
  std::optional<Shape> failingShape;
  std::optional<Diagnostic> warning;
  /// The refutation that CheckOptions::allowUnequalBits set aside.
  std::optional<Diagnostic> unequalBits;
  /// The first shape in which `direct` must send copies, because it may not
  /// lend: only in place, and even out of place. Only with
  /// CheckOptions::allTunings.
  std::optional<Diagnostic> stagesInPlace, stagesOutOfPlace;
};

/// A verdict for each public algorithm of the files, in order. Fails only if a
/// file cannot be read or is not well formed. `formulas`, unless it is null,
/// gets the files' operators.
tl::expected<std::vector<Verdict>, Diagnostic>
checkFiles(const std::vector<std::string> &paths, Sources &sources,
           const CheckOptions &options,
           std::vector<Formula> *formulas = nullptr);

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_CHECK_H
