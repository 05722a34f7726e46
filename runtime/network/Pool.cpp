#include "runtime/network/Pool.h"

#include "runtime/base/Log.h"

#include <algorithm>

namespace ccc::net {

/// Any number of sends and receives get by on three: one that is taken early,
/// one for the sends and one for the receives. More keep the network busy.
static constexpr uint64_t kLeastSpare = 3, kMostSpare = 16;

Status Pool::provide(uint64_t count) {
  uint64_t limit = limitBytes / bytesEach;
  if (count + kLeastSpare > limit)
    return makeError(cccInvalidUsage, "its network links need ",
                     count + kLeastSpare, " buffers of ", bytesEach,
                     " bytes, and the pool has room for ", limit,
                     "; raise CCC_NET_POOL, or use a schedule with a window");
  uint64_t wanted = std::min(limit, count + kMostSpare);
  spare = std::min(size ? spare : kMostSpare, wanted - count);
  kept = std::max<size_t>(spare / 4, 1);
  if (wanted <= size)
    return {};

  Result<Mapping> memory = Mapping::anonymous((wanted - size) * bytesEach);
  if (!memory)
    return tl::unexpected(memory.error());
  auto region = transport.enrol(memory->bytes());
  if (!region)
    return tl::unexpected(region.error());
  free.reserve(wanted);
  const Slab &slab =
      slabs.emplace_back(Slab{std::move(*memory), std::move(*region)});
  for (std::byte *data = slab.memory.bytes().data(); size < wanted;
       ++size, data += bytesEach)
    free.insert(free.begin(), {data, slab.region.get()});
  log(LogLevel::Debug, "the network's pool has ", size * bytesEach, " bytes");
  return {};
}

} // namespace ccc::net
