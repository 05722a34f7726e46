#include "runtime/gpu/DeviceLinks.h"

#include "format/Limits.h"
#include "runtime/bootstrap/Job.h"

#include <array>
#include <bit>

namespace ccc {
namespace {

/// Where a link's parts are, as offsets in arenas.
struct Placement {
  enum State : uint32_t { kFree, kClaimed, kPlaced };

  std::atomic<uint32_t> state;
  /// The payloads, then the headers.
  uint64_t slots;
  uint64_t credit;
  /// In the device arena of the end with this Direction.
  std::array<uint64_t, 2> counts;
};

struct Ends {
  /// The receiver's and the sender's, or the relay's.
  const Arena &slots, &credit;
  std::array<const Arena *, 2> counts;
};

Ends endsOf(const Fabric &fabric, const LinkEnd &end) {
  const Peer &own = fabric.peer(fabric.job().rank());
  const Peer &other = fabric.peer(end.peer);
  const Peer &sender = end.direction == Direction::Send ? own : other;
  const Peer &receiver = end.direction == Direction::Send ? other : own;
  std::array counts{&sender.deviceArena, &receiver.deviceArena};
  uint32_t holder = other.holders[static_cast<size_t>(end.direction)];
  if (holder == kNone)
    return {receiver.hostArena, sender.hostArena, counts};
  const Arena &held = fabric.peer(holder).deviceArena;
  return {held, &held == counts[1] ? sender.deviceArena : held, counts};
}

uint64_t payloadBytes(Slots slots) {
  return uint64_t{slots.count} * slots.bytes;
}

Status place(const Fabric &fabric, const Ends &ends, Slots slots,
             Placement &placement) {
  Status status;
  auto carve = [&](const Arena &arena, uint64_t bytes) -> uint64_t {
    Result<uint64_t> offset = fabric.carve(arena, bytes);
    if (!offset)
      status = tl::unexpected(offset.error());
    return offset.value_or(0);
  };
  placement.slots =
      carve(ends.slots,
            payloadBytes(slots) + uint64_t{slots.count} * kernel::kHeaderBytes);
  placement.credit = carve(ends.credit, sizeof(uint64_t));
  placement.counts = {carve(*ends.counts[0], sizeof(uint64_t)),
                      carve(*ends.counts[1], sizeof(uint64_t))};
  if (!status)
    return status;
  // Release: pairs with the load in `await`.
  placement.state.store(Placement::kPlaced, std::memory_order_release);
  return status;
}

/// The other end is a few instructions from placing it, or the job fails.
Status await(Job &job, const Placement &placement) {
  Backoff backoff = job.makeBackoff();
  // Acquire: pairs with the store in `place`.
  while (placement.state.load(std::memory_order_acquire) != Placement::kPlaced)
    if (backoff.pause() && job.failed())
      return tl::unexpected(job.failure());
  return {};
}

} // namespace

Result<kernel::Link> connect(Fabric &fabric, const LinkEnd &end,
                             uint32_t channel, Slots slots) {
  Job &job = fabric.job();
  Ends ends = endsOf(fabric, end);
  // These two differ only in what a header may say, so they share their memory.
  Protocol layout =
      end.protocol == Protocol::Direct ? Protocol::Simple : end.protocol;
  RegionKey key = {
      kDeviceLinkRegion,
      uint64_t{ends.counts[0]->owner} << 32 | ends.counts[1]->owner,
      uint64_t{slots.bytes} << 32 |
          static_cast<uint64_t>(std::countr_zero(slots.count)) << 24 |
          uint64_t{end.port} << 8 | static_cast<uint64_t>(layout)};
  auto region = job.attach(key, limits::kChannels * sizeof(Placement));
  if (!region)
    return tl::unexpected(region.error());
  Placement &placement = reinterpret_cast<Placement *>(region->data())[channel];

  uint32_t state = Placement::kFree;
  // Relaxed: it only elects the end that places the link.
  Status status = placement.state.compare_exchange_strong(
                      state, Placement::kClaimed, std::memory_order_relaxed)
                      ? place(fabric, ends, slots, placement)
                      : await(job, placement);
  if (!status)
    return tl::unexpected(status.error());
  Address payloads = ends.slots.address + placement.slots;
  auto side = static_cast<size_t>(end.direction);
  return kernel::Link{.headers = payloads + payloadBytes(slots),
                      .payloads = payloads,
                      .credit = ends.credit.address + placement.credit,
                      .count =
                          ends.counts[side]->address + placement.counts[side],
                      .slotBytes = slots.bytes,
                      .slots = slots.count,
                      .protocol = static_cast<uint32_t>(end.protocol),
                      .peer = end.peer};
}

} // namespace ccc
