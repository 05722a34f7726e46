#include "test/emulator/Kernels.h"

#include "format/kernel/Emulated.h"

#include <atomic>

using ccc::kernel::EmulatedThread;
using ccc::test::Cell;

#define KERNEL(name)                                                           \
  extern "C"                                                                   \
      [[gnu::visibility("default")]] const uint32_t name##_parameter_bytes =   \
          sizeof(Cell);                                                        \
  extern "C" [[gnu::visibility("default")]] void name(                         \
      [[maybe_unused]] const Cell *cell, EmulatedThread *self)

/// Appends a decimal digit, so the cell tells the order of launches.
KERNEL(append) {
  if (self->thread == 0)
    *cell->at = *cell->at * 10 + cell->value;
}

// These two order nothing, so that only the driver does.
KERNEL(post) {
  if (self->thread == 0)
    std::atomic_ref(*cell->at).store(cell->value, std::memory_order_relaxed);
}
KERNEL(await) {
  while (self->any(self, std::atomic_ref(*cell->at).load(
                             std::memory_order_relaxed) != cell->value))
    self->pause(self);
}

KERNEL(width) {
  if (self->thread == 0)
    *cell->at = self->warpSize;
}

KERNEL(stuck) { (self->thread == 0 ? self->syncWarp : self->syncBlock)(self); }
