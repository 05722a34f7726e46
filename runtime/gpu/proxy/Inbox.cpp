#include "runtime/gpu/proxy/Inbox.h"

#include "runtime/base/System.h"

#include <sys/eventfd.h>

#include <new>
#include <utility>

namespace ccc::proxy {

/// A program that waits for its stream now and then never needs more.
static constexpr size_t kReadyOrders = 64;

Result<std::shared_ptr<Inbox>> Inbox::create() {
  FileDescriptor bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!bell)
    return makeSystemError("cannot create an eventfd for the proxy");
  auto inbox = std::make_shared<Inbox>(std::move(bell));
  inbox->spare.resize(kReadyOrders, Orders{.calls = {Call{}}});
  return inbox;
}

void Inbox::copyTo(Batch &batch, const Orders &orders) {
  if (spare.empty())
    spare.emplace_back();
  spare.front() = orders;
  batch.splice(batch.end(), spare, spare.begin());
}

void Inbox::announce() {
  // Relaxed: see `hasNews`.
  changed.store(true, std::memory_order_relaxed);
  if (isAsleep && !std::exchange(hasRung, true))
    eventfd_write(bell.get(), 1);
}

void Inbox::post(const Orders &orders) noexcept {
  std::lock_guard lock(mutex);
  if (news.isClosed)
    return;
  try {
    copyTo(posted, orders);
  } catch (const std::bad_alloc &) {
    news.lostOrders = true;
  }
  announce();
}

void Inbox::hold(const Orders &orders) {
  std::lock_guard lock(mutex);
  copyTo(held, orders);
}

void Inbox::releaseOldest() noexcept {
  std::lock_guard lock(mutex);
  posted.splice(posted.end(), held, held.begin());
  announce();
}

bool Inbox::holdsAny() {
  std::lock_guard lock(mutex);
  return !held.empty();
}

void Inbox::flush() {
  std::unique_lock lock(mutex);
  uint64_t ticket = ++news.flushes;
  announce();
  flushProgress.wait(lock, [&] { return flushed >= ticket || news.isClosed; });
}

void Inbox::close() {
  std::lock_guard lock(mutex);
  news.isClosed = true;
  announce();
  flushProgress.notify_all();
}

Inbox::News Inbox::collect(Batch &batch) {
  std::lock_guard lock(mutex);
  // Relaxed: see `hasNews`.
  changed.store(false, std::memory_order_relaxed);
  batch.splice(batch.end(), posted);
  return news;
}

void Inbox::recycle(Batch &batch) {
  std::lock_guard lock(mutex);
  spare.splice(spare.begin(), batch);
}

void Inbox::noteFlushed(uint64_t flushes) {
  std::lock_guard lock(mutex);
  flushed = flushes;
  flushProgress.notify_all();
}

bool Inbox::beginSleep() {
  std::lock_guard lock(mutex);
  return isAsleep = !hasNews();
}

void Inbox::endSleep() {
  std::lock_guard lock(mutex);
  isAsleep = false;
  eventfd_t rings = 0;
  if (std::exchange(hasRung, false))
    eventfd_read(bell.get(), &rings);
}

} // namespace ccc::proxy
