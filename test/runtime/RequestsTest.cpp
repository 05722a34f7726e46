// Non-blocking and persistent calls, tagged messages, and packed collectives.

#include "test/runtime/Traffic.h"

#include <algorithm>
#include <latch>
#include <numeric>
#include <thread>

namespace ccc::test {
namespace {

/// More than a link holds, so a send cannot finish before its receive starts.
constexpr size_t kBeyondALink = 1'000'003;

void meet(Comm &comm) { EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr))); }

cccResult_t testUntilDone(cccRequest_t request) {
  cccResult_t result = cccSuccess;
  for (int done = 0; !done; std::this_thread::yield())
    result = cccRequestTest(request, &done);
  return result;
}

bool isDone(cccRequest_t request) {
  int done = -1;
  EXPECT_TRUE(succeeds(cccRequestTest(request, &done)));
  return done != 0;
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

TEST(Requests, TimeOutOnlyWhileTheyAreAwaited) {
  for (auto await : {cccRequestWait, testUntilDone}) {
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
  }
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

/// Tagged messages of bytes that follow from their sender and their label.
class Letters {
public:
  explicit Letters(Comm &comm) : comm(comm) {}
  ~Letters() {
    for (const Letter &letter : letters) {
      EXPECT_TRUE(letter.buffer.verify()) << "on rank " << comm.rank;
      EXPECT_EQ(letter.found.peer, letter.wanted.peer);
      EXPECT_EQ(letter.found.tag, letter.wanted.tag);
      EXPECT_EQ(letter.found.count, letter.wanted.count);
    }
  }

  void send(int to, int tag, size_t bytes, uint64_t label = 0) {
    Letter &letter = letters.emplace_back(GuardedBuffer(bytes, label % 64));
    letter.buffer.fill(bytesOf(comm.rank), label, 0, bytes);
    EXPECT_TRUE(succeeds(
        cccSendTagged(letter.buffer.data(), bytes, cccUint8, to, tag, comm)));
  }
  /// With room to spare.
  void receive(int from, int tag, cccEnvelope_t wanted, uint64_t label = 0) {
    size_t room = wanted.count + 3;
    Letter &letter = letters.emplace_back(GuardedBuffer(room, 1), wanted);
    letter.buffer.expect(bytesOf(wanted.peer), label, 0, wanted.count);
    EXPECT_TRUE(succeeds(cccRecvTagged(letter.buffer.data(), room, cccUint8,
                                       from, tag, comm, &letter.found)));
  }

private:
  struct Letter {
    GuardedBuffer buffer;
    cccEnvelope_t wanted{}, found{};
  };

  static const Sequence &bytesOf(int rank) {
    return Patterns::of(ElementType::U8, std::nullopt, 9).inputs[rank];
  }

  Comm &comm;
  std::deque<Letter> letters;
};

constexpr std::array<size_t, 8> kTaggedLengths = {0,    1,     41,     4096,
                                                  4097, 32769, 300001, 40};

TEST(Tagged, MessagesOfAnyLengthNeedNoGroup) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    for (size_t bytes : kTaggedLengths)
      for (int sender : {0, 1})
        if (comm.rank == sender)
          letters.send(1 - sender, INT32_MAX, bytes, bytes);
        else
          letters.receive(sender, INT32_MAX, {sender, INT32_MAX, bytes}, bytes);
  });
}

TEST(Tagged, ReceivesPickTheirTagsAndNoneIsOvertaken) {
  for (int ranks : {1, 3})
    onRanks(ranks, [](Comm &comm) {
      Letters letters(comm);
      int from = (comm.rank + comm.ranks - 1) % comm.ranks;
      // More short ones than a receiver keeps.
      constexpr int kMessages = 150;
      auto lengthOf = [](int i) -> size_t {
        return i < 24 ? kTaggedLengths[i % 8] : i;
      };
      Request sends = started([&] {
        for (int i = 0; i < kMessages; ++i)
          letters.send((comm.rank + 1) % comm.ranks, i % 3, lengthOf(i), i);
        letters.send((comm.rank + 1) % comm.ranks, 9, 5);
      });
      letters.receive(from, 9, {from, 9, 5});
      for (int i = 2; i < kMessages; i += 3)
        letters.receive(CCC_ANY_RANK, 2, {from, 2, lengthOf(i)}, i);
      inGroup([&] {
        for (int i = 0; i < kMessages; ++i)
          if (i % 3 != 2)
            letters.receive(from, CCC_ANY_TAG, {from, i % 3, lengthOf(i)}, i);
      });
    });
}

TEST(Tagged, TheEarliestReceiveThatFitsGetsTheMessage) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    Request receives = started([&] {
      letters.receive(1, 7, {1, 7, 30000}, 3);
      letters.receive(CCC_ANY_RANK, CCC_ANY_TAG, {1, 5, 10}, 1);
      letters.receive(1, 5, {1, 5, 20}, 2);
    });
    meet(comm);
    for (int to = 0; comm.rank == 1 && to < 2; ++to) {
      letters.send(to, 5, 10, 1);
      letters.send(to, 5, 20, 2);
      letters.send(to, 7, 30000, 3);
    }
  });
}

