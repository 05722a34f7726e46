// Ranks that disagree, are late, leave, abort or die. Each must end as the same
// error on every rank.

#include "test/runtime/CheckedCall.h"

#include <csignal>
#include <latch>

namespace ccc::test {
namespace {

using testing::ContainsRegex;
using testing::MatchesRegex;

/// A pattern for "rank 3 (host n17, pid 4411)".
std::string described(int rank) {
  return concat("rank ", rank, " \\(host [^,]+, pid [0-9]+\\)");
}

TEST(Processes, MustAgreeOnTheSettingsThatSteerRoutes) {
  for (auto setting : {std::pair("CCC_SLICE_KIB", "8"),
                       {"CCC_PEER_DISTANCE", "nvl"},
                       {"CCC_GPU_DIRECT_DISTANCE", "sys"},
                       {"CCC_CROSS_RAILS", "0"}}) {
    cccUniqueId id = newId();
    inProcesses(2, [&](int rank) {
      ScopedVariable own(setting.first, rank ? setting.second : "");
      cccComm_t comm = nullptr;
      EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank), cccInvalidUsage,
                        HasSubstr(concat("disagree on ", setting.first))));
    });
  }
}

TEST(Processes, AllLearnOfOneMissingTopologyFile) {
  cccUniqueId id = newId();
  inProcesses(3, [&](int rank) {
    ScopedVariable file("CCC_TOPO_FILE", rank == 2 ? "/dev/null/a.xml" : "");
    cccComm_t comm = nullptr;
    EXPECT_TRUE(fails(
        tryCreate(&comm, 3, id, rank), cccInvalidArgument,
        ContainsRegex(described(2) + " cannot use CCC_TOPO_FILE: .*a.xml")));
  });
}

/// Rank 3 of 4 makes the odd call, after two good ones. In the expected
/// message, @ stands for that rank.
void expectMismatch(const Case &usual, const Case &odd, std::string pattern,
                    const Options &options = {}) {
  pattern.replace(pattern.find('@'), 1, described(3));
  std::latch ready(4);
  onRanks(4, options, [&](Comm &comm) {
    EXPECT_TRUE(runs(comm, usual));
    EXPECT_TRUE(runs(comm, usual));
    ready.arrive_and_wait();
    CheckedCall call(comm.rank == 3 ? odd : usual, comm.rank, comm.ranks);
    // A rank that needs nothing from the odd one may finish, but only rightly.
    if (call.issue(comm) == cccSuccess)
      EXPECT_TRUE(call.verify());
    EXPECT_TRUE(call.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, ContainsRegex(pattern));
  });
}

/// Which side is blamed depends on who has arrived, but with two ranks it is
/// always the second.
void expectMismatchOfTwo(const Case &first, const Case &second,
                         const std::string &before, const std::string &after,
                         const Options &options = {}) {
  onRanks(2, options, [&](Comm &comm) {
    CheckedCall call(comm.rank == 0 ? first : second, comm.rank, comm.ranks);
    call.issue(comm);
    EXPECT_TRUE(call.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage,
                      MatchesRegex(concat(before, " does not match: ",
                                          described(1), ' ', after)));
  });
}

TEST(Mismatch, OfCount) {
  expectMismatch({.count = 409600}, {.count = 409598},
                 "^allreduce #3 does not match: @ passed count 409598, rank "
                 "[0-2] passed 409600$");
}

TEST(Mismatch, OfCountsThatSelectDifferentSchedules) {
  expectMismatch({.count = 1 << 20}, {.count = 1},
                 "#3 does not match: @ passed count 1, rank . passed 1048576");
}

TEST(Mismatch, OfCountsThatSelectDifferentProtocols) {
  expectMismatchOfTwo({.count = 2}, {.count = 50000}, "allreduce #1",
                      "passed count 50000, rank 0 passed 2",
                      {.schedule = "ring"});
}

TEST(Mismatch, OfNothingAgainstSomething) {
  expectMismatchOfTwo({.count = 1}, {.count = 0}, "allreduce #1",
                      "passed count 0, rank 0 passed 1");
}

