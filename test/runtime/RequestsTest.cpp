// Non-blocking and persistent calls.

#include "test/runtime/Letters.h"

#include <algorithm>
#include <latch>
#include <random>
#include <thread>

namespace ccc::test {
namespace {

/// More than a link holds, so a send cannot finish before its receive starts.
constexpr size_t kBeyondALink = 1'000'003;

cccResult_t testUntilDone(cccRequest_t request) {
  cccResult_t result = cccSuccess;
  for (int done = 0; !done; std::this_thread::yield())
    result = cccRequestTest(request, &done);
  return result;
}

void sumInPlace(int &value, cccComm_t comm) {
  EXPECT_TRUE(
      succeeds(cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr)));
}

Request receiveLater(int &value, int peer, cccComm_t comm) {
  return started([&] { cccRecv(&value, 1, cccInt, peer, comm, nullptr); });
}

TEST(Requests, StartBeforeThePeerHas) {
  std::latch begun(1);
  onRanks(2, [&](Comm &comm) {
    Traffic traffic(comm);
    if (comm.rank == 1)
      begun.wait();
    Request request = started([&] {
      traffic.call({.count = 100});
      traffic.send(1 - comm.rank, kBeyondALink);
      traffic.receive(1 - comm.rank, kBeyondALink);
    });
    if (comm.rank == 0) {
      EXPECT_FALSE(isDone(request.get()));
      begun.count_down();
    }
    EXPECT_TRUE(succeeds(testUntilDone(request.get())));
    EXPECT_TRUE(isDone(request.get()));
    EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
  });
}

TEST(Requests, KeepTheirOrderAndMayBeAwaitedInAny) {
  onRanks(3, [](Comm &comm) {
    Traffic traffic(comm);
    std::vector<Request> requests;
    for (uint64_t count : {70001, 3}) {
      for (const CollectiveTraits &traits : kCollectives) {
        uint64_t label = requests.size();
        requests.push_back(started([&] {
          traffic.call({.collective = traits.collective, .count = count});
          traffic.send((comm.rank + 1) % 3, count, label);
        }));
        requests.push_back(started(
            [&] { traffic.receive((comm.rank + 2) % 3, count, label); }));
      }
    }
    if (comm.rank == 0)
      std::ranges::reverse(requests);
    if (comm.rank == 1)
      traffic.call({.count = 5});
    for (const Request &request : requests)
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
    if (comm.rank != 1)
      traffic.call({.count = 5});
  });
}

/// All ranks make the same calls, and each groups and awaits them its own way.
TEST(Requests, MixWithGroupsAndLoneCallsInAnyWay) {
  constexpr int kRanks = 4;
  uint32_t seed = 1 + GTEST_FLAG_GET(random_seed);
  onRanks(kRanks, [&](Comm &comm) {
    std::minstd_rand common(seed), own(seed * kRanks + comm.rank + 1);
    Traffic traffic(comm);
    Letters letters(comm);
    std::vector<Request> requests;
    Collective collective = Collective::AllReduce;
    uint64_t calls = 0;
    auto next = [&] {
      uint64_t label = ++calls, choice = common() % 8;
      size_t count = common() % 8 ? common() % 100 : common() % 70000;
      int distance = static_cast<int>(common() % kRanks);
      int to = (comm.rank + distance) % kRanks;
      int from = (comm.rank + kRanks - distance) % kRanks;
      if (choice == 0)
        collective = kCollectives[common() % kCollectives.size()].collective;
      if (choice < 6)
        return traffic.call({collective, count, ElementType::I32, Operator::Sum,
                             1, kPlacements[label % 3], label});
      inGroup([&] {
        if (choice == 6) {
          traffic.send(to, 8 * count, label);
          traffic.receive(from, 8 * count, label);
        } else {
          int tag = static_cast<int>(label);
          letters.send(to, tag, 8 * count, label);
          letters.receive(CCC_ANY_RANK, tag, {from, tag, 8 * count}, label);
        }
      });
    };
    for (uint64_t total = isQuick() ? 60 : 200; calls < total;) {
      auto some = [&, end = std::min(total, calls + 1 + own() % 30)] {
        while (calls < end)
          next();
      };
      if (uint64_t way = own() % 4; way == 0)
        next();
      else if (way == 1)
        inGroup(some);
      else
        requests.push_back(started(some));
      if (!requests.empty() && own() % 3 == 0)
        requests[own() % requests.size()].reset();
    }
  });
}

TEST(Requests, ThatWaitForOnePeerHoldUpNothingElse) {
  onRanks(3, [](Comm &comm) {
    Traffic traffic(comm);
    Request receive, send;
    if (comm.rank == 0) {
      receive = started([&] { traffic.receive(1, 10, 1); });
      send = started([&] { traffic.send(2, kBeyondALink, 2); });
      traffic.send(1, kBeyondALink, 3);
      traffic.receive(2, 10, 4);
    } else if (comm.rank == 1) {
      traffic.receive(0, kBeyondALink, 3);
    } else {
      traffic.send(0, 10, 4);
    }
    traffic.call({.count = 1000});
    if (comm.rank == 0)
      EXPECT_FALSE(isDone(receive.get()));
    meet(comm);
    if (comm.rank == 1)
      traffic.send(0, 10, 1);
    if (comm.rank == 2)
      traffic.receive(0, kBeyondALink, 2);
  });
}

TEST(Requests, GoOnWhileTheirThreadWaitsOnAnotherCommunicator) {
  cccUniqueId second = newId();
  onRanks(2, [&](Comm &comm) {
    Comm other(2, second, comm.rank);
    Traffic traffic(comm);
    Request request = started([&] { traffic.call({.count = kBeyondALink}); });
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
    meet(other);
  });
}

TEST(Requests, LetOneThreadDriveAllRanks) {
  std::array<cccComm_t, 3> comms{};
  cccUniqueId id = newId();
  inGroup([&] {
    for (int rank = 0; rank < 3; ++rank)
      EXPECT_TRUE(succeeds(tryCreate(&comms[rank], 3, id, rank)));
  });
  {
    std::deque<Traffic> traffic;
    auto call = [&](int rank) {
      traffic.emplace_back(comms[rank], rank, 3).call({.count = 100000});
    };
    Request two = started([&] {
      call(0);
      call(1);
    });
    Request one = started([&] { call(2); });
    EXPECT_TRUE(succeeds(testUntilDone(one.get())));
  }
  for (cccComm_t comm : comms)
    EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
}

TEST(Requests, FollowTheirCommunicatorToAnotherThread) {
  cccUniqueId second = newId();
  onRanks(2, [&](Comm &comm) {
    Comm other(2, second, comm.rank);
    Traffic traffic(comm);
    Request request = started([&] { traffic.call({.count = kBeyondALink}); });
    std::jthread heir([&] {
      traffic.call({.count = 77});
      request.reset();
    });
    for (int i = 0; i < 20; ++i)
      meet(other);
  });
}

TEST(Requests, GoOnWhileTheirThreadCreatesACommunicator) {
  cccUniqueId second = newId();
  onRanks(2, [&](Comm &comm) {
    Traffic traffic(comm);
    Request request = started([&] { traffic.call({.count = kBeyondALink}); });
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
    Comm other(2, second, comm.rank);
  });
}

TEST(Requests, OutliveTheThreadThatStartedThem) {
  onRanks(2, [](Comm &comm) {
    Traffic traffic(comm);
    Request request;
    auto start = [&] {
      request = started([&] { traffic.call({.count = kBeyondALink}); });
    };
    std::jthread(start).join();
    EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
  });
}

TEST(Requests, MayBeAbortedWhileTheirThreadWaitsElsewhere) {
  std::latch posted(2);
  onRanks(2, [&](Comm &comm) {
    cccComm_t doomed = nullptr;
    ASSERT_TRUE(succeeds(cccCommSplit(comm, 0, 0, &doomed, nullptr)));
    int value = 0;
    Request request = receiveLater(value, 1 - comm.rank, doomed);
    posted.arrive_and_wait();
    std::jthread aborter([&] {
      std::this_thread::sleep_for(10ms);
      cccCommAbort(doomed);
    });
    // Rank 0 drives the request from its barrier, during its own abort.
    if (comm.rank == 1) {
      aborter.join();
      std::this_thread::sleep_for(30ms);
    }
    meet(comm);
    EXPECT_TRUE(fails(cccRequestWait(request.get()), cccRemoteError,
                      HasSubstr("aborted the communicator")));
  });
}

TEST(RequestTimeout, CountsOnlyWhileItIsAwaited) {
  constexpr std::array kWays = {cccRequestWait, testUntilDone};
  inThreads(kWays.size(), [&](uint32_t way) {
    auto await = kWays[way];
    std::latch failed(1);
    onRanks(2, {.timeout = 1}, [&](Comm &comm) {
      auto message = AllOf(HasSubstr("timed out after 1 s"),
                           HasSubstr("rank 0 waits to receive from rank 1"));
      if (int value = 0; comm.rank == 0) {
        Request request = receiveLater(value, 1, comm);
        if (await == cccRequestWait && !isQuick())
          std::this_thread::sleep_for(1100ms);
        EXPECT_FALSE(isDone(request.get()));
        EXPECT_TRUE(fails(await(request.get()), cccTimeout, message));
        EXPECT_TRUE(fails(await(request.get()), cccTimeout, message));
        failed.count_down();
      }
      failed.wait();
      comm.expectBroken(cccTimeout, message);
    });
  });
}

TEST(RequestTimeout, FollowsTheLatestLimitAndShowsInTheIdleTime) {
  std::latch failed(1);
  onRanks(2, [&](Comm &comm) {
    auto message = HasSubstr("timed out after 0.05 s");
    if (int value = 0; comm.rank == 0) {
      Request request = receiveLater(value, 1, comm);
      double idle = -1;
      EXPECT_FALSE(isDone(request.get()));
      EXPECT_TRUE(succeeds(cccRequestGetIdleTime(request.get(), &idle)));
      EXPECT_EQ(idle, 0);
      std::this_thread::sleep_for(20ms);
      EXPECT_FALSE(isDone(request.get()));
      EXPECT_TRUE(succeeds(cccRequestGetIdleTime(request.get(), &idle)));
      EXPECT_GE(idle, 0.02);
      EXPECT_TRUE(fails(cccCommSetTimeout(comm, 0), cccInvalidArgument,
                        HasSubstr("must be positive")));
      EXPECT_TRUE(succeeds(cccCommSetTimeout(comm, 0.05)));
      EXPECT_TRUE(fails(cccRequestWait(request.get()), cccTimeout, message));
      failed.count_down();
    }
    failed.wait();
    comm.expectBroken(cccTimeout, message);
  });
}

TEST(Requests, AllFailAfterAMismatch) {
  std::latch posted(2);
  onRanks(2, [&](Comm &comm) {
    std::array<int, 3> values{};
    auto message = HasSubstr("allreduce #2 does not match");
    Request receive = receiveLater(values[2], 1 - comm.rank, comm);
    meet(comm);
    posted.arrive_and_wait();
    cccGroupStart();
    cccAllReduce(values.data(), values.data(), 1 + comm.rank, cccInt, cccSum,
                 comm, nullptr);
    cccRequest_t request = nullptr;
    cccResult_t result = cccGroupEndAsync(&request);
    EXPECT_TRUE(fails(cccRequestWait(receive.get()), cccInvalidUsage, message));
    EXPECT_EQ(request ? cccRequestFree(request) : result, cccInvalidUsage);
    comm.expectBroken(cccInvalidUsage, message);
  });
}

TEST(Requests, NameAPeerThatHasLeft) {
  onRanks(2, [](Comm &comm) {
    int value = 0;
    if (comm.rank == 1)
      return;
    Request request = receiveLater(value, 1, comm);
    EXPECT_TRUE(fails(testUntilDone(request.get()), cccRemoteError,
                      AllOf(HasSubstr("rank 1"), HasSubstr("has left"))));
    EXPECT_EQ(comm.destroy(), cccRemoteError);
  });
}

TEST(Requests, EndWhenAnotherThreadAborts) {
  std::latch met(2);
  onRanks(2, [&](Comm &comm) {
    auto message = HasSubstr("aborted the communicator");
    std::array<int, 2> values{};
    Request first = receiveLater(values[0], 1 - comm.rank, comm);
    Request second = receiveLater(values[1], 1 - comm.rank, comm);
    meet(comm);
    met.arrive_and_wait();
    std::jthread aborter([&] {
      if (comm.rank == 0)
        cccCommAbort(comm);
    });
    EXPECT_TRUE(fails(cccRequestWait(first.get()), cccRemoteError, message));
    aborter.join();
    EXPECT_EQ(comm.destroy(), cccRemoteError);
    // Only an aborted handle is never freed.
    if (comm.rank == 0)
      EXPECT_TRUE(fails(cccRequestWait(second.get()), cccRemoteError, message));
    else
      EXPECT_TRUE(fails(cccRequestWait(second.get()), cccInvalidUsage,
                        HasSubstr("has been destroyed")));
  });
}

TEST(Requests, KeepTheirCommunicatorOnlyWhileTheyRun) {
  onRanks(2, [](Comm &comm) {
    int value = comm.rank;
    Request kept = persistent([&] { sumInPlace(value, comm); });
    Request request;
    if (comm.rank == 0) {
      request = receiveLater(value, 1, comm);
      for (auto end : {cccCommDestroy, cccCommFinalize})
        EXPECT_TRUE(fails(end(comm), cccInvalidUsage,
                          HasSubstr("a request is running")));
    }
    meet(comm);
    if (comm.rank == 1)
      cccSend(&value, 1, cccInt, 0, comm, nullptr);
    // It ends the request, which has not been asked yet.
    for (int ended = 0; ended < 2;) {
      int own = value;
      cccAllReduce(&own, &ended, 1, cccInt, cccSum, comm, nullptr);
    }
    EXPECT_TRUE(succeeds(comm.destroy()));
    if (comm.rank == 0)
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
    EXPECT_TRUE(fails(cccRequestStart(kept.get()), cccInvalidUsage,
                      HasSubstr("has been destroyed")));
  });
}

TEST(Requests, RefuseMisuse) {
  onRanks(1, [](Comm &comm) {
    cccRequest_t request = nullptr;
    int done = 0;
    EXPECT_TRUE(fails(cccGroupEndAsync(&request), cccInvalidUsage,
                      "cccGroupEndAsync: this thread has no open group"));
    cccGroupStart();
    EXPECT_TRUE(fails(cccGroupEndPersistent(nullptr), cccInvalidArgument,
                      "cccGroupEndPersistent: request is NULL"));
    cccGroupStart();
    cccGroupStart();
    EXPECT_TRUE(fails(cccGroupEndAsync(&request), cccInvalidUsage,
                      HasSubstr("2 groups are open")));
    EXPECT_TRUE(
        fails(cccGroupEnd(), cccInvalidUsage, HasSubstr("ran nothing")));
    cccGroupStart();
    void *registration = nullptr;
    cccCommRegister(comm, &done, sizeof done, &registration);
    EXPECT_TRUE(fails(cccGroupEndPersistent(&request), cccInvalidUsage,
                      HasSubstr("only calls that communicate")));
    EXPECT_EQ(request, nullptr);
    EXPECT_EQ(cccRequestWait(nullptr), cccInvalidArgument);
    EXPECT_EQ(cccRequestTest(nullptr, &done), cccInvalidArgument);
    EXPECT_EQ(cccRequestStart(nullptr), cccInvalidArgument);
    EXPECT_EQ(cccRequestFree(nullptr), cccSuccess);

    Request once = started([] {});
    EXPECT_TRUE(isDone(once.get()));
    EXPECT_EQ(cccRequestTest(once.get(), nullptr), cccInvalidArgument);
    EXPECT_TRUE(fails(cccRequestStart(once.get()), cccInvalidUsage,
                      HasSubstr("not from cccGroupEndPersistent")));
    Request kept = persistent([&] { meet(comm); });
    EXPECT_EQ(cccRequestStartAfter(kept.get(), nullptr), cccInvalidArgument);
    EXPECT_TRUE(fails(cccRequestStartAfter(kept.get(), &done), cccInvalidUsage,
                      HasSubstr("has a GPU")));
    cccGroupStart();
    EXPECT_TRUE(fails(cccRequestStart(kept.get()), cccInvalidUsage,
                      HasSubstr("open group")));
    EXPECT_EQ(cccGroupEnd(), cccInvalidUsage);
    EXPECT_TRUE(succeeds(cccRequestStart(kept.get())));
    EXPECT_TRUE(fails(cccRequestStart(kept.get()), cccInvalidUsage,
                      HasSubstr("the request is running")));
    EXPECT_TRUE(succeeds(cccRequestWait(kept.get())));
  });
}

TEST(Requests, PersistAndReadTheirBuffersAtEachStart) {
  onRanks(3, [](Comm &comm) {
    std::deque<CheckedCall> calls;
    for (const CollectiveTraits &traits : kCollectives)
      for (uint64_t count : {7, 7, 7, 20001})
        calls.emplace_back(
            Case{.collective = traits.collective, .count = count}, comm);
    int sent = 0, received = -1, tagged = -1;
    int next = (comm.rank + 1) % 3, previous = (comm.rank + 2) % 3;
    auto body = [&] {
      for (CheckedCall &call : calls)
        call.issue(comm);
      cccSend(&sent, 1, cccInt, next, comm, nullptr);
      cccRecv(&received, 1, cccInt, previous, comm, nullptr);
      cccSendTagged(&sent, 1, cccInt, next, 1, comm);
      cccRecvTagged(&tagged, 1, cccInt, CCC_ANY_RANK, 1, comm, nullptr);
    };
    Request request = persistent(body);
    EXPECT_TRUE(isDone(request.get()));
    EXPECT_EQ(received, -1);
    for (int round = 0; round < 3; ++round) {
      for (CheckedCall &call : calls)
        call.refill(round);
      sent = 10 * round + comm.rank;
      if (comm.rank == round)
        inGroup(body);
      else
        EXPECT_TRUE(succeeds(cccRequestStart(request.get())));
      meet(comm);
      EXPECT_TRUE(succeeds(cccRequestWait(request.get())));
      for (const CheckedCall &call : calls)
        EXPECT_TRUE(call.verify());
      EXPECT_EQ(received, 10 * round + previous);
      EXPECT_EQ(tagged, received);
    }
  });
}

} // namespace
} // namespace ccc::test
