#include "runtime/engine/Tuning.h"

namespace ccc {

/// Past this, packing lines costs more than the cache miss that it saves.
static constexpr uint64_t kLongestLLMessage = 320;
/// From this length on, a receiver gains by starting on the first slice while
/// the sender writes the next.
static constexpr uint64_t kShortestSlicedMessage = 16384;

Tuning tuningFor(Collective collective, uint32_t parts, uint32_t width,
                 uint64_t blockBytes) {
  uint64_t messageBytes = blockBytes / parts * width;
  if (traitsOf(collective).uneven || messageBytes >= kShortestSlicedMessage)
    return kBandwidthTuning;
  return messageBytes <= kLongestLLMessage ? kLatencyTuning : Tuning{};
}

} // namespace ccc
