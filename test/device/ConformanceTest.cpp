// The contract of Device.h, for every driver.

#include "runtime/base/Spelling.h"
#include "test/device/Fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <future>
#include <numeric>
#include <thread>

namespace ccc::test {
namespace {

using Use = Device::Use;

/// Once a test driver is loaded, it also answers to the real one's name.
class HardwareFirst : public testing::Environment {
  void SetUp() override {
    if (access("/dev/nvidiactl", F_OK) == 0)
      (void)Device::open("cuda");
    if (access("/dev/kfd", F_OK) == 0)
      (void)Device::open("hip");
  }
};
const auto *const kEnvironment =
    testing::AddGlobalTestEnvironment(new HardwareFirst);

class Conformance : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    if (GetParam().starts_with("emulator")) {
      audit.emplace(GetParam());
      device = must(Device::open(GetParam() + ":0"));
      return;
    }
    const char *node = GetParam() == "cuda" ? "/dev/nvidiactl" : "/dev/kfd";
    if (access(node, F_OK) != 0)
      GTEST_SKIP() << "no GPU: there is no " << node;
    auto opened = Device::open(GetParam() + ":0");
    if (!opened)
      GTEST_SKIP() << "no GPU: " << opened.error().message;
    device = *opened;
  }

  uint64_t read(Address address) {
    uint64_t word = 0;
    must(
        device->download(std::as_writable_bytes(std::span(&word, 1)), address));
    return word;
  }

  DeviceMemory holding(uint64_t word, Use use = Use::Ordinary) {
    DeviceMemory memory = must(device->allocate(4096, use));
    must(device->upload(memory.address, std::as_bytes(std::span(&word, 1))));
    return memory;
  }

  PointerInfo classify(Address address) {
    return device->classify(std::bit_cast<void *>(address));
  }

  std::optional<DriverAudit> audit;
  std::shared_ptr<Device> device;
};

struct Page {
  ~Page() { munmap(bytes.data(), bytes.size()); }
  uint64_t &word() { return *reinterpret_cast<uint64_t *>(bytes.data()); }

  std::span<std::byte> bytes{
      static_cast<std::byte *>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
      4096};
};

TEST_P(Conformance, DescribesItself) {
  const DeviceInfo &info = device->info();
  EXPECT_THAT(info.name, testing::StartsWith(GetParam() + ":0 ("));
  EXPECT_THAT(info.warpSize, testing::AnyOf(32, 64));
  EXPECT_EQ(info.threads % info.warpSize, 0U);
  EXPECT_GE(info.ticksPerSecond, 1'000'000U);
  EXPECT_NE(info.id, DeviceId{});
  EXPECT_EQ(info.emulated, audit.has_value());
  EXPECT_TRUE(device->pathTo(info.id).accessible);
  must(device->enablePeerAccess(info.id));
  EXPECT_EQ(must(Device::open(GetParam() + ":0")), device);
  EXPECT_EQ(must(device->sibling(0)), device);
  EXPECT_THAT(failureOf(device->sibling(999)),
              HasSubstr("there is no " + GetParam() + ":999"));
}

TEST_P(Conformance, AllocatesZeroedMemory) {
  for (Use use : {Use::Ordinary, Use::Links, Use::Ordinary, Use::Links}) {
    DeviceMemory memory = must(device->allocate(1000, use));
    EXPECT_EQ(memory.address % 256, 0U);
    std::vector<std::byte> bytes(1000, std::byte{1});
    must(device->download(bytes, memory.address));
    EXPECT_EQ(std::ranges::count(bytes, std::byte{0}), 1000);
    // The next allocation may well get the same memory.
    std::ranges::fill(bytes, std::byte{1});
    must(device->upload(memory.address, bytes));
  }
  EXPECT_NE(must(device->allocate(0, Use::Ordinary)).address, 0U);
}

