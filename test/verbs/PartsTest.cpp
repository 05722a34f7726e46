// The parts of the verbs transport that need no device.

#include "runtime/network/verbs/Rail.h"
#include "runtime/network/verbs/RegionCache.h"
#include "test/bootstrap/Ranks.h"
#include "test/verbs/Pages.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <bit>

namespace ccc::test {
namespace {

using namespace net::verbs;

TEST(Rails, RoutableIpv4OnRoceV2ReachesFurthest) {
  auto reach = [](const char *address, Fabric fabric = Fabric::RoceV2) {
    Gid gid{};
    EXPECT_EQ(inet_pton(AF_INET6, address, gid.data()), 1);
    return reachOf(gid, fabric);
  };
  EXPECT_GT(reach("::ffff:192.0.2.1"), reach("2001:db8::1"));
  EXPECT_GT(reach("2001:db8::1"), reach("::ffff:169.254.0.1"));
  EXPECT_GT(reach("::ffff:169.254.0.1"), reach("fe80::1"));
  EXPECT_GT(reach("fe80::1"), reach("::ffff:192.0.2.1", Fabric::RoceV1));
}

TEST(Rails, StorageAndManagementPortsAreLeftOut) {
  auto kept = [](const std::vector<std::pair<Fabric, uint32_t>> &ports) {
    std::vector<Rail> rails;
    rails.reserve(ports.size());
    for (auto [fabric, gigabits] : ports)
      rails.push_back({.name = concat(rails.size()),
                       .address = {.fabric = fabric},
                       .megabits = gigabits * 1000});
    keepComputeFabric(rails);
    return joined(rails, "", &Rail::name);
  };
  constexpr Fabric kIb = Fabric::InfiniBand, kRoce = Fabric::RoceV2;
  EXPECT_EQ(kept({{kIb, 400}, {kRoce, 400}, {kIb, 400}}), "02");
  EXPECT_EQ(kept({{kIb, 100}, {kRoce, 400}}), "1");
  EXPECT_EQ(kept({{kRoce, 25}, {kRoce, 400}, {kRoce, 200}}), "12");
  EXPECT_EQ(kept({{kRoce, 0}, {kRoce, 0}}), "01");
}

constexpr size_t kBytes = 64 << 10;

class Cache : public testing::Test {
protected:
  struct Counted : net::Region {
    explicit Counted(int &live) : live(live) { ++live; }
    ~Counted() override { --live; }
    int &live;
  };

  void SetUp() override {
    auto begin = reinterpret_cast<uintptr_t>(memory.data());
    if (auto watch = PageWatch::start({begin, begin + kBytes}); !watch) {
      ASSERT_FALSE(std::getenv("CCC_TEST_NEEDS_VERBS"));
      GTEST_SKIP() << watch.error().message;
    }
  }

  RegionCache make(RegionCache::Limits limits = {}) {
    auto pin = [this](Bytes) -> Result<std::unique_ptr<net::Region>> {
      if (live == mostLive)
        return makeError(cccSystemError, "the device is full");
      ++pins;
      return std::make_unique<Counted>(live);
    };
    return {pin, limits};
  }
  Bytes page(size_t index) {
    return memory.subspan(index * pageBytes(), pageBytes());
  }

