// Executes the instructions that build a plan: views, lanes, steps and rows.

#ifndef CCC_FORMAT_PLANNER_EMITTER_H
#define CCC_FORMAT_PLANNER_EMITTER_H

#include "format/Program.h"
#include "format/Rows.h"
#include "format/planner/Evaluator.h"
#include "format/planner/LaneBuilder.h"
#include "format/planner/Planner.h"
#include "format/planner/StepBuilder.h"
#include "format/planner/Views.h"

#include <cstdint>
#include <optional>

namespace ccc::planner {

class Emitter {
public:
  Emitter(Evaluator &evaluator, PlanTrace *trace, Role role);

  /// Throws Fault.
  void execute(const Instruction &instruction, int64_t *frame);
  Plan finish();

private:
  struct OpenStep {
    uint32_t slice;
    SiteId site;
  };

  Origin originOf(const Instruction &instruction);
  void requireEmptyPlan() const;
  void requireStep(bool open) const;
  int64_t addBuffer(uint32_t which, int64_t team);
  int64_t addScratch(uint32_t name);
  void beginGuard(int64_t bytes, bool above);
  void forward(int64_t longest);
  void endStep();
  int64_t addRow(const Instruction &instruction);
  void addLink(const Instruction &instruction, const int64_t *frame,
               Direction direction);

  Evaluator &evaluator;
  bool tracing;
  Plan plan;
  Budget chunkBudget;
  Views views;
  LaneBuilder lanes;
  StepBuilder step;
  bool hasBuffers = false;
  std::optional<OpenStep> openStep;
  uint32_t guard = kNone;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_EMITTER_H
