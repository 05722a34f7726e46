// Settings, logging and waiting.

#include "runtime/base/Backoff.h"
#include "runtime/base/Settings.h"
#include "test/bootstrap/Ranks.h"

#include <cstdlib>
#include <cstring>
#include <fstream>

namespace ccc::test {
namespace {

/// Each test starts and ends with no setting in the environment.
class Environment : public testing::Test {
protected:
  void SetUp() override { clear(); }
  void TearDown() override { clear(); }

  static void clear() {
    for (const SettingInfo &setting : listSettings())
      unsetenv(setting.name);
  }
  static void set(const char *name, const char *value) {
    setenv(name, value, 1);
  }
};

TEST_F(Environment, EmptyValuesGiveTheDefaults) {
  set("CCC_TIMEOUT", "");
  set("CCC_SLICES", "  ");
  Settings settings = readSettings().value();
  EXPECT_EQ(settings.timeout, 600s);
  EXPECT_EQ(settings.log, LogLevel::Warn);
  EXPECT_FALSE(settings.slices || settings.channels || settings.protocol);
}

TEST_F(Environment, CaseAndBlanksAreForgiven) {
  set("CCC_BUNDLES", ":A.cccb:: b c.cccb :");
  set("CCC_SCHEDULE", " ring:radix=2,tree ");
  set("CCC_TIMEOUT", " 0.25\n");
  set("CCC_LOG", "DEBUG");
  set("CCC_PROTOCOL", " LL");
  set("CCC_SLICES", "8");
  set("CCC_CHANNELS", "32");
  set("CCC_HOST_TARGET", "X86-64-V3");
  Settings settings = readSettings().value();
  EXPECT_THAT(settings.bundles, testing::ElementsAre("A.cccb", "b c.cccb"));
  EXPECT_EQ(settings.schedule, "ring:radix=2,tree");
  EXPECT_EQ(settings.timeout, 250ms);
  EXPECT_EQ(settings.log, LogLevel::Debug);
  EXPECT_EQ(settings.protocol, Protocol::LL);
  EXPECT_EQ(settings.slices, 8U);
  EXPECT_EQ(settings.channels, 32U);
  EXPECT_EQ(settings.hostTarget, "x86-64-v3");
}

TEST_F(Environment, AnEndlessTimeoutCannotOverflow) {
  set("CCC_TIMEOUT", "inf");
  EXPECT_EQ(readSettings().value().timeout, std::chrono::years(10));
}

TEST_F(Environment, BadValuesAreNamed) {
  for (auto [name, value] : {std::pair{"CCC_TIMEOUT", "0"},
                             {"CCC_TIMEOUT", "-1"},
                             {"CCC_TIMEOUT", "nan"},
                             {"CCC_TIMEOUT", "5 min"},
                             {"CCC_LOG", "loud"},
                             {"CCC_PROTOCOL", "ll64"},
                             {"CCC_DEVICE", "tpu"},
                             {"CCC_DEVICE", "cuda:"},
                             {"CCC_DEVICE", "host:0"},
                             {"CCC_DEVICE_MEMORY", "0"},
                             {"CCC_PEER_ACCESS", "2"},
                             {"CCC_SLICES", "9"},
                             {"CCC_CHANNELS", "0"},
                             {"CCC_CHANNELS", "4294967297"},
                             {"CCC_HOST_TARGET", "avx"}}) {
    clear();
    set(name, value);
    expectError(readSettings(), cccInvalidUsage,
                AllOf(HasSubstr(name), HasSubstr(concat('\'', value, '\''))));
  }
}

TEST_F(Environment, LaunchSettingsRoundTrip) {
  LaunchSettings sent{2, 5, makeUniqueId().value()};
  for (const std::string &entry : toEnvironment(sent)) {
    size_t equals = entry.find('=');
    set(entry.substr(0, equals).c_str(), &entry[equals + 1]);
  }
  LaunchVariables read = readLaunchVariables().value();
  EXPECT_EQ(read.rank, 2U);
  EXPECT_EQ(read.ranks, 5U);
  EXPECT_EQ(toHexadecimal(read.id.value_or(cccUniqueId{})),
            toHexadecimal(sent.id));

  set("CCC_ID", "abcd");
  expectError(readLaunchVariables(), cccInvalidUsage,
              "CCC_ID must be 256 hexadecimal digits");
  set("CCC_RANK", "5");
  expectError(readLaunchVariables(), cccInvalidUsage, HasSubstr("0 to 4"));
}

TEST(Docs, ListExactlyTheSettings) {
  std::string expected, found;
  for (const SettingInfo &setting : listSettings())
    expected += concat("| `", setting.name, "` | ",
                       setting.defaultValue.empty()
                           ? "none"
                           : concat('`', setting.defaultValue, '`'),
                       " | ", setting.description, " |\n");
  std::ifstream page(CCC_SOURCE_DIR "/docs/settings.md");
  for (std::string line; std::getline(page, line);)
    if (line.starts_with("| `CCC_"))
      found += line + '\n';
  EXPECT_TRUE(found == expected) << "docs/settings.md should have:\n"
                                 << expected;
}

TEST(Log, FiltersByLevel) {
  testing::internal::CaptureStderr();
  log(LogLevel::Info, "hidden");
  log(LogLevel::Warn, "rank ", 3);
  setLogLevel(LogLevel::Off);
  log(LogLevel::Warn, "hidden");
  setLogLevel(LogLevel::Warn);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "ccc: rank 3\n");
}

TEST(Log, SurvivesABrokenPipe) {
  Process([] {
    signal(SIGPIPE, SIG_DFL);
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    writeLogLine("to nobody");
  }).finish();
}

TEST(Waiting, ARingEndsASleep) {
  Doorbell doorbell;
  doorbell.announceSleep();
  EXPECT_FALSE(doorbell.sleep(1ms));
  std::jthread ringer([&] {
    std::this_thread::sleep_for(20ms);
    doorbell.ring();
  });
  Clock::time_point start = Clock::now();
  EXPECT_TRUE(doorbell.sleep(kPatience));
  EXPECT_LT(Clock::now() - start, kPatience);
}

TEST(Waiting, ALongWaitSleepsYetKeepsChecking) {
  for (bool oversubscribed : {false, true}) {
    Doorbell doorbell;
    Backoff backoff(doorbell, oversubscribed);
    int checks = 0;
    while (backoff.waited() < 300ms)
      checks += backoff.pause();
    // Without sleeps that grow, there would be over a thousand.
    EXPECT_THAT(checks, AllOf(testing::Gt(1), testing::Lt(50)));
    backoff.reset();
    EXPECT_EQ(backoff.waited(), 0ns);
    EXPECT_FALSE(backoff.pause());
  }
}

} // namespace
} // namespace ccc::test
