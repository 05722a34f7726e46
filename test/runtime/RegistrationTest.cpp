// Registered host buffers: their allocator, and the `direct` protocol over
// shared memory.

#include "format/planner/Planner.h"
#include "test/runtime/Builtin.h"
#include "test/runtime/Traffic.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstring>
#include <fstream>

namespace ccc::test {
namespace {

/// Longer than a message, and no multiple of one.
constexpr size_t kLentBytes = 100000;

/// This many floats are written past the caches.
constexpr int kBeyondCaches = 9 << 18;

std::byte *hostAlloc(size_t bytes) {
  void *memory = nullptr;
  if (cccHostAlloc(&memory, bytes) != cccSuccess)
    throw std::runtime_error(cccGetLastError(nullptr));
  return static_cast<std::byte *>(memory);
}

void *registered(cccComm_t comm, void *buffer, size_t bytes) {
  void *handle = nullptr;
  EXPECT_TRUE(succeeds(cccCommRegister(comm, buffer, bytes, &handle)));
  return handle;
}

/// Memory of cccHostAlloc. It must outlive the communicators that register it.
class HostSpace final : public Workspace {
public:
  explicit HostSpace(size_t bytes) : memory(hostAlloc(bytes), bytes) {}
  ~HostSpace() override { EXPECT_TRUE(succeeds(cccHostFree(memory.data()))); }

  void *registerWith(cccComm_t comm) {
    return registered(comm, memory.data(), memory.size());
  }

  cccStream_t stream() const override { return nullptr; }
  std::shared_ptr<std::byte> allocate(size_t bytes) override {
    if (users.use_count() == 1)
      used = 0;
    bool isOrdinary = ordinary & 1;
    ordinary = std::rotr(ordinary, 1);
    if (isOrdinary) {
      auto owner = std::make_shared<std::vector<std::byte>>(bytes);
      return {owner, owner->data()};
    }
    if (bytes > memory.size() - used)
      throw std::runtime_error("the test's shared memory is too small");
    size_t next = std::min(memory.size(), (used + bytes + 255) / 256 * 256);
    return {users, memory.data() + std::exchange(used, next)};
  }
  void upload(std::byte *to, std::span<const std::byte> from) override {
    std::memcpy(to, from.data(), from.size());
  }
  void download(std::span<std::byte> to, const std::byte *from) override {
    std::memcpy(to.data(), from, to.size());
  }
  void synchronize() override {}

