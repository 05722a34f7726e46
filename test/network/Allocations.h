// Counts this thread's calls of operator new.

#ifndef CCC_TEST_NETWORK_ALLOCATIONS_H
#define CCC_TEST_NETWORK_ALLOCATIONS_H

#include <cstdint>
#include <optional>

namespace ccc::test {

/// Nothing under a sanitizer, which has its own operator new.
std::optional<uint64_t> countAllocations();

} // namespace ccc::test

#endif // CCC_TEST_NETWORK_ALLOCATIONS_H
