// Bad input and failing peers. Each must end as a clear error, and leave the
// GPU usable and nothing allocated.

#include "test/gpu/TestDriver.h"

#include <csignal>

namespace ccc::test {
namespace {

using testing::ContainsRegex;

class Failure : public testing::Test {
protected:
  void SetUp() override {
    runSoundly();
    before = settledResources();
  }
  void TearDown() override {
    runSoundly();
    EXPECT_EQ(settledResources(), before);
  }

  /// Expects that no rank of two can be made.
  static void expectNoCreation(const Options &first, const Options &second,
                               cccResult_t code,
                               const testing::Matcher<std::string> &message) {
    cccUniqueId id = newId();
    inThreads(2, [&](int rank) {
      cccComm_t comm = nullptr;
      EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank, rank ? second : first),
                        code, message))
          << "on rank " << rank;
      EXPECT_EQ(comm, nullptr);
    });
  }

  /// The last rank makes the odd call, after a good one.
  static void expectMismatch(const Scenario &scenario, const Case &usual,
                             const Case &odd, const std::string &pattern) {
    onGpu(scenario.schedule == "one_shot" ? 2 : 3, scenario,
          [&](GpuComm &comm) {
            ASSERT_TRUE(runs(comm, usual));
            comm.meet();
            CheckedCall call(comm.rank + 1 == comm.ranks ? odd : usual, comm);
            call.issue(comm);
            EXPECT_TRUE(call.guardsAreIntact());
            comm.expectBroken(cccInvalidUsage, ContainsRegex(pattern));
          });
  }

private:
  static void runSoundly() {
    onGpu(4, [](GpuComm &comm) { EXPECT_TRUE(runs(comm, {.count = 100})); });
  }

  std::string before;
};

TEST_F(Failure, MismatchedCountsOnEveryProtocol) {
  for (const std::string &protocol : protocols())
    expectMismatch({.schedule = "ring",
                    .protocol = protocol,
                    .registered = protocol == "direct"},
                   {.count = 4096}, {.count = 4094},
                   "allreduce #2 does not match.*409[46].*409[46]");
}

TEST_F(Failure, MismatchedCountsInAStraightLineKernel) {
  expectMismatch({.schedule = "one_shot"},
                 {.count = 64, .alignedRanks = kAllRanks},
                 {.count = 32, .alignedRanks = kAllRanks},
                 "#2 does not match.*(32.*64|64.*32)");
}

TEST_F(Failure, MismatchedCountsThatSelectDifferentLinks) {
  expectMismatch({}, {.count = 2}, {.count = 1 << 18},
                 "#2 does not match.*262144");
}

TEST_F(Failure, MismatchedCountsOfTheLowestRank) {
  onGpu(3, [](GpuComm &comm) {
    Case usual{.count = 2}, odd{.count = 1 << 18};
    ASSERT_TRUE(runs(comm, odd));
    ASSERT_TRUE(runs(comm, usual));
    CheckedCall call(comm.rank == 0 ? odd : usual, comm);
    comm.meet();
    // It comes last, so it is never one against one.
    if (comm.rank != 0)
      call.issue(comm);
    comm.meet();
    if (comm.rank == 0)
      call.issue(comm);
    comm.expectBroken(
        cccInvalidUsage,
        ContainsRegex("#3 does not match: rank 0 .* passed count 262144"));
  });
}

TEST_F(Failure, MismatchedOperators) {
  expectMismatch({}, {}, {.op = Operator::Max}, "#2 does not match.*max");
}

TEST_F(Failure, MismatchedReplays) {
  onGpu(2, [](GpuComm &comm) {
    CheckedCall call({.count = comm.rank ? 30U : 31U}, comm);
    Owned graph = comm.space.capture([&] { call.issue(comm); });
    comm.space.replay(graph);
    EXPECT_TRUE(call.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, HasSubstr("does not match"));
  });
}

