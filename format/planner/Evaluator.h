// The integer half of the planner's machine: control flow, arithmetic and
// teams. That is all a `requires` or `prefer` clause needs. Instructions that
// build a plan go to an Emitter.

#ifndef CCC_FORMAT_PLANNER_EVALUATOR_H
#define CCC_FORMAT_PLANNER_EVALUATOR_H

#include "format/Program.h"
#include "format/Shape.h"
#include "format/planner/Fault.h"
#include "format/planner/Teams.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string>
#include <vector>

namespace ccc::planner {

class Emitter;

class Evaluator {
public:
  Evaluator(const Program &program, const Shape &shape, uint32_t rank,
            uint32_t channel, uint64_t bytes);

  /// Runs from `entry` to its Return. `emitter` may be null. Throws Fault.
  int64_t run(uint32_t entry, Emitter *emitter);

  /// The loop variables at the running instruction: "%k = 2, %peer = 1".
  std::string loopVariables() const;
  /// `subject` is who failed, such as "rank 2".
  Diagnostic explain(const Fault &fault, const std::string &subject) const;

  const Program &program;
  const Shape &shape;
  const uint32_t rank;
  Budget fuel;
  Teams teams;

private:
  int64_t input(uint32_t which) const;
  int64_t rootOf(int64_t team) const;
  /// Pushes a frame, and returns it.
  int64_t *enter(const Instruction &call);

  uint32_t channel;
  uint64_t bytes;
  const Instruction *running = nullptr;
  /// Selection evaluates conditions during calls, which must not allocate.
  std::array<std::byte, 4096> inlineStorage;
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::vector<int64_t> registers;
  std::pmr::vector<const Instruction *> callers;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_EVALUATOR_H
