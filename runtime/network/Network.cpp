#include "runtime/network/Network.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/Job.h"

#include <algorithm>
#include <bit>

namespace ccc::net {

Network::Network(Job &job, ChosenTransport chosen, RailFinder railTo,
                 uint32_t longestMessage, const Settings &settings)
    : job(job), chosen(std::move(chosen)), railTo(std::move(railTo)),
      buffers(transport(), longestMessage,
              uint64_t{settings.network.poolMebibytes} << 20),
      timeout(settings.timeout), firstFlag(settings.firstFlag),
      hasNeighbours(std::ranges::count(job.nodeOf(), job.nodeOf()[job.rank()]) >
                    1) {}

NetLink &Network::connect(uint32_t peer, uint32_t channel, uint16_t port,
                          uint8_t variant, uint32_t depth) {
  uint64_t key = uint64_t{channel} << 24 | uint64_t{port} << 8 | variant;
  auto link = links.find({peer, key});
  if (link == links.end()) {
    events.reserve(2 * std::bit_floor(links.size() + 1));
    link = links
               .try_emplace(
                   {peer, key},
                   Line(job, transport(), peer, key, {railTo(peer, channel)}),
                   transport(), buffers, firstFlag)
               .first;
  }
  link->second.provideSlots(depth);
  return link->second;
}

bool Network::sleep(Doorbell &doorbell, std::chrono::nanoseconds limit) {
  // One system call cannot wait for both a futex and a descriptor. The limit
  // grows with the wait, and so does the delay that may be added to it.
  constexpr std::chrono::milliseconds kLongestUnwatched{1};
  bool watchesAll = !hasNeighbours;
  events.clear();
  for (auto &[key, link] : links) {
    if (!link.isSending() && !link.isReceiving())
      continue;
    events.push_back(link.awaited());
    watchesAll &= events.back().fd >= 0;
  }
  if (events.empty())
    return doorbell.sleep(limit);
  if (!watchesAll)
    limit = std::clamp<std::chrono::nanoseconds>(kLongestUnwatched, limit / 4,
                                                 limit);
  timespec time = toTimespec(limit);
  return ppoll(events.data(), events.size(), &time, nullptr) > 0;
}

} // namespace ccc::net
