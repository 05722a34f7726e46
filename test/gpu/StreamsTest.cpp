// How calls reach a GPU: streams, groups and graphs.

#include "test/gpu/Cell.h"
#include "test/gpu/TestDriver.h"

namespace ccc::test {
namespace {

TEST(Streams, TakeCallsBeforeThePeerHasMadeAny) {
  onGpu(2, [](GpuComm &comm) {
    // A first call may wait for a rank that proves its shape.
    for (const Case &call : mixedCases())
      ASSERT_TRUE(runs(comm, call));
    if (comm.rank == 1)
      comm.meet();
    Traffic traffic(comm);
    for (const Case &call : mixedCases())
      traffic.call(call);
    if (comm.rank == 0) {
      EXPECT_FALSE(comm.space.isIdle());
      comm.meet();
    }
  });
}

TEST(Streams, AreNeverWaitedForEvenByAFirstCall) {
  CCC_NEEDS_EMULATOR("count waits");
  onGpu(3, [](GpuComm &comm) {
    uint64_t own = waitsFor(comm.space.stream()), all = counters().deviceWaits;
    Traffic traffic(comm);
    for (const Case &call : mixedCases())
      traffic.call(call);
    inGroup([&] {
      traffic.send((comm.rank + 1) % 3, large());
      traffic.receive((comm.rank + 2) % 3, large());
    });
    EXPECT_EQ(waitsFor(comm.space.stream()), own);
    EXPECT_EQ(counters().deviceWaits, all);
  });
}

TEST(Streams, OrderACallAmongTheirOtherWork) {
  onGpu(3, [](GpuComm &comm) {
    Stream stream = comm.space.stream();
    Cell first(comm.space), second(comm.space);
    for (int round = 0; round < 2; ++round) {
      first.sum(comm, stream);
      must(gpu()->copy(second.address(), first.address(), sizeof(int), stream));
      second.sum(comm, stream);
      must(gpu()->copy(first.address(), second.address(), sizeof(int), stream));
    }
    EXPECT_EQ(first.read(), 81);
  });
}

TEST(Streams, MayChangeFromCallToCall) {
  std::array others = {must(gpu()->createStream()),
                       must(gpu()->createStream())};
  onGpu(2, [&](GpuComm &comm) {
    Cell cell(comm.space);
    // The default stream cannot serve two ranks of one GPU.
    Stream third = comm.rank == 0 ? nullptr : comm.space.stream();
    for (int round = 0; round < 3; ++round)
      for (Stream stream :
           {others[comm.rank].get(), third, comm.space.stream()})
        cell.sum(comm, stream);
    EXPECT_EQ(cell.read(), 512);
  });
}

TEST(Streams, RunTwoCommunicatorsInAnyOrder) {
  std::array spaces = {&workspaceOf(2), &workspaceOf(3)};
  cccUniqueId id = newId();
  onGpu(2, [&](GpuComm &comm) {
    GpuComm other(2, id, comm.rank, Scenario().optionsOf(0),
                  *spaces[comm.rank]);
    for (Comm *each : {&comm, &other})
      EXPECT_TRUE(runs(*each, {.count = large()}));
    {
      Traffic one(comm), two(other);
      (comm.rank == 0 ? one : two).call({.count = large(), .seed = 1});
      (comm.rank == 0 ? two : one).call({.count = large(), .seed = 1});
    }
    comm.meet();
  });
}

TEST(Streams, MayBeNullForOneCallOnTheHostAndThenOnTheGpu) {
  onGpu(1, [](GpuComm &comm) {
    for (int round = 0; round < 2; ++round) {
      int value = 1;
      EXPECT_TRUE(succeeds(
          cccAllReduce(&value, &value, 1, cccInt, cccSum, comm, nullptr)));
      EXPECT_FALSE(ranOnGpu(comm));
      Cell cell(comm.space);
      cell.sum(comm, nullptr);
      EXPECT_TRUE(ranOnGpu(comm));
      must(gpu()->synchronize(nullptr));
    }
  });
}

/// On the NULL stream, rank 1 passes no pointers and rank 0 device memory.
void callWithAnIdleRank(GpuComm &comm, GuardedBuffer &buffer) {
  std::array<size_t, 2> counts{comm.rank ? 0U : 1U, 0}, offsets{};
  std::byte *data = comm.rank ? nullptr : buffer.data();
  EXPECT_TRUE(succeeds(cccAlltoAllv(data, counts.data(), offsets.data(),
                                    data ? data + 1 : nullptr, counts.data(),
                                    offsets.data(), cccInt8, comm, nullptr)));
  EXPECT_TRUE(succeeds(comm.rank
                           ? cccSend(data, 0, cccInt8, 0, comm, nullptr)
                           : cccRecv(data, 0, cccInt8, 1, comm, nullptr)));
}

TEST(EmptyCalls, FollowTheLastCallThatHadBytes) {
  if (!gpu(1))
    GTEST_SKIP() << "each rank needs a default stream, and so a GPU";
  onGpu(2, {.gpus = 2}, [](GpuComm &comm) {
    GuardedBuffer buffer(2, 0, &comm.space);
    auto emptySumRunsOnGpu = [&] {
      std::byte *data = comm.rank ? nullptr : buffer.data();
      EXPECT_TRUE(succeeds(
          cccAllReduce(data, data, 0, cccInt8, cccSum, comm, nullptr)));
      return ranOnGpu(comm);
    };
    EXPECT_FALSE(emptySumRunsOnGpu());
    for (int round = 0; round < 2; ++round) {
      EXPECT_TRUE(runs(comm, {}));
      EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr)));
      EXPECT_FALSE(ranOnGpu(comm));
      callWithAnIdleRank(comm, buffer);
      EXPECT_TRUE(emptySumRunsOnGpu());
      Traffic(comm, comm.rank, comm.ranks).call({});
      EXPECT_FALSE(emptySumRunsOnGpu());
    }
    must(comm.space.device.synchronize(nullptr));
  });
}

