#include "runtime/bootstrap/Lifeline.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

namespace ccc {

bool Lifeline::isCut() const {
  // Acquire pairs with the kernel's exchange, made as the holder ends.
  return (holder.load(std::memory_order_acquire) & FUTEX_OWNER_DIED) != 0;
}

// The kernel may walk the list at any moment. So each change is one store, and
// its release keeps the entry's own fields ahead of it for that walk.

bool LifelineHolder::bindToThisThread() {
  static_assert(sizeof(Head) == sizeof(robust_list_head));
  static_assert(offsetof(Lifeline, next) == 0);
  thread = static_cast<uint32_t>(syscall(SYS_gettid));
  head.futexOffset = offsetof(Lifeline, holder);
  head.next.store(&head, std::memory_order_release);
  return syscall(SYS_set_robust_list, &head, sizeof(head)) == 0;
}

void LifelineHolder::hold(Lifeline &lifeline) {
  held.push_back(&lifeline);
  lifeline.holder.store(thread, std::memory_order_relaxed);
  lifeline.next.store(head.next.load(std::memory_order_relaxed),
                      std::memory_order_relaxed);
  head.next.store(&lifeline, std::memory_order_release);
}

void LifelineHolder::release(Lifeline &lifeline) {
  auto newer = held.erase(std::ranges::find(held, &lifeline));
  std::atomic<void *> &link = newer == held.end() ? head.next : (*newer)->next;
  link.store(lifeline.next.load(std::memory_order_relaxed),
             std::memory_order_release);
}

} // namespace ccc