TEST(Mismatch, OfTypesOfOneSize) {
  expectMismatch(
      {.collective = Collective::AllGather},
      {.collective = Collective::AllGather, .type = ElementType::I32},
      "allgather #3 .*@ passed type i32, rank . passed f32");
}

TEST(Mismatch, OfOperator) {
  expectMismatch({}, {.op = Operator::Max},
                 "@ passed operator max, rank . passed sum");
}

TEST(Mismatch, OfCollective) {
  expectMismatch(
      {}, {.collective = Collective::Barrier},
      "#3 does not match: @ called barrier, rank . called allreduce");
}

TEST(Mismatch, OfRootsThatWaitForEachOther) {
  expectMismatchOfTwo({.collective = Collective::Broadcast, .root = 1},
                      {.collective = Collective::Broadcast, .root = 0},
                      "broadcast #1", "passed root 0, rank 0 passed 1");
}

TEST(Mismatch, OfRootsThatWaitForNobody) {
  expectMismatchOfTwo({.collective = Collective::Broadcast, .root = 0},
                      {.collective = Collective::Broadcast, .root = 1},
                      "broadcast #1", "passed root 1, rank 0 passed 0");
}

TEST(Mismatch, BlamesTheFewerRanks) {
  std::array<cccComm_t, 3> comms{};
  cccUniqueId id = newId();
  cccGroupStart();
  for (int rank = 0; rank < 3; ++rank)
    tryCreate(&comms[rank], 3, id, rank);
  ASSERT_TRUE(succeeds(cccGroupEnd()));
  // In one group, all three have arrived before any looks at a message.
  std::array<std::array<float, 8>, 3> values{};
  cccGroupStart();
  for (int rank = 0; rank < 3; ++rank)
    cccAllReduce(&values[rank], &values[rank], rank == 0 ? 7 : 8, cccFloat,
                 cccSum, comms[rank], nullptr);
  EXPECT_TRUE(
      fails(cccGroupEnd(), cccInvalidUsage,
            ContainsRegex(described(0) + " passed count 7, rank 1 passed 8")));
  for (cccComm_t comm : comms)
    EXPECT_EQ(cccCommDestroy(comm), cccInvalidUsage);
}

TEST(Mismatch, OfASendAndItsReceive) {
  struct Receive {
    size_t count;
    cccDataType_t type;
    const char *text;
  };
  for (Receive receive : {Receive{4, cccFloat, "4 f32 elements .16 bytes."},
                          {16, cccFloat, "16 f32 elements .64 bytes."},
                          {0, cccFloat, "0 f32 elements .0 bytes."},
                          {8, cccInt, "8 i32 elements .32 bytes."}})
    onRanks(3, [&](Comm &comm) {
      std::array<float, 8> values{};
      GuardedBuffer buffer(4 * receive.count, 0);
      if (comm.rank == 0)
        cccSend(values.data(), 8, cccFloat, 1, comm, nullptr);
      if (comm.rank == 1)
        EXPECT_EQ(cccRecv(buffer.data(), receive.count, receive.type, 0, comm,
                          nullptr),
                  cccInvalidUsage);
      EXPECT_TRUE(buffer.verify());
      comm.expectBroken(cccInvalidUsage,
                        ContainsRegex(concat(
                            described(0), " sent 8 f32 elements .32 bytes., ",
                            "rank 1 expected ", receive.text)));
    });
}

TEST(Mismatch, OfUnevenLengths) {
  for (size_t expected : {0, 4, 16, 100000})
    onRanks(2, [&](Comm &comm) {
      std::array<float, 8> values{};
      std::array<size_t, 2> zeros{}, sends{}, receives{};
      if (comm.rank == 0)
        sends[1] = 8;
      else
        receives[0] = expected;
      GuardedBuffer buffer(4 * receives[0], 0);
      cccAlltoAllv(values.data(), sends.data(), zeros.data(), buffer.data(),
                   receives.data(), zeros.data(), cccFloat, comm, nullptr);
      EXPECT_TRUE(buffer.verify());
      comm.expectBroken(
          cccInvalidUsage,
          ContainsRegex(concat("alltoallv #1 does not match: ", described(0),
                               " sent 8 f32 .*rank 1 expected ", expected,
                               " f32")));
    });
}

