// What all ranks of a job know alike about their GPUs, and the values that
// follow from it. These affect the wire, so nothing else may decide them.

#ifndef CCC_RUNTIME_GPU_FACTS_H
#define CCC_RUNTIME_GPU_FACTS_H

#include "format/Collective.h"
#include "format/Shape.h"
#include "runtime/base/Error.h"

#include <cstdint>
#include <optional>
#include <span>

namespace ccc {

/// CCC_DEVICE_MEMORY's default.
inline constexpr uint32_t kArenaMebibytes = 256;
/// A host arena is this many times smaller: pinned memory is scarce, and PCIe
/// needs few channels.
inline constexpr uint64_t kHostArenaDivisor = 4;

/// The most that any rank's plan of a schedule has in one channel. Tuning
/// changes none of it.
struct Outline {
  uint32_t parts = 1;
  uint32_t width = 1;
  uint32_t lanes = 1;
  /// From ranks of its own node, or to them if those are more: a rank that
  /// hears from only the root still needs a link from every root.
  uint32_t localLinks = 0;
  /// To and from other nodes.
  uint32_t networkLinks = 0;
  uint32_t scratchChunks = 0;
  uint32_t operandsInRow = 0;
  uint32_t rowsInStep = 0;
  bool forwards = false;

  /// The plan is `rank`'s. An empty `nodeOf` means one node.
  void include(const Plan &plan, std::span<const uint32_t> nodeOf = {},
               uint32_t rank = 0);
};

/// Whether the general kernel has room for such plans.
Status checkKernelLimits(const Outline &outline);

struct Slots {
  uint32_t count = 0;
  uint32_t bytes = 0;
};

struct NetworkFacts {
  /// The most ranks that any rank has on its node, and on other nodes.
  uint32_t nodeRanks = 1;
  uint32_t remoteRanks = 1;
  uint32_t rails = 1;
  /// The size of the smallest pool that network links' payloads lie in.
  uint64_t poolBytes = 0;

  /// The rest is for sends and receives.
  uint64_t collectiveBytes() const { return poolBytes / 2; }
};

struct Facts {
  uint32_t ranks = 1;
  /// The blocks that each rank can keep resident.
  uint32_t blocks = 0;
  /// The size of the smallest arena that links lie in.
  uint64_t linkBytes = 0;
  /// Some GPU has several ranks.
  bool sharesDevices = false;
  /// Some links lie in host memory.
  bool throughHost = false;
  /// Whether `ll128` is safe between all pairs.
  bool keepsLinesWhole = false;
  /// Whether all can read each other's registered buffers.
  bool lends = false;
  bool emulated = false;
  /// Nothing on one node.
  std::optional<NetworkFacts> network;

  /// The most that leave room for a group and for other shapes; at least 1.
  uint32_t mostChannels(const Outline &outline, Protocol protocol,
                        uint32_t slices) const;
  /// Whether such plans can run at all.
  Status admit(const Outline &outline, const Tuning &tuning) const;
  /// Of one of `width` chunks, unless network links shorten it.
  uint32_t longestSlice(Protocol protocol, uint32_t width) const;
  /// For a send, a receive or a local copy.
  uint32_t channelsForTransfer(uint64_t bytes) const;
  /// These two are for a send or a receive between nodes.
  uint32_t channelsForRemoteTransfer(uint64_t bytes) const;
  Slots slotsForRemoteTransfer() const;
  /// The least that one channel's links take of the busiest rank's arena.
  uint64_t linkBytesPerChannel(const Outline &outline, Protocol protocol) const;
  /// The same with its scratch.
  uint64_t bytesPerChannel(const Outline &outline, Protocol protocol,
                           uint32_t slices) const;
  Slots slotsFor(Protocol protocol, uint32_t width, uint32_t depth) const;
  /// For a collective's network links, which all fit the pool together. Chunks
  /// get room for `longestSlice`, or else less: none, if the pool is too small.
  Slots networkSlotsFor(const Outline &outline, uint32_t channels,
                        uint32_t depth, uint32_t longestSlice) const;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_FACTS_H
