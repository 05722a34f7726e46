#include "runtime/transport/LinkTable.h"

namespace ccc {

Result<SharedLink *> LinkTable::connect(const LinkEnd &end, uint32_t channel,
                                        uint32_t depth) {
  bool sends = end.direction == Direction::Send;
  uint64_t sender = sends ? rank() : end.peer;
  uint64_t receiver = sends ? end.peer : rank();
  uint32_t slots = SharedLink::slotsFor(depth);
  RegionKey key = {kLinkRegion, sender << 32 | receiver,
                   uint64_t{slots} << 40 | uint64_t{channel} << 24 |
                       uint64_t{end.port} << 8 |
                       static_cast<uint64_t>(end.protocol)};
  if (auto known = links.find(key); known != links.end())
    return &known->second;

  auto region = job.attach(key, SharedLink::regionBytes(end.protocol, slots));
  if (!region)
    return makeError(region.error().code, "cannot connect to ",
                     job.describe(end.peer), ": ", region.error().message);
  return &links
              .try_emplace(key, end, region->data(), slots,
                           job.doorbell(end.peer))
              .first->second;
}

} // namespace ccc
