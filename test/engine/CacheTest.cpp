#include "runtime/base/System.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sched.h>

namespace ccc {
namespace {

TEST(LastCache, IsAsLargeAsTheKernelSays) {
  uint64_t largest = 0, kib = 0;
  for (int index = 0;
       std::ifstream(concat("/sys/devices/system/cpu/cpu", sched_getcpu(),
                            "/cache/index", index, "/size")) >>
       kib;
       ++index)
    largest = std::max(largest, kib * 1024);
  if (largest == 0)
    GTEST_SKIP() << "sysfs lists no caches";
  EXPECT_EQ(lastCacheBytes(), largest);
}

} // namespace
} // namespace ccc