TEST(EmptyCalls, FollowTheirGroup) {
  if (!gpu(1))
    GTEST_SKIP() << "each rank needs a default stream, and so a GPU";
  for (bool comeFirst : {true, false})
    onGpu(2, {.gpus = 2}, [&](GpuComm &comm) {
      GuardedBuffer buffer(2, 0, &comm.space);
      Traffic traffic(comm);
      inGroup([&] {
        if (!comeFirst)
          traffic.call({});
        callWithAnIdleRank(comm, buffer);
        EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr)));
        if (comeFirst)
          traffic.call({});
      });
      // With nothing to follow in the group, they follow the last call.
      inGroup([&] { callWithAnIdleRank(comm, buffer); });
      EXPECT_TRUE(ranOnGpu(comm));
      must(comm.space.device.synchronize(nullptr));
    });
}

TEST(Transfers, KeepTheirOrderForEachPeerAndForTheRankItself) {
  std::array<size_t, 6> lengths = {large(), 0, 1, 17, 4096, 4097};
  for (int ranks : {1, 3})
    onGpu(ranks, [&](GpuComm &comm) {
      Traffic traffic(comm);
      inGroup([&] {
        for (int peer = 0; peer < comm.ranks; ++peer)
          for (size_t i = 0; i < lengths.size(); ++i)
            traffic.receive(peer, lengths[i], i);
        for (size_t i = 0; i < lengths.size(); ++i)
          for (int peer = 0; peer < comm.ranks; ++peer)
            traffic.send(peer, lengths[i], i);
      });
    });
}

TEST(Transfers, MayBeGroupedDifferentlyAtTheTwoEnds) {
  onGpu(3, [](GpuComm &comm) {
    Traffic traffic(comm);
    auto lengthOf = [](int i) { return i % 3 ? 5 * i : large(); };
    for (int i = 0; i < 6 && comm.rank == 0; ++i)
      traffic.send(2, lengthOf(i), i);
    inGroup([&] {
      for (int i = 0; i < 6 && comm.rank == 2; ++i)
        traffic.receive(0, lengthOf(i), i);
    });
    // They did not count as collectives.
    traffic.call({.count = 100});
  });
}

