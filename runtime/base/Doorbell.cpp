#include "runtime/base/Doorbell.h"

#include "runtime/base/System.h"

namespace ccc {

void Doorbell::wake() {
  // Release pairs with the acquire in announceSleep: an owner that announces
  // after this sees what was published in its last poll.
  if (state.exchange(kAwake, std::memory_order_release) == kAsleep)
    futexWakeAll(state);
}

void Doorbell::announceSleep() {
  // Acquire pairs with wake. Sequential consistency also keeps the owner's last
  // poll behind the announcement.
  state.exchange(kAsleep, std::memory_order_seq_cst);
}

bool Doorbell::sleep(std::chrono::nanoseconds limit) {
  futexWait(state, kAsleep, limit);
  // Relaxed: the answer only sizes the next sleep.
  return state.load(std::memory_order_relaxed) == kAwake;
}

} // namespace ccc
