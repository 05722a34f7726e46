// Calls on host memory, in a process that has no GPU.

#include "test/nccl/Harness.h"

namespace ccc::test {
namespace {

using testing::ElementsAre;

ncclResult_t sumOne(int &value, ncclComm_t comm) {
  return ncclAllReduce(&value, &value, 1, ncclInt, ncclSum, comm, nullptr);
}

TEST(Host, RunsEveryCall) {
  for (auto *launch : {inThreads, inProcesses})
    for (int ranks : {1, 3})
      onNcclRanks(
          Memory::Host, ranks,
          [](Rank &own) {
            checkCollectives(own);
            checkTransfers(own);
          },
          launch);
}

TEST(Host, HasEveryTypeAndOperator) {
  onNcclRanks(Memory::Host, 2, checkOperators);
}

TEST(Host, SplitsAndShrinks) {
  onNcclRanks(Memory::Host, 3, checkChildren, inProcesses);
}

TEST(Host, RunsAcrossNodes) {
  ScopedVariable noShm("NCCL_SHM_DISABLE", "1"), noP2p("NCCL_P2P_DISABLE", "1"),
      net("NCCL_NET", "Socket");
  onNcclRanks(Memory::Host, 3, [](Rank &own) {
    checkCollectives(own);
    checkTransfers(own);
    checkChildren(own);
  });
}

TEST(Host, IgnoresTheStream) {
  onNcclRanks(Memory::Host, 2, [](Rank &own) {
    int value = 2;
    EXPECT_OK(ncclAllReduce(&value, &value, 1, ncclInt, ncclSum, own.comm,
                            reinterpret_cast<cudaStream_t>(&own)));
    EXPECT_EQ(value, 4);
  });
}

TEST(Host, RunsCustomBundles) {
  // Its allreduce is right only for two ranks.
  ScopedVariable bundles("CCC_BUNDLES", CCC_TEST_BUNDLES "/fragile.cccb");
  onNcclRanks(Memory::Host, 2, checkCollectives);
  onNcclRanks(Memory::Host, 3, [](Rank &own) {
    EXPECT_TRUE(refused(sumOne(own.allocate(1, 1)[0], own.comm),
                        ncclInvalidUsage, "neighbours_only"));
  });
}

TEST(HostGroup, CreatesDrivesAndEndsSeveralRanks) {
  ncclUniqueId id = uniqueId();
  std::vector<ncclComm_t> comms, children(2);
  ASSERT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank) {
      // The handle is set at once, and its variable need not last.
      auto comm = std::make_unique<ncclComm_t>();
      EXPECT_OK(ncclCommInitRank(comm.get(), 2, id, rank));
      comms.push_back(*comm);
    }
  }));
  ASSERT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank)
      EXPECT_OK(ncclCommSplit(comms[rank], 0, 0, &children[rank], nullptr));
  }));
  std::array values{1, 2};
  EXPECT_OK(grouped([&] {
    for (int rank = 0; rank < 2; ++rank) {
      EXPECT_OK(sumOne(values[rank], children[rank]));
      EXPECT_OK(ncclCommFinalize(comms[rank]));
    }
    destroyAll(children);
    EXPECT_THAT(values, ElementsAre(1, 2));
  }));
  EXPECT_THAT(values, ElementsAre(3, 3));
  destroyAll(comms);
}

TEST(HostGroup, RunsNothingAfterAnError) {
  std::vector<ncclComm_t> comms = initAll(1);
  int from = 1, to = 0;
  auto copy = [&](ncclDataType_t type) {
    return ncclAllGather(&from, &to, 1, type, comms[0], nullptr);
  };
  EXPECT_TRUE(refused(grouped([&] {
                        EXPECT_OK(copy(ncclInt));
                        EXPECT_EQ(copy(ncclNumTypes), ncclInvalidArgument);
                      }),
                      ncclInvalidArgument, "datatype is 12"));
  ncclSimInfo_t estimate = NCCL_SIM_INFO_INITIALIZER;
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(copy(ncclInt));
  EXPECT_TRUE(refused(ncclGroupSimulateEnd(&estimate), ncclInvalidUsage,
                      "does not offer"));
  EXPECT_TRUE(refused(ncclGroupEnd(), ncclInvalidUsage, "no open group"));
  EXPECT_EQ(to, 0);
  EXPECT_OK(copy(ncclInt));
  EXPECT_EQ(to, 1);
  destroyAll(comms);
}