  const std::span<std::byte> memory;
  /// A bit for each coming buffer that is to be ordinary memory, in a cycle.
  uint32_t ordinary = 0;

private:
  std::shared_ptr<int> users = std::make_shared<int>();
  size_t used = 0;
};

using SpaceBody = std::function<void(Comm &comm, HostSpace &space)>;
using Starter = void (*)(uint32_t ranks, const RankBody &body);

void onRegistered(int ranks, const Options &options, size_t bytes,
                  const SpaceBody &body, Starter start = inThreads) {
  cccUniqueId id = newId();
  start(ranks, [&](int rank) {
    HostSpace space(bytes);
    Comm comm(ranks, id, rank, options, &space);
    space.registerWith(comm);
    body(comm, space);
  });
}

/// Differs between ranks, and between a call's input and output.
uint32_t mixFor(int rank) { return 0x9E3779B9U * (rank + 1); }

std::string protocolOf(Comm &comm, const Case &call) {
  EXPECT_TRUE(runs(comm, call));
  return comm.lastCall().protocol;
}

/// This process's descriptors and mappings of shared memory.
size_t countSharedFiles() {
  std::ifstream maps("/proc/self/maps");
  size_t count = countEntries("/proc/self/fd");
  for (std::string line; std::getline(maps, line);)
    count += line.find("memfd:ccc") != std::string::npos;
  return count;
}

TEST(HostAllocator, GivesZeroedPagesAndLeavesNothing) {
  size_t before = countSharedFiles();
  std::span memory(hostAlloc(5000), 5000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.data()) % 4096, 0U);
  EXPECT_EQ(std::ranges::count(memory, std::byte{0}), 5000);
  EXPECT_GT(countSharedFiles(), before);
  EXPECT_TRUE(succeeds(cccHostFree(memory.data())));
  EXPECT_EQ(countSharedFiles(), before);
}

TEST(HostAllocator, ExplainsBadInput) {
  char unrelated = 0;
  void *memory = &unrelated;
  EXPECT_TRUE(succeeds(cccHostAlloc(&memory, 0)));
  EXPECT_EQ(memory, nullptr);
  EXPECT_TRUE(succeeds(cccHostFree(nullptr)));
  EXPECT_TRUE(
      fails(cccHostAlloc(nullptr, 1), cccInvalidArgument, HasSubstr("buff")));
  EXPECT_TRUE(fails(cccHostAlloc(&memory, SIZE_MAX), cccSystemError,
                    HasSubstr("the machine has less")));
  EXPECT_TRUE(fails(cccHostFree(static_cast<void *>(&memory)),
                    cccInvalidArgument, HasSubstr("did not return")));
  std::byte *start = hostAlloc(64);
  EXPECT_TRUE(fails(cccHostFree(start + 1), cccInvalidArgument,
                    HasSubstr("is not the start")));
  EXPECT_TRUE(succeeds(cccHostFree(start)));
  EXPECT_TRUE(fails(cccHostFree(start), cccInvalidArgument,
                    HasSubstr("already freed")));
}

TEST(HostAllocator, KeepsWhatIsRegistered) {
  for (int ranks : {1, 2})
    onRanks(ranks, [](Comm &comm) {
      std::byte *memory = hostAlloc(64);
      void *handle = nullptr;
      EXPECT_TRUE(fails(cccCommRegister(comm, memory + 8, 57, &handle),
                        cccInvalidArgument, HasSubstr("ends 56 bytes after")));
      handle = registered(comm, memory, 64);
      registered(comm, memory + 8, 56);
      EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
      EXPECT_TRUE(fails(cccCommDeregister(comm, handle), cccInvalidArgument,
                        HasSubstr("not registered")));
      EXPECT_TRUE(fails(cccHostFree(memory), cccInvalidUsage,
                        HasSubstr("still registered")));
      EXPECT_TRUE(succeeds(comm.destroy()));
      EXPECT_TRUE(succeeds(cccHostFree(memory)));
    });
}

class EveryScheduleLending : public testing::TestWithParam<const Program *> {};

TEST_P(EveryScheduleLending, IsRightInAnyPlacementAndMemory) {
  const Program &program = *GetParam();
  auto check = [&](Comm &comm, HostSpace &space) {
    uint64_t seed = 0;
    for (uint32_t ordinary : {0U, mixFor(comm.rank)})
      for (Placement placement : kPlacements) {
        space.ordinary = ordinary + (ordinary ? seed : 0);
        ASSERT_TRUE(runs(comm, {.collective = program.collective,
                                .count = 40013,
                                .placement = placement,
                                .seed = ++seed}));
      }
  };
  int ran = 0;
  for (const Shape &shape : {Shape{.ranks = 4, .nodeOf = {0, 0, 1, 1}},
                             {.ranks = 3},
                             {.ranks = 4}}) {
    if (ran == (isQuick() ? 1 : 2) || !applies(program, shape).value())
      continue;
    ++ran;
    onRegistered(static_cast<int>(shape.ranks),
                 {.schedule = program.name,
                  .nodeOf = {shape.nodeOf.begin(), shape.nodeOf.end()}},
                 2 << 20, check);
  }
  EXPECT_GT(ran, 0) << "the schedule applies to none of the shapes";
}

INSTANTIATE_TEST_SUITE_P(, EveryScheduleLending,
                         testing::ValuesIn(builtinPrograms()), nameOf);

TEST(Lending, TakesManyTilesBetweenThreadsAndProcesses) {
  for (Starter start : {inThreads, inProcesses})
    onRegistered(
        2, {}, 24 << 20,
        [](Comm &comm, HostSpace &space) {
          for (uint64_t count :
               {1024, 16384, 300001, isQuick() ? 1 : kBeyondCaches})
            for (Placement placement : kPlacements)
              ASSERT_TRUE(runs(comm, {.count = count, .placement = placement}));
          space.ordinary = mixFor(comm.rank);
          for (const CollectiveTraits &traits : kCollectives)
            ASSERT_TRUE(runs(comm, {traits.collective, 300001}));
        },
        start);
}

TEST(Lending, IsReportedByBothEndsWhileItLasts) {
  cccUniqueId id = newId();
  inProcesses(2, [&](int rank) {
    HostSpace space(1 << 20);
    Comm comm(2, id, rank, {}, &space);
    Case call{.count = 20000};
    EXPECT_EQ(protocolOf(comm, call), "simple");
    // The first registration maps what all of them are announced in.
    registered(comm, nullptr, 0);
    size_t before = countSharedFiles();
    // Only rank 0 lends.
    void *handle =
        rank == 0 ? space.registerWith(comm) : registered(comm, nullptr, 0);
    EXPECT_EQ(countSharedFiles(), before + rank);
    EXPECT_EQ(protocolOf(comm, call), "direct");
    space.ordinary = ~0U;
    EXPECT_EQ(protocolOf(comm, call), "simple");
    space.ordinary = 0;
    EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    EXPECT_EQ(countSharedFiles(), before);
    EXPECT_EQ(protocolOf(comm, call), "simple");
  });
}

TEST(Lending, FollowsTheProversVerdictsAndTheMessagesLength) {
  onRegistered(2, {.schedule = "one_shot"}, 10 << 20,
               [](Comm &comm, HostSpace &) {
                 EXPECT_EQ(protocolOf(comm, {.count = 20000}), "direct");
                 EXPECT_EQ(protocolOf(comm, {.count = kBeyondCaches,
                                             .placement = Placement::InPlace}),
                           "simple");
                 EXPECT_EQ(protocolOf(comm, {.count = 4092}), "simple");
                 EXPECT_EQ(protocolOf(comm, {.count = 8192}), "direct");
               });
}

TEST(Lending, SparesAnAllReduceInPlaceUntilItOutgrowsTheCaches) {
  onRegistered(2, {.schedule = "ring"}, 10 << 20, [](Comm &comm, HostSpace &) {
    Case call{.count = 20000, .placement = Placement::InPlace};
    EXPECT_EQ(protocolOf(comm, call), "simple");
    call.count = kBeyondCaches;
    EXPECT_EQ(protocolOf(comm, call), "direct");
  });
}

TEST(Lending, HandsOutOnlyTheProductsOfAPreMultipliedSum) {
  onRegistered(3, {}, 4 << 20, [](Comm &comm, HostSpace &) {
    for (const CollectiveTraits &traits : kCollectives)
      for (Placement placement : kPlacements)
        if (traits.reduces)
          ASSERT_TRUE(runs(comm, {.collective = traits.collective,
                                  .count = 50021,
                                  .op = Operator::PreMulSum,
                                  .placement = placement}));
  });
}

TEST(Lending, IsOffIfAnotherProtocolIsForced) {
  ScopedVariable protocol("CCC_PROTOCOL", "simple");
  onRegistered(2, {}, 1 << 20, [](Comm &comm, HostSpace &) {
    EXPECT_EQ(protocolOf(comm, {.count = 20000}), "simple");
  });
}

TEST(Lending, RunsBesideTheNetwork) {
  onRegistered(4, {.nodeOf = {0, 1, 0, 1}}, 10 << 20,
               [](Comm &comm, HostSpace &) {
                 EXPECT_EQ(protocolOf(comm, {.count = 300001}), "direct");
                 EXPECT_EQ(protocolOf(comm, {.count = kBeyondCaches + 1,
                                             .placement = Placement::InPlace}),
                           "direct");
               });
}

TEST(Lending, NeverTouchesTheSendersMapping) {
  cccUniqueId id = newId();
  inProcesses(2, [&](int rank) {
    // Two whole messages, in a registration that starts within a later page.
    constexpr size_t kBytes = 65536, kSkipped = 5000;
    HostSpace space(kSkipped + kBytes);
    Comm comm(2, id, rank);
    std::span<std::byte> data = space.memory.subspan(kSkipped);
    registered(comm, data.data(), kBytes);
    if (rank == 0) {
      std::ranges::fill(data, std::byte{7});
      // A copy would crash.
      ASSERT_EQ(mprotect(space.memory.data(), kSkipped + kBytes, PROT_NONE), 0);
    }
    auto expectArrival = [&](cccResult_t result) {
      ASSERT_TRUE(succeeds(result));
      if (rank == 0)
        return;
      EXPECT_EQ(std::ranges::count(data, std::byte{7}), kBytes);
      std::ranges::fill(data, std::byte{0});
    };
    expectArrival(cccBroadcast(data.data(), data.data(), kBytes, cccUint8, 0,
                               comm, nullptr));
    expectArrival(
        rank == 0 ? cccSend(data.data(), kBytes, cccUint8, 1, comm, nullptr)
                  : cccRecv(data.data(), kBytes, cccUint8, 0, comm, nullptr));
  });
}

TEST(Lending, MixesWithCopiesInAGroup) {
  onRegistered(3, {}, 8 << 20, [](Comm &comm, HostSpace &space) {
    space.ordinary = mixFor(comm.rank);
    Traffic traffic(comm);
    inGroup([&] {
      for (size_t bytes : {kLentBytes, size_t{8}, 7 * kLentBytes, size_t{4096}})
        for (int peer = 0; peer < comm.ranks; ++peer) {
          traffic.send(peer, bytes, bytes);
          traffic.receive(peer, bytes, bytes);
        }
      traffic.call({.count = kLentBytes});
    });
  });
}

TEST(Lending, WorksWithOneThreadForAllRanks) {
  std::array spaces{HostSpace(1 << 20), HostSpace(1 << 20)};
  std::array<cccComm_t, 2> comms{};
  cccUniqueId id = newId();
  auto forBoth = [](const std::function<void(int)> &body) {
    inGroup([&] { body(0), body(1); });
  };
  forBoth([&](int rank) { tryCreate(&comms[rank], 2, id, rank); });
  std::array<void *, 2> handles{};
  forBoth([&](int rank) {
    cccCommRegister(comms[rank], spaces[rank].memory.data(),
                    spaces[rank].memory.size(), &handles[rank]);
  });
  {
    std::deque<Traffic> traffic;
    forBoth([&](int rank) {
      traffic.emplace_back(comms[rank], rank, 2, &spaces[rank])
          .call({.count = 20000});
    });
  }
  cccCallInfo_t info{sizeof info};
  EXPECT_TRUE(succeeds(cccCommGetLastCall(comms[0], &info)));
  EXPECT_STREQ(info.protocol, "direct");
  forBoth([&](int rank) { cccCommDeregister(comms[rank], handles[rank]); });
  for (cccComm_t comm : comms)
    EXPECT_TRUE(succeeds(cccCommDestroy(comm)));
}

TEST(Lending, GivesWayToCopiesIfARankCannotMap) {
  if (isQuick())
    GTEST_SKIP() << "the sanitizers need descriptors of their own";
  cccUniqueId id = newId();
  inProcesses(3, [&](int rank) {
    HostSpace space(1 << 20);
    Comm comm(3, id, rank, {}, &space);
    rlimit none{};
    if (rank == 1)
      ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
    space.registerWith(comm);
    EXPECT_EQ(protocolOf(comm, {.count = 20000}), "simple");
  });
}

TEST(LendingFails, IfARankNeverRegisters) {
  onRanks(2, {.timeout = 0.3}, [](Comm &comm) {
    void *handle = nullptr;
    if (comm.rank == 0)
      EXPECT_NE(cccCommRegister(comm, nullptr, 0, &handle), cccSuccess);
    comm.expectBroken(cccTimeout, AllOf(HasSubstr("cccCommRegister timed out"),
                                        HasSubstr("rank 1")));
  });
}

TEST(LendingFails, IfTheReaderLeaves) {
  onRegistered(2, {}, kLentBytes, [](Comm &comm, HostSpace &space) {
    if (comm.rank == 1)
      return;
    // A copy this short would not have waited.
    EXPECT_NE(
        cccSend(space.memory.data(), kLentBytes, cccUint8, 1, comm, nullptr),
        cccSuccess);
    comm.expectBroken(cccRemoteError, AllOf(HasSubstr("has left"),
                                            HasSubstr("to send to rank 1")));
  });
}

TEST(LendingFails, IfTheLengthsDiffer) {
  onRegistered(2, {}, kLentBytes, [](Comm &comm, HostSpace &space) {
    void *data = space.memory.data();
    EXPECT_NE(comm.rank == 0 ? cccSend(data, 29000, cccUint8, 1, comm, nullptr)
                             : cccRecv(data, 28000, cccUint8, 0, comm, nullptr),
              cccSuccess);
    comm.expectBroken(cccInvalidUsage, HasSubstr("sent 29000 "));
  });
}

enum class LoanStage : uint32_t { Started, BeingRead, Freed };

/// Shared between the processes.
std::atomic<LoanStage> *loanStage = nullptr;

/// Holds the reader in the middle of its row, until the buffer has been freed.
void stallReader(int, siginfo_t *fault, void *) {
  *loanStage = LoanStage::BeingRead;
  while (*loanStage != LoanStage::Freed)
    sched_yield();
  auto *address = static_cast<std::byte *>(fault->si_addr);
  mprotect(address - reinterpret_cast<uintptr_t>(address) % 4096, 4096,
           PROT_READ | PROT_WRITE);
}

TEST(LendingFails, ForAReaderWhoseLenderAbortsAndFrees) {
  constexpr size_t kBytes = 16384;
  void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  loanStage = new (page) std::atomic(LoanStage::Started);
  cccUniqueId id = newId();
  inProcesses(2, [&](int rank) {
    std::byte *data = hostAlloc(kBytes);
    Comm comm(2, id, rank);
    registered(comm, data, kBytes);
    if (rank == 0) {
      std::jthread aborter([&] {
        eventually([] { return *loanStage == LoanStage::BeingRead; });
        cccCommAbort(comm);
      });
      EXPECT_NE(cccSend(data, kBytes, cccUint8, 1, comm, nullptr), cccSuccess);
      aborter.join();
      std::memset(data, 0xEE, kBytes);
      EXPECT_TRUE(succeeds(cccHostFree(data)));
      *loanStage = LoanStage::Freed;
    } else {
      struct sigaction action{};
      action.sa_sigaction = stallReader;
      action.sa_flags = SA_SIGINFO;
      ASSERT_EQ(sigaction(SIGSEGV, &action, nullptr), 0);
      ASSERT_EQ(mprotect(data + 4096, 4096, PROT_NONE), 0);
      EXPECT_TRUE(fails(cccRecv(data, kBytes, cccUint8, 0, comm, nullptr),
                        cccRemoteError, HasSubstr("aborted")));
      EXPECT_EQ(data[kBytes - 1], std::byte{0xEE});
    }
    EXPECT_EQ(comm.destroy(), cccRemoteError);
  });
  munmap(page, 4096);
}

} // namespace
} // namespace ccc::test
