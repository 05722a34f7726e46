// Memory for tests, and the ways in which an application can replace its pages.

#ifndef CCC_TEST_VERBS_PAGES_H
#define CCC_TEST_VERBS_PAGES_H

#include "runtime/base/Mapping.h"

#include <gmock/gmock.h>

#include <sys/mman.h>

#include <algorithm>

namespace ccc::test {

using Bytes = std::span<std::byte>;

inline void fill(Bytes memory, uint32_t seed) {
  for (size_t i = 0; i < memory.size(); ++i)
    memory[i] = static_cast<std::byte>(seed + i + i / 251);
}

inline Mapping mapFilled(size_t bytes, uint32_t seed = 0) {
  Mapping mapping = Mapping::anonymous(bytes).value();
  fill(mapping.bytes(), seed);
  return mapping;
}

inline void mapOver(Bytes memory) {
  ASSERT_EQ(mmap(memory.data(), memory.size(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
            memory.data());
}

inline void unmapAndMap(Bytes memory) {
  ASSERT_EQ(munmap(memory.data(), memory.size()), 0);
  mapOver(memory);
}

inline void moveAway(Bytes memory) {
  Mapping elsewhere = Mapping::anonymous(memory.size()).value();
  ASSERT_NE(mremap(memory.data(), memory.size(), memory.size(),
                   MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere.bytes().data()),
            MAP_FAILED);
  mapOver(memory);
}

inline void discard(Bytes memory) {
  ASSERT_EQ(madvise(memory.data(), memory.size(), MADV_DONTNEED), 0);
}

inline void discardLastPage(Bytes memory) { discard(memory.last(pageBytes())); }

struct Replacement {
  const char *name;
  void (*apply)(Bytes);
};
inline constexpr std::array<Replacement, 5> kReplacements = {
    {{"mmap", mapOver},
     {"munmap", unmapAndMap},
     {"mremap", moveAway},
     {"madvise", discard},
     {"madvise of a part", discardLastPage}}};

} // namespace ccc::test

#endif // CCC_TEST_VERBS_PAGES_H