TEST_F(Failure, AReceiveOfAnotherLength) {
  onGpu(2, [](GpuComm &comm) {
    GuardedBuffer buffer(comm.rank ? 16 : 32, 0, &comm.space);
    if (comm.rank == 0)
      cccSend(buffer.data(), 8, cccFloat, 1, comm, comm.space.stream());
    else
      cccRecv(buffer.data(), 4, cccFloat, 0, comm, comm.space.stream());
    EXPECT_TRUE(buffer.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, ContainsRegex("sent .*32 bytes.*16 b"));
  });
}

TEST_F(Failure, ATimeout) {
  for (uint64_t count : {64, 10001})
    onGpu(2, {.timeout = 3}, [&](GpuComm &comm) {
      CheckedCall call({.count = count, .alignedRanks = kAllRanks}, comm);
      ASSERT_TRUE(succeeds(call.issue(comm)));
      ASSERT_TRUE(comm.finishes());
      if (comm.rank == 0)
        EXPECT_TRUE(succeeds(call.issue(comm)));
      comm.space.synchronize();
      comm.expectBroken(cccTimeout, AllOf(HasSubstr("timed out after 3 s"),
                                          ContainsRegex(described(1))));
    });
}

TEST_F(Failure, AnAbortWhileKernelsSpin) {
  // Straight-line, `ll`, `simple` with lanes, and waiting for a free slot.
  for (Case call : {Case{.count = 64, .alignedRanks = kAllRanks},
                    Case{.count = 63}, Case{.count = 10001},
                    Case{Collective::Broadcast,
                         8 * tileBytes({.channels = isEmulated() ? 1 : 8})}}) {
    Scenario scenario{.schedule = call.count == 10001 ? "tree" : "chain",
                      .timeout = 600};
    onGpu(4, scenario, [&](GpuComm &comm) {
      ASSERT_TRUE(runs(comm, call));
      CheckedCall checked(call, comm);
      // The absent rank is on the root's node: a socket would take its sends.
      for (int i = 0; i < 3 && comm.rank != 1; ++i)
        EXPECT_TRUE(succeeds(checked.issue(comm)));
      EXPECT_TRUE(comm.rank != 0 || !comm.space.isIdle());
      comm.meet();
      if (comm.rank == 0)
        EXPECT_TRUE(succeeds(cccCommAbort(comm)));
      EXPECT_TRUE(checked.guardsAreIntact());
      comm.expectBroken(cccRemoteError,
                        ContainsRegex(described(0) + " aborted"));
    });
  }
}

TEST_F(Failure, APeerThatLeaves) {
  for (bool replays : {false, true})
    onGpu(2, [&](GpuComm &comm) {
      ASSERT_TRUE(runs(comm, {}));
      if (comm.rank == 1) {
        EXPECT_TRUE(succeeds(comm.destroy()));
        return;
      }
      CheckedCall call({}, comm);
      Owned graph;
      if (replays) {
        graph = comm.space.capture([&] { call.issue(comm); });
        comm.space.replay(graph);
      } else {
        call.issue(comm);
      }
      comm.space.synchronize();
      comm.expectBroken(cccRemoteError,
                        ContainsRegex(described(1) + " has left"));
    });
}

TEST(Processes, NameAPeerThatIsKilledWhileKernelsSpin) {
  std::vector<int> statuses = inNewProcesses(3, [](int rank,
                                                   const cccUniqueId &id) {
    GpuWorkspace &space = workspaceOf(0);
    GpuComm comm(3, id, rank, Scenario().optionsOf(rank), space);
    EXPECT_TRUE(runs(comm, {.count = 5000}));
    if (rank == 1) {
      std::this_thread::sleep_for(200ms);
      raise(SIGKILL);
    }
    CheckedCall({.count = 5000}, comm).issue(comm);
    space.synchronize();
    comm.expectBroken(cccRemoteError, ContainsRegex(described(1) + " died"));
    onGpu(2, [](GpuComm &next) { EXPECT_TRUE(runs(next, {})); });
  });
  if (!statuses.empty())
    EXPECT_THAT(statuses, testing::ElementsAre(0, SIGKILL, 0));
}

