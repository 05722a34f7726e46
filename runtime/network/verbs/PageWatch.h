// Learns when an address range stops naming the pages that it did: munmap,
// mmap over it, mremap, madvise and brk all show, whoever calls them.
//
// It uses a userfaultfd in write-protect mode and protects nothing, so no page
// fault ever waits for it. A call that unmaps watched memory waits until a
// thread of the process has read the event, and that thread waits for nothing
// that the application can hold. Any thread may use a watch.

#ifndef CCC_RUNTIME_NETWORK_VERBS_PAGEWATCH_H
#define CCC_RUNTIME_NETWORK_VERBS_PAGEWATCH_H

#include "runtime/base/Error.h"

#include <atomic>
#include <cstdint>
#include <memory>

namespace ccc::net::verbs {

/// From `begin` up to `end`.
struct AddressRange {
  bool holds(const AddressRange &other) const {
    return begin <= other.begin && other.end <= end;
  }
  bool overlaps(const AddressRange &other) const {
    return begin < other.end && other.begin < end;
  }
  uint64_t bytes() const { return end - begin; }
  bool operator==(const AddressRange &) const = default;

  uintptr_t begin = 0;
  uintptr_t end = 0;
};

class PageWatch {
public:
  /// `pages` are whole. The error says why they cannot be watched.
  static Result<std::unique_ptr<PageWatch>> start(AddressRange pages);
  PageWatch(const PageWatch &) = delete;
  PageWatch &operator=(const PageWatch &) = delete;
  ~PageWatch();

  /// True only if the pages are still those that it started with.
  bool isIntact() const;
  /// True only if they are not. It needs no system call.
  bool isSpoilt() const { return changed.load(std::memory_order_relaxed); }

  const AddressRange pages;

private:
  class Monitor;
  PageWatch(Monitor &monitor, AddressRange pages)
      : pages(pages), monitor(monitor) {}

  Monitor &monitor;
  /// The monitor's mutex guards these two.
  PageWatch *next = nullptr;
  bool wasUnmapped = false;
  /// Relaxed throughout: Monitor::catchUp orders it where that matters.
  std::atomic<bool> changed{false};
};

/// Whether no file lies behind any of these pages. A file's can also be dropped
/// through a descriptor, or by another process, which no watch sees.
bool isAnonymous(AddressRange pages);

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_PAGEWATCH_H
