// Calls whose peers are on other nodes, and the proxy that serves them. Much of
// the rest of the suite also runs across nodes, with CCC_TEST_RANKS_IN_NODE.

#include "format/planner/Planner.h"
#include "test/geography/TopologyFile.h"
#include "test/gpu/TestDriver.h"
#include "test/network/Loopback.h"
#include "test/runtime/Builtin.h"

#include <sched.h>

#include <fstream>
#include <semaphore>

namespace ccc::test {
namespace {

using testing::ContainsRegex;

Scenario apart() { return {.nodeOf = {0, 1}}; }

void onNodes(const Scenario &scenario, const GpuBody &body) {
  onGpu(static_cast<int>(scenario.nodeOf.size()), scenario, body);
}

/// Even nodes, uneven ones, and nodes of one rank. Which protocol and tuning
/// goes with which turns from schedule to schedule, and so does the layout if
/// there is to be `onlyOne`.
void sweepLayouts(const Program &program, const std::string &bundles,
                  size_t turn, bool onlyOne = isThin()) {
  std::vector<std::vector<int>> layouts;
  for (const std::vector<uint32_t> &nodeOf :
       {std::vector<uint32_t>{0, 0, 1, 1}, {0, 1, 0}, {0, 1}, {0, 1, 1, 1}})
    if (applies(program, {.ranks = sizeOf(nodeOf), .nodeOf = nodeOf}).value())
      layouts.emplace_back(nodeOf.begin(), nodeOf.end());
  ASSERT_FALSE(layouts.empty()) << program.name;
  std::vector<std::string> all = protocols();
  for (size_t i = 0; i < std::min<size_t>(layouts.size(), 3); ++i) {
    if (onlyOne && i != turn % std::min<size_t>(layouts.size(), 3))
      continue;
    const std::string &protocol = all[(turn + i) % all.size()];
    Scenario scenario{.schedule = program.name,
                      .bundles = bundles,
                      .protocol = protocol,
                      .slices = static_cast<int>(1 + (turn / 2 + i) % 2),
                      .channels = static_cast<int>(1 + (turn + i) % 2),
                      .registered = protocol == "direct",
                      .nodeOf = layouts[i]};
    onNodes(scenario, [&](GpuComm &comm) {
      for (const Case &call :
           casesFor(program.collective, comm.ranks, scenario))
        ASSERT_TRUE(runs(comm, call));
      EXPECT_EQ(comm.lastCall().schedule, program.name);
      EXPECT_STREQ(comm.lastCall().kernel, "general");
    });
  }
}

TEST(Nodes, RunEveryBuiltinSchedule) {
  std::vector<const Program *> few = representativePrograms();
  for (size_t turn = 0; const Program *program : builtinPrograms()) {
    bool getsAll = program->usesNodes || std::ranges::count(few, program) != 0;
    if (getsAll || !isThin())
      sweepLayouts(*program, "", turn++, isThin() || !getsAll);
  }
}

TEST(Nodes, RunGuardsWideRowsAndLanes) {
  Bundle bundle = readBundle(hostOnlyBundle()).value();
  size_t turn = 0;
  for (const Schedule &schedule : bundle.schedules)
    for (std::string_view name :
         {"guarded", "overwriting", "guarded_alltoallv", "handing_allreduce",
          "two_sums_allreduce", "relayed_allreduce"})
      if (schedule.program.name == name)
        sweepLayouts(schedule.program, userBundle(), turn++);
  EXPECT_EQ(turn, 6U);
}

TEST(Nodes, MixWithLinksInHostMemoryAtAnotherAddress) {
  CCC_NEEDS_EMULATOR("choose where pinned memory appears");
  Knob aliases("ALIASES", "1");
  ScopedVariable access("CCC_PEER_ACCESS", "0");
  onNodes({.nodeOf = {0, 1, 1}}, [](GpuComm &comm) {
    for (const Case &call : mixedCases())
      ASSERT_TRUE(runs(comm, call));
  });
}

TEST(Nodes, ExchangeWithAllPeersThroughTheSmallestPool) {
  ScopedVariable pool("CCC_NET_POOL", "1");
  onNodes({.nodeOf = {0, 1, 2, 3}}, [](GpuComm &comm) {
    Traffic traffic(comm);
    inGroup([&] {
      for (int peer = 0; peer < comm.ranks; ++peer) {
        traffic.send(peer, large() / 4);
        traffic.receive(peer, large() / 4);
      }
      for (const Case &call : mixedCases())
        traffic.call(call);
    });
  });
}

TEST(Nodes, RefuseLinksThatCouldNeverFitThePool) {
  CCC_NEEDS_EMULATOR("have so small a pool");
  ScopedVariable pool("CCC_NET_POOL", "1");
  onNodes({.channels = 24, .nodeOf = {0, 1, 2}}, [](GpuComm &comm) {
    EXPECT_TRUE(fails(CheckedCall({Collective::AllToAll}, comm).issue(comm),
                      cccInvalidUsage,
                      HasSubstr("CCC_NET_POOL or lower CCC_CHANNELS")));
    Traffic traffic(comm);
    inGroup([&] {
      traffic.send((comm.rank + 1) % 3, 100);
      traffic.receive((comm.rank + 2) % 3, 100);
    });
  });
}

/// While it lives, jobs use the loopback plugin.
struct OverPlugin {
  explicit OverPlugin(bool offersGpuMemory, const char *failing = nullptr) {
    plugin.offersGpuMemory = offersGpuMemory;
    plugin.failing = failing;
  }
  ~OverPlugin() {
    plugin.failing = nullptr;
    plugin.observer = nullptr;
  }