TEST_F(Failure, AHostPointerAgainstADevicePointer) {
  onGpu(2, [](GpuComm &comm) {
    CheckedCall call({.count = 100}, comm.rank, 2,
                     comm.rank == 0 ? &comm.space : nullptr);
    call.issue(comm);
    EXPECT_TRUE(call.guardsAreIntact());
    comm.expectBroken(cccInvalidUsage, AllOf(HasSubstr("does not match"),
                                             HasSubstr("host memory")));
  });
}

TEST_F(Failure, AHostSendAgainstADeviceReceive) {
  onGpu(2, [](GpuComm &comm) {
    bool sends = comm.rank == 0;
    Message message(0, 1, comm.rank, 100, 0, sends,
                    sends ? nullptr : &comm.space);
    message.issue(comm);
    comm.space.synchronize();
    comm.expectBroken(cccInvalidUsage, AllOf(HasSubstr("does not match"),
                                             HasSubstr("host memory")));
  });
}

TEST_F(Failure, PageableMemoryOnAStream) {
  onGpu(2, [](GpuComm &comm) {
    std::array<float, 8> pageable{};
    GuardedBuffer device(sizeof pageable, 0, &comm.space);
    auto sum = [&](void *from, void *to) {
      return cccAllReduce(from, to, 8, cccFloat, cccSum, comm,
                          comm.space.stream());
    };
    EXPECT_TRUE(fails(sum(pageable.data(), device.data()), cccInvalidArgument,
                      AllOf(HasSubstr("sendbuff"), HasSubstr("host memory"))));
    EXPECT_TRUE(fails(sum(device.data(), pageable.data()), cccInvalidArgument,
                      AllOf(HasSubstr("recvbuff"), HasSubstr("host memory"))));
    EXPECT_TRUE(fails(sum(pageable.data(), pageable.data()), cccInvalidArgument,
                      HasSubstr("host memory")));
    EXPECT_TRUE(runs(comm, {}));
    // Without a stream, it is a call on the host.
    CheckedCall onHost({.count = 100}, comm.rank, comm.ranks);
    EXPECT_TRUE(succeeds(onHost.issue(comm)));
    EXPECT_TRUE(onHost.verify());
    EXPECT_TRUE(runs(comm, {}));
  });
}

TEST_F(Failure, ARankWithoutAGpu) {
  cccUniqueId id = newId();
  GpuWorkspace &space = workspaceOf(0);
  inThreads(2, [&](int rank) {
    Comm comm(2, id, rank, {.device = rank ? "host" : deviceName()});
    if (rank == 0)
      EXPECT_TRUE(fails(CheckedCall({}, 0, 2, &space).issue(comm),
                        cccInvalidUsage,
                        ContainsRegex(described(1) + " has no GPU")));
    EXPECT_TRUE(runs(comm, {.count = 100}));
  });
}

TEST(Processes, RefuseDeviceMemoryOnARankWhoseGpuCameLate) {
  if (!isNvidia())
    GTEST_SKIP() << "once HIP has started, every thread has a device";
  std::vector<int> statuses =
      inNewProcesses(2, [](int rank, const cccUniqueId &id) {
        Comm comm(2, id, rank, {.device = rank ? deviceName() : ""});
        EXPECT_TRUE(runs(comm, {.count = 100}));
        must(gpu()->makeCurrent());
        GpuWorkspace &space = workspaceOf(0);
        GuardedBuffer buffer(400, 0, &space);
        auto sum = [&](Stream stream) {
          return cccAllReduce(buffer.data(), buffer.data(), 100, cccFloat,
                              cccSum, comm, stream);
        };
        auto advice =
            ContainsRegex("has no GPU.*cudaFree\\(0\\).*config.device");
        EXPECT_TRUE(fails(sum(nullptr), cccInvalidUsage, advice));
        EXPECT_TRUE(
            fails(cccSend(buffer.data(), 1, cccInt8, 1 - rank, comm, nullptr),
                  cccInvalidUsage, advice));
        EXPECT_TRUE(fails(sum(space.stream()),
                          rank ? cccInvalidUsage : cccInvalidArgument, advice));
        EXPECT_TRUE(runs(comm, {.count = 100}));
      });
  EXPECT_THAT(statuses, testing::Each(0));
}