TEST(Tagged, AnyRankHearsFromAllBesideUntaggedMessages) {
  onRanks(4, [](Comm &comm) {
    Traffic traffic(comm);
    constexpr int kEach = 100;
    Request untagged = started([&] {
      traffic.send((comm.rank + 1) % 4, 4);
      traffic.receive((comm.rank + 3) % 4, 4);
    });
    for (int i = 0; comm.rank != 0 && i < kEach; ++i)
      ASSERT_TRUE(succeeds(cccSendTagged(&i, 1, cccInt, 0, comm.rank, comm)));
    std::array<int, 4> heard{};
    for (int i = 0; comm.rank == 0 && i < 3 * kEach; ++i) {
      int value = -1;
      cccEnvelope_t envelope{};
      ASSERT_TRUE(succeeds(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK,
                                         CCC_ANY_TAG, comm, &envelope)));
      ASSERT_EQ(envelope.tag, envelope.peer);
      EXPECT_EQ(envelope.count, 1U);
      EXPECT_EQ(value, heard.at(envelope.peer)++);
    }
  });
}

TEST(Tagged, ShortSendsWaitForTheirReceivesOnlyPastALimit) {
  onRanks(2, [](Comm &comm) {
    Letters letters(comm);
    // Twice, since received messages no longer count.
    for (int round = 0; round < 2; ++round) {
      if (comm.rank == 1) {
        letters.receive(0, 2, {0, 2, 5000});
        meet(comm);
        for (uint64_t i = 0; i < 65; ++i)
          letters.receive(0, 1, {0, 1, 4096}, i);
        letters.send(0, 3, 0);
        continue;
      }
      for (uint64_t i = 0; i < 48; ++i)
        letters.send(1, 1, 4096, i);
      Request rest = started([&] {
        for (uint64_t i = 48; i < 65; ++i)
          letters.send(1, 1, 4096, i);
      });
      letters.send(1, 2, 5000);
      EXPECT_FALSE(isDone(rest.get()));
      meet(comm);
      letters.receive(1, 3, {1, 3, 0});
    }
  });
}

TEST(Tagged, AMessageThatDoesNotFitIsAnErrorAndIsNotWritten) {
  struct Misfit {
    size_t sent, room;
    cccDataType_t type;
    int sender;
    const char *text;
  };
  for (const Misfit &misfit :
       {Misfit{9, 8, cccInt, 1, "room for 8 i32 elements"},
        Misfit{50001, 50000, cccInt, 1, "sent 50001 i32 elements"},
        Misfit{2, 8, cccFloat, 1, "room for 8 f32 elements"},
        Misfit{9, 8, cccInt, 0, "(36 bytes) with tag 4"}})
    onRanks(2, [&](Comm &comm) {
      std::vector<int> data(misfit.sent, 1);
      GuardedBuffer buffer(4 * misfit.room, 0);
      cccGroupStart();
      if (comm.rank == misfit.sender)
        cccSendTagged(data.data(), data.size(), cccInt, 0, 4, comm);
      if (comm.rank == 0)
        cccRecvTagged(buffer.data(), misfit.room, misfit.type, CCC_ANY_RANK,
                      CCC_ANY_TAG, comm, nullptr);
      cccResult_t result = cccGroupEnd();
      if (comm.rank == 0)
        EXPECT_EQ(result, cccInvalidUsage);
      EXPECT_TRUE(buffer.verify());
      comm.expectBroken(cccInvalidUsage, HasSubstr(misfit.text));
    });
}

TEST(Tagged, HopelessWaitsSayWhatTheyAreFor) {
  int value = 0;
  onRanks(1, {.timeout = 0.1}, [&](Comm &comm) {
    EXPECT_TRUE(
        fails(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK, 5, comm, nullptr),
              cccTimeout, HasSubstr("waits to receive tag 5 from any rank")));
    EXPECT_EQ(comm.destroy(), cccTimeout);
  });
  onRanks(3, [&](Comm &comm) {
    if (comm.rank != 0)
      return;
    EXPECT_TRUE(
        fails(cccRecvTagged(&value, 1, cccInt, CCC_ANY_RANK, 5, comm, nullptr),
              cccRemoteError, HasSubstr("has left")));
    EXPECT_EQ(comm.destroy(), cccRemoteError);
  });
}

