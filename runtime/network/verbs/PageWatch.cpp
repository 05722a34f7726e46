#include "runtime/network/verbs/PageWatch.h"

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/Mapping.h"
#include "runtime/base/QuietThread.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <mutex>

namespace ccc::net::verbs {

/// It lasts as long as the process. A forked child keeps the descriptor open,
/// so closing it would not stop the events, and munmap would wait for ever.
class PageWatch::Monitor {
public:
  Status add(PageWatch &watch);
  void remove(PageWatch &watch);
  /// If true, all changes that were made before the call are in the watches.
  bool catchUp();

private:
  Status start();
  void run();
  void record(const uffd_msg &message);
  bool subscribe(AddressRange pages) const;
  void unsubscribeUnwatched(AddressRange pages) const;
  bool isKernelQuiet() const;

  const pid_t owner = getpid();
  std::once_flag startOnce;
  Status started;
  FileDescriptor events;
  /// A page of its own, to ask the kernel about.
  Mapping probe;
  AddressRange probePage;
  /// Its holder must not allocate or free, which could unmap watched memory.
  std::mutex mutex;
  PageWatch *watches = nullptr;
  /// While the thread holds `mutex` and may have an event in hand.
  std::atomic<bool> isReading{false};
};

Status PageWatch::Monitor::start() {
  // The first needs no privilege, but Linux 5.11.
  for (int scope : {UFFD_USER_MODE_ONLY, 0})
    if (!events)
      events.reset(static_cast<int>(
          syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | scope)));
  uffdio_api wanted{.api = UFFD_API,
                    .features = UFFD_FEATURE_EVENT_UNMAP |
                                UFFD_FEATURE_EVENT_REMOVE |
                                UFFD_FEATURE_EVENT_REMAP};
  if (!events || ioctl(events.get(), UFFDIO_API, &wanted) != 0)
    return makeSystemError("userfaultfd is not available");
  Result<Mapping> page = Mapping::anonymous(pageBytes());
  if (!page)
    return tl::unexpected(page.error());
  probe = std::move(*page);
  probePage.begin = reinterpret_cast<uintptr_t>(probe.bytes().data());
  probePage.end = probePage.begin + pageBytes();
  if (!subscribe(probePage))
    return makeSystemError("userfaultfd has no write-protect mode");

  pthread_t thread{};
  if (int error = startQuietThread<&Monitor::run>(thread, *this))
    return makeError(cccSystemError,
                     "cannot start a thread: ", describeErrno(error));
  pthread_detach(thread);
  return {};
}

void PageWatch::Monitor::run() {
  pthread_setname_np(pthread_self(), "ccc-pages");
  pollfd source{events.get(), POLLIN, 0};
  // It ends only if the application closes the descriptor.
  while (poll(&source, 1, -1) < 0 || source.revents == POLLIN) {
    std::lock_guard lock(mutex);
    // Sequentially consistent, with the load in `catchUp`: it must show before
    // the read lets the unmapping call return.
    isReading.store(true);
    uffd_msg message{};
    if (read(events.get(), &message, sizeof message) == sizeof message)
      record(message);
    // The release pairs with that load too, and publishes the watches.
    isReading.store(false, std::memory_order_release);
  }
}

void PageWatch::Monitor::record(const uffd_msg &message) {
  AddressRange gone{message.arg.remove.start, message.arg.remove.end};
  if (message.event == UFFD_EVENT_REMAP)
    gone = {message.arg.remap.from,
            message.arg.remap.from + message.arg.remap.len};
  for (PageWatch *watch = watches; watch; watch = watch->next) {
    if (!watch->pages.overlaps(gone))
      continue;
    watch->changed.store(true, std::memory_order_relaxed);
    watch->wasUnmapped |= message.event != UFFD_EVENT_REMOVE;
  }
}

bool PageWatch::Monitor::subscribe(AddressRange pages) const {
  uffdio_register request{.range = {pages.begin, pages.bytes()},
                          .mode = UFFDIO_REGISTER_MODE_WP};
  return ioctl(events.get(), UFFDIO_REGISTER, &request) == 0;
}

void PageWatch::Monitor::unsubscribeUnwatched(AddressRange pages) const {
  while (pages.begin < pages.end) {
    uintptr_t watchedTo = pages.begin;
    uintptr_t unwatchedTo = pages.end;
    for (const PageWatch *watch = watches; watch; watch = watch->next) {
      if (watch->pages.begin <= pages.begin)
        watchedTo = std::max(watchedTo, watch->pages.end);
      else
        unwatchedTo = std::min(unwatchedTo, watch->pages.begin);
    }
    if (watchedTo == pages.begin) {
      uffdio_range range{pages.begin, unwatchedTo - pages.begin};
      ioctl(events.get(), UFFDIO_UNREGISTER, &range);
      watchedTo = unwatchedTo;
    }
    pages.begin = watchedTo;
  }
}

/// One thread can map an address again while another's munmap has yet to post
/// its event. The kernel refuses to change protections for all of that time.
bool PageWatch::Monitor::isKernelQuiet() const {
  uffdio_writeprotect request{.range = {probePage.begin, probePage.bytes()},
                              .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
  return ioctl(events.get(), UFFDIO_WRITEPROTECT, &request) == 0;
}

bool PageWatch::Monitor::catchUp() {
  constexpr int kTries = 100;
  if (getpid() != owner)
    return false;
  for (int tries = 1; !isKernelQuiet(); ++tries) {
    if (tries == kTries)
      return false;
    sched_yield();
  }
  // Pairs with both stores in `run`.
  if (isReading.load()) {
    std::lock_guard awaitRecord(mutex);
  }
  return true;
}

Status PageWatch::Monitor::add(PageWatch &watch) {
  std::call_once(startOnce, [this] { started = start(); });
  if (!started)
    return started;
  // Or an event for what was here before would count against it.
  catchUp();
  std::unique_lock lock(mutex);
  if (!subscribe(watch.pages)) {
    lock.unlock();
    return makeSystemError("userfaultfd cannot watch it");
  }
  watch.next = std::exchange(watches, &watch);
  return {};
}

void PageWatch::Monitor::remove(PageWatch &watch) {
  if (getpid() != owner)
    return;
  std::lock_guard lock(mutex);
  PageWatch **link = &watches;
  while (*link && *link != &watch)
    link = &(*link)->next;
  if (!*link)
    return;
  *link = watch.next;
  // What is mapped there now may be another userfaultfd's.
  if (!watch.wasUnmapped)
    unsubscribeUnwatched(watch.pages);
}

Result<std::unique_ptr<PageWatch>> PageWatch::start(AddressRange pages) {
  std::unique_ptr<PageWatch> watch(new PageWatch(perProcess<Monitor>(), pages));
  if (Status added = watch->monitor.add(*watch); !added)
    return tl::unexpected(added.error());
  return watch;
}

PageWatch::~PageWatch() { monitor.remove(*this); }

bool PageWatch::isIntact() const { return monitor.catchUp() && !isSpoilt(); }

bool isAnonymous(AddressRange pages) {
  // "7f10-7f20 rw-p 00000000 00:00 0 [heap]", in order of address.
  std::ifstream maps("/proc/self/maps");
  maps.imbue(std::locale::classic());
  AddressRange area;
  char dash = 0;
  std::string skipped;
  uint64_t inode = 0;
  while (maps >> std::hex >> area.begin >> dash >> area.end >> skipped >>
         skipped >> skipped >> std::dec >> inode) {
    if (area.overlaps(pages) && inode != 0)
      return false;
    if (area.end >= pages.end)
      return true;
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return false;
}

} // namespace ccc::net::verbs
