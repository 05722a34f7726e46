// A stack and the registers that were saved on it. Switching makes no system
// call, and gives TSan no order.

#ifndef CCC_EMULATOR_ENGINE_FIBER_H
#define CCC_EMULATOR_ENGINE_FIBER_H

#include <cstddef>
#include <span>

namespace ccc::emulator {

class Fiber {
public:
  /// It must never return.
  using Entry = void (*)(void *argument);

  Fiber() = default;
  Fiber(const Fiber &) = delete;
  ~Fiber();

  /// Makes this stand for the calling thread's own stack.
  void adoptThread();
  /// The next switch to this fiber calls `entry`. Whatever it was running
  /// before must have left no instrumented frame behind.
  void prepare(std::span<std::byte> memory, Entry entry, void *argument);
  bool hasOverflowed() const;

  /// This must be the running fiber. Returns when another switches to it.
  void switchTo(Fiber &next);
  /// Has TSan release `address` as if this fiber, which is not running, did.
  void release(void *address);

private:
  static void begin(Fiber *self);
  void arrive();

  void *stackPointer = nullptr;
  std::span<const std::byte> stack;
  Entry entry = nullptr;
  void *argument = nullptr;
  // The sanitizers' state.
  [[maybe_unused]] void *tsanFiber = nullptr;
  [[maybe_unused]] void *fakeStack = nullptr;
  [[maybe_unused]] Fiber *previous = nullptr;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_ENGINE_FIBER_H
