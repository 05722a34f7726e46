// Failures that only ranks on different nodes can have, since they know of each
// other only what they are told.

#include "test/runtime/CheckedCall.h"

#include <sys/mman.h>

#include <csignal>
#include <cstdlib>

namespace ccc::test {
namespace {

using testing::ContainsRegex;

/// A count that forked ranks share.
class Tally {
public:
  Tally()
      : count(static_cast<std::atomic<int> *>(
            mmap(nullptr, sizeof *count, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {}
  Tally(const Tally &) = delete;
  ~Tally() { munmap(count, sizeof *count); }

  void add() { ++*count; }
  void await(int total) const {
    EXPECT_TRUE(eventually([&] { return *count >= total; }));
  }

private:
  std::atomic<int> *count;
};

/// Once the links are there, a root waits for nobody.
void broadcastFromEach(Comm &comm) {
  for (int root = 0; root < comm.ranks; ++root)
    ASSERT_TRUE(runs(
        comm, {.collective = Collective::Broadcast, .count = 1, .root = root}));
}

cccResult_t broadcastAsRoot(Comm &comm) {
  int value = comm.rank;
  return cccBroadcast(&value, &value, 1, cccInt, comm.rank, comm, nullptr);
}

TEST(OtherNodes, DestroyFindsAMismatchThatNobodyWaitedFor) {
  // Together, and one after the other.
  for (bool inTurn : {false, true}) {
    Tally called, destroyed;
    onRanks(2, {.nodeOf = {0, 1}}, [&](Comm &comm) {
      broadcastFromEach(comm);
      EXPECT_TRUE(succeeds(broadcastAsRoot(comm)));
      called.add();
      called.await(2);
      destroyed.await(inTurn ? comm.rank : 0);
      EXPECT_TRUE(fails(comm.destroy(), cccInvalidUsage,
                        HasSubstr("broadcast #3 does not match")));
      destroyed.add();
    });
  }
}

TEST(OtherNodes, ARankThatExitsReportsItsCallsAndIsBlamedIfItIsAlone) {
  cccUniqueId id = newId();
  Tally called;
  inProcesses(4, [&](int rank) {
    Comm comm(4, id, rank,
              {.schedule = "knomial_reduce:radix=4", .nodeOf = {0, 1, 2, 3}});
    int value = 0;
    auto reduce = [&](cccRedOp_t op) {
      return succeeds(
          cccReduce(&value, &value, 1, cccInt, op, 3, comm, nullptr));
    };
    EXPECT_TRUE(reduce(cccSum));
    // Only the root would wait, and it makes no second call.
    EXPECT_TRUE(rank == 3 || reduce(rank == 0 ? cccMax : cccSum));
    called.add();
    called.await(4);
    if (rank == 0)
      std::exit(testing::Test::HasFailure() ? 1 : 0);
    comm.expectBroken(
        cccInvalidUsage,
        ContainsRegex(
            "match: rank 0 .* passed operator max, rank 1 passed sum"));
  });
}

TEST(OtherNodes, AForkedChildDoesNotHideThatItsParentHasLeft) {
  cccUniqueId id = newId();
  Tally noticed;
  inProcesses(2, [&](int rank) {
    Comm comm(2, id, rank, {.timeout = 10, .nodeOf = {0, 1}});
    int value = 0;
    if (rank == 1) {
      EXPECT_TRUE(succeeds(cccSend(&value, 1, cccInt, 0, comm, nullptr)));
      if (fork() != 0)
        std::exit(0);
      noticed.await(1);
      _exit(0);
    }
    EXPECT_TRUE(succeeds(cccRecv(&value, 1, cccInt, 1, comm, nullptr)));
    EXPECT_EQ(cccRecv(&value, 1, cccInt, 1, comm, nullptr), cccRemoteError);
    noticed.add();
    comm.expectBroken(cccRemoteError, ContainsRegex("rank 1 .* has left"));
  });
}

TEST(OtherNodes, AForkedChildMayDestroyItsCopy) {
  cccUniqueId id = newId();
  inProcesses(2, [&](int rank) {
    Comm comm(2, id, rank, {.nodeOf = {0, 1}});
    EXPECT_TRUE(runs(comm, {}));
    Process([&] { EXPECT_TRUE(succeeds(comm.destroy())); }).finish();
    EXPECT_TRUE(runs(comm, {}));
  });
}

TEST(OtherNodes, ATimeoutNamesARankThatIsStopped) {
  cccUniqueId id = newId();
  std::vector<Process> processes = startProcesses(2, [&](int rank) {
    Comm comm(2, id, rank, {.timeout = rank == 0 ? 1.5 : 60, .nodeOf = {0, 1}});
    if (rank == 1)
      raise(SIGSTOP);
    EXPECT_EQ(cccBarrier(comm, nullptr), cccTimeout);
    comm.expectBroken(cccTimeout, HasSubstr("there is no word from rank 1"));
  });
  processes[0].finish();
}

TEST(OtherNodes, AMistypedInterfaceIsNamedAtOnce) {
  ScopedVariable interfaces("CCC_SOCKET_IFNAME", "no-such-one");
  // It is a mistake on one node too.
  for (const Options &options : {Options{}, Options{.nodeOf = {0, 1}}}) {
    cccUniqueId id = newId();
    inThreads(2, [&](int rank) {
      cccComm_t comm = nullptr;
      EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank, options), cccInvalidUsage,
                        HasSubstr("CCC_SOCKET_IFNAME='no-such-one'")));
    });
  }
}

} // namespace
} // namespace ccc::test
