// The longest way that one slice takes through a sample's rows.

#ifndef CCC_RUNTIME_MODEL_CRITICALPATH_H
#define CCC_RUNTIME_MODEL_CRITICALPATH_H

#include "runtime/model/Costs.h"
#include "runtime/model/Sample.h"

namespace ccc::model {

struct CriticalPath {
  /// From the start until the last rank is done.
  Effort whole;
  /// The most that lies between a lane's first send and its end. The lane's
  /// next tile cannot start sooner.
  Effort loop;
};

/// Ways are compared at `prices`, with `wireChunk` seconds for a chunk on a
/// wire. A peer outside the sample is taken to send when the waiting lane did.
CriticalPath findCriticalPath(const Sample &sample,
                              std::span<const uint32_t> nodeOf,
                              const Prices &prices,
                              const ByReach<double> &wireChunk,
                              bool lanesShareThread);

} // namespace ccc::model

#endif // CCC_RUNTIME_MODEL_CRITICALPATH_H
