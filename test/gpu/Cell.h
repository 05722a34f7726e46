// One number on a GPU, for tests of the order of calls.

#ifndef CCC_TEST_GPU_CELL_H
#define CCC_TEST_GPU_CELL_H

#include "test/gpu/Gpu.h"

namespace ccc::test {

/// An int on the GPU, at first 1.
class Cell {
public:
  explicit Cell(GpuWorkspace &space)
      : space(space), memory(space.allocate(sizeof(int))) {
    int one = 1;
    space.upload(memory.get(), std::as_bytes(std::span(&one, 1)));
  }

  Address address() const { return reinterpret_cast<Address>(memory.get()); }
  void sum(cccComm_t comm, Stream stream) {
    EXPECT_TRUE(succeeds(cccAllReduce(memory.get(), memory.get(), 1, cccInt,
                                      cccSum, comm, stream)));
  }
  int read() const {
    int value = 0;
    space.download(std::as_writable_bytes(std::span(&value, 1)), memory.get());
    return value;
  }

private:
  GpuWorkspace &space;
  std::shared_ptr<std::byte> memory;
};

} // namespace ccc::test

#endif // CCC_TEST_GPU_CELL_H
