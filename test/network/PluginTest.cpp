// What the conformance suite cannot see of the transport over plugins.

#include "runtime/network/plugin/Plugin.h"
#include "test/network/Harness.h"
#include "test/network/Loopback.h"

#include <fcntl.h>

namespace ccc::test {
namespace {

using namespace net;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// Also covers the conformance suite, which runs in this program.
class PluginRules : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo &) override {
    for (const char *path : {CCC_LOOPBACK_V11, CCC_LOOPBACK_V12}) {
      EXPECT_EQ(loopbackOf(path).misuses.exchange(0), 0) << path;
      EXPECT_EQ(loopbackOf(path).objects.exchange(0), 0) << path;
    }
  }
};

[[maybe_unused]] const bool kHasRules =
    (testing::UnitTest::GetInstance()->listeners().Append(new PluginRules),
     true);

class Plugin : public testing::TestWithParam<const char *>, public Pair {
protected:
  ~Plugin() override {
    plugin.failing = nullptr;
    plugin.observer = nullptr;
    plugin.offersGpuMemory = false;
  }

  void open() {
    near.transport = must(openPlugin(settings));
    far.transport = must(openPlugin(settings));
  }

  NetworkSettings settings{.plugin = GetParam()};
  Loopback &plugin = loopbackOf(GetParam());
};

TEST(Plugins, SayWhyTheyDoNotLoad) {
  EXPECT_THAT(openPlugin({.plugin = "absent"}).error().message,
              StartsWith("libnccl-net-absent.so: cannot open"));
  EXPECT_THAT(openPlugin({.plugin = "libm.so.6"}).error().message,
              HasSubstr("has neither ncclNetPlugin_v12 nor"));
}

TEST_P(Plugin, SaysWhyItDoesNotOpen) {
  plugin.failing = "init";
  EXPECT_THAT(
      openPlugin(settings).error().message,
      HasSubstr("init failed with ncclSystemError (loopback: told to fail)"));
  plugin.failing = "devices";
  EXPECT_THAT(openPlugin(settings).error().message, HasSubstr("has no device"));
}

TEST_P(Plugin, AFailureNamesTheDeviceAndTheFunction) {
  for (const char *function :
       {"listen", "connect", "accept", "regMr", "isend", "irecv", "test"}) {
    open();
    plugin.failing = function;
    connect({.rail = 3});
    until([&] {
      far.idle();
      if (near.connection->announce({}) || near.connection->isGranted())
        near.connection->deliver({});
      near.connection->sent();
      return near.connection->failure().has_value();
    });
    EXPECT_THAT(
        near.connection->failure()->message,
        AllOf(StartsWith("loop1: "), HasSubstr(concat(function, " failed"))));
    near.connection.reset();
    far.connection.reset();
    plugin.failing = nullptr;
  }
}

TEST_P(Plugin, ClosesNoCommWithRequestsOutstanding) {
  open();
  int objects = plugin.objects;
  plugin.aborts = 0;
  connect();
  carry(near, far, {8, 100'000, 8});
  near.connection.reset();
  // These go beyond the receives that the near end had posted.
  for (int turn = 0; turn < 8; ++turn)
    if (far.connection->announce({}))
      far.connection->deliver({});
  far.connection.reset();
  far.arenas.clear();
  far.transport.reset();
  // Any transport's end lets the near end's comms wind down.
  until([&] {
    must(openPlugin(settings));
    return plugin.objects == objects - 1;
  });
  EXPECT_EQ(plugin.aborts, 0);
}

TEST_P(Plugin, DoesNotDriveAConnectionThatIsAbandoned) {
  open();
  connect();
  Sender sender{*near.connection, near.filledArena({kLongestPayload})};
  Receiver receiver{*far.connection, far.arena({kLongestPayload})};
  until([&] {
    receiver.step();
    sender.step();
    return sender.delivered == 1;
  });
  static int calls;
  calls = 0;
  plugin.observer = [](std::string_view) { ++calls; };
  near.connection->abandon();
  near.connection.reset();
  EXPECT_LT(calls, 50);
}

TEST_P(Plugin, KeepsAListenerOnEachDeviceOnceWarm) {
  open();
  int objects = plugin.objects;
  ASSERT_TRUE(near.transport->warmUp());
  EXPECT_EQ(plugin.objects, objects + 2);
  plugin.failing = "listen";
  EXPECT_THAT(far.transport->warmUp().error().message,
              StartsWith("loop0: Loopback's listen failed"));
}

TEST_P(Plugin, SaysAtOnceThatItCannotRegisterGpuMemory) {
  plugin.offersGpuMemory = true;
  open();
  for (const char *function : {"listen", "connect", "accept", "regMr"}) {
    plugin.failing = function;
    auto region = near.transport->enrol(DeviceMemoryRange{4096, 4096});
    ASSERT_FALSE(region);
    EXPECT_THAT(region.error().message,
                StartsWith(concat("loop0: Loopback's ", function, " failed")));
  }
}

TEST_P(Plugin, ReachesGpuMemoryOnlyIfOffered) {
  open();
  EXPECT_FALSE(near.transport->gpuDirect().byAddress);
  EXPECT_FALSE(near.transport->enrol(DeviceMemoryRange{4096, 4096}));
}

TEST_P(Plugin, FlushesWhatItReceivesIntoGpuMemory) {
  plugin.offersGpuMemory = true;
  open();
  connect({.onDevice = true});
  EXPECT_FALSE(near.connection->takesAnyMemory(1));
  carry(near, far, {1, 0, 8, 2'000'000, 8}, true);
}

TEST_P(Plugin, KeepsADmabufForLaterConnections) {
  plugin.offersGpuMemory = true;
  open();
  ASSERT_TRUE(near.transport->gpuDirect().byDmabuf);
  FileDescriptor dmabuf(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  auto region = must(near.transport->enrol({4096, 4096, dmabuf.get()}));
  dmabuf.reset();
  plugin.dmabufs = 0;
  for (bool onDevice : {false, true}) {
    connect({.onDevice = onDevice});
    carry(near, far, {0});
    EXPECT_EQ(plugin.dmabufs, onDevice ? 2 : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Versions, Plugin,
                         testing::Values(CCC_LOOPBACK_V11, CCC_LOOPBACK_V12),
                         [](const auto &info) {
                           return concat('v', 11 + info.index);
                         });

} // namespace
} // namespace ccc::test
