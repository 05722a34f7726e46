// What only libnccl is asked.

#include "test/nccl/Harness.h"

namespace ccc::test {

const char *const kEmulator = "emulator";

TEST(Host, IsAsNewAsTheHeader) {
  int version = 0;
  EXPECT_OK(ncclGetVersion(&version));
  EXPECT_GE(version, NCCL_VERSION_CODE);
}

} // namespace ccc::test
