// Follows an execution, for a trace. It is called from the thread that runs it.

#ifndef CCC_RUNTIME_ENGINE_OBSERVER_H
#define CCC_RUNTIME_ENGINE_OBSERVER_H

#include "format/Rows.h"

#include <cstdint>

namespace ccc {

class Execution;
enum class Progress : uint8_t;

class Observer {
public:
  virtual void beginStep(uint32_t lane, uint32_t step, uint64_t tile,
                         SiteId site) = 0;
  virtual void endStep(uint32_t lane) = 0;
  // Around each Execution::advance.
  virtual void beforeAdvance() = 0;
  virtual void afterAdvance(const Execution &execution, Progress progress) = 0;

protected:
  ~Observer() = default;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_OBSERVER_H
