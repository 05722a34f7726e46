#include "test/runtime/Fixture.h"

#include "runtime/base/Settings.h"

#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace ccc::test {

/// The developer's own settings must not reach the tests.
[[maybe_unused]] static const bool kEnvironmentIsClean = [] {
  for (const SettingInfo &setting : listSettings())
    if (std::string_view(setting.name) != "CCC_LOG")
      unsetenv(setting.name);
  setenv("CCC_CONFIG_FILE", "/dev/null", /*overwrite=*/1);
  setenv("CCC_SOCKET_IFNAME", "=lo", /*overwrite=*/1);
  if (const char *plugin = std::getenv("CCC_TEST_PLUGIN")) {
    setenv("CCC_NET_PLUGIN", plugin, /*overwrite=*/1);
    setenv("CCC_TRANSPORTS", "shm,plugin", /*overwrite=*/1);
  }
  return true;
}();

bool isQuick() {
  static const bool kQuick = std::getenv("CCC_TEST_QUICK") != nullptr;
  return kQuick;
}

/// For tests that name no nodes; 0 for one node.
static const int kRanksInNode = [] {
  const char *text = std::getenv("CCC_TEST_RANKS_IN_NODE");
  return text ? std::stoi(text) : 0;
}();

static int nodeOf(int rank, const Options &options) {
  if (!options.nodeOf.empty())
    return options.nodeOf[rank];
  return kRanksInNode ? rank / kRanksInNode : 0;
}

cccUniqueId newId() {
  cccUniqueId id{};
  EXPECT_TRUE(succeeds(cccGetUniqueId(&id)));
  return id;
}

cccResult_t tryCreate(cccComm_t *comm, int ranks, const cccUniqueId &id,
                      int rank, const Options &options) {
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  if (!options.schedule.empty())
    config.schedule = options.schedule.c_str();
  if (!options.bundles.empty())
    config.bundles = options.bundles.c_str();
  if (!options.device.empty())
    config.device = options.device.c_str();
  std::string node = concat('n', nodeOf(rank, options));
  if (!options.nodeOf.empty() || kRanksInNode)
    config.node = node.c_str();
  config.timeoutSeconds = options.timeout;
  return cccCommInitRankConfig(comm, ranks, id, rank, &config);
}

Comm::Comm(int ranks, const cccUniqueId &id, int rank, const Options &options,
           Workspace *workspace)
    : rank(rank), ranks(ranks), workspace(workspace) {
  if (tryCreate(&handle, ranks, id, rank, options) != cccSuccess)
    throw std::runtime_error(cccGetLastError(nullptr));
}

Comm::~Comm() {
  if (handle)
    EXPECT_TRUE(succeeds(destroy())) << "on rank " << rank;
}

cccResult_t Comm::destroy() {
  return cccCommDestroy(std::exchange(handle, nullptr));
}

cccCallInfo_t Comm::lastCall() const {
  cccCallInfo_t info{sizeof info, "", ""};
  EXPECT_TRUE(succeeds(cccCommGetLastCall(handle, &info)));
  return info;
}

testing::AssertionResult Comm::finishes() const {
  workspace->synchronize();
  cccResult_t error = cccInternalError;
  cccCommGetAsyncError(handle, &error);
  if (error == cccSuccess)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << cccGetErrorString(error) << ": " << cccGetLastError(handle);
}

void Comm::expectBroken(cccResult_t code,
                        const testing::Matcher<std::string> &message) {
  SCOPED_TRACE(concat("on rank ", rank));
  cccResult_t error = cccSuccess;
  EXPECT_TRUE(eventually([&] {
    return cccCommGetAsyncError(handle, &error) != cccSuccess ||
           error != cccSuccess;
  }));
  EXPECT_EQ(error, code);
  EXPECT_THAT(cccGetLastError(handle), message);
  EXPECT_TRUE(fails(cccBarrier(handle, streamOf(workspace)), code, message));
  EXPECT_TRUE(
      fails(cccSend(nullptr, 0, cccInt8, 0, handle, streamOf(workspace)), code,
            message));
  EXPECT_TRUE(fails(destroy(), code, message));
}

void onRanks(int ranks, const Options &options, const CommBody &body) {
  cccUniqueId id = newId();
  inThreads(ranks, [&](int rank) {
    try {
      Comm comm(ranks, id, rank, options);
      body(comm);
    } catch (const std::exception &error) {
      ADD_FAILURE() << "rank " << rank << ": " << error.what();
    }
  });
}

testing::AssertionResult succeeds(cccResult_t result) {
  if (result == cccSuccess)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << cccGetErrorString(result) << ": " << cccGetLastError(nullptr);
}

testing::AssertionResult fails(cccResult_t result, cccResult_t code,
                               const testing::Matcher<std::string> &message) {
  if (result == cccSuccess)
    return testing::AssertionFailure() << "it succeeded";
  std::string text = cccGetLastError(nullptr);
  if (result == code && message.Matches(text))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "found '" << cccGetErrorString(result) << "': " << text
         << "\nexpected '" << cccGetErrorString(code) << "' and a message that "
         << testing::DescribeMatcher<std::string>(message);
}

ScopedVariable::ScopedVariable(const char *name, const std::string &value)
    : name(name) {
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() { unsetenv(name); }

} // namespace ccc::test
