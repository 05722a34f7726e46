#include "runtime/network/verbs/RegionCache.h"

#include "runtime/base/Mapping.h"

#include <algorithm>
#include <bit>

namespace ccc::net::verbs {

static AddressRange rangeOf(std::span<const std::byte> memory) {
  auto begin = reinterpret_cast<uintptr_t>(memory.data());
  return {begin, begin + memory.size()};
}

Status RegionCache::adopt(std::span<std::byte> memory) {
  AddressRange range = rangeOf(memory);
  if (memory.empty())
    return {};
  AddressRange pages{range.begin / pageBytes() * pageBytes(),
                     roundUpToPages(range.end)};
  if (range.end < range.begin || pages.end < range.end)
    return makeError(cccInvalidArgument, "it runs past the last address");

  auto known = std::ranges::find_if(entries, [&](Entry &entry) {
    return entry.watch->pages.holds(pages) && entry.watch->isIntact();
  });
  if (known != entries.end())
    entries.splice(entries.begin(), entries, known);
  else if (Status added = add(pages); !added)
    return added;
  entries.front().adoptions.push_back(range);
  return {};
}

Status RegionCache::add(AddressRange pages) {
  entries.remove_if([](Entry &entry) { return entry.watch->isSpoilt(); });
  auto fits = [&] {
    uint64_t bytes = 0;
    for (const Entry &entry : entries)
      bytes += entry.watch->pages.bytes();
    return entries.size() < limits.regions &&
           pages.bytes() <= limits.bytes - bytes;
  };
  if (!fits() && !(shrink() && fits()))
    return makeError(cccSystemError,
                     entries.size() < limits.regions
                         ? "too little memory may be locked (see ulimit -l)"
                         : "too many buffers are registered");

  // The watch comes first, so that no change falls between the two.
  Result<std::unique_ptr<PageWatch>> watch = PageWatch::start(pages);
  if (!watch)
    return tl::unexpected(watch.error());
  std::span memory(std::bit_cast<std::byte *>(pages.begin), pages.bytes());
  Result<std::unique_ptr<Region>> region = pin(memory);
  if (!region && shrink())
    region = pin(memory);
  if (!region)
    return tl::unexpected(region.error());
  entries.push_front(
      {std::move(*watch), std::move(*region), isAnonymous(pages)});
  return {};
}

void RegionCache::disown(std::span<std::byte> memory) {
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    auto adoption = std::ranges::find(entry->adoptions, rangeOf(memory));
    if (adoption == entry->adoptions.end())
      continue;
    entry->adoptions.erase(adoption);
    if (entry->adoptions.empty() &&
        (!entry->mayIdle || entry->watch->isSpoilt()))
      entries.erase(entry);
    else
      entries.splice(entries.begin(), entries, entry);
    trim(limits.idleRegions, limits.idleBytes);
    return;
  }
}

const Region *RegionCache::find(std::span<const std::byte> memory) const {
  AddressRange range = rangeOf(memory);
  for (const Entry &entry : entries)
    for (const AddressRange &adoption : entry.adoptions)
      if (adoption.holds(range) && entry.watch->isIntact())
        return entry.region.get();
  return nullptr;
}

bool RegionCache::trim(size_t regions, uint64_t bytes) {
  auto isSurplus = [&](const Entry &entry) {
    if (!entry.adoptions.empty())
      return false;
    if (regions == 0 || entry.watch->pages.bytes() > bytes)
      return true;
    --regions;
    bytes -= entry.watch->pages.bytes();
    return false;
  };
  return entries.remove_if(isSurplus) > 0;
}

} // namespace ccc::net::verbs