/// Only rank 0 is impatient, so start-up on a busy machine is unlikely to time
/// out, and it is known who reports.
void withImpatientRank(int ranks, const CommBody &body) {
  cccUniqueId id = newId();
  inThreads(ranks, [&](int rank) {
    Comm comm(ranks, id, rank,
              {.schedule = "ring", .timeout = rank == 0 ? 1.5 : 60});
    body(comm);
  });
}

TEST(Timeout, NamesTheLateRanksAndTheLineThatWaits) {
  withImpatientRank(5, [](Comm &comm) {
    EXPECT_TRUE(runs(comm, {}));
    if (comm.rank != 1 && comm.rank != 2)
      EXPECT_EQ(CheckedCall({}, comm.rank, comm.ranks).issue(comm), cccTimeout);
    comm.expectBroken(
        cccTimeout,
        MatchesRegex(
            concat("allreduce #2 timed out after 1.5 s without progress: ",
                   described(1), ", ", described(2),
                   " have not arrived; rank 0 waits to receive from rank 4 at "
                   ".*ring.*\\.mlir:[0-9]+:[0-9]+")));
  });
}

TEST(Timeout, NamesThePeerOfAReceive) {
  withImpatientRank(2, [](Comm &comm) {
    if (comm.rank == 0)
      EXPECT_EQ(cccRecv(nullptr, 0, cccInt, 1, comm, nullptr), cccTimeout);
    comm.expectBroken(
        cccTimeout,
        ContainsRegex("rank 0 waits to receive from " + described(1)));
  });
}

TEST(Timeout, CountsOnlyTimeWithoutProgress) {
  withImpatientRank(2, [](Comm &comm) {
    if (comm.rank == 0)
      cccGroupStart();
    for (int i = 0; i < 8; ++i) {
      if (comm.rank == 0) {
        cccRecv(nullptr, 0, cccInt, 1, comm, nullptr);
        continue;
      }
      std::this_thread::sleep_for(230ms);
      cccSend(nullptr, 0, cccInt, 0, comm, nullptr);
    }
    if (comm.rank == 0)
      EXPECT_TRUE(succeeds(cccGroupEnd()));
  });
}

TEST(Leaving, IsAnErrorForThoseWhoWait) {
  onRanks(4, [](Comm &comm) {
    if (comm.rank == 2)
      return;
    EXPECT_EQ(cccBarrier(comm, nullptr), cccRemoteError);
    comm.expectBroken(cccRemoteError,
                      ContainsRegex("barrier #1 cannot finish: " +
                                    described(2) + " has left"));
  });
}

TEST(Leaving, DoesNotTakeBackWhatWasSent) {
  std::latch gone(1);
  onRanks(3, [&](Comm &comm) {
    int value = comm.rank;
    if (comm.rank == 2) {
      EXPECT_TRUE(succeeds(cccSend(&value, 1, cccInt, 0, comm, nullptr)));
      EXPECT_TRUE(succeeds(comm.destroy()));
      gone.count_down();
    } else if (comm.rank == 1) {
      // Long enough for rank 0 to go looking for someone to blame.
      gone.wait();
      std::this_thread::sleep_for(100ms);
      EXPECT_TRUE(succeeds(cccSend(&value, 1, cccInt, 0, comm, nullptr)));
    } else {
      std::array<int, 2> values{};
      cccGroupStart();
      cccRecv(&values[0], 1, cccInt, 1, comm, nullptr);
      cccRecv(&values[1], 1, cccInt, 2, comm, nullptr);
      EXPECT_TRUE(succeeds(cccGroupEnd()));
      EXPECT_THAT(values, testing::ElementsAre(1, 2));
    }
  });
}

testing::Matcher<std::string> abortedBy(int rank) {
  return ContainsRegex(described(rank) + " aborted the communicator");
}

