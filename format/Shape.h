// Everything besides the rank and the channel that decides a plan. All ranks
// of a call hold the same shape, and a proof is about one shape.

#ifndef CCC_FORMAT_SHAPE_H
#define CCC_FORMAT_SHAPE_H

#include "format/Rows.h"

#include <compare>
#include <cstdint>
#include <vector>

namespace ccc {

/// The values that selection binds, as opposed to the facts of the call.
struct Tuning {
  /// What the plan's links use where they may.
  Protocol protocol = Protocol::Simple;
  uint32_t slices = 1;
  uint32_t channels = 1;

  auto operator<=>(const Tuning &) const = default;
};

/// With the plain Tuning{}, what the runtime chooses among unless it is told
/// otherwise. The compiler proves these three ahead of time.
inline constexpr Tuning kLatencyTuning{Protocol::LL, 1, 1};
inline constexpr Tuning kBandwidthTuning{Protocol::Simple, 2, 1};

struct Shape {
  uint32_t ranks = 1;
  /// A rank of the communicator; 0 for a collective without a root.
  uint32_t root = 0;
  Tuning tuning;
  /// Values for Program::parameters. Empty means the defaults.
  std::vector<int64_t> parameters;
  /// Each rank's node. Empty means one node.
  std::vector<uint32_t> nodeOf;
  /// The world team's table. Empty means 0, 1, 2...
  std::vector<uint32_t> order;
  /// In its place, a table for each channel. No bundle stores these.
  std::vector<std::vector<uint32_t>> channelOrders;
  /// The protocols that links offer.
  ProtocolSet withinNode = setOf(Protocol::Simple) | setOf(Protocol::LL);
  ProtocolSet betweenNodes = setOf(Protocol::Simple);

  const std::vector<uint32_t> &orderOn(uint32_t channel) const {
    return channelOrders.empty() ? order : channelOrders[channel];
  }
  auto operator<=>(const Shape &) const = default;
};

/// The position of the world's table at which a compiled schedule starts its
/// own, on this channel.
constexpr uint32_t rotationOf(uint32_t channel, uint32_t channels,
                              uint32_t ranks) {
  return channel * ranks / channels;
}

/// A rank's node, if ranks are dealt out in blocks, the larger ones first.
constexpr uint32_t nodeInBlocks(uint32_t rank, uint32_t ranks, uint32_t nodes) {
  uint32_t small = ranks / nodes, larger = ranks % nodes;
  return rank < larger * (small + 1) ? rank / (small + 1)
                                     : (rank - larger) / small;
}

} // namespace ccc

#endif // CCC_FORMAT_SHAPE_H
