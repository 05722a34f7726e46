// The parameter of the kernels in Kernels.cpp.

#ifndef CCC_TEST_EMULATOR_KERNELS_H
#define CCC_TEST_EMULATOR_KERNELS_H

#include <cstdint>

namespace ccc::test {

struct Cell {
  uint64_t *at = nullptr;
  uint64_t value = 0;
};

} // namespace ccc::test

#endif // CCC_TEST_EMULATOR_KERNELS_H