  ScopedVariable setting{"CCC_NET_PLUGIN", CCC_LOOPBACK_PLUGIN};
  Loopback &plugin = loopbackOf(CCC_LOOPBACK_PLUGIN);
};

/// Runs wide and plain messages through a plugin that offers GPU memory, and
/// returns the log. The plugin spoils what it receives until it is flushed.
std::string runThroughPlugin(const char *failing = nullptr) {
  OverPlugin network(/*offersGpuMemory=*/true, failing);
  ScopedVariable log("CCC_LOG", "info");
  testing::internal::CaptureStderr();
  Scenario scenario{.schedule = "bruck_allgather:radix=2",
                    .nodeOf = {0, 1, 0, 2}};
  onNodes(scenario, [&](GpuComm &comm) {
    for (Collective each : {Collective::AllGather, Collective::AllToAllV})
      for (const Case &call : casesFor(each, comm.ranks, scenario))
        ASSERT_TRUE(runs(comm, call));
  });
  return testing::internal::GetCapturedStderr();
}

TEST(GpuDirect, IsUsedWhereTheTransportAndTheGpuOfferIt) {
  CCC_NEEDS_EMULATOR("let the processor play a NIC");
  EXPECT_THAT(runThroughPlugin(), HasSubstr("uses GPUDirect RDMA"));
  ScopedVariable off("CCC_GPU_DIRECT", "0");
  EXPECT_THAT(runThroughPlugin(), ContainsRegex("host memory.*GPU_DIRECT"));
}

TEST(GpuDirect, FallsBackToTheAddressAndThenToHostMemory) {
  CCC_NEEDS_EMULATOR("let the processor play a NIC");
  EXPECT_THAT(runThroughPlugin("regMrDmaBuf"),
              HasSubstr("uses GPUDirect RDMA"));
  EXPECT_THAT(runThroughPlugin("regMr of GPU memory"),
              ContainsRegex("host memory.*loop0: Loopback's regMr failed"));
}

TEST(GpuDirect, IsUsedByNoRankIfOneGpuLacksIt) {
  CCC_NEEDS_EMULATOR("let the processor play a NIC");
  OverPlugin network(/*offersGpuMemory=*/true);
  ScopedVariable log("CCC_LOG", "info");
  std::vector<int> statuses =
      inNewProcesses(2, [](int rank, const cccUniqueId &id) {
        Knob rdma("RDMA", rank ? "0" : "1");
        testing::internal::CaptureStderr();
        // A device that is opened now, so that it sees the knob.
        Options options = apart().optionsOf(rank);
        options.device = deviceName() + ":1";
        GpuComm comm(2, id, rank, options, workspaceOf(0, 1));
        EXPECT_TRUE(runs(comm, {.count = large()}));
        std::string said = testing::internal::GetCapturedStderr();
        if (rank == 0)
          EXPECT_THAT(said, ContainsRegex("host memory: rank 1.* no RDMA"));
      });
  EXPECT_THAT(statuses, testing::Each(0));
}

TEST(GpuDirect, ReachesAsFarAsItsSetting) {
  CCC_NEEDS_EMULATOR("be wired at will");
  TopologyFile file(
      cpuXml(0, "1", gpuXml(0) + nicXml("loop0") + nicXml("loop1")));
  ScopedVariable setting("CCC_TOPO_FILE", file.path);
  EXPECT_THAT(runThroughPlugin(),
              ContainsRegex("host memory.*0ccc:00:00.0 to loop0 is PHB, and "
                            "CCC_GPU_DIRECT_DISTANCE is PXB"));
  ScopedVariable farther("CCC_GPU_DIRECT_DISTANCE", "phb");
  EXPECT_THAT(runThroughPlugin(), HasSubstr("uses GPUDirect RDMA"));
}

TEST(Plugin, ConnectsThroughTheNearestDevices) {
  CCC_NEEDS_EMULATOR("be wired at will");
  OverPlugin network(/*offersGpuMemory=*/true);
  // Every core is nearest to loop1, and so is GPU 1.
  std::string anyCore =
      commaSeparated(std::vector<std::string>(32, "ffffffff"));
  std::erase(anyCore, ' ');
  TopologyFile file(cpuXml(0, anyCore, gpuXml(1) + nicXml("loop1")) +
                    cpuXml(1, "2", gpuXml(0) + nicXml("loop0")));
  ScopedVariable setting("CCC_TOPO_FILE", file.path);
  auto devicesUsed = [&](int gpus, const GpuBody &body) {
    auto &counts = network.plugin.connections;
    counts[0] = counts[1] = 0;
    onNodes({.channels = 2, .gpus = gpus, .nodeOf = {0, 1}}, body);
    return std::pair(counts[0].load(), counts[1].load());
  };
  auto onDevice = [](GpuComm &comm) {
    EXPECT_TRUE(runs(comm, {.count = large()}));
  };
  EXPECT_THAT(devicesUsed(1, onDevice), testing::Pair(testing::Gt(0), 0));
  auto [first, second] = devicesUsed(2, onDevice);
  EXPECT_GT(first, 0);
  EXPECT_EQ(first, second);
  auto onHost = [](GpuComm &comm) {
    EXPECT_TRUE(succeeds(cccBarrier(comm, nullptr)));
  };
  EXPECT_THAT(devicesUsed(1, onHost), testing::Pair(0, testing::Gt(0)));
}

TEST(Plugin, IsStartedInTheGpusContextBeforeAnyLaunch) {
  if (deviceName() != "emulator")
    GTEST_SKIP() << "it asks the test driver for CUDA's context";
  static std::atomic<int> listens;
  static thread_local bool isRank = false;
  listens = 0;
  OverPlugin network(/*offersGpuMemory=*/false);
  network.plugin.observer = [](std::string_view function) {
    void *context = nullptr;
    callDriver("cuCtxGetCurrent", "", &context);
    EXPECT_TRUE(context) << function;
    listens += function == "listen" && !isRank;
  };
  cccUniqueId id = newId();
  // New threads, which have no context.
  inThreads(2, [&](int rank) {
    isRank = true;
    Comm comm(2, id, rank, apart().optionsOf(rank));
    // By both proxies, on both devices.
    EXPECT_EQ(listens, 4);
  });
}

TEST(Plugin, ALostConnectionNamesThePeerAndTheDevice) {
  OverPlugin network(/*offersGpuMemory=*/false, "test");
  onNodes(apart(), [](GpuComm &comm) {
    CheckedCall call({.count = 100}, comm);
    comm.meet();
    EXPECT_TRUE(succeeds(call.issue(comm)));
    comm.space.synchronize();
    comm.expectBroken(cccRemoteError,
                      ContainsRegex("lost its connection to rank [01] .*: "
                                    "loop0: Loopback's test failed"));
  });
}

// Rank 0's launches and replays are all made before the first can run.
TEST(Nodes, KeepTheOrderOfLaunchesAndReplaysBehindOtherWork) {
  CCC_NEEDS_EMULATOR("block one stream's callback without the others'");
  onNodes(apart(), [](GpuComm &comm) {
    std::vector<Case> cases = mixedCases();
    for (const Case &call : cases)
      ASSERT_TRUE(runs(comm, call));
    std::binary_semaphore gate(comm.rank);
    auto pass = [](void *p) { static_cast<decltype(gate) *>(p)->acquire(); };
    CheckedCall replayed({.count = 3000}, comm);
    Traffic traffic(comm);
    must(gpu()->callOnHost(pass, &gate, comm.space.stream()));
    for (size_t i = 0; i < cases.size(); ++i) {
      traffic.call(cases[i]);
      if (i % 4 == 1)
        comm.space.replay(comm.space.capture([&] { replayed.issue(comm); }));
    }
    comm.meet();
    EXPECT_FALSE(comm.rank == 0 && comm.space.isIdle());
    gate.release();
    EXPECT_TRUE(replayed.verify());
  });
}

/// The folders in /proc of this process's proxy threads.
std::vector<std::filesystem::path> findProxies() {
  std::vector<std::filesystem::path> found;
  for (const auto &task :
       std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    if (std::ifstream(task.path() / "comm") >> name && name == "ccc-proxy")
      found.push_back(task.path());
  }
  return found;
}

/// Those lines of the proxies' status that contain any of `fields`.
std::string statusOfProxies(std::initializer_list<std::string_view> fields) {
  std::string text;
  for (const std::filesystem::path &task : findProxies()) {
    std::ifstream status(task / "status");
    for (std::string line; std::getline(status, line);)
      for (std::string_view field : fields)
        if (line.find(field) != std::string::npos)
          text += line + '\n';
  }
  return text;
}

TEST(Proxy, ExistsOnlyAcrossNodesAndSleepsWhenIdle) {
  onNodes({.nodeOf = {0, 0}},
          [](GpuComm &) { EXPECT_TRUE(findProxies().empty()); });
  onNodes(apart(), [](GpuComm &comm) {
    CheckedCall call({.count = 5000}, comm);
    Owned graph = comm.space.capture([&] { call.issue(comm); });
    for (uint64_t round = 0; round < 2; ++round) {
      call.refill(round);
      comm.space.replay(graph);
      ASSERT_TRUE(call.verify());
      comm.meet();
      EXPECT_EQ(findProxies().size(), 2U);
      EXPECT_TRUE(eventually([] {
        std::string before = statusOfProxies({"State", "ctxt_switches"});
        std::this_thread::sleep_for(150ms);
        return before.find("running") == std::string::npos &&
               statusOfProxies({"State", "ctxt_switches"}) == before;
      }));
      comm.meet();
    }
  });
  EXPECT_TRUE(eventually([] { return findProxies().empty(); }));
}

TEST(Proxy, RunsOnTheCoresThatItIsGiven) {
  int core = sched_getcpu();
  ScopedVariable cores("CCC_PROXY_CORES", concat(core, '-', core, ", ", core));
  onNodes(apart(), [&](GpuComm &comm) {
    EXPECT_TRUE(runs(comm, {}));
    std::string line = concat("Cpus_allowed_list:\t", core, '\n');
    EXPECT_EQ(statusOfProxies({"Cpus_allowed_list"}), line + line);
  });
}

TEST(Proxy, RefusesCoresThatAreNone) {
  for (const char *value : {"x", "3-1", "0,", "0 1", "-1", "4096", "4095"}) {
    ScopedVariable cores("CCC_PROXY_CORES", value);
    cccUniqueId id = newId();
    inThreads(2, [&](int rank) {
      cccComm_t comm = nullptr;
      EXPECT_TRUE(fails(tryCreate(&comm, 2, id, rank, apart().optionsOf(rank)),
                        cccInvalidArgument,
                        HasSubstr(concat("CCC_PROXY_CORES is '", value))));
    });
  }
}

/// The sender's kernel ends before its peer has asked for a connection.
void sendToALatecomer(GpuComm &comm, int sender) {
  if (comm.rank != sender)
    std::this_thread::sleep_for(300ms);
  Traffic traffic(comm);
  for (uint64_t label = 0; label < 2; ++label)
    comm.rank == sender ? traffic.send(1 - sender, 3000, label)
                        : traffic.receive(sender, 3000, label);
}

TEST(Proxy, SendsTheLastMessagesBeforeItsCommunicatorGoes) {
  for (int sender : {0, 1})
    onNodes(apart(), [&](GpuComm &comm) {
      sendToALatecomer(comm, sender);
      EXPECT_TRUE(succeeds(comm.destroy()));
    });
}

TEST(Proxy, SendsTheLastMessagesBeforeItsProcessExits) {
  std::vector<int> statuses =
      inNewProcesses(2, [](int rank, const cccUniqueId &id) {
        GpuComm comm(2, id, rank, apart().optionsOf(rank), workspaceOf(0));
        sendToALatecomer(comm, 0);
        if (rank == 0)
          std::exit(testing::Test::HasFailure());
      });
  EXPECT_THAT(statuses, testing::Each(0));
}

TEST(Proxy, NamesAPeerThatLeavesWithoutReceiving) {
  onNodes(apart(), [](GpuComm &comm) {
    if (comm.rank == 0)
      Traffic(comm).send(1, 100);
    comm.meet();
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(comm.destroy()));
    else
      EXPECT_TRUE(fails(comm.destroy(), cccRemoteError,
                        ContainsRegex(described(1) + " has left")));
  });
}

TEST(Proxy, EndsOnEveryRankAfterAnAbort) {
  onNodes(apart(), [](GpuComm &comm) {
    ASSERT_TRUE(runs(comm, {.count = large()}));
    CheckedCall call({.count = large()}, comm);
    if (comm.rank == 0)
      EXPECT_TRUE(succeeds(call.issue(comm)));
    comm.meet();
    if (comm.rank == 1)
      EXPECT_TRUE(succeeds(cccCommAbort(comm)));
    // Rank 0 has done nothing to end its own.
    EXPECT_TRUE(eventually([] { return findProxies().empty(); }));
    comm.space.synchronize();
    comm.expectBroken(cccRemoteError, ContainsRegex(described(1) + " aborted"));
  });
}

} // namespace
} // namespace ccc::test
