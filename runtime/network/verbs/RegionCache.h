// The registrations of the application's memory. One outlives its adoption, in
// case the memory is adopted again, and none is used once its pages have
// changed. Memory that cannot be watched for that is never registered.

#ifndef CCC_RUNTIME_NETWORK_VERBS_REGIONCACHE_H
#define CCC_RUNTIME_NETWORK_VERBS_REGIONCACHE_H

#include "runtime/network/Transport.h"
#include "runtime/network/verbs/PageWatch.h"

#include <functional>
#include <list>
#include <vector>

namespace ccc::net::verbs {

class RegionCache {
public:
  using Pin =
      std::function<Result<std::unique_ptr<Region>>(std::span<std::byte>)>;
  struct Limits {
    size_t regions = 1024;
    uint64_t bytes = UINT64_MAX;
    /// Of those, the ones that nobody has adopted now.
    size_t idleRegions = 64;
    uint64_t idleBytes = uint64_t{1} << 30;
  };

  RegionCache(Pin pin, Limits limits) : pin(std::move(pin)), limits(limits) {}

  // As in Transport. The error says why the memory will not be found.
  Status adopt(std::span<std::byte> memory);
  void disown(std::span<std::byte> memory);
  const Region *find(std::span<const std::byte> memory) const;

  /// Gives up the idle registrations. Returns whether there were any.
  bool shrink() { return trim(0, 0); }

private:
  struct Entry {
    std::unique_ptr<PageWatch> watch;
    std::unique_ptr<Region> region;
    bool mayIdle = false;
    std::vector<AddressRange> adoptions;
  };

  Status add(AddressRange pages);
  /// Drops idle entries until at most so many remain. Returns whether it did.
  bool trim(size_t regions, uint64_t bytes);

  Pin pin;
  Limits limits;
  /// The most recently used first.
  std::list<Entry> entries;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_REGIONCACHE_H
