// Clients that are not ranks, at the listeners of a job on loopback, and
// messages that no rank would send.

#include "runtime/bootstrap/Mesh.h"
#include "test/bootstrap/Ranks.h"

#include <sys/resource.h>
#include <sys/socket.h>

namespace ccc::test {
namespace {

FileDescriptor makeClient() {
  return FileDescriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

void sayNoise(const FileDescriptor &client, uint16_t port, size_t bytes) {
  SocketAddress address = IpAddress::loopback().withPort(port);
  ASSERT_EQ(connect(client.get(), address.get(), address.length), 0);
  std::string noise(bytes, 'x');
  ASSERT_EQ(write(client.get(), noise.data(), bytes), bytes);
}

/// Silent, short and garbage; more than a process keeps waiting.
std::vector<FileDescriptor> crowdAt(uint16_t port) {
  std::vector<FileDescriptor> clients;
  for (int round = 0; round < 20; ++round)
    for (size_t bytes : {0, 1, 100, 1000})
      sayNoise(clients.emplace_back(makeClient()), port, bytes);
  return clients;
}

/// Rank 1 dials once rank 0 has come here too.
void expectTheTwoToMeet(Job &job) {
  EXPECT_TRUE(exchangeOf(job).agree({}, "the test"));
  EXPECT_TRUE(eventually(
      [&] { return job.meet(1 - job.rank(), 1).value().has_value(); }));
  EXPECT_FALSE(job.failed());
}

TEST(Strangers, HarmNeitherTheRootNorAMesh) {
  JoinRequest request = requestFor(2);
  auto atRoot = crowdAt(decodeUniqueId(request.id).value().root.port);
  inThreads(2, [&](uint32_t rank) {
    auto job = join(inNodesOf(1, request, rank), rank);
    auto atMesh = crowdAt(job->mesh()->contact().port);
    expectTheTwoToMeet(*job);
  });
}

TEST(Strangers, DoNotFailARankThatHasNoDescriptorToSpare) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    auto job = join(inNodesOf(1, request, rank), rank);
    if (rank == 0) {
      FileDescriptor client = makeClient();
      rlimit usual{};
      getrlimit(RLIMIT_NOFILE, &usual);
      rlimit none{0, usual.rlim_max};
      setrlimit(RLIMIT_NOFILE, &none);
      sayNoise(client, job->mesh()->contact().port, 1);
      std::this_thread::sleep_for(250ms);
      setrlimit(RLIMIT_NOFILE, &usual);
    }
    expectTheTwoToMeet(*job);
  });
}

/// Calls `use` with every prefix, and with each byte spoilt in turn.
void forEachDamage(const std::string &bytes,
                   const std::function<void(std::string_view)> &use) {
  for (size_t index = 0; index < bytes.size(); ++index) {
    use(bytes.substr(0, index));
    std::string spoilt = bytes;
    spoilt[index] = static_cast<char>(~spoilt[index]);
    use(spoilt);
  }
}

Card cardOf(uint32_t rank) {
  return Card::make(rank, {4000, 1, {IpAddress::loopback()}});
}

TEST(Malformed, NewsNamesOnlyRanksAndErrorsThatExist) {
  News whole{Error{cccTimeout, "late"}, 1, 2, {{3, 1, 4, "notice"}}, {0}, {1}};
  ASSERT_TRUE(News::decode(whole.encode(), 2));
  EXPECT_FALSE(News::decode(whole.encode() + 'x', 2));
  forEachDamage(whole.encode(), [](std::string_view bytes) {
    std::optional<News> news = News::decode(bytes, 2);
    if (!news)
      return;
    EXPECT_THAT(news->exiting, testing::Each(testing::Lt(2U)));
    EXPECT_THAT(news->left, testing::Each(testing::Lt(2U)));
    EXPECT_THAT(news->notices,
                testing::Each(testing::Field(&Notice::rank, testing::Lt(2U))));
    EXPECT_TRUE(!news->failure || news->failure->code == cccTimeout);
  });
}

TEST(Malformed, ARosterIsRefusedOrDescribesEveryRank) {
  std::string whole =
      Roster(std::array{cardOf(0), cardOf(1)}, std::array{0U, 1U}).encode();
  ASSERT_TRUE(Roster::decode(whole, 2));
  EXPECT_FALSE(Roster::decode(whole, 3));
  forEachDamage(whole, [&](std::string_view bytes) {
    std::optional<Roster> roster = Roster::decode(bytes, 2);
    EXPECT_TRUE(!roster || bytes.size() == whole.size());
    for (uint32_t rank = 0; roster && rank < 2; ++rank) {
      EXPECT_LT(roster->nodeOf(rank), 2U);
      EXPECT_THAT(roster->describe(rank), HasSubstr(concat("rank ", rank)));
    }
  });
}

TEST(Malformed, ACardThatIsCutShortIsRefused) {
  std::string whole = cardOf(1).encode();
  ASSERT_TRUE(Card::decode(whole));
  forEachDamage(whole, [&](std::string_view bytes) {
    EXPECT_TRUE(!Card::decode(bytes) || bytes.size() == whole.size());
  });
}

TEST(Malformed, AStatusGivesAKnownCodeAndABoundedMessage) {
  JoinRequest request = requestFor(2);
  inThreads(2, [&](uint32_t rank) {
    auto job = join(inNodesOf(1, request, rank), rank);
    Exchange exchange = exchangeOf(*job);
    std::string noise(Exchange::kStatusBytes, 'x');
    if (rank == 1)
      return exchange.post(std::as_bytes(std::span(noise)));
    expectError(
        exchange.agree({}, "the test"), cccRemoteError,
        concat(job->describe(1), ": ", noise.substr(sizeof(uint32_t) + 1)));
  });
}

} // namespace
} // namespace ccc::test