TEST(HostErrors, NameNcclsFunctionsAndArguments) {
  std::vector<ncclComm_t> comms = initAll(1);
  ncclComm_t comm = comms[0];
  int value = 0;
  EXPECT_TRUE(refused(sumOne(value, nullptr), ncclInvalidArgument,
                      "ncclAllReduce: comm is NULL"));
  EXPECT_TRUE(refused(ncclSend(nullptr, 1, ncclInt, 0, comm, nullptr),
                      ncclInvalidArgument, "ncclSend: sendbuff is NULL"));
  for (size_t count : {0, 1}) {
    EXPECT_TRUE(refused(ncclBcast(&value, count, ncclInt, 1, comm, nullptr),
                        ncclInvalidArgument, "root is 1"));
    // It is an operator of ccc's.
    EXPECT_TRUE(
        refused(ncclAllReduce(&value, &value, count, ncclInt,
                              static_cast<ncclRedOp_t>(32), comm, nullptr),
                ncclInvalidArgument, "op is 32"));
  }
  // PyTorch may ask on another thread.
  inThreads(1, [](int) {
    EXPECT_THAT(ncclGetLastError(nullptr), HasSubstr("op is 32"));
  });
#ifdef NCCL_COLLCONFIG_INITIALIZER
  ncclCollConfig_t config = NCCL_COLLCONFIG_INITIALIZER;
  auto gather = [&] {
    return ncclGatherConfig(&value, &value, 1, ncclInt, 0, comm, nullptr,
                            &config);
  };
  config.algSelection = "RING";
  EXPECT_TRUE(refused(gather(), ncclInvalidUsage, "algorithm 'RING'"));
  config.forceAlgSelection = 0;
  EXPECT_OK(gather());
  config.launchCompletionEvent = reinterpret_cast<cudaEvent_t>(&value);
  EXPECT_TRUE(refused(gather(), ncclInvalidUsage, "launchCompletionEvent"));

  ncclEncryptionConfig_t encryption = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
  EXPECT_OK(ncclSetEncryption(&encryption));
  encryption.mode = NCCL_ENCRYPTION_MODE_PSK;
  EXPECT_TRUE(refused(ncclSetEncryption(&encryption), ncclInvalidUsage,
                      "does not offer encryption"));
  EXPECT_TRUE(refused(ncclSignal(0, 0, 0, 0, comm, nullptr), ncclInvalidUsage,
                      "does not offer one-sided"));
#endif
  EXPECT_OK(asyncError(comm));
  destroyAll(comms);
  EXPECT_OK(ncclCommFinalize(nullptr));
  EXPECT_OK(ncclCommDestroy(nullptr));
  EXPECT_OK(ncclCommAbort(nullptr));
}

TEST(HostErrors, OfAMismatchReachEveryRank) {
  onNcclRanks(Memory::Host, 2, [](Rank &own) {
    std::array<int, 2> values{};
    void *handle = nullptr;
    EXPECT_OK(ncclCommRegister(own.comm, &values, sizeof values, &handle));
    EXPECT_TRUE(refused(ncclAllReduce(&values, &values, own.rank + 1, ncclInt,
                                      ncclSum, own.comm, nullptr),
                        ncclInvalidUsage, "does not match"));
    EXPECT_TRUE(
        refused(asyncError(own.comm), ncclInvalidUsage, "does not match"));
    int other = 1 - own.rank;
    ncclComm_t child = nullptr;
    EXPECT_OK(ncclCommShrink(own.comm, &other, 1, &child, nullptr, 0));
    EXPECT_OK(ncclCommDestroy(child));
    // PyTorch's way to abort.
    EXPECT_OK(ncclCommDeregister(own.comm, handle));
    EXPECT_OK(grouped([&] { EXPECT_OK(ncclCommAbort(own.comm)); }));
  });
}

TEST(HostAbort, OfAnIdleRankFailsOnlyThoseThatWaitForIt) {
  std::vector<ncclComm_t> comms = initAll(3);
  int sent = 5, received = 0;
  EXPECT_OK(ncclSend(&sent, 1, ncclInt, 1, comms[0], nullptr));
  EXPECT_OK(ncclCommAbort(comms[0]));
  EXPECT_OK(ncclRecv(&received, 1, ncclInt, 0, comms[1], nullptr));
  EXPECT_EQ(received, 5);
  EXPECT_OK(asyncError(comms[2]));
  EXPECT_TRUE(refused(sumOne(sent, comms[0]), ncclInvalidUsage, "aborted"));
  EXPECT_TRUE(refused(ncclRecv(&received, 1, ncclInt, 0, comms[2], nullptr),
                      ncclRemoteError, "rank 0"));
  for (ncclComm_t comm : comms)
    EXPECT_OK(ncclCommAbort(comm));
}

