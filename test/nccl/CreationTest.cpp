// The ways to make a communicator, and the variables that they read.

#include "test/nccl/Harness.h"
#include "test/runtime/TextFile.h"

#include <netdb.h>

#include <cstring>

namespace ccc::test {

/// As vLLM declares it: nccl_device.h needs all of CUDA's headers.
struct Properties {
  size_t size = sizeof(Properties);
  unsigned magic = 0xcafebeef, version = NCCL_VERSION(2, 31, 2);
  int rank = -1, ranks = -1, device = 0, nvmlDevice = 0;
  bool deviceApiSupport = true, multimemSupport = true;
  int ginType = -1, lsaTeams = -1;
  bool hostRmaSupport = true;
  int railedGinType = -1;
  uint64_t commHash = 0, later = 1;
};
extern "C" ncclResult_t ncclCommQueryProperties(ncclComm_t, Properties *);

namespace {

using testing::ElementsAre;

ncclResult_t createAlone(ncclConfig_t *config = nullptr) {
  ncclComm_t comm = nullptr;
  ncclResult_t result = ncclCommInitRankConfig(&comm, 1, uniqueId(), 0, config);
  EXPECT_EQ(comm != nullptr, result == ncclSuccess || result == ncclInProgress);
  EXPECT_OK(ncclCommDestroy(comm));
  return result;
}

TEST(HostConfig, MayBeOfAnyRelease) {
  // Of 2.14, 2.17, 2.26, and one that is yet to come.
  for (size_t bytes : {24, 40, 48, 400}) {
    ncclConfig_t newest = configThatBlocks(0);
    newest.size = bytes;
    // No larger, so that ASan sees a read past its end.
    std::vector<char> config(bytes);
    std::memcpy(config.data(), &newest, std::min(bytes, sizeof newest));
    EXPECT_EQ(createAlone(reinterpret_cast<ncclConfig_t *>(config.data())),
              ncclInProgress);
  }
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.trafficClass = 999;
  EXPECT_TRUE(
      refused(createAlone(&config), ncclInvalidUsage, "config->trafficClass"));
  // The field was padding then.
  config.version = NCCL_VERSION(2, 21, 5);
  EXPECT_OK(createAlone(&config));
  config = configThatBlocks(2);
  EXPECT_TRUE(
      refused(createAlone(&config), ncclInvalidArgument, "blocking is 2"));
  config = {};
  EXPECT_TRUE(refused(createAlone(&config), ncclInvalidArgument,
                      "NCCL_CONFIG_INITIALIZER"));
}

TEST(HostCreation, NeedNotBlock) {
  ncclUniqueId id = uniqueId();
  ncclConfig_t eager = configThatBlocks(0), patient = configThatBlocks(1);
  std::array<ncclComm_t, 2> comms{}, children{};
  ASSERT_EQ(ncclCommInitRankConfig(&comms[0], 2, id, 0, &eager),
            ncclInProgress);
  EXPECT_EQ(asyncError(comms[0]), ncclInProgress);
  EXPECT_TRUE(refused(ncclBcast(&id, 1, ncclChar, 0, comms[0], nullptr),
                      ncclInvalidUsage, "not ready"));
  ASSERT_EQ(ncclCommInitRankConfig(&comms[1], 2, id, 1, &eager),
            ncclInProgress);
  for (int rank = 0; rank < 2; ++rank) {
    ASSERT_OK(awaitReady(comms[rank]));
    // It is the parent that decides.
    ASSERT_EQ(ncclCommSplit(comms[rank], 0, 0, &children[rank], &patient),
              ncclInProgress);
  }
  for (int rank = 0; rank < 2; ++rank)
    ASSERT_OK(awaitReady(comms[rank]));
  for (int rank = 0; rank < 2; ++rank) {
    EXPECT_OK(ncclCommFinalize(children[rank]));
    EXPECT_OK(asyncError(children[rank]));
    EXPECT_EQ(ncclCommFinalize(comms[rank]), ncclInProgress);
    EXPECT_OK(awaitReady(comms[rank]));
  }
  destroyAll(children);
  destroyAll(comms);

  // Its peer never comes.
  ASSERT_EQ(ncclCommInitRankConfig(&comms[0], 2, uniqueId(), 0, &eager),
            ncclInProgress);
  EXPECT_OK(ncclCommAbort(comms[0]));
}

TEST(HostCreation, ThatFailsInAGroupLeavesAHandleWithTheError) {
  ScopedVariable timeout("CCC_TIMEOUT", "0.05");
  ncclComm_t comm = nullptr;
  auto create = [&] { EXPECT_OK(ncclCommInitRank(&comm, 2, uniqueId(), 0)); };
  ncclResult_t result = grouped(create);
  EXPECT_TRUE(refused(result, static_cast<ncclResult_t>(cccTimeout), "rank 1"));
  EXPECT_EQ(asyncError(comm), result);
  EXPECT_OK(ncclCommDestroy(comm));
}

TEST(HostCreation, TakesSeveralIds) {
  std::array ids{uniqueId(), uniqueId()};
  inProcesses(3, [&](int rank) {
    ncclComm_t comm = nullptr;
    ASSERT_OK(ncclCommInitRankScalable(&comm, 3, rank, 2, ids.data(), nullptr));
    int count = 0, own = -1, device = 0;
    EXPECT_OK(ncclCommCount(comm, &count));
    EXPECT_OK(ncclCommUserRank(comm, &own));
    EXPECT_OK(ncclCommCuDevice(comm, &device));
    EXPECT_THAT((std::array{count, own, device}), ElementsAre(3, rank, -1));
    EXPECT_OK(ncclCommDestroy(comm));
  });
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 29, 0)
TEST(HostCreation, GrowsACommunicator) {
  std::vector<ncclComm_t> comms = initAll(2), grown(3);
  ncclUniqueId id{};
  ASSERT_OK(ncclCommGetUniqueId(comms[1], &id));
  inThreads(3, [&](int rank) {
    bool isNew = rank == 2;
    ASSERT_OK(ncclCommGrow(isNew ? nullptr : comms[rank], 3,
                           rank == 0 ? nullptr : &id, isNew ? rank : -1,
                           &grown[rank], nullptr));
    std::array<int, 3> all{};
    EXPECT_OK(ncclAllGather(&rank, &all, 1, ncclInt, grown[rank], nullptr));
    EXPECT_THAT(all, ElementsAre(0, 1, 2));
  });
  destroyAll(grown);
  destroyAll(comms);
}
#endif

TEST(HostProperties, DenyTheDeviceApiAndTellCommunicatorsApart) {
  std::array<std::array<uint64_t, 2>, 2> hashes{};
  onNcclRanks(Memory::Host, 2, [&](Rank &own) {
    ncclComm_t child = nullptr;
    ASSERT_OK(ncclCommSplit(own.comm, 0, 0, &child, nullptr));
    Properties all, older{.size = offsetof(Properties, later)};
    EXPECT_OK(ncclCommQueryProperties(own.comm, &all));
    EXPECT_OK(ncclCommQueryProperties(child, &older));
    EXPECT_THAT((std::array{all.rank, all.ranks, all.device, all.lsaTeams}),
                ElementsAre(own.rank, 2, -1, 2));
    EXPECT_FALSE(all.deviceApiSupport || all.multimemSupport || all.ginType ||
                 all.hostRmaSupport || all.railedGinType || all.later);
    EXPECT_EQ(older.later, 1U);
    hashes[own.rank] = {all.commHash, older.commHash};
    EXPECT_OK(ncclCommDestroy(child));
  });
  EXPECT_EQ(hashes[0], hashes[1]);
  EXPECT_NE(hashes[0][0], hashes[0][1]);
}

TEST(HostVariables, ReachTheirSettingsUnlessCccsAreSet) {
  struct Case {
    const char *theirs, *bad, *ours, *good;
  };
  for (const auto &[theirs, bad, ours, good] : {
           Case{"NCCL_IB_GID_INDEX", "256", "CCC_IB_GID_INDEX", "3"},
           Case{"NCCL_IB_SL", "0x10", "CCC_IB_SL", "1"},
           Case{"NCCL_IB_TC", "high", "CCC_IB_TC", "1"},
           Case{"NCCL_IB_TIMEOUT", "long", "CCC_IB_TIMEOUT", "14"},
           Case{"NCCL_P2P_LEVEL", "far", "CCC_PEER_DISTANCE", "nvl"},
           Case{"NCCL_NET_GDR_LEVEL", "far", "CCC_GPU_DIRECT_DISTANCE", "sys"},
       }) {
    ScopedVariable variable(theirs, bad);
    EXPECT_TRUE(refused(createAlone(), ncclInvalidUsage,
                        concat(theirs, ": ", ours, " must be")));
    EXPECT_EQ(std::getenv(ours), nullptr);
    ScopedVariable own(ours, good);
    EXPECT_OK(createAlone());
  }
  ScopedVariable file("NCCL_TOPO_FILE", "/no/such.xml");
  EXPECT_NE(createAlone(), ncclSuccess);
  EXPECT_THAT(ncclGetLastError(nullptr),
              AllOf(HasSubstr("NCCL_TOPO_FILE"), HasSubstr("/no/such.xml")));
}

TEST(HostVariables, MayHaveValuesThatOnlyNcclHas) {
  ScopedVariable gid("NCCL_IB_GID_INDEX", "-1"),
      timeout("NCCL_IB_TIMEOUT", "0"), peers("NCCL_P2P_LEVEL", "5"),
      direct("NCCL_NET_GDR_LEVEL", "PXN"), debug("NCCL_DEBUG", "nonsense"),
      blocking("NCCL_COMM_BLOCKING", "0");
  ncclConfig_t config = configThatBlocks(1);
  EXPECT_EQ(createAlone(&config), ncclInProgress);
  ScopedVariable blocks("NCCL_COMM_BLOCKING", "1");
  EXPECT_OK(createAlone());
}

/// The error of a job of two nodes.
std::string failureAcrossNodes() {
  ScopedVariable noShm("NCCL_SHM_DISABLE", "1"), noP2p("NCCL_P2P_DISABLE", "1"),
      timeout("CCC_TIMEOUT", "5");
  ncclUniqueId id = uniqueId();
  std::array<ncclComm_t, 2> comms{};
  EXPECT_NE(grouped([&] {
              for (int rank = 0; rank < 2; ++rank)
                EXPECT_OK(ncclCommInitRank(&comms[rank], 2, id, rank));
            }),
            ncclSuccess);
  destroyAll(comms);
  return ncclGetLastError(nullptr);
}

TEST(HostVariables, ChooseTheNetwork) {
  {
    ScopedVariable net("NCCL_NET", "IB"), adapter("NCCL_IB_HCA", "=nonesuch");
    EXPECT_THAT(failureAcrossNodes(), HasSubstr("no verbs"));
  }
  {
    ScopedVariable net("NCCL_NET", "Other"), plugin("NCCL_NET_PLUGIN", "a,b");
    EXPECT_THAT(failureAcrossNodes(), HasSubstr("libnccl-net-a.so"));
  }
}

/// The addresses that this process listens on.
std::vector<std::string> listeners() {
  std::vector<std::string> addresses;
  for (const auto &entry :
       std::filesystem::directory_iterator("/proc/self/fd")) {
    int descriptor = std::stoi(entry.path().filename()), listens = 0;
    sockaddr_storage storage{};
    auto *address = reinterpret_cast<sockaddr *>(&storage);
    socklen_t length = sizeof listens;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length);
    length = sizeof storage;
    std::array<char, NI_MAXHOST> text{};
    if (listens && getsockname(descriptor, address, &length) == 0 &&
        address->sa_family != AF_UNIX &&
        getnameinfo(address, length, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data());
  }
  return addresses;
}

TEST(HostVariables, ChooseWhereAnIdListens) {
  // A forked child has none of its parent's listeners.
  inProcesses(1, [](int) {
    ScopedVariable loopback("NCCL_SOCKET_IFNAME", "=lo");
    uniqueId();
    EXPECT_THAT(listeners(), ElementsAre(testing::EndsWith("127.0.0.1")));
  });
}

TEST(HostVariables, ComeFromNcclsFileToo) {
  TextFile file("# NCCL_IB_SL=1\nNCCL_IB_SL=99\n");
  // A process reads it once.
  inProcesses(1, [&](int) {
    ScopedVariable named("NCCL_CONF_FILE", file.path);
    EXPECT_TRUE(refused(createAlone(), ncclInvalidUsage, "NCCL_IB_SL: "));
    ScopedVariable level("NCCL_IB_SL", "2");
    EXPECT_OK(createAlone());
  });
}

TEST(HostVariables, NcclDebugPrintsErrorsAndTheLog) {
  auto printed = [](const char *level) {
    ScopedVariable debug("NCCL_DEBUG", level);
    testing::internal::CaptureStderr();
    EXPECT_OK(createAlone());
    ncclComm_t comm = nullptr;
    ncclCommInitRank(&comm, 1, uniqueId(), level[0]);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(printed(" "), "");
  EXPECT_THAT(printed("WARN"),
              testing::StartsWith("ccc: ncclCommInitRank: rank is 87"));
  EXPECT_THAT(printed("info"),
              AllOf(HasSubstr("without a GPU"), HasSubstr("rank is 105")));
}

} // namespace
} // namespace ccc::test