TEST_P(Conformance, SurvivesExhaustedMemory) {
  for (Use use : {Use::Ordinary, Use::Links})
    EXPECT_THAT(failureOf(device->allocate(uint64_t{1} << 46, use)),
                AllOf(HasSubstr("cannot allocate 70368744177664 bytes on " +
                                device->info().name),
                      testing::ContainsRegex("OUT_OF_MEMORY|OutOfMemory")));
  EXPECT_EQ(read(holding(7).address), 7U);
}

TEST_P(Conformance, CopiesForSeveralThreads) {
  auto roundTrip = [&](uint64_t first) {
    // Longer than the staging buffer.
    std::vector<uint64_t> sent(150'001);
    std::vector<uint64_t> received(sent.size());
    std::iota(sent.begin(), sent.end(), first);
    DeviceMemory memory =
        must(device->allocate(sent.size() * 8, Use::Ordinary));
    must(device->upload(memory.address, std::as_bytes(std::span(sent))));
    must(device->download(std::as_writable_bytes(std::span(received)),
                          memory.address));
    return sent == received;
  };
  auto other = std::async(std::launch::async, roundTrip, 1'000'000);
  EXPECT_TRUE(roundTrip(0));
  EXPECT_TRUE(other.get());
}

TEST_P(Conformance, ClassifiesPointers) {
  Page page;
  EXPECT_EQ(device->classify(nullptr).kind, MemoryKind::Host);
  EXPECT_EQ(device->classify(&page.word()).kind, MemoryKind::Host);
  DeviceMemory pinned = must(device->pin(page.bytes));
  EXPECT_EQ(device->classify(&page.bytes[9]).kind, MemoryKind::PinnedHost);

  DeviceMemory memory = holding(0);
  PointerInfo info = classify(memory.address + 100);
  EXPECT_EQ(info.kind, MemoryKind::Device);
  EXPECT_EQ(info.ordinal, 0);
  EXPECT_EQ(info.base, memory.address);
  EXPECT_GE(info.bytes, 4096U);
  memory = {};
  EXPECT_NE(classify(holding(0).address).allocationId, info.allocationId);
}

TEST_P(Conformance, PinsUntilTheLastUserGoes) {
  Page page;
  DeviceMemory first = must(device->pin(page.bytes));
  auto other = device->sibling(1).value_or(device);
  DeviceMemory second = must(other->pin(page.bytes));
  first = {};
  page.word() = 42;
  uint64_t word = 0;
  must(other->download(std::as_writable_bytes(std::span(&word, 1)),
                       second.address));
  EXPECT_EQ(word, 42U);
  EXPECT_EQ(device->classify(&page.word()).kind, MemoryKind::PinnedHost);
  second = {};
  EXPECT_EQ(device->classify(&page.word()).kind, MemoryKind::Host);
}

TEST_P(Conformance, OrdersStreamsByEvents) {
  DeviceMemory from = holding(5), between = holding(0), to = holding(0);
  Owned first = must(device->createStream());
  Owned second = must(device->createStream());
  Owned start = must(device->createEvent(true));
  Owned copied = must(device->createEvent(false));
  Owned end = must(device->createEvent(true));
  must(device->record(start.get(), first.get()));
  must(device->copy(between.address, from.address, 8, first.get()));
  must(device->record(copied.get(), first.get()));
  must(device->wait(second.get(), copied.get()));
  must(device->copy(to.address, between.address, 8, second.get()));
  must(device->record(end.get(), second.get()));
  must(device->synchronize(second.get()));
  EXPECT_TRUE(must(device->hasHappened(copied.get())));
  EXPECT_GE(must(device->secondsBetween(start.get(), end.get())), 0);
  EXPECT_EQ(read(to.address), 5U);
}

TEST_P(Conformance, TakesTheDefaultStreamByBothNames) {
  Owned event = must(device->createEvent(false));
  Owned other = must(device->createStream());
  for (uintptr_t name : {0, 1}) {
    auto *stream = std::bit_cast<Stream>(name);
    DeviceMemory memory = holding(5);
    EXPECT_EQ(must(device->captureOf(stream)), std::nullopt);
    must(device->copy(memory.address + 8, memory.address, 8, stream));
    must(device->record(event.get(), stream));
    must(device->wait(other.get(), event.get()));
    must(device->synchronize(other.get()));
    EXPECT_EQ(read(memory.address + 8), 5U);
  }
}

TEST_P(Conformance, WaitsForNoKernelWhereItSaysSo) {
  if (!audit)
    GTEST_SKIP() << "only a test driver counts waits";
  DeviceMemory memory = holding(1);
  uint64_t before = audit->driver.count().deviceWaits;
  must(device->upload(memory.address, std::array<std::byte, 8>{}));
  EXPECT_EQ(read(memory.address), 0U);
  classify(memory.address);
  must(device->createStream());
  must(device->hasHappened(must(device->createEvent(false)).get()));
  EXPECT_EQ(audit->driver.count().deviceWaits, before);
}

TEST_P(Conformance, LeavesACaptureUndisturbed) {
  DeviceMemory from = holding(3), to = holding(0);
  Owned stream = must(device->createStream());
  Owned event = must(device->createEvent(false));
  Page page;
  EXPECT_EQ(must(device->captureOf(stream.get())), std::nullopt);
  must(device->beginCapture(stream.get()));
  std::optional<uint64_t> id = must(device->captureOf(stream.get()));
  EXPECT_TRUE(id.has_value());
  must(device->copy(to.address, from.address, 8, stream.get()));

  DeviceMemory memory = holding(9, Use::Links);
  DeviceMemory pinned = must(device->pin(page.bytes));
  EXPECT_EQ(read(memory.address), 9U);
  must(device->exportMemory(memory.address));
  must(device->hasHappened(event.get()));
  EXPECT_EQ(device->classify(&id).kind, MemoryKind::Host);

  EXPECT_EQ(must(device->captureOf(stream.get())), id);
  Owned graph = must(device->endCapture(stream.get()));
  EXPECT_EQ(read(to.address), 0U);
  must(device->launchGraph(graph.get(), stream.get()));
  must(device->synchronize(stream.get()));
  EXPECT_EQ(read(to.address), 3U);
}

TEST_P(Conformance, KeepsAResourceAsLongAsItsGraph) {
  DeviceMemory memory = holding(0);
  Owned stream = must(device->createStream());
  auto dropped = std::make_shared<std::promise<void>>();
  std::future<void> gone = dropped->get_future();
  Owned resource(dropped.get(), [dropped](void *) { dropped->set_value(); });
  EXPECT_THAT(failureOf(device->keepWithGraph(stream.get(), resource),
                        cccInternalError),
              HasSubstr("not capturing"));

  must(device->beginCapture(stream.get()));
  must(device->copy(memory.address + 8, memory.address, 8, stream.get()));
  bool kept = must(device->keepWithGraph(stream.get(), std::move(resource)));
  Owned graph = must(device->endCapture(stream.get()));
  if (!kept && !audit)
    GTEST_SKIP() << "the driver has no sound user objects";
  must(device->launchGraph(graph.get(), stream.get()));
  must(device->synchronize(stream.get()));
  EXPECT_EQ(gone.wait_for(std::chrono::milliseconds(20)),
            std::future_status::timeout);
  graph.reset();
  EXPECT_EQ(gone.wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

TEST_P(Conformance, LaunchesAndReplaysAKernel) {
  Result<Module> loaded = loadGeneralKernel(*device);
  if (!loaded && loaded.error().message.starts_with("the bundle has no code"))
    GTEST_SKIP() << loaded.error().message;
  Module module = must(std::move(loaded));
  ASSERT_EQ(module.kernels.size(), 1U);
  EXPECT_GE(module.kernels[0].residentBlocks, device->info().multiprocessors);

  // A call with no lanes only counts itself.
  Page page;
  DeviceMemory mailbox = must(device->pin(page.bytes));
  DeviceMemory state = holding(0), stopped = holding(0);
  kernel::Track track{.state = state.address,
                      .stopped = stopped.address,
                      .mailbox = mailbox.address,
                      .timeoutTicks = 30 * device->info().ticksPerSecond,
                      .blocks = 1,
                      .calls = sizeof(kernel::Track),
                      .callCount = 1};
  kernel::Call call;
  kernel::Launch work;
  std::memcpy(work.work.data(), &track, sizeof track);
  std::memcpy(&work.work[track.calls], &call, sizeof call);

  Owned stream = must(device->createStream());
  auto launch = [&] {
    must(device->launch(module.kernels[0].function, 1, device->info().threads,
                        std::as_bytes(std::span(&work, 1)), stream.get()));
  };
  launch();
  must(device->beginCapture(stream.get()));
  launch();
  work = {};
  Owned graph = must(device->endCapture(stream.get()));
  must(device->launchGraph(graph.get(), stream.get()));
  must(device->launchGraph(graph.get(), stream.get()));
  must(device->synchronize(stream.get()));
  EXPECT_EQ(read(state.address), 3U);

  EXPECT_THAT(
      failureOf(device->load(builtinCode(), std::array{std::string("absent")})),
      HasSubstr("cannot load the kernel absent on " + device->info().name));
}

TEST_P(Conformance, RefusesCodeThatItCannotRun) {
  const DeviceInfo &info = device->info();
  std::vector<CodeObject> code{{"x86-64-v3", ""}, {"gfx1", ""}};
  EXPECT_THAT(failureOf(device->load(code, {})),
              AllOf(HasSubstr("no code for " + info.name),
                    HasSubstr("it has x86-64-v3, gfx1"),
                    HasSubstr("--target")));
  code.push_back({info.target, std::string(4096, 'x')});
  EXPECT_THAT(failureOf(device->load(code, {})),
              AllOf(HasSubstr("cannot load the " + info.target),
                    HasSubstr("ModuleLoadData failed")));
  EXPECT_EQ(read(holding(7).address), 7U);
}

TEST_P(Conformance, ReachesAnotherDevice) {
  DeviceId stranger{'?'};
  EXPECT_FALSE(device->pathTo(stranger).accessible);
  EXPECT_THAT(failureOf(device->enablePeerAccess(stranger)),
              HasSubstr("does not see"));

  auto other = device->sibling(1).value_or(nullptr);
  if (!audit && (!other || !device->pathTo(other->info().id).accessible))
    GTEST_SKIP() << "there is no second GPU with peer access";
  ASSERT_NE(other->info().id, device->info().id);
  EXPECT_TRUE(device->pathTo(other->info().id).accessible);
  must(device->enablePeerAccess(other->info().id));
  must(device->enablePeerAccess(other->info().id));
  DeviceMemory memory = must(other->allocate(8, Use::Links));
  EXPECT_EQ(classify(memory.address).ordinal, 1);
  EXPECT_EQ(read(memory.address), 0U);
}

TEST_P(Conformance, SharesMemoryWithAnotherProcess) {
  for (Use use : {Use::Ordinary, Use::Links}) {
    DeviceMemory memory = holding(41, use);
    EXPECT_EQ(runPeer("increment " + GetParam() + exported(*device, memory)),
              "read 41");
    EXPECT_EQ(read(memory.address), 42U);
  }
}

TEST_P(Conformance, RefusesToShareOtherMemory) {
  if (audit)
    audit->allowBrokenRules(2);
  Page page;
  EXPECT_THAT(
      failureOf(device->exportMemory(std::bit_cast<Address>(&page.word()))),
      HasSubstr("cannot share " + hexadecimal(&page.word())));
  EXPECT_THAT(failureOf(device->importMemory({})),
              HasSubstr("IpcOpenMemHandle"));
}

TEST_P(Conformance, FindsTheApplicationsDevice) {
  EXPECT_EQ(runPeer("current " + GetParam()),
            "none, none, then " + device->info().name);
}

TEST_P(Conformance, IsSafeToDropAfterForkAndAtExit) {
  EXPECT_EQ(runPeer("outlive " + GetParam()), "child 0, parent read 0");
}

INSTANTIATE_TEST_SUITE_P(Device, Conformance,
                         testing::Values("emulator", "emulator-hip", "cuda",
                                         "hip"),
                         [](const auto &info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

} // namespace
} // namespace ccc::test
