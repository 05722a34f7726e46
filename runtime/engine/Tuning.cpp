#include "runtime/engine/Tuning.h"

#include <algorithm>

namespace ccc {

/// Past this, packing lines costs more than the cache miss that it saves.
static constexpr uint64_t kLongestLLMessage = 320;
/// From this length on, a receiver gains by starting on the first slice while
/// the sender writes the next.
static constexpr uint64_t kShortestSlicedMessage = 16384;
/// The same where every message costs a system call or a round trip.
static constexpr uint64_t kShortestSlicedRemoteMessage = 256 << 10;
/// A shorter message gains nothing from a second rail.
static constexpr uint64_t kShortestStripedMessage = 64 << 10;
static constexpr uint32_t kMostRails = 8;
/// Each takes a descriptor and pinned memory. With many peers, the devices are
/// busy without striping.
static constexpr uint32_t kMostStripedConnections = 256;

static uint32_t railsFor(Collective collective, const Wiring &wiring) {
  uint32_t most = kMostRails;
  const CollectiveTraits &traits = traitsOf(collective);
  // In an alltoall, a gather or a scatter, some rank may talk to all.
  int perRank = isPerRank(traits.input) + isPerRank(traits.output);
  if (perRank + traits.rooted() == 2)
    most = std::clamp(kMostStripedConnections / wiring.ranks, 1U, most);
  return std::min(wiring.rails, most);
}

Tuning tuningFor(Collective collective, uint32_t parts, uint32_t width,
                 uint64_t blockBytes, const Wiring &wiring) {
  uint64_t messageBytes = traitsOf(collective).hidesCounts()
                              ? UINT64_MAX
                              : blockBytes / parts * width;
  Tuning tuning;
  if (messageBytes >= (wiring.allRemote ? kShortestSlicedRemoteMessage
                                        : kShortestSlicedMessage))
    tuning = kBandwidthTuning;
  else if (messageBytes <= kLongestLLMessage && !wiring.allRemote)
    tuning = kLatencyTuning;
  if (messageBytes >= kShortestStripedMessage)
    tuning.channels = railsFor(collective, wiring);
  return tuning;
}

} // namespace ccc
