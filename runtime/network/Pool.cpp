#include "runtime/network/Pool.h"

#include "runtime/base/Log.h"

#include <algorithm>

namespace ccc::net {

/// Sends and receives hold a buffer only while its bytes move, so one is enough
/// for any number of them. More keep the network busy.
static constexpr uint64_t kMostSpare = 16;

Status Pool::provide(uint64_t count) {
  uint64_t limit = limitBytes / bytesEach;
  if (count >= limit)
    return makeError(cccInvalidUsage, "its network links need ",
                     counted(count + 1, "buffer"), " of ", bytesEach,
                     " bytes, and the pool has room for ", limit,
                     "; raise CCC_NET_POOL, or use a schedule with a window");
  uint64_t wanted = std::min(limit, count + kMostSpare);
  spare = std::min(size ? spare : kMostSpare, wanted - count);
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
