// runtime/socket, on loopback.

#include "runtime/socket/FramedSocket.h"
#include "runtime/socket/Handshake.h"
#include "runtime/socket/NameFilter.h"
#include "runtime/socket/Stream.h"
#include "test/socket/Loop.h"

#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <set>

namespace ccc::test {
namespace {

using namespace std::chrono_literals;
using namespace handshake;
using testing::HasSubstr;

TEST(Digest, MatchesRfc4231) {
  Digest expected = {0x5b, 0xdc, 0xc1, 0x46, 0xbf, 0x60, 0x75, 0x4e,
                     0x6a, 0x04, 0x24, 0x26, 0x08, 0x95, 0x75, 0xc7,
                     0x5a, 0x00, 0x3f, 0x08, 0x9d, 0x27, 0x39, 0x83,
                     0x9d, 0xec, 0x58, 0xb9, 0x64, 0xec, 0x38, 0x43};
  EXPECT_EQ(keyedDigest("Jefe", "what do ya want for nothing?"), expected);
}

TEST(IpAddress, ParsesAndPrints) {
  EXPECT_EQ(IpAddress::parse("10.0.0.7")->text(80), "10.0.0.7:80");
  EXPECT_EQ(IpAddress::parse("fd00:0::7")->text(80), "[fd00::7]:80");
  EXPECT_EQ(IpAddress::parse("::ffff:127.0.0.1"), IpAddress::loopback());
  EXPECT_TRUE(IpAddress::parse("::1")->isLoopback());
  EXPECT_FALSE(IpAddress::parse("n17"));
  EXPECT_THAT(must(Contact::resolve("localhost", 5)).addresses,
              testing::Contains(IpAddress::loopback()));
}

TEST(Contact, SurvivesEncodingAndRejectsEveryTruncation) {
  Contact contact{
      4000, 99, {*IpAddress::parse("fd00::7"), IpAddress::loopback()}};
  std::string encoded = contact.encode() + "rest";
  std::string_view bytes = encoded;
  EXPECT_EQ(Contact::decode(bytes), contact);
  EXPECT_EQ(bytes, "rest");
  for (size_t length = 0; length < contact.encode().size(); ++length) {
    bytes = std::string_view(encoded).substr(0, length);
    EXPECT_FALSE(Contact::decode(bytes)) << length;
  }
  bytes = encoded = contact.encode(12);
  EXPECT_EQ(Contact::decode(bytes),
            (Contact{4000, 99, {IpAddress::loopback()}}));
}

TEST(NameFilter, FollowsNcclsSyntax) {
  EXPECT_EQ(NameFilter("").rank("eth0"), 0U);
  EXPECT_EQ(NameFilter("ib, eth").rank("eth0"), 1U);
  EXPECT_FALSE(NameFilter("ib,,").rank("eth0"));
  EXPECT_FALSE(NameFilter("=eth1").rank("eth10"));
  EXPECT_FALSE(NameFilter("^docker,eth").rank("eth0"));
  EXPECT_TRUE(NameFilter("^=eth1").rank("eth10"));
  EXPECT_TRUE(NameFilter("eth0:1").rank("eth0:1"));
  EXPECT_EQ(NameFilter("=mlx5_0:2,mlx5_0:1").rank("mlx5_0", 1), 1U);
  EXPECT_FALSE(NameFilter("^mlx5:1").rank("mlx5_3", 1));
}

/// Raises or lowers the limit on descriptors while it lives.
class DescriptorLimit {
public:
  explicit DescriptorLimit(rlim_t wanted) {
    getrlimit(RLIMIT_NOFILE, &previous);
    rlimit limit{std::min(wanted, previous.rlim_max), previous.rlim_max};
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &previous); }
  rlim_t most() const { return previous.rlim_max; }

private:
  rlimit previous{};
};

size_t countDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

class Sockets : public testing::Test, public Loop {
protected:
  FileDescriptor connectRaw() const {
    FileDescriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    SocketAddress address =
        IpAddress::loopback().withPort(server.contact().port);
    EXPECT_EQ(connect(client.get(), address.get(), address.length), 0);
    return client;
  }

  /// Nothing if the peer closes the connection instead.
  template <typename Message>
  std::optional<Message> await(const FileDescriptor &socket) {
    Message message{};
    size_t received = 0;
    Result<bool> isWhole;
    runUntil([&] {
      return (isWhole = receive(socket.get(), message, received)) != false;
    });
    return isWhole ? std::optional(message) : std::nullopt;
  }

