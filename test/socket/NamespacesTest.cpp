// The choice of interfaces and addresses, between network namespaces that each
// test makes. Nothing in them is joined to the machine's own network.

#include "runtime/socket/LinkSpeed.h"
#include "runtime/socket/Stream.h"
#include "test/socket/Loop.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstdlib>
#include <fstream>

namespace ccc::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

FileDescriptor currentNamespace() {
  return FileDescriptor(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
}

bool isRunning(std::string_view interface) {
  FileDescriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  return ioctl(probe.get(), SIOCGIFFLAGS, &request) == 0 &&
         (request.ifr_flags & IFF_RUNNING) != 0;
}

/// The test's thread moves between two hosts, which a veth joins: `eth0` is
/// 10.9.0.1 and fd09::1 on the first, and ends in 2 on the second. Both have a
/// docker0 of 172.17.0.1.
class Hosts : public testing::Test, public Loop {
protected:
  void SetUp() override {
    for (FileDescriptor &host : hosts) {
      if (unshare(CLONE_NEWNET) < 0)
        GTEST_SKIP() << "cannot make a network namespace: "
                     << describeErrno(errno);
      host = currentNamespace();
    }
    std::string join = concat("link add eth0 type veth peer eth0 netns /proc/",
                              getpid(), "/fd/", hosts[0].get());
    if (!tryIp(join))
      GTEST_SKIP() << "cannot make a veth with `ip`";
    for (int host : {0, 1}) {
      enter(host);
      ip(concat("link set lo up\n"
                "link add docker0 type veth peer container\n"
                "addr add 172.17.0.1/16 dev docker0\n"
                "link set container up\nlink set docker0 up\n"
                "addr add 10.9.0.",
                host + 1,
                "/24 dev eth0\n"
                "link set eth0 up"));
      hasIpv6 =
          tryIp(concat("addr add fd09::", host + 1, "/64 dev eth0 nodad"));
    }
    // The kernel takes a moment to notice carriers.
    for (int host : {1, 0}) {
      enter(host);
      runUntil([] { return isRunning("eth0") && isRunning("docker0"); });
    }
  }
  ~Hosts() override { setns(home.get(), CLONE_NEWNET); }

  void enter(int host) const {
    if (setns(hosts[host].get(), CLONE_NEWNET) < 0)
      throw std::runtime_error(describeErrno(errno));
  }
  static bool tryIp(const std::string &commands, const char *tool = "ip") {
    // NOLINTNEXTLINE(bugprone-command-processor): the text is the test's own.
    return std::system(concat("PATH=$PATH:/usr/sbin ", tool,
                              " -batch - <<END\n", commands, "\nEND")
                           .c_str()) == 0;
  }
  static void ip(const std::string &commands) {
    ASSERT_TRUE(tryIp(commands)) << commands;
  }

  static Interfaces list(std::string_view filter = "") {
    return must(Interfaces::list(filter));
  }
  static std::vector<std::string> namesOf(std::string_view filter) {
    std::vector<std::string> names;
    for (const Interface &interface : list(filter).usable)
      if (interface.address.isV4())
        names.push_back(interface.name);
    return names;
  }

  /// Afterwards the thread is on the first host.
  Server &listenOnSecond(std::string_view filter = "") {
    enter(1);
    Server &server = listen(list(filter), kPort);
    enter(0);
    return server;
  }
  static DialRequest requestAt(std::initializer_list<const char *> addresses) {
    Contact contact{kPort};
    for (const char *text : addresses)
      contact.addresses.push_back(*IpAddress::parse(text));
    return requestFor(contact);
  }
  /// What is sent to 10.9.0.9 then vanishes.
  static void addBlackHole() {
    ip("neigh add 10.9.0.9 lladdr 02:00:00:00:00:09 dev eth0");
  }

  static constexpr uint16_t kPort = 4000;
  FileDescriptor home = currentNamespace();
  std::array<FileDescriptor, 2> hosts;
  bool hasIpv6 = false;
};

TEST_F(Hosts, ListOnlyLiveInterfacesWithDockersLast) {
  ip("link add dead0 type veth peer dead1\nlink set dead0 up\n"
     "addr add 10.8.0.1/24 dev dead0\naddr add 10.7.0.1/24 dev dead1");
  EXPECT_THAT(namesOf(""), ElementsAre("eth0", "docker0"));
  EXPECT_THAT(namesOf("^eth"), ElementsAre("docker0"));
  EXPECT_THAT(namesOf("lo,doc,eth"), ElementsAre("lo", "docker0", "eth0"));
  EXPECT_EQ(list("eth").network, 0U);
  EXPECT_THAT(Interfaces::list("dead").error().message,
              AllOf(HasSubstr("CCC_SOCKET_IFNAME='dead'"),
                    HasSubstr("dead0 (10.8.0.1, no carrier)"),
                    HasSubstr("dead1 (10.7.0.1, down)"),
                    HasSubstr("eth0 (10.9.0.1)")));
}

TEST_F(Hosts, RateAnInterfaceByItsDriverOrItsBucket) {
  auto rate = [] { return tcpRateOf(list("eth0").usable.at(0)); };
  auto limit = [](const char *rate) {
    return tryIp(concat("qdisc replace dev eth0 root tbf rate ", rate,
                        " burst 256kb latency 10ms"),
                 "tc");
  };
  // A veth claims 10 Gbit/s.
  EXPECT_DOUBLE_EQ(rate(), 1.25e9 * 1448 / 1514);
  if (!limit("1gbit"))
    GTEST_SKIP() << "cannot make a token bucket with `tc`";
  EXPECT_DOUBLE_EQ(rate(), 1.25e8 * 1448 / 1514);
  ip("link set eth0 mtu 9000");
  EXPECT_DOUBLE_EQ(rate(), 1.25e8 * 8948 / 9014);
  ASSERT_TRUE(limit("40gbit"));
  EXPECT_DOUBLE_EQ(rate(), 1.25e9 * 8948 / 9014);
  EXPECT_EQ(tcpRateOf({"gone0"}), 0);
}

TEST_F(Hosts, UseAnInterfaceThatHasOnlyJustComeUp) {
  // The kernel is slowest to report a veth whose ends have the same index.
  ip(concat("link add new0 index 50 type veth peer new0 index 50 netns /proc/",
            getpid(), "/fd/", hosts[1].get(),
            "\naddr add 10.6.0.1/24 dev new0\nlink set new0 up"));
  enter(1);
  ip("addr add 10.6.0.2/24 dev new0\nlink set new0 up");
  Server &server = listenOnSecond("new0");
  EXPECT_EQ(finish(dial(requestFor(server.contact()), list("new0"))).error, "");
}

TEST_F(Hosts, UseLoopbackOnlyWithinANamespace) {
  Server &server = listenOnSecond();
  EXPECT_EQ(finish(dial(requestFor(server.contact()), list()))
                .socket.value()
                .interface,
            "eth0");
  enter(1);
  EXPECT_EQ(finish(dial(requestFor(server.contact()), list()))
                .socket.value()
                .interface,
            "lo");
}

TEST_F(Hosts, WorkWithOnlyLoopbackAndNoIpv6) {
  ip("link del eth0\nlink del docker0");
  std::ofstream("/proc/sys/net/ipv6/conf/all/disable_ipv6") << 1;
  Server &server = listen(list());
  EXPECT_EQ(finish(dial(requestFor(server.contact()), list())).error, "");
  enter(1);
  EXPECT_THAT(finish(dial(requestFor(server.contact()), list())).error,
              HasSubstr("only loopback"));
}

TEST_F(Hosts, ConnectOverIpv6) {
  if (!hasIpv6)
    GTEST_SKIP() << "this kernel has no IPv6";
  Server &server = listenOnSecond();
  ASSERT_EQ(finish(dial(requestAt({"fd09::2"}), list())).error, "");
  EXPECT_EQ(server.admitted.at(0).socket.interface, "eth0");
}

TEST_F(Hosts, PreferASharedSubnet) {
  enter(1);
  ip("addr add 10.5.0.2/32 dev eth0");
  Server &server = listenOnSecond();
  ip("route add 10.5.0.2 via 10.9.0.2");
  ASSERT_EQ(finish(dial(requestAt({"10.5.0.2", "10.9.0.2"}), list())).error,
            "");
  EXPECT_EQ(
      localAddressOf(server.admitted.at(0).socket.descriptor.get()).text(),
      "10.9.0.2");
}

TEST_F(Hosts, PassOverSilentRefusingAndWrongAddresses) {
  Server &server = listenOnSecond();
  addBlackHole();
  Server &wrong = listen(list(), kPort, "another job");
  // With no subnets of its own, the dialer keeps to this order.
  Call &call = finish(
      dial(requestAt({"10.9.0.9", "10.1.1.1", "172.17.0.1", "10.9.0.2"}), {}));
  EXPECT_EQ(call.error, "");
  EXPECT_EQ(server.admitted.size(), 1U);
  EXPECT_TRUE(wrong.admitted.empty());
}

TEST_F(Hosts, AFailureListsEachAttempt) {
  addBlackHole();
  listen(list(), kPort, "another job");
  DialRequest request =
      requestAt({"172.17.0.1", "10.1.1.1", "10.9.0.2", "10.9.0.9"});
  request.giveUpAt = Clock::now() + 2s;
  EXPECT_EQ(finish(dial(request, list())).error,
            "10.9.0.2:4000: Connection refused; 10.9.0.9:4000: no answer; "
            "10.1.1.1:4000: Network is unreachable; "
            "172.17.0.1:4000: answered by another job or rank");
}

TEST_F(Hosts, AFilteredListenerRefusesOtherInterfaces) {
  listenOnSecond("docker0");
  EXPECT_THAT(finish(dial(requestAt({"10.9.0.2"}), list())).error,
              HasSubstr("CCC_SOCKET_IFNAME rules this address out"));
}

TEST_F(Hosts, AListenerForLoopbackCannotBeSeenFromOutside) {
  listenOnSecond("lo");
  EXPECT_THAT(finish(dial(requestAt({"10.9.0.2"}), list())).error,
              HasSubstr("Connection refused"));
}

TEST_F(Hosts, ASenderNoticesThatTheHostIsGone) {
  listenOnSecond();
  int socket = finish(dial(requestAt({"10.9.0.2"}), list()))
                   .socket.value()
                   .descriptor.get();
  enter(1);
  ip("addr flush dev eth0");
  std::byte byte{};
  ASSERT_EQ(must(sendSome(socket, {&byte, 1})), 1U);
  Result<bool> isWaiting;
  runUntil([&] {
    return (isWaiting = checkAcknowledgements(socket, 500ms)) != true;
  });
  ASSERT_FALSE(isWaiting.has_value());
  EXPECT_EQ(isWaiting.error().message,
            "the peer's host has not answered for 0.5 s");
}

} // namespace
} // namespace ccc::test
