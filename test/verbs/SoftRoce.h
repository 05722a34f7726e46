// The guest that scripts/with-soft-roce boots: rxe0 and rxe1, on the two ends
// of the link rail0 - rail1.

#ifndef CCC_TEST_VERBS_SOFTROCE_H
#define CCC_TEST_VERBS_SOFTROCE_H

#include "runtime/network/verbs/Verbs.h"
#include "test/bootstrap/Ranks.h"

#include <fstream>

namespace ccc::test {

/// These tests take links down, so they run nowhere else.
class SoftRoce : public testing::Test {
protected:
  void SetUp() override {
    if (std::filesystem::exists("/run/soft-roce-guest"))
      return;
    ASSERT_FALSE(std::getenv("CCC_TEST_NEEDS_VERBS"));
    GTEST_SKIP() << "it needs the guest of scripts/with-soft-roce";
  }
};

inline uint64_t readCounter(const char *device, const char *name) {
  uint64_t count = 0;
  std::ifstream(concat("/sys/class/infiniband/", device,
                       "/ports/1/hw_counters/", name)) >>
      count;
  return count;
}

/// Changes rail1, for as long as it lives.
class LinkChange {
public:
  explicit LinkChange(const char *change) { set(change); }
  ~LinkChange() {
    set("up mtu 9000");
    EXPECT_TRUE(eventually([] {
      auto transport = net::openVerbs({.gidIndex = 1});
      return transport && (*transport)->rails() == 2;
    }));
  }

private:
  static void set(const char *change) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    EXPECT_EQ(std::system(concat("ip link set rail1 ", change).c_str()), 0);
  }
};

} // namespace ccc::test

#endif // CCC_TEST_VERBS_SOFTROCE_H