  int pins = 0, live = 0, mostLive = -1;
  Mapping mapping = mapFilled(kBytes);
  Bytes memory = mapping.bytes();
  RegionCache cache = make();
};

TEST_F(Cache, FindsOnlyWhatIsAdoptedAndReusesItsRegistration) {
  Bytes part = memory.subspan(100, 20000);
  ASSERT_TRUE(cache.adopt(part));
  ASSERT_TRUE(cache.adopt(part));
  EXPECT_TRUE(cache.find(part.subspan(1, 5000)));
  EXPECT_FALSE(cache.find(memory.subspan(99, 5000)));
  EXPECT_FALSE(cache.find(memory.subspan(100, 20001)));
  cache.disown(part);
  EXPECT_TRUE(cache.find(part));
  cache.disown(part);
  EXPECT_FALSE(cache.find(part));
  ASSERT_TRUE(cache.adopt(part.first(9000)));
  EXPECT_TRUE(cache.find(part.first(9000)));
  EXPECT_EQ(pins, 1);
}

TEST_F(Cache, ForgetsPagesThatAreReplaced) {
  for (const Replacement &replacement : kReplacements) {
    SCOPED_TRACE(replacement.name);
    ASSERT_TRUE(cache.adopt(memory));
    replacement.apply(memory);
    EXPECT_FALSE(cache.find(memory));
    // Page faults in watched memory do not wait.
    fill(memory, 1);

    int before = pins;
    ASSERT_TRUE(cache.adopt(memory));
    cache.disown(memory);
    replacement.apply(memory);
    ASSERT_TRUE(cache.adopt(memory));
    EXPECT_TRUE(cache.find(memory));
    EXPECT_EQ(pins, before + 2);
    EXPECT_EQ(live, 1);
  }
}

TEST_F(Cache, ForgetsPagesWhenTheHeapShrinks) {
  Process([&] {
    // Starts the child's own monitor, which may move the break.
    ASSERT_TRUE(cache.adopt(memory));
    constexpr intptr_t kGrowth = 1 << 20;
    auto top = reinterpret_cast<uintptr_t>(sbrk(kGrowth));
    Bytes heap(std::bit_cast<std::byte *>(roundUpToPages(top)), kBytes);
    ASSERT_TRUE(cache.adopt(heap));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(sbrk(-kGrowth)), top + kGrowth);
    sbrk(kGrowth);
    EXPECT_FALSE(cache.find(heap));
  }).finish();
}

TEST_F(Cache, OneCacheLeavesAnothersWatchAlone) {
  ASSERT_TRUE(cache.adopt(page(3)));
  ASSERT_TRUE(make().adopt(memory));
  discard(page(2));
  EXPECT_TRUE(cache.find(page(3)));
  discard(page(3));
  EXPECT_FALSE(cache.find(page(3)));
}

TEST_F(Cache, LetsGoOfPagesThatWereDiscarded) {
  ASSERT_TRUE(cache.adopt(page(1)));
  discard(page(1));
  EXPECT_FALSE(cache.find(page(1)));
  cache = make();
  // Linux would not grow a mapping that is partly watched.
  void *grown = mremap(memory.data(), kBytes, 2 * kBytes, MREMAP_MAYMOVE);
  ASSERT_NE(grown, MAP_FAILED);
  ASSERT_EQ(mremap(grown, 2 * kBytes, kBytes,
                   grown == memory.data() ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED,
                   memory.data()),
            memory.data());
}

TEST_F(Cache, SeesAReplacementWhoseCallHasNotReturned) {
  for (int round = 0; round < 30; ++round) {
    memory[0] = std::byte{1};
    ASSERT_TRUE(cache.adopt(memory));
    std::jthread other([&] {
      syscall(SYS_mmap, memory.data(), kBytes, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    });
    while (*static_cast<volatile std::byte *>(memory.data()) != std::byte{0})
      std::this_thread::yield();
    ASSERT_FALSE(cache.find(memory));
  }
}

TEST_F(Cache, DoesNotKeepAFilesPages) {
  FileDescriptor file(memfd_create("test", MFD_CLOEXEC));
  ASSERT_EQ(ftruncate(file.get(), kBytes), 0);
  Mapping shared =
      Mapping::ofFile(file.get(), 0, kBytes, Mapping::Faults::Now).value();
  if (Status adopted = cache.adopt(shared.bytes()); !adopted)
    GTEST_SKIP() << "before Linux 5.19, " << adopted.error().message;
  EXPECT_TRUE(cache.find(shared.bytes()));
  cache.disown(shared.bytes());
  EXPECT_EQ(live, 0);
}

TEST_F(Cache, DropsTheLeastRecentlyUsedIdleRegistrations) {
  cache = make({.idleRegions = 2});
  for (size_t index : {0, 1, 0, 2, 0}) {
    ASSERT_TRUE(cache.adopt(page(index)));
    cache.disown(page(index));
  }
  EXPECT_EQ(pins, 3);
  EXPECT_EQ(live, 2);
}

TEST_F(Cache, GivesUpIdleRegistrationsBeforeItRefuses) {
  auto expectRoomForOne = [&](RegionCache::Limits limits, const char *why) {
    cache = make(limits);
    ASSERT_TRUE(cache.adopt(page(0)));
    expectError(cache.adopt(page(1)), cccSystemError, HasSubstr(why));
    EXPECT_FALSE(cache.find(page(1)));
    cache.disown(page(0));
    EXPECT_TRUE(cache.adopt(page(1)));
  };
  expectRoomForOne({.regions = 1}, "too many");
  expectRoomForOne({.bytes = pageBytes()}, "ulimit -l");
  mostLive = 1;
  expectRoomForOne({}, "the device is full");
}

TEST_F(Cache, AForkedChildNeitherUsesNorEndsTheParentsWatch) {
  ASSERT_TRUE(cache.adopt(memory));
  Process([&] {
    EXPECT_FALSE(cache.find(memory));
    cache = make();
    unmapAndMap(memory);
  }).finish();
  EXPECT_TRUE(cache.find(memory));
  discard(memory);
  EXPECT_FALSE(cache.find(memory));
}

TEST_F(Cache, AdoptsNothingWithoutUserfaultfd) {
  Process([&] {
    // As a container's default profile does.
    std::array<sock_filter, 4> rules = {
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    sock_fprog program{rules.size(), rules.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    expectError(cache.adopt(memory), cccSystemError,
                HasSubstr("userfaultfd is not available"));
    EXPECT_FALSE(cache.find(memory));
    EXPECT_EQ(pins, 0);
  }).finish();
}

} // namespace
} // namespace ccc::test