TEST(Groups, AreOneLaunch) {
  uint64_t before = counters().launches;
  onGpu(4, [](GpuComm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      // Ranks post the transfers at different places among the collectives.
      if (comm.rank % 2 == 0)
        traffic.send(comm.rank + 1, large());
      for (const Case &call : mixedCases())
        traffic.call(call);
      if (comm.rank % 2 == 1)
        traffic.receive(comm.rank - 1, large());
    });
  });
  EXPECT_EQ(counters().launches - before, isEmulated() ? 4U : 0U);
}

TEST(Groups, LetACollectiveUseTheResultOfTheOneBefore) {
  onGpu(3, {.channels = 2}, [](GpuComm &comm) {
    Cell cell(comm.space);
    inGroup([&] {
      for (int i = 0; i < 4; ++i)
        cell.sum(comm, comm.space.stream());
    });
    EXPECT_EQ(cell.read(), 81);
  });
}

TEST(Groups, MayHoldMoreThanAKernelsParameter) {
  onGpu(2, [](GpuComm &comm) {
    Traffic traffic(comm);
    // Several are in flight at once.
    for (uint64_t seed = 0; seed < 3; ++seed)
      inGroup([&] {
        for (uint64_t count = 0; count < 50; ++count)
          traffic.call({.count = count + seed, .seed = seed});
      });
  });
}

TEST(Groups, MayMixHostAndDeviceCalls) {
  onGpu(3, [](GpuComm &comm) {
    Traffic onDevice(comm), onHost(comm, comm.rank, comm.ranks);
    inGroup([&] {
      for (uint64_t count : {5, 3000}) {
        onHost.call({.count = count});
        onDevice.call({.count = count});
      }
    });
  });
}

TEST(Groups, HoldUpAllTheirStreams) {
  std::array others = {must(gpu()->createStream()),
                       must(gpu()->createStream())};
  onGpu(2, [&](GpuComm &comm) {
    Stream own = comm.space.stream(), other = others[comm.rank].get();
    Cell first(comm.space), second(comm.space), copy(comm.space);
    inGroup([&] {
      first.sum(comm, other);
      second.sum(comm, own);
    });
    must(gpu()->copy(copy.address(), first.address(), sizeof(int), own));
    EXPECT_EQ(copy.read(), 2);
    must(gpu()->synchronize(other));
  });
}

