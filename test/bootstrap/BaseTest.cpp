// Settings, logging and waiting.

#include "runtime/base/Backoff.h"
#include "runtime/base/Settings.h"
#include "test/bootstrap/Ranks.h"

#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

namespace ccc::test {
namespace {

/// Each test starts and ends with no setting in the environment, and no file.
class Environment : public testing::Test {
protected:
  void SetUp() override { clear(); }
  void TearDown() override { clear(); }

  static void clear() {
    for (const SettingInfo &setting : listSettings())
      unsetenv(setting.name);
    set("CCC_CONFIG_FILE", "/dev/null");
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

class SettingsFile : public Environment {
protected:
  SettingsFile() { EXPECT_TRUE(mkdtemp(folder.data())); }
  ~SettingsFile() override { std::filesystem::remove_all(folder); }

  std::string write(const char *name, std::string_view bytes) {
    std::filesystem::path path = concat(folder, '/', name);
    create_directories(path.parent_path());
    std::ofstream(path) << bytes;
    return path;
  }
  Result<Settings> read(std::string_view bytes) {
    set("CCC_CONFIG_FILE", write("my.conf", bytes).c_str());
    return readSettings();
  }

  std::string folder = testing::TempDir() + "ccc-settings-XXXXXX";
};

std::string toUtf16(std::u16string_view text, bool isBigEndian) {
  std::string bytes;
  for (char16_t unit : text)
    for (bool isHigh : {isBigEndian, !isBigEndian})
      bytes += static_cast<char>(isHigh ? unit >> 8 : unit);
  return bytes;
}

TEST_F(SettingsFile, ReadsAlikeHoweverItWasSaved) {
  constexpr const char *kUntidy =
      "# caf\xE9 = $5\n\n \tccc_timeout\u00A0= 5 # s\nCcc_Node= R\u00E4ck ";
  constexpr std::u16string_view kWide =
      u"\uFEFFCCC_TIMEOUT=5\r\nCCC_NODE=R\u00E4ck #1\r\n";
  for (const std::string &bytes : std::vector<std::string>{
           "CCC_TIMEOUT=5\nCCC_NODE=R\u00E4ck\n",
           "\uFEFFCCC_TIMEOUT=5\r\n\r\nCCC_NODE=R\u00E4ck",
           "CCC_TIMEOUT=5\rCCC_NODE=R\u00E4ck\r", kUntidy,
           "export CCC_TIMEOUT=\"5\" # s\nEXPORT\tCCC_NODE='R\u00E4ck'\n",
           "CCC_TIMEOUT=\u201C5\u201D\nCCC_NODE=\u2018R\u00E4ck\u2019\n",
           "CCC_TIMEOUT=5\nCCC_NODE=R\u00E4ck\nCCC_TIMEOUT=5\nCCC_LOG= # none",
           toUtf16(kWide, false), toUtf16(kWide, true)}) {
    SCOPED_TRACE(bytes);
    Result<Settings> settings = read(bytes);
    ASSERT_TRUE(settings) << settings.error().message;
    EXPECT_EQ(settings->timeout, 5s);
    EXPECT_EQ(settings->network.node, "R\u00E4ck");
    EXPECT_EQ(settings->log, LogLevel::Warn);
  }
}

TEST_F(SettingsFile, ValuesKeepTheirSigns) {
  Settings settings = read("CCC_SOCKET_IFNAME==lo\nCCC_NODE=n#1\n"
                           "CCC_BUNDLES='$a #b'\nCCC_SECRET=Xy")
                          .value();
  EXPECT_EQ(settings.network.interfaces, "=lo");
  EXPECT_EQ(settings.network.node, "n#1");
  EXPECT_THAT(settings.bundles, testing::ElementsAre("$a #b"));
  EXPECT_EQ(readLaunchVariables().value().secret, "Xy");
}

TEST_F(SettingsFile, TheEnvironmentWins) {
  set("CCC_SLICES", "2");
  set("CCC_CHANNELS", "");
  for (bool isMoved : {false, true}) {
    Settings settings =
        (isMoved ? readSettings() : read("CCC_SLICES=4\nCCC_CHANNELS=3"))
            .value();
    EXPECT_EQ(settings.slices, 2U);
    EXPECT_EQ(settings.channels, 3U);
    moveFileSettingsToEnvironment();
  }
  unsetenv("CCC_CHANNELS");
  EXPECT_FALSE(readSettings().value().channels);
}

TEST_F(SettingsFile, TheUsersIsReadUnlessOneIsNamed) {
  write(".config/ccc.conf", "CCC_SLICES=2");
  write("xdg/ccc.conf", "CCC_SLICES=3");
  Process([&] {
    set("HOME", folder.c_str());
    unsetenv("XDG_CONFIG_HOME");
    EXPECT_FALSE(readSettings().value().slices);
    EXPECT_FALSE(read("").value().slices);
    unsetenv("CCC_CONFIG_FILE");
    EXPECT_EQ(readSettings().value().slices, 2U);
    set("XDG_CONFIG_HOME", (folder + "/xdg").c_str());
    EXPECT_EQ(readSettings().value().slices, 3U);
  }).finish();
}

TEST_F(SettingsFile, MistakesHaveAPlaceAndACause) {
  for (auto [line, cause] :
       {std::pair{"CCC_SLICES=9", "CCC_SLICES must be a whole number from 1 to "
                                  "8, not '9'"},
        {"CCC_TIMOUT=5", "there is no setting CCC_TIMOUT; did you mean "
                         "CCC_TIMEOUT?"},
        {"timeout=5", "did you mean CCC_TIMEOUT?"},
        {"NCCL_IB_HCA=mlx5", "did you mean CCC_IB_HCA?"},
        {"PATH=/bin", "there is no setting PATH"},
        {"CCC_SECRET hush", "or a comment that starts with #"},
        {"CCC_SECRET hush=", "expected one name before '='"},
        {"=5", "expected one name before '='"},
        {"CCC_RANK=0", "CCC_RANK can be set only in the environment"},
        {"CCC_SECRET=\"hush", "CCC_SECRET lacks its closing quote"},
        {"CCC_NODE='a'b", "CCC_NODE goes on after its closing quote"},
        {"CCC_NODE=$HOSTNAME", "in single quotes to keep the sign"},
        {"CCC_LOG=off", "my.conf:1"}})
    expectError(read(concat("CCC_LOG=info\r\n\r\n", line)), cccInvalidUsage,
                AllOf(HasSubstr(folder + "/my.conf:3: "),
                      testing::EndsWith(cause), Not(HasSubstr("hush"))));
}

TEST_F(SettingsFile, WhatIsNoTextFileIsRefusedAtOnce) {
  EXPECT_TRUE(read(std::string(64 << 10, '#')));
  for (const auto &[bytes, cause] :
       {std::pair{std::string(65537, '#'), "limit of 65536 bytes"},
        {toUtf16(u"CCC_LOG=off", false), "has NUL bytes"},
        {"\xFF\xFEodd", "starts as UTF-16"}})
    expectError(read(bytes), cccInvalidUsage, HasSubstr(cause));
  ASSERT_EQ(mkfifo((folder + "/fifo").c_str(), 0600), 0);
  for (auto [name, cause] : {std::pair{"/fifo", ": is not a regular file"},
                             {"/", ": is a folder"},
                             {"/missing", ": cannot read: No such file"}}) {
    set("CCC_CONFIG_FILE", (folder + name).c_str());
    expectError(readSettings(), cccInvalidUsage,
                HasSubstr(concat(folder, name, cause)));
  }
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
