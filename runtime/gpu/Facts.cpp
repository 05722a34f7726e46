#include "runtime/gpu/Facts.h"

#include "format/Limits.h"
#include "format/kernel/Tables.h"
#include "format/kernel/Wire.h"

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

/// Lengths in bytes. Those of messages are of all channels together.
struct Scale {
  /// A longer send is spread over all rails.
  uint64_t longestOnOneRail;
  /// What earns a send another channel.
  uint64_t perChannel;
  uint32_t llSlot, ll128Slot;
  uint32_t shortestSlot, longestSlot;
  uint32_t mostChannels;
};

/// Estimates, from a block that moves about 50 GB/s and a row that costs about
/// 2 us. One `ll` slot holds a pack for each thread of a block.
constexpr Scale kHardware{.longestOnOneRail = 512 << 10,
                          .perChannel = 32 << 10,
                          .llSlot = 16 << 10,
                          .ll128Slot = 32 << 10,
                          .shortestSlot = 16 << 10,
                          .longestSlot = 512 << 10,
                          .mostChannels = 32};
/// Small, so that short messages meet every case.
constexpr Scale kEmulator{.longestOnOneRail = 4 << 10,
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
constexpr uint32_t kMostTransferChannels = 16;
/// Each costs a connection to every remote peer that the schedule has.
constexpr uint32_t kMostNetworkChannels = 16;
/// With fewer, a kernel cannot fill a slot while the network empties another.
constexpr uint32_t kLeastNetworkSlots = 2;

const Scale &scaleOf(const Facts &facts) {
  return facts.emulated ? kEmulator : kHardware;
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

uint32_t nodeRanksOf(const Facts &facts) {
  return facts.network ? facts.network->nodeRanks : facts.ranks;
}

/// A message that is worth several channels gets the same number on each rail.
uint64_t spreadOverRails(const Facts &facts, uint64_t channels, bool isLong) {
  uint32_t rails = std::min(facts.network->rails, limits::kChannels);
  channels = std::clamp<uint64_t>(
      channels, 1, std::min(kMostNetworkChannels, scaleOf(facts).mostChannels));
  if (channels < rails)
    return isLong ? rails : channels;
  return channels / rails * rails;
}

/// What one peer's sends, or its receives, may take of the pool.
uint64_t transferShare(const NetworkFacts &network) {
  return (network.poolBytes - network.collectiveBytes()) / 2 /
         network.remoteRanks;
}

uint32_t limitChannels(const Facts &facts, uint64_t channels) {
  if (facts.throughHost)
    channels = std::min<uint64_t>(channels, kMostHostChannels);
  return std::clamp<uint64_t>(channels, 1, scaleOf(facts).mostChannels);
}

} // namespace

void Outline::include(const Plan &plan, std::span<const uint32_t> nodeOf,
                      uint32_t rank) {
  auto isRemote = [&](const LinkEnd &end) {
    return !nodeOf.empty() && nodeOf[end.peer] != nodeOf[rank];
  };
  auto raise = [](uint32_t &most, uint64_t value) {
    most = std::max<uint64_t>(most, value);
  };
  forwards |= plan.forwardsUpTo.has_value();
  raise(parts, plan.parts);
  raise(width, plan.width);
  raise(lanes, std::ranges::count_if(plan.lanes, [](const Lane &lane) {
          return !lane.steps.empty();
        }));
  for (Direction direction : {Direction::Receive, Direction::Send})
    raise(localLinks,
          std::ranges::count_if(plan.links, [&](const LinkEnd &end) {
            return end.direction == direction && !isRemote(end);
          }));
  raise(networkLinks, std::ranges::count_if(plan.links, isRemote));
  raise(scratchChunks, plan.scratchExtents.size());
  for (const Row &row : plan.rows)
    raise(operandsInRow, row.sources.count + row.destinations.count);
  for (const Lane &lane : plan.lanes)
    for (const Step &step : lane.steps)
      raise(rowsInStep, step.rows.count);
}

Status checkKernelLimits(const Outline &outline) {
  if (outline.operandsInRow > kernel::kMostOperands)
    return makeError(cccInvalidUsage, "a row has ", outline.operandsInRow,
                     " sources and destinations, and a GPU takes at most ",
                     kernel::kMostOperands);
  if (outline.rowsInStep > kernel::kMostRowsInStep)
    return makeError(cccInvalidUsage, "a step has ", outline.rowsInStep,
                     " rows, and a GPU takes at most ",
                     kernel::kMostRowsInStep);
  return {};
}

uint32_t Facts::mostChannels(const Outline &outline, Protocol protocol,
                             uint32_t slices) const {
  uint32_t spare = blocks - blocksForTransfers(*this);
  // Short messages come in two protocols, whose links add up.
  bool isShort = protocol == Protocol::LL || protocol == Protocol::LL128;
  uint64_t fitting =
      linkBytes / (isShort ? 16 : 4) /
      std::max<uint64_t>(bytesPerChannel(outline, protocol, slices), 1);
  uint64_t most = std::clamp<uint64_t>(spare / outline.lanes, 1,
                                       std::max<uint64_t>(fitting, 1));
  uint64_t channels = limitChannels(*this, most);
  if (!network || outline.networkLinks == 0)
    return channels;
  // More channels are not worth shorter slots.
  uint64_t roomy = network->collectiveBytes() / outline.networkLinks / kSlots /
                   outline.width / scaleOf(*this).shortestSlot;
  return std::min(most, spreadOverRails(*this, std::min(channels, roomy),
                                        /*isLong=*/true));
}

Status Facts::admit(const Outline &outline, const Tuning &tuning) const {
  if (tuning.protocol == Protocol::LL128 && !keepsLinesWhole)
    return makeError(cccInvalidUsage,
                     "the protocol is ll128, which is safe only between NVIDIA "
                     "GPUs whose paths keep 128-byte stores whole");
  if (outline.lanes * tuning.channels > blocks)
    return makeError(cccInvalidUsage, "it needs ",
                     counted(outline.lanes * tuning.channels, "block"), " for ",
                     counted(outline.lanes, "lane"), " on ",
                     counted(tuning.channels, "channel"), ", but only ", blocks,
                     " can be resident for each rank",
                     tuning.channels > 1 ? "; lower CCC_CHANNELS" : "");
  uint64_t bytes =
      linkBytesPerChannel(outline, tuning.protocol) * tuning.channels;
  if (bytes > linkBytes)
    return makeError(cccInvalidUsage, "its links need ", bytes, " bytes on ",
                     counted(tuning.channels, "channel"),
                     ", but each rank has set aside only ", linkBytes,
                     "; raise CCC_DEVICE_MEMORY",
                     tuning.channels > 1 ? " or lower CCC_CHANNELS" : "");
  return checkKernelLimits(outline);
}

uint32_t Facts::longestSlice(Protocol protocol, uint32_t width) const {
  auto with = [&](Protocol each) {
    return kernel::longestSlice(each, slotsFor(each, width, 1).bytes, width);
  };
  // Links between nodes are `simple`, whatever the others are.
  return network ? std::min(with(protocol), with(Protocol::Simple))
                 : with(protocol);
}

uint32_t Facts::channelsForTransfer(uint64_t bytes) const {
  // A group may send to every rank and receive from every rank.
  Slots slots = slotsFor(Protocol::Simple, 1, 1);
  uint64_t fitting =
      linkBytes / 8 / nodeRanksOf(*this) / slots.count / slots.bytes;
  uint64_t wanted = channelsToCarry(bytes, scaleOf(*this).perChannel);
  return std::bit_floor(limitChannels(
      *this, std::min<uint64_t>({wanted, fitting,
                                 blocksForTransfers(*this) / (2 * ranks),
                                 kMostTransferChannels})));
}

uint32_t Facts::channelsForRemoteTransfer(uint64_t bytes) const {
  const Scale &scale = scaleOf(*this);
  // A connection or two fill a rail. A group may use every peer both ways.
  uint64_t most = std::min<uint64_t>(
      {uint64_t{2} * network->rails, blocksForTransfers(*this) / (2 * ranks),
       transferShare(*network) / kLeastNetworkSlots / scale.shortestSlot});
  uint64_t wanted = std::min(channelsToCarry(bytes, scale.perChannel), most);
  return std::clamp<uint64_t>(
      most, 1, spreadOverRails(*this, wanted, bytes > scale.longestOnOneRail));
}

Slots Facts::slotsForRemoteTransfer() const {
  const Scale &scale = scaleOf(*this);
  uint64_t bytes =
      transferShare(*network) / channelsForRemoteTransfer(PTRDIFF_MAX);
  uint32_t count =
      bytes / kSlots < scale.shortestSlot ? kLeastNetworkSlots : kSlots;
  return {count, static_cast<uint32_t>(std::clamp<uint64_t>(
                     std::bit_floor(bytes / count), scale.shortestSlot / 4,
                     scale.longestSlot))};
}

Slots Facts::networkSlotsFor(const Outline &outline, uint32_t channels,
                             uint32_t depth, uint32_t longestSlice) const {
  using kernel::kLineBytes;
  uint64_t chunks =
      uint64_t{std::max(outline.networkLinks, 1U)} * channels * outline.width;
  uint64_t room = network->collectiveBytes() / chunks;
  uint32_t wanted = (longestSlice + kLineBytes - 1) / kLineBytes * kLineBytes;
  uint32_t count = std::bit_ceil(std::max(depth, kSlots));
  if (room / count < std::min(wanted, scaleOf(*this).shortestSlot))
    count = std::bit_ceil(std::max(depth, kLeastNetworkSlots));
  uint64_t stride =
      std::min<uint64_t>(wanted, room / count / kLineBytes * kLineBytes);
  return {count, static_cast<uint32_t>(stride * outline.width)};
}

uint64_t Facts::linkBytesPerChannel(const Outline &outline,
                                    Protocol protocol) const {
  Slots slots = slotsFor(protocol, outline.width, 1);
  return uint64_t{outline.localLinks} * slots.count * slots.bytes;
}

uint64_t Facts::bytesPerChannel(const Outline &outline, Protocol protocol,
                                uint32_t slices) const {
  return linkBytesPerChannel(outline, protocol) +
         uint64_t{outline.scratchChunks} * slices *
             slotsFor(protocol, outline.width, 1).bytes / outline.width;
}

Slots Facts::slotsFor(Protocol protocol, uint32_t width, uint32_t depth) const {
  const Scale &scale = scaleOf(*this);
  uint32_t count = std::bit_ceil(
      std::max(depth, protocol == Protocol::LL ? 2 * kSlots : kSlots));
  // Shapes share a link only if its slots are the same, so there are few sizes.
  uint32_t chunks = std::bit_ceil(width);
  // These two carry messages that are short in all, however many chunks they
  // have.
  if (protocol == Protocol::LL || protocol == Protocol::LL128)
    return {count,
            std::max(protocol == Protocol::LL ? scale.llSlot : scale.ll128Slot,
                     kernel::kLineBytes * chunks)};
  // So many channels from every peer take a quarter of the arena.
  uint32_t channels = throughHost ? kMostHostChannels : kLeastLongChannels;
  uint32_t bytes =
      std::clamp<uint64_t>(std::bit_floor(linkBytes / 4 / kSlots / channels /
                                          std::max(nodeRanksOf(*this), 8U)),
                           scale.shortestSlot, scale.longestSlot);
  return {count, std::max(bytes, scale.shortestSlot * chunks)};
}

} // namespace ccc