TEST_F(Failure, ABundleWithoutCodeForTheDevice) {
  onGpu(2, {.schedule = "doubling", .bundles = hostOnlyBundle()},
        [](GpuComm &comm) {
          EXPECT_TRUE(
              fails(CheckedCall({}, comm).issue(comm), cccDeviceError,
                    AllOf(HasSubstr("user.cccb"), HasSubstr("has no code for"),
                          HasSubstr("--target"))));
          EXPECT_TRUE(runs(comm, {Collective::AllToAll}));
        });
}

TEST_F(Failure, AMissingDriver) {
  const char *other = deviceName() == "cuda" ? "hip" : "cuda";
  if (Device::open(other))
    GTEST_SKIP() << "this machine has a GPU for " << other << " too";
  Options missing{.device = other};
  auto message = ContainsRegex("CUDA|cuda|HIP|hip");
  expectNoCreation(missing, missing, cccDeviceError, message);
  expectNoCreation(Scenario().optionsOf(0), missing, cccDeviceError, message);
}

TEST_F(Failure, AMissingGpu) {
  expectNoCreation(Scenario().optionsOf(0), {.device = deviceName() + ":99"},
                   cccDeviceError, HasSubstr("99"));
}

TEST_F(Failure, MemoryRunsOutDuringCreation) {
  CCC_NEEDS_EMULATOR("run out of memory without harm to others");
  // There is room for one rank, but not for both.
  Knob memory("MEMORY", concat(uint64_t{1} << 30));
  ScopedVariable size("CCC_DEVICE_MEMORY", "600");
  Options options = Scenario().optionsOf(0);
  expectNoCreation(options, options, cccDeviceError,
                   HasSubstr("CCC_DEVICE_MEMORY"));
}

TEST_F(Failure, MemoryRunsOutForLinks) {
  ScopedVariable size("CCC_DEVICE_MEMORY", "1");
  // There is room for the links of either protocol, but not of both.
  onGpu(4, {.schedule = "two_shot", .channels = isEmulated() ? 12 : 2},
        [](GpuComm &comm) {
          ASSERT_TRUE(runs(comm, {.count = 8}));
          comm.meet();
          CheckedCall({.count = large()}, comm).issue(comm);
          comm.space.synchronize();
          comm.expectBroken(cccSystemError, HasSubstr("CCC_DEVICE_MEMORY"));
        });
}

TEST_F(Failure, LinksThatCouldNeverFit) {
  ScopedVariable size("CCC_DEVICE_MEMORY", "1");
  onGpu(4, {.schedule = "two_shot", .protocol = "simple", .channels = 24},
        [](GpuComm &comm) {
          EXPECT_TRUE(fails(
              CheckedCall({.count = 1000}, comm).issue(comm), cccInvalidUsage,
              HasSubstr("CCC_DEVICE_MEMORY or lower CCC_CHANNELS")));
          Traffic traffic(comm);
          inGroup([&] {
            traffic.send(comm.rank ^ 1, 100);
            traffic.receive(comm.rank ^ 1, 100);
          });
        });
}

TEST_F(Failure, TooManyBlocks) {
  // Two lanes in each of 64 channels, on four ranks.
  if (gpu()->info().multiprocessors > 160)
    GTEST_SKIP() << gpu()->info().name << " may hold that many";
  onGpu(4,
        {.schedule = "handing",
         .bundles = userBundle(),
         .protocol = "ll",
         .channels = 64},
        [](GpuComm &comm) {
          EXPECT_TRUE(fails(CheckedCall({}, comm).issue(comm), cccInvalidUsage,
                            ContainsRegex("128 blocks.*resident")));
          EXPECT_TRUE(runs(comm, {Collective::Barrier}));
        });
}

} // namespace
} // namespace ccc::test
