// The values that suit the host engine. They affect the wire, so they depend
// only on what all ranks of a call share.

#ifndef CCC_RUNTIME_ENGINE_TUNING_H
#define CCC_RUNTIME_ENGINE_TUNING_H

#include "format/Collective.h"
#include "format/Shape.h"

#include <cstdint>

namespace ccc {

/// What a job's links are like.
struct Wiring {
  /// No two ranks share memory.
  bool allRemote = false;
  /// The network devices that every rank has.
  uint32_t rails = 1;
  uint32_t ranks = 1;
};

/// `parts` and `width` are those of any plan of the schedule for this rank
/// count; tuning does not change them. `blockBytes` is not read if the
/// collective hides its counts.
Tuning tuningFor(Collective collective, uint32_t parts, uint32_t width,
                 uint64_t blockBytes, const Wiring &wiring);

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_TUNING_H