TEST(Tagged, ArgumentsAreChecked) {
  onRanks(1, [](Comm &comm) {
    int value = 0;
    auto refused = [](cccResult_t result, const char *text) {
      return fails(result, cccInvalidArgument, HasSubstr(text));
    };
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, 0, CCC_ANY_TAG, comm),
                        "cccSendTagged: tag is -1"));
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, CCC_ANY_RANK, 0, comm),
                        "cccSendTagged: peer is -1"));
    EXPECT_TRUE(refused(cccRecvTagged(&value, 1, cccInt, 0, -2, comm, nullptr),
                        "cccRecvTagged: tag is -2"));
    EXPECT_TRUE(refused(cccRecvTagged(&value, 1, cccInt, 1, 0, comm, nullptr),
                        "cccRecvTagged: peer is 1"));
    EXPECT_TRUE(refused(cccRecvTagged(nullptr, 1, cccInt, 0, 0, comm, nullptr),
                        "cccRecvTagged: recvbuff is NULL"));
    EXPECT_TRUE(refused(cccSendTagged(&value, 1, cccInt, 0, 0, nullptr),
                        "cccSendTagged: comm is NULL"));
  });
}

TEST(Packing, RunsSmallCallsAsOneLongerCall) {
  onRanks(2, [](Comm &comm) {
    auto planAfter = [&](size_t calls, size_t count, bool grouped) {
      std::vector<float> data(calls * count);
      auto body = [&] {
        for (float *at = data.data(); calls-- > 0; at += count)
          cccAllReduce(at, at, count, cccFloat, cccSum, comm, nullptr);
      };
      grouped ? inGroup(body) : body();
      cccCallInfo_t info = comm.lastCall();
      return concat(info.schedule, ' ', info.protocol, ' ', info.slices);
    };
    std::string alone = planAfter(1, 1024, false);
    std::string packed = planAfter(1, 15 * 1024, false);
    if (alone == packed)
      GTEST_SKIP() << "the two lengths have the same plan on these nodes";
    EXPECT_EQ(planAfter(16, 1024, true), packed);
    EXPECT_EQ(planAfter(16, 1024, comm.rank == 0), alone);
  });
}

TEST(Packing, GivesEveryResultHoweverRanksGroupTheirCalls) {
  for (int ranks : {2, 5})
    for (int smallest : {1, 4, 200})
      onRanks(ranks, [&](Comm &comm) {
        std::vector<Case> cases;
        for (const CollectiveTraits &traits : kCollectives) {
          cases.push_back({.count = 0});
          for (uint64_t i = 0; i < (cases.size() < 80 ? 70 : 6); ++i)
            cases.push_back({.collective = traits.collective,
                             .count = 1 + i * 7 % 50,
                             .op = i < 67 ? Operator::Sum : Operator::Max,
                             .root = i < 4,
                             .placement = kPlacements[i % 3],
                             .seed = i});
        }
        Traffic traffic(comm);
        size_t size = smallest + 9 * ((comm.rank + 1) % ranks);
        for (size_t first = 0; first < cases.size(); first += size)
          inGroup([&] {
            for (size_t i = first; i < std::min(first + size, cases.size());
                 ++i)
              traffic.call(cases[i]);
          });
      });
}

TEST(Packing, RespectsOverlapsThatOnlyOneRankHas) {
  onRanks(2, [](Comm &comm) {
    // From which cell to which.
    using Moves = std::array<std::pair<int, int>, 8>;
    constexpr std::array<Moves, 2> kMoves = {
        Moves{{{0, 0}, {1, 2}, {3, 4}, {5, 6}, {2, 7}, {3, 3}, {1, 5}, {0, 5}}},
        Moves{
            {{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}}}};
    std::array<std::array<int, 8>, 2> expected{};
    for (int rank : {0, 1})
      std::iota(expected[rank].begin(), expected[rank].end(), 100 * rank + 1);
    std::array cells = expected[comm.rank];
    for (size_t i = 0; i < kMoves[0].size(); ++i)
      expected[0][kMoves[0][i].second] = expected[1][kMoves[1][i].second] =
          expected[0][kMoves[0][i].first] + expected[1][kMoves[1][i].first];
    inGroup([&] {
      for (auto [from, to] : kMoves[comm.rank])
        cccAllReduce(&cells[from], &cells[to], 1, cccInt, cccSum, comm,
                     nullptr);
    });
    EXPECT_EQ(cells, expected[comm.rank]);
  });
}

TEST(Packing, NamesTheCallThatDoesNotMatch) {
  // The packs are equally long in the first case.
  for (size_t other : {4, 3000})
    onRanks(2, [&](Comm &comm) {
      std::array<size_t, 5> counts = {1, 2, 3, 4, 5};
      if (comm.rank == 1)
        counts = {1, 2, other, 3, 5};
      std::array<std::vector<uint8_t>, 5> data;
      data.fill(std::vector<uint8_t>(3000, 1));
      cccGroupStart();
      for (size_t i = 0; i < counts.size(); ++i)
        cccAllReduce(data[i].data(), data[i].data(), counts[i], cccUint8,
                     cccSum, comm, nullptr);
      EXPECT_EQ(cccGroupEnd(), cccInvalidUsage);
      EXPECT_THAT(data[2], testing::Each(1));
      comm.expectBroken(cccInvalidUsage,
                        AllOf(HasSubstr("allreduce #3 does not match"),
                              HasSubstr(concat("passed count ", other))));
    });
}

} // namespace
} // namespace ccc::test
