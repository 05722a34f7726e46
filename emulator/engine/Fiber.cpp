#include "emulator/engine/Fiber.h"

#include "emulator/engine/Sanitizers.h"

#ifdef CCC_EMULATOR_ASAN
#include <sanitizer/asan_interface.h>
#endif

#include <cstdint>
#include <cstring>
#include <new>

#ifndef __x86_64__
#error "The emulator switches stacks only on x86-64."
#endif

extern "C" {
void cccSwitchStacks(void **save, void *load);
void cccEnterFiber();
}

// Kernels leave the floating-point modes alone, so those are not saved.
asm(R"(
  .pushsection .text
  .p2align 4
  .type cccSwitchStacks, @function
cccSwitchStacks:
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  ret
  .size cccSwitchStacks, . - cccSwitchStacks

  .type cccEnterFiber, @function
cccEnterFiber:
  .cfi_startproc
  .cfi_undefined %rip
  movq %r12, %rdi
  callq *%rbx
  ud2
  .cfi_endproc
  .size cccEnterFiber, . - cccEnterFiber
  .popsection
)");

namespace ccc::emulator {
namespace {

/// What cccSwitchStacks pops. It leaves the stack aligned for a call.
struct FirstFrame {
  void *r15 = nullptr;
  void *r14 = nullptr;
  void *r13 = nullptr;
  Fiber *r12 = nullptr;
  void (*rbx)(Fiber *) = nullptr;
  void *rbp = nullptr;
  void (*returnAddress)() = cccEnterFiber;
};

/// At the bottom of each stack. Guard pages would use up the process's
/// mappings.
constexpr uint64_t kCanary = 0x5ca1ab1e0ddba115;

} // namespace

Fiber::~Fiber() {
#ifdef CCC_EMULATOR_TSAN
  if (entry)
    __tsan_destroy_fiber(tsanFiber);
#endif
#ifdef CCC_EMULATOR_ASAN
  if (entry)
    __asan_unpoison_memory_region(stack.data(), stack.size());
#endif
}

void Fiber::adoptThread() {
#ifdef CCC_EMULATOR_TSAN
  tsanFiber = __tsan_get_current_fiber();
#endif
}

void Fiber::prepare(std::span<std::byte> memory, Entry newEntry,
                    void *newArgument) {
#ifdef CCC_EMULATOR_TSAN
  if (!tsanFiber)
    tsanFiber = __tsan_create_fiber(0);
#endif
  stack = memory;
  entry = newEntry;
  argument = newArgument;
  std::memcpy(memory.data(), &kCanary, sizeof(kCanary));
  stackPointer = new (memory.last(sizeof(FirstFrame)).data())
      FirstFrame{.r12 = this, .rbx = begin};
}

bool Fiber::hasOverflowed() const {
  return std::memcmp(stack.data(), &kCanary, sizeof(kCanary)) != 0;
}

void Fiber::switchTo(Fiber &next) {
#ifdef CCC_EMULATOR_ASAN
  next.previous = this;
  __sanitizer_start_switch_fiber(&fakeStack, next.stack.data(),
                                 next.stack.size());
#endif
#ifdef CCC_EMULATOR_TSAN
  __tsan_switch_to_fiber(next.tsanFiber, __tsan_switch_to_fiber_no_sync);
#endif
  cccSwitchStacks(&stackPointer, next.stackPointer);
  arrive();
}

void Fiber::release([[maybe_unused]] void *address) {
#ifdef CCC_EMULATOR_TSAN
  void *running = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(tsanFiber, __tsan_switch_to_fiber_no_sync);
  __tsan_release(address);
  __tsan_switch_to_fiber(running, __tsan_switch_to_fiber_no_sync);
#endif
}

void Fiber::arrive() {
#ifdef CCC_EMULATOR_ASAN
  // This is how a thread's own stack becomes known.
  const void *bottom = nullptr;
  size_t bytes = 0;
  __sanitizer_finish_switch_fiber(fakeStack, &bottom, &bytes);
  previous->stack = {static_cast<const std::byte *>(bottom), bytes};
#endif
}

void Fiber::begin(Fiber *self) {
  self->arrive();
  self->entry(self->argument);
}

} // namespace ccc::emulator