TEST(Abort, EndsABlockedCallFromAnotherThread) {
  onRanks(3, [](Comm &comm) {
    std::jthread watchdog;
    if (comm.rank == 0)
      watchdog = std::jthread([handle = cccComm_t(comm)] {
        std::this_thread::sleep_for(50ms);
        EXPECT_TRUE(succeeds(cccCommAbort(handle)));
      });
    if (comm.rank != 2)
      EXPECT_TRUE(
          fails(cccBarrier(comm, nullptr), cccRemoteError, abortedBy(0)));
    comm.expectBroken(cccRemoteError, abortedBy(0));
  });
}

TEST(Abort, IsSafeAtAnyMoment) {
  for (int round = 0; round < (isQuick() ? 20 : 60); ++round)
    onRanks(1 + round % 2, [&](Comm &comm) {
      std::jthread watchdog;
      if (comm.rank == 0)
        watchdog = std::jthread([round, handle = cccComm_t(comm)] {
          std::this_thread::sleep_for(round * 40us);
          EXPECT_TRUE(succeeds(cccCommAbort(handle)));
        });
      CheckedCall call({.count = 1U << round % 16}, comm.rank, comm.ranks);
      for (cccResult_t result = cccSuccess; result == cccSuccess;) {
        if (round % 3 == 0)
          cccGroupStart();
        result = call.issue(comm);
        if (round % 3 == 0)
          result = cccGroupEnd();
      }
      comm.expectBroken(cccRemoteError, abortedBy(0));
    });
}

TEST(Abort, EndsAGroupAndBreaksItsUnfinishedCommunicators) {
  cccUniqueId second = newId();
  onRanks(2, [&](Comm &comm) {
    Comm other(2, second, comm.rank);
    std::jthread watchdog;
    if (comm.rank == 0) {
      cccGroupStart();
      cccBarrier(comm, nullptr);
      cccBarrier(other, nullptr);
      EXPECT_TRUE(fails(cccGroupEnd(), cccRemoteError, abortedBy(1)));
    } else {
      // When this returns, rank 0 is inside its group.
      EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr)));
      EXPECT_TRUE(succeeds(cccCommAbort(comm)));
    }
    comm.expectBroken(cccRemoteError, abortedBy(1));
    other.expectBroken(cccRemoteError, HasSubstr("rank 0 gave up a group"));
  });
}

TEST(Abort, FreesThreadsAndDescriptors) {
  auto cycle = [] {
    cccComm_t comm = nullptr;
    ASSERT_TRUE(succeeds(tryCreate(&comm, 1, newId(), 0)));
    ASSERT_TRUE(succeeds(cccCommAbort(comm)));
  };
  cycle();
  size_t descriptors = countEntries("/proc/self/fd");
  size_t threads = countEntries("/proc/self/task");
  for (int i = 0; i < 5; ++i)
    cycle();
  EXPECT_EQ(countEntries("/proc/self/fd"), descriptors);
  EXPECT_TRUE(
      eventually([&] { return countEntries("/proc/self/task") <= threads; }));
}

TEST(Processes, RunEveryCollective) {
  cccUniqueId id = newId();
  inProcesses(3, [&](int rank) {
    Comm comm(3, id, rank);
    for (const CollectiveTraits &traits : kCollectives)
      for (uint64_t count : {0, 3, 1000, 200003})
        ASSERT_TRUE(runs(comm, {.collective = traits.collective,
                                .count = count,
                                .root = 1,
                                .placement = Placement::Mixed}));
  });
}

TEST(Processes, NameAPeerThatIsKilledMidCall) {
  cccUniqueId id = newId();
  std::vector<Process> processes = startProcesses(5, [&](int rank) {
    Comm comm(5, id, rank, {.schedule = "ring"});
    CheckedCall call({.count = 300000}, rank, 5);
    ASSERT_TRUE(rank != 2 || succeeds(call.issue(comm)));
    std::jthread killer;
    if (rank == 2)
      killer = std::jthread([] {
        std::this_thread::sleep_for(20ms);
        raise(SIGKILL);
      });
    while (call.issue(comm) == cccSuccess) {
    }
    comm.expectBroken(cccRemoteError, ContainsRegex(described(2) + " died"));
  });
  for (int rank = 0; rank < 5; ++rank)
    EXPECT_EQ(processes[rank].wait(), rank == 2 ? SIGKILL : 0);
}

} // namespace
} // namespace ccc::test
