// An id whose maker is gone, or has no network.

#include "test/bootstrap/Ranks.h"

#include <sched.h>
#include <sys/resource.h>

namespace ccc::test {
namespace {

/// Made by a process that has ended, after `prepare`. Nothing if that fails.
std::optional<cccUniqueId> idOfAnother(bool (*prepare)()) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  FileDescriptor from(ends[0]), to(ends[1]);
  cccUniqueId id{};
  Process([&] {
    if (!prepare())
      return;
    id = makeUniqueId().value();
    EXPECT_EQ(write(to.get(), &id, sizeof id), sizeof id);
  }).finish();
  to.reset();
  if (read(from.get(), &id, sizeof id) != sizeof id)
    return std::nullopt;
  return id;
}

/// Not even loopback is up in a new namespace.
bool leaveTheNetwork() { return unshare(CLONE_NEWNET) == 0; }

void joinTwiceOnOneNode(const cccUniqueId &id) {
  inProcesses(2, [&](uint32_t rank) {
    // Long enough for the other to go looking for the root.
    std::this_thread::sleep_for(rank * 100ms);
    for (int round = 0; round < 2; ++round)
      barrier(*join(requestFor(2, id), rank), 0);
  });
}

TEST(Id, OutlivesItsMakerOnOneNode) {
  joinTwiceOnOneNode(idOfAnother([] { return true; }).value());
}

TEST(Id, MadeWithoutADescriptorToSpareServesOneNode) {
  joinTwiceOnOneNode(idOfAnother([] {
                       rlimit none{};
                       return setrlimit(RLIMIT_NOFILE, &none) == 0;
                     }).value());
}

TEST(Id, MadeWithoutANetworkServesOnlyItsOwnNamespace) {
  std::optional<cccUniqueId> foreign = idOfAnother(leaveTheNetwork);
  if (!foreign)
    GTEST_SKIP() << "cannot make a network namespace";
  expectError(tryJoin(requestFor(2, *foreign), 1), cccSystemError,
              HasSubstr("could not listen for other nodes"));
  Process([] {
    ASSERT_TRUE(leaveTheNetwork());
    joinTwiceOnOneNode(makeUniqueId().value());
  }).finish();
}

} // namespace
} // namespace ccc::test
