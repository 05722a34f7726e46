// What differs between drivers and chips, with the test drivers posing as them.

#include "runtime/device/CodeChoice.h"
#include "runtime/device/cuda/CudaContext.h"
#include "test/device/Fixture.h"

#include <hip/hip_runtime_api.h>

#include <thread>

namespace ccc::test {
namespace {

using emulator::Image;
using testing::ElementsAre;
using Use = Device::Use;

TEST(Open, RefusesBadNames) {
  for (const char *name : {"", "host", "gpu", "cuda:", "cuda:-1", "hip:1x",
                           "emulator:99999999999", ":0"})
    EXPECT_THAT(failureOf(Device::open(name), cccInvalidArgument),
                HasSubstr(concat("'", name, "' names no GPU")));
}

TEST(Open, SaysThatADriverIsMissing) {
  std::string outcome = runPeer("open cuda");
  if (outcome == "opened" || outcome.starts_with("cuda: cuInit"))
    GTEST_SKIP() << "a CUDA driver is installed";
  EXPECT_THAT(outcome, testing::StartsWith(
                           "cannot load the CUDA driver: libcuda.so.1: "));
}

TEST(Open, FindsAllItsEntriesInTheRealHip) {
  std::string outcome = runPeer("open hip");
  if (outcome.starts_with("cannot load the HIP driver: libamdhip64"))
    GTEST_SKIP() << outcome;
  EXPECT_THAT(outcome, testing::MatchesRegex(
                           "opened|hip: hip(Init|GetDeviceCount) failed with "
                           "hipError[A-Za-z]+ \\(.*\\)"));
}

TEST(Open, NamesWhatAnOldDriverLacks) {
  struct Table : device::EntryTable {
    using EntryTable::EntryTable;
    device::Entry<void (*)()> present = required("getpid");
    device::Entry<void (*)()> absent = required("cuNew");
    device::Entry<void (*)()> spare = optional("cuNewer");
  } table(must(device::Library::load({"absent.so", "libc.so.6"})));
  EXPECT_EQ(failureOf(table.checkComplete()),
            "libc.so.6 is too old: it lacks cuNew");
}

std::vector<std::string> choices(const std::string &target) {
  std::vector<CodeObject> code;
  for (const char *name : {"x86-64-v3", "compute_80", "sm_80", "sm_86",
                           "compute_90", "sm_90", "sm_100", "gfx90a", "gfx942"})
    code.push_back({name, ""});
  auto ranked = device::rankCodeObjects(code, {.name = "X", .target = target});
  if (!ranked)
    return {ranked.error().message};
  std::vector<std::string> targets;
  for (const CodeObject *object : *ranked)
    targets.push_back(object->target);
  return targets;
}

TEST(CodeChoice, PrefersCubinsAndThenTheNewestPtx) {
  EXPECT_THAT(choices("sm_80"), ElementsAre("sm_80", "compute_80"));
  EXPECT_THAT(choices("sm_89"), ElementsAre("sm_86", "sm_80", "compute_80"));
  EXPECT_THAT(choices("sm_103"),
              ElementsAre("sm_100", "compute_90", "compute_80"));
  EXPECT_THAT(choices("sm_120"), ElementsAre("compute_90", "compute_80"));
  EXPECT_THAT(choices("gfx90a"), ElementsAre("gfx90a"));
}

TEST(CodeChoice, SaysWhatToCompile) {
  EXPECT_THAT(choices("gfx908"),
              ElementsAre(AllOf(HasSubstr("it has x86-64-v3, compute_80, "),
                                testing::EndsWith("--target gfx908"))));
  EXPECT_THAT(choices("sm_75"), ElementsAre(HasSubstr("no code for X")));
  EXPECT_THAT(failureOf(device::rankCodeObjects({}, {.target = "sm_89"})),
              testing::EndsWith("--target sm_80"));
}

struct Chip {
  const char *target;
  const char *code;
  Image image;
  bool takesCubins = true;
};

void PrintTo(const Chip &chip, std::ostream *out) {
  *out << chip.target << "_loads_" << chip.code;
}

class Posing : public testing::TestWithParam<Chip> {};

TEST_P(Posing, LoadsTheBuiltInKernel) {
  const Chip &chip = GetParam();
  if (!builtinHas(chip.code))
    GTEST_SKIP() << "the built-in bundle was built without " << chip.code;
  const char *name = chip.image == Image::Hsaco ? "emulator-hip" : "emulator";
  DriverAudit audit(name);
  audit.driver.set("TARGET", chip.target);
  audit.driver.set("CUBINS", chip.takesCubins ? "1" : "0");
  std::shared_ptr<Device> device = must(Device::open(name));
  EXPECT_EQ(device->info().target, chip.target);
  EXPECT_EQ(device->info().threads, kernel::kMostThreads);
  EXPECT_GT(must(loadGeneralKernel(*device)).kernels[0].residentBlocks, 0U);
  EXPECT_EQ(audit.driver.count().lastImage, chip.image);
}

INSTANTIATE_TEST_SUITE_P(
    Device, Posing,
    testing::Values(Chip{"sm_90", "sm_90", Image::Cubin},
                    Chip{"sm_86", "sm_80", Image::Cubin},
                    Chip{"sm_120", "compute_100", Image::Ptx},
                    Chip{"sm_90", "compute_90", Image::Ptx, false},
                    Chip{"gfx908", "gfx908", Image::Hsaco},
                    Chip{"gfx942", "gfx942", Image::Hsaco}),
    testing::PrintToStringParamName());

/// From device 0 to itself and to device 1.
std::pair<PeerPath, PeerPath> paths(const char *name) {
  std::shared_ptr<Device> device = must(Device::open(concat(name, ":0")));
  return {device->pathTo(device->info().id),
          device->pathTo(must(device->sibling(1))->info().id)};
}

TEST(Cuda, KeepsLinesWholeOnlyOverNvlinkFromAmpereOn) {
  DriverAudit audit("emulator");
  EXPECT_TRUE(paths("emulator").first.keepsLinesWhole);
  EXPECT_EQ(paths("emulator").second.keepsLinesWhole, CCC_HAS_NVML == 1);
  audit.driver.set("NVLINK", "0");
  EXPECT_TRUE(paths("emulator").second.accessible);
  EXPECT_FALSE(paths("emulator").second.keepsLinesWhole);
  audit.driver.set("NVLINK", "1");
  audit.driver.set("TARGET", "sm_75");
  EXPECT_FALSE(paths("emulator").first.keepsLinesWhole);
  EXPECT_FALSE(paths("emulator").second.keepsLinesWhole);
  audit.driver.set("PEER_ACCESS", "0");
  EXPECT_FALSE(paths("emulator").second.accessible);
}

TEST(Cuda, ReachesAHiddenGpu) {
  if (!CCC_HAS_NVML)
    GTEST_SKIP() << "built without nvml.h";
  DriverAudit audit("emulator");
  std::shared_ptr<Device> device = must(Device::open("emulator:0"));
  const DeviceId &id = device->info().id;
  std::string reach = "reach emulator " + std::string(id.begin(), id.end());
  std::string hidden = "CCC_EMULATOR_FIRST_DEVICE=1 CCC_EMULATOR_DEVICES=1";
  EXPECT_EQ(runPeer(reach, hidden), "accessible");
  EXPECT_EQ(runPeer(reach, hidden + " CCC_EMULATOR_PEER_ACCESS=0"),
            "not accessible");
  DeviceMemory memory = must(device->allocate(8, Use::Links));
  EXPECT_EQ(runPeer("increment emulator" + exported(*device, memory), hidden),
            "read 0");
}

/// The test driver has only primary contexts, so this replaces a few entries.
TEST(Cuda, PrefersTheApplicationsOwnContext) {
  DriverAudit audit("emulator");
  static int own;
  static unsigned long long ownId;
  device::CudaApi api(must(device::Library::loadTestDriver("libcuda.so.1")));
  api.contextGetCurrent.function = [](CUcontext *context) {
    *context = reinterpret_cast<CUcontext>(&own);
    return CUDA_SUCCESS;
  };
  api.contextGetDevice.function = [](CUdevice *device) {
    *device = 3;
    return CUDA_SUCCESS;
  };
  api.contextGetId.function = [](CUcontext, unsigned long long *id) {
    *id = ownId;
    return CUDA_SUCCESS;
  };
  for (bool isPrimaryActive : {false, true}) {
    std::shared_ptr<Device> primary = must(Device::open("emulator:3"));
    uint64_t others = audit.driver.count().contexts - 1;
    if (!isPrimaryActive)
      primary.reset();
    auto context = must(device::CudaContext::acquire(api, 3, "X"));
    EXPECT_EQ(static_cast<void *>(context->handle()), &own);
    primary.reset();
    EXPECT_EQ(audit.driver.count().contexts, others);
    EXPECT_TRUE(context->isAlive());
    // As after a reset.
    ++ownId;
    EXPECT_FALSE(context->isAlive());
  }
  auto elsewhere = must(device::CudaContext::acquire(api, 4, "X"));
  EXPECT_NE(static_cast<void *>(elsewhere->handle()), &own);
}

TEST(Cuda, LeavesTheCurrentContextAlone) {
  DriverAudit audit("emulator");
  auto *getCurrent =
      audit.driver.find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  auto current = [&] {
    CUcontext context = nullptr;
    getCurrent(&context);
    return context;
  };
  std::jthread([&] {
    std::shared_ptr<Device> first = must(Device::open("emulator"));
    EXPECT_EQ(first->info().ordinal, 0);
    must(first->allocate(8, Use::Ordinary));
    EXPECT_EQ(current(), nullptr);

    must(must(first->sibling(2))->makeCurrent());
    CUcontext chosen = current();
    EXPECT_NE(chosen, nullptr);
    must(first->allocate(8, Use::Ordinary));
    EXPECT_EQ(current(), chosen);
    EXPECT_EQ(must(Device::open("emulator"))->info().ordinal, 2);
  });
}

TEST(Hip, NeverKeepsLinesWholeAndLendsFromGfx90aOn) {
  DriverAudit audit("emulator-hip");
  for (std::string chip : {"gfx908", "gfx90a", "gfx942"}) {
    audit.driver.set("TARGET", chip.c_str());
    EXPECT_EQ(must(Device::open("emulator-hip"))->info().lends,
              chip != "gfx908");
    EXPECT_FALSE(paths("emulator-hip").first.keepsLinesWhole);
    EXPECT_FALSE(paths("emulator-hip").second.keepsLinesWhole);
  }
  audit.driver.set("PEER_ACCESS", "0");
  EXPECT_FALSE(paths("emulator-hip").second.accessible);
}

TEST(Hip, ReachesPeersOverPcieOnlyFromGfx90aOn) {
  DriverAudit audit("emulator-hip");
  for (std::string chip : {"gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100"})
    for (bool xgmi : {false, true}) {
      audit.driver.set("TARGET", chip.c_str());
      audit.driver.set("NVLINK", xgmi ? "1" : "0");
      EXPECT_TRUE(paths("emulator-hip").first.accessible);
      EXPECT_EQ(paths("emulator-hip").second.accessible,
                xgmi || (chip != "gfx908" && chip != "gfx1100"))
          << chip;
    }
}

TEST(Hip, IsNotDetectedInAForkedChild) {
  EXPECT_THAT(runPeer("forked emulator-hip"),
              testing::StartsWith("child none, parent emulator-hip:0"));
}

TEST(Hip, LeavesTheDeviceAndTheLastErrorAlone) {
  DriverAudit audit("emulator-hip");
  auto *lastError =
      audit.driver.find<decltype(hipGetLastError)>("hipGetLastError");
  std::jthread([&] {
    std::shared_ptr<Device> first = must(Device::open("emulator-hip:0"));
    std::shared_ptr<Device> second = must(first->sibling(2));
    must(second->makeCurrent());
    EXPECT_FALSE(first->allocate(uint64_t{1} << 46, Use::Ordinary));
    EXPECT_EQ(lastError(), hipSuccess);
    must(first->enablePeerAccess(second->info().id));
    must(first->enablePeerAccess(second->info().id));
    EXPECT_EQ(lastError(), hipSuccess);
    EXPECT_EQ(must(Device::open("emulator-hip")), second);
  });
}

TEST(Hip, WorksOnRocm5) {
  DriverAudit audit("emulator-hip");
  audit.driver.set("HIP_VERSION", "50221153");
  std::shared_ptr<Device> device = must(Device::open("emulator-hip"));
  DeviceMemory memory = must(device->allocate(8, Use::Links));
  EXPECT_EQ(device->classify(memory.owner.get()).kind, MemoryKind::Device);
  EXPECT_EQ(device->classify(&memory).kind, MemoryKind::Host);

  EXPECT_EQ(runPeer("increment emulator-hip" + exported(*device, memory),
                    "CCC_EMULATOR_HIP_VERSION=50221153"),
            "read 0");

  EXPECT_EQ(must(device->captureOf(nullptr)), std::nullopt);
  Owned stream = must(device->createStream());
  must(device->beginCapture(stream.get()));
  EXPECT_FALSE(must(device->keepWithGraph(stream.get(), {})));
  must(device->endCapture(stream.get()));
}

TEST(Open, SaysThatThereIsNoDevice) {
  EXPECT_THAT(runPeer("open emulator", "CCC_EMULATOR_DEVICES=0"),
              HasSubstr("cuInit failed with CUDA_ERROR_NO_DEVICE ("));
  EXPECT_THAT(runPeer("open emulator-hip", "CCC_EMULATOR_DEVICES=0"),
              HasSubstr("failed with hipError"));
}

TEST(Ranges, ReachAProfiler) {
  std::string profiler = concat("'", besideProgram("device-profiler.so"), "'");
  EXPECT_EQ(runPeer("range emulator-hip", "LD_PRELOAD=" + profiler),
            "push work, pop");
  EXPECT_EQ(runPeer("range emulator", "NVTX_INJECTION64_PATH=" + profiler),
            CCC_HAS_NVTX ? "domain ccc, push work, pop" : "");
}

} // namespace
} // namespace ccc::test
