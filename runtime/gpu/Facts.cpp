#include "runtime/gpu/Facts.h"

#include "format/Limits.h"

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

/// Lengths in bytes. Those of messages are of all channels together.
struct Scale {
  uint64_t longestLL, longestLL128;
  /// What earns a message another channel.
  uint64_t perLLChannel, perLL128Channel, perChannel;
  uint32_t llSlot, ll128Slot;
  uint32_t shortestSlot, longestSlot;
  uint32_t mostChannels;
};

/// Estimates, from a block that moves about 50 GB/s and a row that costs about
/// 2 us. One `ll` slot holds a pack for each thread of a block.
constexpr Scale kHardware{.longestLL = 32 << 10,
                          .longestLL128 = 512 << 10,
                          .perLLChannel = 8 << 10,
                          .perLL128Channel = 16 << 10,
                          .perChannel = 32 << 10,
                          .llSlot = 16 << 10,
                          .ll128Slot = 32 << 10,
                          .shortestSlot = 16 << 10,
                          .longestSlot = 512 << 10,
                          .mostChannels = limits::kChannels};
/// Small, so that short messages meet every case.
constexpr Scale kEmulator{.longestLL = 1 << 10,
                          .longestLL128 = 4 << 10,
                          .perLLChannel = 8 << 10,
                          .perLL128Channel = 8 << 10,
                          .perChannel = 8 << 10,
                          .llSlot = 2 << 10,
                          .ll128Slot = 4 << 10,
                          .shortestSlot = 4 << 10,
                          .longestSlot = 4 << 10,
                          .mostChannels = 2};

/// In a link, unless a schedule needs more. `ll` has twice as many.
constexpr uint32_t kSlots = 4;
/// With fewer, a long message cannot fill NVLink.
constexpr uint32_t kLeastLongChannels = 16;
/// More do not make PCIe faster.
constexpr uint32_t kMostHostChannels = 8;
/// Where the length is not known to all.
constexpr uint32_t kUnevenChannels = 8;
constexpr uint32_t kMostTransferChannels = 16;

const Scale &scaleOf(const Facts &facts) {
  return facts.emulated ? kEmulator : kHardware;
}

uint64_t messageBytes(const Outline &outline, uint64_t blockBytes) {
  return blockBytes / outline.parts * outline.width;
}

/// A power of two, so that few shapes need a proof and a table.
uint64_t channelsToCarry(uint64_t bytes, uint64_t perChannel) {
  return std::bit_ceil((bytes + perChannel - 1) / perChannel);
}

/// The rest are for collectives. Half also leaves room for a second
/// communicator's, which ranks that share a GPU cannot afford.
uint32_t blocksForTransfers(const Facts &facts) {
  return facts.blocks / (facts.sharesDevices ? 4 : 2);
}

uint32_t limitChannels(const Facts &facts, uint64_t channels) {
  if (facts.throughHost)
    channels = std::min<uint64_t>(channels, kMostHostChannels);
  return std::clamp<uint64_t>(channels, 1, scaleOf(facts).mostChannels);
}

} // namespace

void Outline::include(const Plan &plan) {
  auto raise = [](uint32_t &most, uint64_t value) {
    most = std::max<uint64_t>(most, value);
  };
  raise(parts, plan.parts);
  raise(width, plan.width);
  raise(lanes, std::ranges::count_if(plan.lanes, [](const Lane &lane) {
          return !lane.steps.empty();
        }));
  raise(incomingLinks, std::ranges::count(plan.links, Direction::Receive,
                                          &LinkEnd::direction));
  raise(scratchChunks, plan.scratchExtents.size());
  for (const Row &row : plan.rows)
    raise(operandsInRow, row.sources.count + row.destinations.count);
  for (const Lane &lane : plan.lanes)
    for (const Step &step : lane.steps)
      raise(rowsInStep, step.rows.count);
}

Protocol Facts::protocolFor(Collective collective, const Outline &outline,
                            uint64_t blockBytes, bool registered) const {
  if (traitsOf(collective).uneven)
    return Protocol::Simple;
  uint64_t bytes = messageBytes(outline, blockBytes);
  if (bytes <= scaleOf(*this).longestLL)
    return Protocol::LL;
  bool isLong = bytes > scaleOf(*this).longestLL128;
  if (!isLong && keepsLinesWhole)
    return Protocol::LL128;
  return isLong && lends && registered ? Protocol::Direct : Protocol::Simple;
}

Tuning Facts::tuningFor(Collective collective, const Outline &outline,
                        uint64_t blockBytes, Protocol protocol) const {
  const Scale &scale = scaleOf(*this);
  bool uneven = traitsOf(collective).uneven;
  uint64_t bytes = messageBytes(outline, blockBytes);
  uint64_t perChannel = protocol == Protocol::LL      ? scale.perLLChannel
                        : protocol == Protocol::LL128 ? scale.perLL128Channel
                                                      : scale.perChannel;
  uint64_t wanted =
      uneven ? kUnevenChannels : channelsToCarry(bytes, perChannel);
  uint32_t slices = uneven || bytes > scale.longestLL128 ? 2 : 1;

  // Leave blocks for the rest of a group, and memory for other shapes.
  uint32_t spare = blocks - blocksForTransfers(*this);
  Slots slots = slotsFor(protocol, outline.width, 1);
  uint64_t channelBytes =
      linkBytesPerChannel(outline, protocol) +
      uint64_t{outline.scratchChunks} * slices * slots.bytes / outline.width;
  uint64_t fitting = linkBytes / 4 / std::max<uint64_t>(channelBytes, 1);
  return {protocol, slices,
          limitChannels(*this, std::min<uint64_t>(
                                   {wanted, fitting, spare / outline.lanes}))};
}

uint32_t Facts::channelsForTransfer(uint64_t bytes) const {
  // A group may send to every rank and receive from every rank.
  Slots slots = slotsFor(Protocol::Simple, 1, 1);
  uint64_t fitting = linkBytes / 8 / ranks / slots.count / slots.bytes;
  uint64_t wanted = channelsToCarry(bytes, scaleOf(*this).perChannel);
  return std::bit_floor(limitChannels(
      *this, std::min<uint64_t>({wanted, fitting,
                                 blocksForTransfers(*this) / (2 * ranks),
                                 kMostTransferChannels})));
}

uint64_t Facts::linkBytesPerChannel(const Outline &outline,
                                    Protocol protocol) const {
  Slots slots = slotsFor(protocol, outline.width, 1);
  return uint64_t{outline.incomingLinks} * slots.count * slots.bytes;
}

Slots Facts::slotsFor(Protocol protocol, uint32_t width, uint32_t depth) const {
  const Scale &scale = scaleOf(*this);
  uint32_t count = std::bit_ceil(
      std::max(depth, protocol == Protocol::LL ? 2 * kSlots : kSlots));
  // Shapes share a link only if its slots are the same, so there are few sizes.
  uint32_t chunks = std::bit_ceil(width);
  if (protocol == Protocol::LL)
    return {count, scale.llSlot * chunks};
  if (protocol == Protocol::LL128)
    return {count, scale.ll128Slot * chunks};
  // So many channels from every peer take a quarter of the arena.
  uint32_t channels = throughHost ? kMostHostChannels : kLeastLongChannels;
  uint32_t bytes = std::clamp<uint64_t>(
      std::bit_floor(linkBytes / 4 / kSlots / channels / std::max(ranks, 8U)),
      scale.shortestSlot, scale.longestSlot);
  return {count, std::max(bytes, scale.shortestSlot * chunks)};
}

} // namespace ccc
