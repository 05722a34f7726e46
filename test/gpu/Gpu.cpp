#include "test/gpu/Gpu.h"

#include "runtime/catalog/BuiltinBundle.h"
#include "test/gpu/TestDriver.h"
#include "tools/ccc/bench/SharedGpu.h"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <random>

namespace ccc::test {
namespace {

/// What tells ctest that the suite was skipped.
constexpr int kExitSkipped = 77;
/// Both are set in the processes of `inNewProcesses`.
constexpr const char *kIndexVariable = "CCC_TEST_INDEX";
constexpr const char *kIdVariable = "CCC_TEST_ID";

std::map<int, std::shared_ptr<Device>> devices;
std::map<std::pair<int, int>, GpuWorkspace> workspaces;
std::string userBundlePath;

std::string variableOr(const char *name, const char *otherwise) {
  const char *value = std::getenv(name);
  return value && *value ? value : otherwise;
}

} // namespace

const std::string &deviceName() {
  static const std::string kName = variableOr("CCC_TEST_DEVICE", "emulator");
  return kName;
}

Device *gpu(int ordinal) {
  auto [entry, isNew] = devices.try_emplace(ordinal);
  if (isNew)
    entry->second = devices.at(0)->sibling(ordinal).value_or(nullptr);
  return entry->second.get();
}

bool isNvidia() { return !deviceName().ends_with("hip"); }

bool isEmulated() { return deviceName().starts_with("emulator"); }

bool isThin() {
  return isQuick() || deviceName() == "emulator-hip" ||
         std::getenv("CCC_TEST_RANKS_IN_NODE");
}

GpuWorkspace &workspaceOf(int index, int ordinal) {
  return workspaces.try_emplace({index, ordinal}, *gpu(ordinal)).first->second;
}

void *GpuComm::registerWorkspace() {
  void *handle = nullptr;
  if (cccCommRegister(*this, space.memory().data(), space.memory().size(),
                      &handle) != cccSuccess)
    throw std::runtime_error(cccGetLastError(nullptr));
  return handle;
}

std::string Scenario::str() const {
  return concat("schedule '", schedule, "', protocol '", protocol, "', ",
                slices, " slices, ", channels, " channels, ", gpus, " GPUs",
                registered ? ", registered" : "",
                nodeOf.empty() ? "" : ", nodes ", commaSeparated(nodeOf));
}

Options Scenario::optionsOf(int rank) const {
  return {schedule, bundles, timeout, concat(deviceName(), ':', rank % gpus),
          nodeOf};
}

Forcing::Forcing(const Scenario &scenario)
    : protocol("CCC_PROTOCOL", scenario.protocol),
      slices("CCC_SLICES", scenario.slices ? concat(scenario.slices) : ""),
      channels("CCC_CHANNELS",
               scenario.channels ? concat(scenario.channels) : "") {}

std::string described(int rank) {
  return concat("rank ", rank, " \\(host [^,]+, pid [0-9]+\\)");
}

static void runRank(GpuComm &comm, const Scenario &scenario,
                    const GpuBody &body) {
  try {
    if (scenario.registered)
      comm.registerWorkspace();
    comm.meet();
    body(comm);
  } catch (const std::exception &error) {
    ADD_FAILURE() << "rank " << comm.rank << ": " << error.what();
  }
  // Peers may be waiting for calls that this rank has not made.
  if (testing::Test::HasFailure() && comm != nullptr) {
    cccCommAbort(comm);
    comm.destroy();
  }
  comm.space.synchronize();
}

void onGpu(int ranks, const Scenario &scenario, const GpuBody &body) {
  if (testing::Test::HasFailure())
    return;
  Forcing forcing(scenario);
  std::vector<GpuWorkspace *> spaces(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    spaces[rank] = &workspaceOf(rank, rank % scenario.gpus);
  cccUniqueId id = newId();
  std::barrier others(ranks), idle(ranks);
  inThreads(ranks, [&](int rank) {
    SCOPED_TRACE(concat("rank ", rank, " of ", ranks, ", ", scenario.str()));
    std::optional<GpuComm> comm;
    try {
      comm.emplace(ranks, id, rank, scenario.optionsOf(rank), *spaces[rank],
                   &others);
      runRank(*comm, scenario, body);
    } catch (const std::exception &error) {
      ADD_FAILURE() << error.what();
    }
    others.arrive_and_drop();
    idle.arrive_and_wait();
  });
}

static std::string toLetters(const cccUniqueId &id) {
  std::string letters;
  for (unsigned char byte : id.internal)
    letters += {static_cast<char>('a' + byte / 16),
                static_cast<char>('a' + byte % 16)};
  return letters;
}

static cccUniqueId fromLetters(std::string_view letters) {
  cccUniqueId id{};
  for (size_t i = 0; i < sizeof id; ++i)
    id.internal[i] = static_cast<char>((letters.at(2 * i) - 'a') * 16 +
                                       letters.at(2 * i + 1) - 'a');
  return id;
}

std::vector<int> inNewProcesses(int count, const ProcessBody &body) {
  if (const char *index = std::getenv(kIndexVariable)) {
    body(std::stoi(index), fromLetters(variableOr(kIdVariable, "")));
    return {};
  }
  const testing::TestInfo *test =
      testing::UnitTest::GetInstance()->current_test_info();
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string filter =
      concat("--gtest_filter=", test->test_suite_name(), '.', test->name());
  // With shares, the one test that a child is given might fall to another.
  unsetenv("GTEST_TOTAL_SHARDS");
  unsetenv("GTEST_SHARD_INDEX");
  ScopedVariable id(kIdVariable, toLetters(newId()));
  std::vector<Process> processes;
  for (int index = 0; index < count; ++index) {
    ScopedVariable own(kIndexVariable, concat(index));
    processes.emplace_back([&] {
      execl(program.c_str(), program.c_str(), filter.c_str(), "--gtest_brief=1",
            nullptr);
      _exit(127);
    });
  }
  std::vector<int> statuses(count);
  std::ranges::transform(processes, statuses.begin(), &Process::wait);
  return statuses;
}

std::vector<std::string> protocols() {
  if (isNvidia())
    return {"simple", "ll", "ll128", "direct"};
  return {"simple", "ll", "direct"};
}

uint64_t tileBytes(const Scenario &scenario) {
  uint64_t slot = isEmulated() ? 4 << 10 : 128 << 10;
  if (scenario.protocol == "ll")
    slot = isEmulated() ? 1 << 10 : 8 << 10;
  if (scenario.protocol == "ll128")
    slot = isEmulated() ? 4 << 10 : 32 << 10;
  return slot * std::max(scenario.slices, 1) * std::max(scenario.channels, 1);
}

size_t large() { return tileBytes({.channels = isEmulated() ? 12 : 80}) + 3; }

std::vector<Case> casesFor(Collective collective, int ranks,
                           const Scenario &scenario) {
  const CollectiveTraits &traits = traitsOf(collective);
  bool oneBlock = !isPerRank(traits.input) && !isPerRank(traits.output);
  std::vector<Case> cases;
  std::minstd_rand random(ranks * 8 + scenario.protocol.size());
  auto add = [&](uint64_t bytes, uint64_t elements, uint64_t alignedRanks) {
    auto [type, op] = pickReduction(random, traits.reduces);
    uint64_t seed = random() % 1000;
    cases.push_back({collective, bytes / traitsOf(type).bytes + elements, type,
                     op, static_cast<int>(random() % ranks),
                     kPlacements[(cases.size() + ranks) % 3], seed,
                     alignedRanks});
  };
  // Schedules may cut a single block into a part for each rank.
  uint64_t parts = oneBlock ? ranks : 1;
  add(parts * 256, 0, kAllRanks);
  add(0, 1, 0);
  add(0, 0, 0);
  add(parts * 112, 3, 0);
  add(parts * 3000, 1, /*alignedRanks=*/0b0101);
  add(parts * tileBytes(scenario) * 9 / 4, 7, ranks % 2 ? 0 : kAllRanks);
  if (isThin())
    return cases;
  add(0, 13, kAllRanks);
  add(parts * 1024, 0, 0);
  add(parts * tileBytes(scenario), 0, kAllRanks);
  return cases;
}

std::vector<Case> mixedCases() {
  std::vector<Case> cases;
  for (uint64_t count : {uint64_t{64}, large() / 16})
    for (const CollectiveTraits &traits : kCollectives)
      cases.push_back({.collective = traits.collective,
                       .count = count,
                       .root = 1,
                       .placement = Placement::Mixed,
                       .seed = cases.size(),
                       .alignedRanks = cases.size() % 2 ? 0 : kAllRanks});
  return cases;
}

const Bundle &builtinBundle() {
  static const Bundle kBundle = decodeBundle(builtinBundleBytes()).value();
  return kBundle;
}

std::string hostOnlyBundle() {
  return variableOr("CCC_TEST_BUNDLE", CCC_USER_BUNDLE);
}

const std::string &userBundle() {
  if (!userBundlePath.empty())
    return userBundlePath;
  auto bundle = readBundle(hostOnlyBundle());
  if (!bundle)
    throw std::runtime_error(bundle.error());
  for (const CodeObject &object : builtinBundle().codeObjects)
    if (!object.target.starts_with("x86"))
      bundle->codeObjects.push_back(object);
  userBundlePath = concat(testing::TempDir(), "ccc-user-", getpid(), ".cccb");
  std::ofstream(userBundlePath, std::ios::binary) << encodeBundle(*bundle);
  return userBundlePath;
}

namespace {

class Cleanup : public testing::Environment {
  void TearDown() override {
    if (!userBundlePath.empty())
      std::remove(userBundlePath.c_str());
    bool isChild = std::getenv(kIndexVariable) != nullptr;
    if (!isChild && !workspaces.empty())
      settledResources();
    workspaces.clear();
    devices.clear();
    EXPECT_EQ(counters().brokenRules, 0U);
    EXPECT_EQ(counters().freedWhileImported, 0U);
    EXPECT_EQ(counters().leakedWithContext, 0U);
    // A process whose peers end later must leave its links to the driver.
    if (!isChild)
      EXPECT_EQ(counters().allocations, 0U) << liveResources();
  }
};

} // namespace
} // namespace ccc::test

int main(int argc, char **argv) {
  using namespace ccc::test;
  testing::InitGoogleTest(&argc, argv);
  ccc::bench::letRanksShareAGpu();
  // The worst that a real driver may do.
  setenv("CCC_EMULATOR_SLOW_ALLOCATION", "1", /*overwrite=*/0);
  auto device = ccc::Device::open(deviceName());
  if (!device) {
    std::printf("%s: %s\n", isEmulated() ? "Failed" : "Skipped",
                device.error().message.c_str());
    return isEmulated() ? 1 : kExitSkipped;
  }
  devices[0] = std::move(*device);
  testing::AddGlobalTestEnvironment(new Cleanup);
  return RUN_ALL_TESTS();
}
