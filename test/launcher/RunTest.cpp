// `ccc run`, driven through a shell as a user would, and the reading of other
// launchers' variables.

#include "format/Text.h"
#include "runtime/launch/Origin.h"
#include "tools/ccc/CoreShares.h"

#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>

namespace ccc {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

/// The script's output, and then "status N". It returns only when every process
/// that holds the pipe has ended, so a survivor shows by what it prints.
std::string shell(std::string_view script) {
  std::string command =
      concat("ccc() { '", CCC_PROGRAM, "' \"$@\"; }; CCC='", CCC_PROGRAM,
             "'; exec 2>&1 </dev/null\n", script, "\necho status $?");
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE *pipe = popen(command.c_str(), "r");
  std::string output;
  for (int c = 0; pipe && (c = std::fgetc(pipe)) != EOF;)
    output += static_cast<char>(c);
  if (pipe)
    pclose(pipe);
  return output;
}

TEST(Run, RanksGetTheirNumberAndOneId) {
  EXPECT_EQ(shell("ccc run -n 3 -- sh -c 'echo $CCC_RANK/$CCC_RANKS' | sort"),
            "0/3\n1/3\n2/3\nstatus 0\n");
  EXPECT_THAT(shell("ccc run -n 3 -- printenv CCC_ID | uniq -c"),
              testing::MatchesRegex(" *3 [0-9a-f]{256}\nstatus 0\n"));
}

TEST(Run, NodesAreBlocksOnLoopback) {
  EXPECT_EQ(shell(R"(unset CCC_SOCKET_IFNAME; ccc run -n 5 --nodes 3 -- sh -c '
              echo $CCC_RANK $CCC_NODE $CCC_SOCKET_IFNAME' | sort)"),
            "0 node0 =lo\n1 node0 =lo\n2 node1 =lo\n3 node1 =lo\n4 node2 =lo\n"
            "status 0\n");
}

TEST(Run, ArgumentsArriveUnchanged) {
  EXPECT_EQ(shell("ccc run -n 1 -- printf '<%s>' '[a,b]' '' -- -n run --help"),
            "<[a,b]><><--><-n><run><--help>status 0\n");
}

TEST(Run, OnlyRankZeroReadsStdin) {
  EXPECT_EQ(shell(R"(echo hi | ccc run -n 2 -- sh -c '
              [ $CCC_RANK = 0 ] && sleep 0.1; echo $CCC_RANK:$(cat)' | sort)"),
            "0:hi\n1:\nstatus 0\n");
}

TEST(Run, BadUsageGivesStatusTwo) {
  EXPECT_EQ(shell("ccc run -n 2 -- ./no-such-program"),
            "ccc: error: cannot start './no-such-program': No such file or "
            "directory\nstatus 2\n");
  for (const char *arguments :
       {"-n 0 -- true", "-n -1 -- true", "-n 2", "-- true",
        "-n 2 --bind socket -- true", "-n 2 --nodes 3 -- true",
        "-n 2 --nodes 0 -- true"})
    EXPECT_THAT(shell(concat("ccc run ", arguments)), EndsWith("status 2\n"));
}

TEST(Run, AFailureEndsEveryProcess) {
  EXPECT_THAT(shell(R"(ccc run -n 3 -- sh -c '
                trap "" TERM
                [ $CCC_RANK = 1 ] && exit 3
                setsid sh -c "sleep 20; echo survived" &
                sleep 20; echo survived')"),
              AllOf(ContainsRegex("rank 1 .pid [0-9]+. exited with status 3"),
                    Not(HasSubstr("survived")), EndsWith("status 1\n")));
}

TEST(Run, ASignalIsNamedAndSurvivorsMayReport) {
  EXPECT_THAT(shell(R"(ccc run -n 2 -- sh -c '
                [ $CCC_RANK = 1 ] && kill -KILL $$
                sleep 0.1; echo my own error; exit 1')"),
              AllOf(ContainsRegex("rank 1 .* killed by signal 9"),
                    HasSubstr("my own error"), Not(HasSubstr("rank 0")),
                    EndsWith("status 1\n")));
}

TEST(Run, SignallingTheLauncherEndsEveryProcess) {
  for (std::string_view signal : {"INT", "TERM", "KILL"}) {
    // The launcher takes over the pid of the shell that it replaces.
    std::string output = shell(concat("export SIGNAL=", signal, R"(
        sh -c 'export LAUNCHER=$$; exec "$@"' sh "$CCC" run -n 2 -- sh -c '
          (sleep 20; echo survived) &
          [ $CCC_RANK = 1 ] && kill -$SIGNAL $LAUNCHER
          wait')"));
    EXPECT_THAT(
        output,
        AllOf(HasSubstr("ending all ranks"), Not(HasSubstr("survived")),
              HasSubstr(signal == "KILL" ? "status 137" : "status 1\n")));
  }
}

TEST(Run, RanksAreBound) {
  if (shareCores(findPhysicalCores(), 2, Binding::Auto)[0].empty())
    GTEST_SKIP() << "needs two cores";
  std::string masks = " -- grep Cpus_allowed: /proc/self/status | uniq | wc -l";
  EXPECT_EQ(shell("ccc run -n 2" + masks), "2\nstatus 0\n");
  EXPECT_EQ(shell("ccc run -n 2 --bind none" + masks), "1\nstatus 0\n");
}

TEST(CoreShares, KeepPhysicalCoresWholeWhileTheyLast) {
  std::vector<Cpus> cores = {{0, 3}, {1, 4}, {2, 5}};
  EXPECT_THAT(shareCores(cores, 2, Binding::Auto),
              ElementsAre(Cpus{0, 3}, Cpus{1, 4, 2, 5}));
  EXPECT_THAT(shareCores(cores, 2, Binding::Core),
              ElementsAre(Cpus{0, 3}, Cpus{1, 4}));
  EXPECT_THAT(shareCores(cores, 4, Binding::Auto),
              ElementsAre(Cpus{0}, Cpus{3, 1}, Cpus{4}, Cpus{2, 5}));
  EXPECT_THAT(shareCores(cores, 7, Binding::Auto), testing::Each(Cpus{}));
  EXPECT_THAT(shareCores({{0}, {1}}, 4, Binding::Core),
              ElementsAre(Cpus{0}, Cpus{0}, Cpus{1}, Cpus{1}));
}

TEST(Slurm, TheFirstHostOfAList) {
  for (auto [list, host] : {std::pair{"n17", "n17"},
                            {"a,b[1-2]", "a"},
                            {"n[007-009,12],m3", "n007"},
                            {"n[3,5-6]", "n3"},
                            {"rack[1-2]-gpu[08-11].ib,x", "rack1-gpu08.ib"},
                            {"10.0.0.[7-8]", "10.0.0.7"},
                            {"n[1-", ""},
                            {"n[]", ""},
                            {"n[", ""}})
    EXPECT_EQ(firstHostOf(list), host) << list;
}

TEST(Root, AsUsersWriteIt) {
  auto read = [](const char *text) {
    setenv("CCC_ROOT", text, /*overwrite=*/1);
    Result<LaunchVariables> own = readLaunchVariables();
    unsetenv("CCC_ROOT");
    return own ? concat(own->root.host, ' ', own->root.port)
               : own.error().message;
  };
  for (auto [text, expected] : {std::pair{"n17", "n17 0"},
                                {" n17.ib:29000\r\n", "n17.ib 29000"},
                                {"n17 : 80", "n17 80"},
                                {"tcp://10.0.0.7:1", "10.0.0.7 1"},
                                {"[fd00::7]:65535", "fd00::7 65535"},
                                {"[::1]", "::1 0"},
                                {"fd00::7", "fd00::7 0"}})
    EXPECT_EQ(read(text), expected);
  for (const char *text :
       {"n17:", ":80", "n17:0", "n17:65536", "n17:http", "a b", "a,b", "n[1-4]",
        "\"n17\"", "$HEAD:80", "http://n17"})
    EXPECT_THAT(read(text),
                AllOf(HasSubstr("CCC_ROOT must be"), HasSubstr(text)));
}

} // namespace
} // namespace ccc
