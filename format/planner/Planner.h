// Runs a program's bytecode to get one rank's rows. Everything here is pure and
// may be called from any thread. Only `verify` takes an unverified program.

#ifndef CCC_FORMAT_PLANNER_PLANNER_H
#define CCC_FORMAT_PLANNER_PLANNER_H

#include "format/Diagnostic.h"
#include "format/Program.h"
#include "format/Proxy.h"
#include "format/Rows.h"
#include "format/Shape.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ccc {

/// Checks every register, jump and table index of a program, so that running it
/// cannot touch memory that is not its own. The error says what is out of
/// range.
tl::expected<void, std::string> verify(const Program &program);

/// Whether the schedule's `requires` holds.
tl::expected<bool, Diagnostic> applies(const Program &program,
                                       const Shape &shape);

/// Whether its `prefer` holds for a call whose larger buffer has `bytes`. False
/// if it has none. Allocates nothing unless the clause asks about nodes or
/// fails.
tl::expected<bool, Diagnostic> prefers(const Program &program,
                                       const Shape &shape, uint64_t bytes);

/// The loop variables behind each row, such as "%k = 2, %peer = 1". It is slow
/// to collect, so plan again with one only to explain a failure.
struct PlanTrace {
  /// Parallel to Plan::operands.
  std::vector<std::string> operands;
  /// Parallel to Plan::rows.
  std::vector<std::string> rows;
};

struct PlanOptions {
  PlanTrace *trace = nullptr;
  /// Incremented by the number of instructions run.
  uint64_t *fuelUsed = nullptr;
};

/// The plan is well formed: every index is in range, and the local operands of
/// a row have its width. Whether it is right is the prover's business.
///
/// An error's message is a clause with the rank in it, such as "rank 2 (%k = 0)
/// divides by zero".
tl::expected<Plan, Diagnostic> makePlan(const Program &program,
                                        const Shape &shape, uint32_t rank,
                                        uint32_t channel,
                                        PlanOptions options = {});

/// Runs a schedule's proxy program. The shape must have its `nodeOf`, even if
/// the rows do not depend on it.
tl::expected<ProxyPlan, Diagnostic>
makeProxyPlan(const Program &proxy, const Shape &shape, uint32_t rank,
              uint32_t channel, PlanOptions options = {});

} // namespace ccc

#endif // CCC_FORMAT_PLANNER_PLANNER_H