  std::pair<Socket, Socket> connectPair() {
    Call &call = finish(dial(request(), own));
    return {std::move(call.socket.value()),
            std::move(server.admitted.back().socket)};
  }

  DialRequest request(uint32_t from = 1) const {
    return requestFor({server.contact().port, own.network}, from);
  }

  Interfaces own = must(Interfaces::list("=lo"));
  Server &server = listen(own);
};

TEST_F(Sockets, AdmitAHolderOfTheSecret) {
  auto [near, far] = connectPair();
  ASSERT_EQ(server.admitted.size(), 1U);
  EXPECT_EQ(server.admitted[0].hello, request().hello);
  EXPECT_EQ(near.interface + far.interface, "lolo");
  ASSERT_TRUE(send(far.descriptor.get(), 'x'));
  EXPECT_EQ(await<char>(near.descriptor), 'x');
}

TEST_F(Sockets, APortCanBeOpenedAgainAtOnce) {
  uint16_t port = 0;
  for (int job = 0; job < 2; ++job) {
    Loop loop;
    Server &opened = loop.listen(own, port);
    port = opened.contact().port;
    ASSERT_EQ(loop.finish(loop.dial(requestFor(opened.contact()), own)).error,
              "");
    // The end that closes first is the one that lingers.
    opened.admitted.clear();
  }
}

TEST_F(Sockets, SayWhyADialerIsRefused) {
  std::array requests = {request(), request(), request(), request()};
  requests[0].secret += '!';
  requests[1].hello.job = "another";
  requests[2].hello.to = 8;
  requests[3].hello.job.resize(kLongestJobName + 1);
  std::array causes = {"a different secret", "another job or rank",
                       "another job or rank", "longer than 64"};
  for (size_t index = 0; index < requests.size(); ++index)
    EXPECT_THAT(finish(dial(requests[index], own)).error,
                HasSubstr(causes[index]));
  EXPECT_TRUE(server.admitted.empty());
}

TEST_F(Sockets, AReplayAdmitsNobody) {
  Knock knock = must(makeKnock(request().hello, kSecret));
  std::optional<Digest> response;
  for (bool isReplay : {false, true}) {
    FileDescriptor client = connectRaw();
    ASSERT_TRUE(send(client.get(), knock));
    Challenge challenge = await<Challenge>(client).value();
    response = response.value_or(makeResponse(knock, challenge, kSecret));
    ASSERT_TRUE(send(client.get(), *response));
    EXPECT_EQ(await<char>(client) != kWelcome, isReplay);
  }
  EXPECT_EQ(server.admitted.size(), 1U);
}

TEST_F(Sockets, EveryByteOfAKnockIsAuthenticated) {
  for (size_t index = 0; index < sizeof(Knock); ++index) {
    Knock knock = must(makeKnock(request().hello, kSecret));
    reinterpret_cast<uint8_t *>(&knock)[index] ^= 0x40;
    FileDescriptor client = connectRaw();
    ASSERT_TRUE(send(client.get(), knock));
    auto answer = await<Challenge>(client);
    EXPECT_TRUE(!answer || answer->verdict != Verdict::GoOn) << index;
  }
}

TEST_F(Sockets, ADialerRefusesAListenerThatLacksTheSecret) {
  FileDescriptor impostor(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
  SocketAddress address = IpAddress::loopback().withPort(0);
  ASSERT_EQ(bind(impostor.get(), address.get(), address.length), 0);
  ASSERT_EQ(::listen(impostor.get(), 1), 0);
  getsockname(impostor.get(), address.get(), &address.length);
  uint16_t port =
      ntohs(reinterpret_cast<sockaddr_in *>(address.get())->sin_port);
  Call &call = dial(requestFor({port, own.network}), own);
  FileDescriptor client;
  runUntil([&] {
    client.reset(accept(impostor.get(), nullptr, nullptr));
    return static_cast<bool>(client);
  });
  Knock knock = await<Knock>(client).value();
  EXPECT_THAT(std::string(reinterpret_cast<char *>(&knock), sizeof knock),
              testing::Not(HasSubstr(kSecret)));
  ASSERT_TRUE(send(client.get(), must(makeChallenge(knock, "a guess"))));
  EXPECT_THAT(finish(call).error, HasSubstr("lacks the secret"));
  EXPECT_FALSE(await<Digest>(client));
}

TEST_F(Sockets, StrangersNeitherJoinNorDelayNorHoldDescriptors) {
  size_t before = countDescriptors();
  std::vector<FileDescriptor> strangers;
  for (int round = 0; round < 40; ++round) {
    // Silent, short and garbage.
    for (size_t bytes : {0, 1, 100, 1000}) {
      std::string noise(bytes, 'x');
      strangers.push_back(connectRaw());
      ASSERT_EQ(write(strangers.back().get(), noise.data(), bytes), bytes);
    }
    EXPECT_EQ(finish(dial(request(), own)).error, "");
  }
  EXPECT_EQ(server.admitted.size(), 40U);
  EXPECT_LE(countDescriptors() - before - strangers.size() - 2 * 40, 32U);
  // Had anyone waited for a stranger, the last ones would have been dropped.
  EXPECT_NE(server.acceptor.deadline(), Clock::time_point::max());
}

TEST_F(Sockets, ABurstOfThousandsGetsInOnceEach) {
  constexpr uint32_t kRanks = 3000;
  DescriptorLimit limit(3 * kRanks);
  if (limit.most() < 3 * kRanks)
    GTEST_SKIP() << "it needs " << 3 * kRanks << " descriptors";
  std::vector<Call *> burst;
  burst.reserve(kRanks);
  for (uint32_t rank = 0; rank < kRanks; ++rank)
    burst.push_back(&dial(request(rank), own));
  for (Call *call : burst)
    ASSERT_EQ(finish(*call).error, "");
  std::set<uint32_t> ranks;
  for (const Admitted &admitted : server.admitted)
    ranks.insert(admitted.hello.from);
  EXPECT_EQ(ranks.size(), kRanks);
  EXPECT_EQ(server.admitted.size(), kRanks);
}

TEST_F(Sockets, AnAcceptorRecoversFromAWantOfDescriptors) {
  FileDescriptor client = connectRaw();
  ASSERT_TRUE(send(client.get(), must(makeKnock(request().hello, kSecret))));
  {
    DescriptorLimit limit(FileDescriptor(dup(client.get())).get());
    runUntil([&] { return !server.error.empty(); });
  }
  EXPECT_THAT(server.error, HasSubstr("ulimit -n"));
  EXPECT_EQ(await<Challenge>(client).value().verdict, Verdict::GoOn);
}

TEST_F(Sockets, AForkedChildLeavesTheParentsAlone) {
  pid_t child = fork();
  if (child == 0) {
    {
      Acceptor gone = std::move(server.acceptor);
    }
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(finish(dial(request(), own)).error, "");
}

TEST_F(Sockets, FramesArriveWholeAndThenTheEnd) {
  auto [near, far] = connectPair();
  std::vector<std::string> sent = {"", "a", std::string(6 << 20, 'b'), "c"};
  std::vector<std::string> received;
  std::string end;
  std::optional<FramedSocket> from, to;
  from = must(FramedSocket::open(
      std::move(near), add([&] { EXPECT_TRUE(from->flush()); }), 6 << 20));
  auto drain = [&] {
    auto message = to->receive();
    for (; message && *message; message = to->receive())
      received.push_back(**message);
    end = message ? "" : message.error().message;
  };
  to = must(FramedSocket::open(std::move(far), add(drain), 6 << 20));
  for (const std::string &message : sent)
    ASSERT_TRUE(from->send(message));
  EXPECT_FALSE(from->send(sent[2] + 'b'));
  runUntil([&] { return from->isFlushed(); });
  from.reset();
  runUntil([&] { return !end.empty(); });
  EXPECT_TRUE(received == sent);
  EXPECT_EQ(end, "lo: the peer closed the connection");
}

TEST_F(Sockets, AnOverlongFrameIsAnError) {
  auto [near, far] = connectPair();
  FramedSocket to = must(FramedSocket::open(std::move(far), {}, 100));
  ASSERT_TRUE(send(near.descriptor.get(), uint32_t{101}));
  Result<std::optional<std::string>> message;
  runUntil([&] { return !(message = to.receive()); });
  EXPECT_THAT(message.error().message,
              HasSubstr("101 bytes, where the limit is 100"));
}

TEST_F(Sockets, APeerThatDoesNotReadIsNotTakenForDead) {
  auto [near, far] = connectPair();
  std::vector<std::byte> bytes(1 << 20);
  // Long enough for the full window to be probed three times.
  auto end = Clock::now() + 1600ms;
  runUntil([&] {
    while (must(sendSome(near.descriptor.get(), bytes)) != 0) {
    }
    return !must(checkAcknowledgements(near.descriptor.get(), 1ms)) ||
           Clock::now() > end;
  });
  EXPECT_GT(Clock::now(), end);
}

} // namespace
} // namespace ccc::test
