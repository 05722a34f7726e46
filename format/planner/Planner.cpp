#include "format/planner/Planner.h"

#include "format/planner/Emitter.h"
#include "format/planner/Evaluator.h"

#include <numeric>

namespace ccc {

using planner::Evaluator;
using planner::Fault;

/// A condition asks nothing about the rank, so rank 0 answers for all.
static tl::expected<bool, Diagnostic> evaluate(const Program &program,
                                               const Condition &condition,
                                               const Shape &shape,
                                               uint64_t bytes) {
  Evaluator evaluator(program, shape, /*rank=*/0, /*channel=*/0, bytes);
  try {
    return evaluator.run(condition.entry, nullptr) != 0;
  } catch (const Fault &fault) {
    return tl::unexpected(evaluator.explain(fault, "this condition"));
  }
}

tl::expected<bool, Diagnostic> applies(const Program &program,
                                       const Shape &shape) {
  if (!program.requirement)
    return true;
  return evaluate(program, *program.requirement, shape, 0);
}

tl::expected<bool, Diagnostic> prefers(const Program &program,
                                       const Shape &shape, uint64_t bytes) {
  if (!program.preference)
    return false;
  return evaluate(program, *program.preference, shape, bytes);
}

static tl::expected<Plan, Diagnostic>
emitRows(const Program &program, planner::Role role, const Shape &shape,
         uint32_t rank, uint32_t channel, PlanOptions options) {
  Evaluator evaluator(program, shape, rank, channel, /*bytes=*/0);
  planner::Emitter emitter(evaluator, options.trace, role);
  try {
    evaluator.run(0, &emitter);
    if (options.fuelUsed)
      *options.fuelUsed += evaluator.fuel.spent();
    return emitter.finish();
  } catch (const Fault &fault) {
    return tl::unexpected(evaluator.explain(fault, concat("rank ", rank)));
  }
}

tl::expected<Plan, Diagnostic> makePlan(const Program &program,
                                        const Shape &shape, uint32_t rank,
                                        uint32_t channel, PlanOptions options) {
  return emitRows(program, planner::Role::Planner, shape, rank, channel,
                  options);
}

tl::expected<ProxyPlan, Diagnostic>
makeProxyPlan(const Program &proxy, const Shape &shape, uint32_t rank,
              uint32_t channel, PlanOptions options) {
  // Every link that the program makes counts, so that the prover sees any that
  // it should have left out.
  std::vector<uint32_t> allApart(shape.ranks);
  std::iota(allApart.begin(), allApart.end(), 0);
  return emitRows(proxy, planner::Role::Proxy, shape, rank, channel, options)
      .map([&](const Plan &ends) {
        return networkEndsOf(ends, allApart, rank);
      });
}

} // namespace ccc
