// Makes communicators, from others too, and checks who is in them.

#ifndef CCC_TEST_RUNTIME_CHILDREN_H
#define CCC_TEST_RUNTIME_CHILDREN_H

#include "test/runtime/Traffic.h"

#include <algorithm>

namespace ccc::test {

/// Whether `child` works, and has these of the parent's ranks in this order.
inline void expectMembers(cccComm_t child, int own,
                          const std::vector<int> &members) {
  int rank = -1, ranks = 0;
  ASSERT_TRUE(succeeds(cccCommUserRank(child, &rank)));
  ASSERT_TRUE(succeeds(cccCommCount(child, &ranks)));
  EXPECT_EQ(rank, std::ranges::find(members, own) - members.begin());
  std::vector<int> found(ranks, -1);
  EXPECT_TRUE(
      succeeds(cccAllGather(&own, found.data(), 1, cccInt, child, nullptr)));
  EXPECT_THAT(found, testing::ElementsAreArray(members));
}

inline void checkAndDestroy(cccComm_t child, int own,
                            const std::vector<int> &members) {
  expectMembers(child, own, members);
  EXPECT_TRUE(succeeds(cccCommDestroy(child)));
}

inline cccComm_t splitOf(cccComm_t parent, int color, int key = 0,
                         const cccConfig_t *config = nullptr) {
  cccComm_t child = parent;
  EXPECT_TRUE(succeeds(cccCommSplit(parent, color, key, &child, config)));
  return child;
}

inline cccResult_t trySubset(cccComm_t parent, const std::vector<int> &members,
                             cccComm_t *child) {
  return cccCommSubset(parent, static_cast<int>(members.size()), members.data(),
                       child, nullptr);
}

/// One thread's ranks, which are all of a job.
inline std::vector<cccComm_t> makeInGroup(int ranks,
                                          const Options &options = {}) {
  std::vector<cccComm_t> comms(ranks);
  cccUniqueId id = newId();
  inGroup([&] {
    for (int rank = 0; rank < ranks; ++rank)
      EXPECT_TRUE(succeeds(tryCreate(&comms[rank], ranks, id, rank, options)));
  });
  return comms;
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_CHILDREN_H
