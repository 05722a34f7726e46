#include "runtime/transport/LinkTable.h"

#include "runtime/geography/Geography.h"
#include "runtime/network/Network.h"

#include <algorithm>

namespace ccc {

static LinkEnd facing(Direction direction, LinkEnd end) {
  end.direction = direction;
  return end;
}

LinkTable::Pair::Pair(LinkEnd end, std::byte *region, uint32_t slots, Job &job)
    : send(facing(Direction::Send, end), job.rank(), region, slots,
           job.doorbell(end.peer), nullptr),
      receive(facing(Direction::Receive, end), job.rank(), region, slots,
              job.doorbell(end.peer), &send) {}

LinkTable::LinkTable(Job &job, uint32_t firstFlag)
    : job(job), firstFlag(firstFlag) {}
LinkTable::~LinkTable() = default;

void LinkTable::openNetwork(net::ChosenTransport chosen,
                            const Geography &geography,
                            const Settings &settings) {
  auto railTo = [&geography](uint32_t peer, uint32_t channel) {
    return geography.railTo(peer, channel, /*onDevice=*/false);
  };
  ownNetwork = std::make_unique<net::Network>(
      job, std::move(chosen), railTo, capacity(Protocol::Simple), settings);
  networkAsSleeper = ownNetwork.get();
}

uint64_t LinkTable::capacity(Protocol protocol) const {
  return hostSlotBytes(protocol, areAllRemote());
}

Result<std::byte *> LinkTable::attachFanOuts(const LinkEnd &end) {
  if (job.seats() <= 2 || end.protocol != Protocol::Simple ||
      end.port == kTransferPort)
    return nullptr;
  auto attach = [&](uint32_t owner) {
    return job.attach({kFanOutRegion, owner}, FanOut::kRegionBytes)
        .map([](std::span<std::byte> region) { return region.data(); });
  };
  return attach(rank()).and_then([&](std::byte *own) {
    ownFanOut.open(own);
    return attach(end.peer);
  });
}

Result<SharedLink *> LinkTable::connect(const LinkEnd &end, uint32_t channel,
                                        uint32_t depth) {
  uint32_t slots = SharedLink::slotsFor(depth);
  RegionKey key = {
      kLinkRegion,
      uint64_t{std::min(rank(), end.peer)} << 32 | std::max(rank(), end.peer),
      uint64_t{slots} << 40 | uint64_t{channel} << 24 |
          uint64_t{end.port} << 8 | static_cast<uint64_t>(end.protocol)};
  auto pair = pairs.find(key);
  if (pair == pairs.end()) {
    auto region = job.attach(key, SharedLink::regionBytes(end.protocol, slots));
    auto fanOut = region.and_then([&](auto) { return attachFanOuts(end); });
    if (!fanOut)
      return makeError(fanOut.error().code, "cannot connect to ",
                       job.describe(end.peer), ": ", fanOut.error().message);
    pair = pairs.try_emplace(key, end, region->data(), slots, job).first;
    pair->second.send.countFrom(firstFlag);
    pair->second.receive.countFrom(firstFlag);
    pair->second.receive.seeFanOut(*fanOut);
  }
  return end.direction == Direction::Send ? &pair->second.send
                                          : &pair->second.receive;
}

} // namespace ccc