TEST(HostAbort, EndsAnotherThreadsCall) {
  for (bool revokes : {false, true}) {
    std::vector<ncclComm_t> comms = initAll(2);
    std::jthread caller([&] {
      int value = 0;
      EXPECT_NE(sumOne(value, comms[0]), ncclSuccess);
    });
    std::this_thread::sleep_for(20ms);
    EXPECT_OK(revokes ? ncclCommRevoke(comms[0], 0) : ncclCommAbort(comms[0]));
    caller.join();
    EXPECT_EQ(asyncError(comms[0]) == ncclSuccess, revokes);
    EXPECT_OK(ncclCommDestroy(comms[0]));
    EXPECT_OK(ncclCommAbort(comms[1]));
  }
}

/// Among ranks 0, 2 and 3 of four.
void expectShrinkWithoutRank1(Rank &own, int flags) {
  int excluded = 1;
  ncclComm_t child = nullptr;
  ASSERT_OK(ncclCommShrink(own.comm, &excluded, 1, &child, nullptr, flags));
  EXPECT_THAT(own.gather(child, own.rank), testing::ElementsAre(0, 2, 3));
  EXPECT_OK(ncclCommDestroy(child));
  EXPECT_OK(ncclCommAbort(own.comm));
}

/// Rank 1 of four raises `signal` once all have their communicator.
void loseRank1(int signal, const std::function<void(Rank &)> &body) {
  ncclUniqueId id = uniqueId();
  std::vector<Process> ranks = startProcesses(4, [&](int rank) {
    Rank own({}, 4, id, rank);
    // Only rank 1 need see it end.
    int value = 0;
    ncclReduce(&value, &value, 1, ncclInt, ncclSum, 1, own.comm, nullptr);
    if (rank == 1)
      raise(signal);
    body(own);
  });
  for (int rank : {0, 2, 3})
    ranks[rank].finish();
}

TEST(HostShrink, GoesOnAfterADeath) {
  for (int flags : {NCCL_SHRINK_DEFAULT, NCCL_SHRINK_ABORT})
    loseRank1(SIGKILL, [&](Rank &own) {
      int value = 0;
      EXPECT_TRUE(refused(sumOne(value, own.comm), ncclRemoteError, "rank 1"));
      expectShrinkWithoutRank1(own, flags);
    });
}

TEST(HostShrink, EndsAnotherThreadsWaitForAStoppedRank) {
  loseRank1(SIGSTOP, [](Rank &own) {
    std::jthread caller([&] {
      int value = 0;
      EXPECT_NE(sumOne(value, own.comm), ncclSuccess);
    });
    std::this_thread::sleep_for(200ms);
    expectShrinkWithoutRank1(own, NCCL_SHRINK_ABORT);
  });
}

TEST(HostRevoke, LeavesAParentToSplit) {
  onNcclRanks(Memory::Host, 3, [](Rank &own) {
    int value = 0;
    EXPECT_OK(ncclCommRevoke(own.comm, 0));
    EXPECT_TRUE(refused(sumOne(value, own.comm), ncclInvalidUsage, "revoked"));
    ncclComm_t child = nullptr;
    ASSERT_OK(ncclCommSplit(own.comm, 0, -own.rank, &child, nullptr));
    EXPECT_THAT(own.gather(child, own.rank), testing::ElementsAre(2, 1, 0));
    EXPECT_OK(ncclCommDestroy(child));
  });
}

TEST(HostRegistration, NeedsNoOtherRank) {
  std::vector<ncclComm_t> comms = initAll(2);
  Place place;
  std::span data = place.allocate(1024, 1);
  void *handle = nullptr;
  ncclWindow_t window = nullptr;
  ASSERT_OK(ncclCommRegister(comms[0], data.data(), 4096, &handle));
  ASSERT_OK(ncclCommWindowRegister(comms[0], data.data(), 4096, &window,
                                   NCCL_WIN_COLL_SYMMETRIC));
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 30, 0)
  void *start = nullptr;
  EXPECT_OK(ncclWinGetUserPtr(comms[0], window, &start));
  EXPECT_EQ(start, data.data());
#endif
  EXPECT_TRUE(refused(ncclCommDeregister(comms[1], handle), ncclInvalidUsage,
                      "not registered"));
  EXPECT_OK(ncclCommDeregister(comms[0], handle));
  EXPECT_OK(ncclCommWindowDeregister(comms[0], window));
  EXPECT_EQ(ncclCommDeregister(comms[0], handle), ncclInvalidUsage);
  EXPECT_OK(ncclCommDeregister(comms[0], nullptr));
  EXPECT_TRUE(refused(ncclMemFree(&data[1]), ncclInvalidArgument,
                      "ncclMemAlloc did not return"));
  destroyAll(comms);
}

} // namespace
} // namespace ccc::test
