#include "test/network/Allocations.h"

#include <cstdlib>
#include <new>

#ifdef CCC_TEST_SANITIZED

std::optional<uint64_t> ccc::test::countAllocations() { return std::nullopt; }

#else

static thread_local uint64_t allocations = 0;

void *operator new(size_t bytes) {
  ++allocations;
  if (void *memory = std::malloc(bytes))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }

std::optional<uint64_t> ccc::test::countAllocations() { return allocations; }

#endif