/// One thread makes the ranks with cccCommInitAll, and drives them all.
void driveAll(const std::vector<int> &ordinals) {
  int ranks = static_cast<int>(ordinals.size());
  std::vector<GpuWorkspace *> spaces(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    spaces[rank] = &workspaceOf(rank, ordinals[rank]);
  ScopedVariable device("CCC_DEVICE", deviceName());
  ScopedVariable timeout("CCC_TIMEOUT", "20");
  std::vector<cccComm_t> comms(ranks);
  ASSERT_TRUE(succeeds(cccCommInitAll(comms.data(), ranks, ordinals.data())));
  std::vector<void *> handles(ranks);
  inGroup([&] {
    for (int rank = 0; rank < ranks; ++rank)
      EXPECT_TRUE(succeeds(
          cccCommRegister(comms[rank], spaces[rank]->memory().data(),
                          spaces[rank]->memory().size(), &handles[rank])));
  });
  {
    std::deque<Traffic> traffic;
    inGroup([&] {
      for (int rank = 0; rank < ranks; ++rank) {
        Traffic &own =
            traffic.emplace_back(comms[rank], rank, ranks, spaces[rank]);
        for (const Case &call : mixedCases())
          own.call(call);
        own.send((rank + 1) % ranks, large());
        own.receive((rank + ranks - 1) % ranks, large());
      }
    });
  }
  for (int rank = 0; rank < ranks; ++rank) {
    int ordinal = -1;
    EXPECT_TRUE(succeeds(cccCommDevice(comms[rank], &ordinal)));
    EXPECT_EQ(ordinal, ordinals[rank]);
    EXPECT_TRUE(succeeds(cccCommDestroy(comms[rank])));
  }
}

TEST(OneThread, DrivesSeveralRanksOfOneGpu) { driveAll({0, 0, 0}); }

TEST(OneThread, DrivesSeveralGpus) {
  if (!gpu(1))
    GTEST_SKIP() << "there is only one GPU";
  driveAll({1, 0, 1});
}

TEST(Graphs, CaptureFirstCallsAndReplayThemAmongEagerOnes) {
  for (bool registered : {false, true})
    onGpu(registered ? 3 : 2, {.registered = registered}, [](GpuComm &comm) {
      std::deque<CheckedCall> calls;
      for (const Case &call : mixedCases())
        calls.emplace_back(call, comm);
      Owned graph = comm.space.capture([&] {
        for (CheckedCall &call : calls)
          EXPECT_TRUE(succeeds(call.issue(comm)));
      });
      for (uint64_t round = 0; round < 3; ++round) {
        for (CheckedCall &call : calls)
          call.refill(round);
        comm.space.replay(graph);
        EXPECT_TRUE(runs(comm, {.count = 64U << 3 * round, .seed = round}));
        for (const CheckedCall &call : calls)
          ASSERT_TRUE(call.verify()) << "in round " << round;
      }
    });
}

TEST(Graphs, ReplayAgainstAPeersEagerCalls) {
  onGpu(2, [](GpuComm &comm) {
    Cell cell(comm.space);
    auto sum = [&] { cell.sum(comm, comm.space.stream()); };
    Owned graph = comm.rank == 0 ? comm.space.capture(sum) : nullptr;
    EXPECT_EQ(cell.read(), 1);
    // More than a link has slots.
    for (int i = 0; i < 20; ++i)
      graph ? comm.space.replay(graph) : sum();
    EXPECT_EQ(cell.read(), 1 << 20);
    Traffic(comm, comm.rank, comm.ranks).call({.count = 100});
  });
}

TEST(Graphs, KeepAGroupThatIsLargerThanAKernelsParameter) {
  onGpu(2, [](GpuComm &comm) {
    std::deque<CheckedCall> calls;
    for (uint64_t count = 0; count < 40; ++count)
      calls.emplace_back(Case{.collective = Collective::AllToAllV,
                              .count = count,
                              .seed = count},
                         comm);
    Message sent(comm.rank, 1 - comm.rank, comm.rank, 99, 0, true, &comm.space);
    Message got(1 - comm.rank, comm.rank, comm.rank, 99, 0, false, &comm.space);
    Owned graph = comm.space.capture([&] {
      inGroup([&] {
        for (CheckedCall &call : calls)
          call.issue(comm);
        sent.issue(comm);
        got.issue(comm);
      });
    });
    {
      // This must not take the memory that holds the graph's calls.
      Traffic traffic(comm);
      inGroup([&] {
        for (uint64_t count = 0; count < 60; ++count)
          traffic.call({.count = count});
      });
    }
    comm.space.replay(graph);
    for (const CheckedCall &call : calls)
      ASSERT_TRUE(call.verify());
    EXPECT_TRUE(got.verify());
  });
}

TEST(Graphs, DoNothingOnceTheirCommunicatorIsGone) {
  onGpu(2, [](GpuComm &) {});
  std::string before = settledResources();
  onGpu(2, [](GpuComm &comm) {
    Cell cell(comm.space);
    Owned graph =
        comm.space.capture([&] { cell.sum(comm, comm.space.stream()); });
    comm.space.replay(graph);
    EXPECT_EQ(cell.read(), 2);
    comm.meet();
    EXPECT_TRUE(succeeds(comm.destroy()));
    comm.meet();
    comm.space.replay(graph);
    EXPECT_EQ(cell.read(), 2);
  });
  EXPECT_EQ(settledResources(), before);
}

} // namespace
} // namespace ccc::test
