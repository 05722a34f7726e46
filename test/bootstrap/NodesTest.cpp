// Jobs of several nodes, on loopback: start-up, meetings and exchanges.

#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Tree.h"
#include "test/bootstrap/Ranks.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <barrier>
#include <bit>
#include <random>

namespace ccc::test {
namespace {

class Nodes : public testing::TestWithParam<bool> {
protected:
  static void run(uint32_t ranks, const RankBody &body) {
    (GetParam() ? inProcesses : inThreads)(ranks, body);
  }
};

INSTANTIATE_TEST_SUITE_P(, Nodes, testing::Bool(), [](const auto &info) {
  return info.param ? "Processes" : "Threads";
});

TEST_P(Nodes, AreNumberedByTheirFirstRanksAndShareMemoryWithin) {
  const std::vector<std::string> names = {"z", "", "z", "a", "", "z", "y"};
  const std::vector<uint32_t> expected = {0, 1, 0, 2, 1, 0, 3};
  for (auto make : {makeUniqueId, makeLocalId}) {
    JoinRequest request = requestFor(names.size(), make().value());
    run(names.size(), [&](uint32_t rank) {
      JoinRequest own = request;
      own.node = names[rank];
      auto job = join(own, rank);
      EXPECT_EQ(job->nodes(), 4U);
      EXPECT_EQ(job->nodeOf(), expected);
      EXPECT_EQ(job->seats(), std::ranges::count(names, names[rank]));
      ++sharedWord(*job, 0);
      Exchange pids = exchangeOf(*job);
      pids.postValue(getpid());
      ASSERT_TRUE(pids.await("the test"));
      EXPECT_EQ(sharedWord(*job, 0), job->seats());
      for (uint32_t peer = 0; peer < job->ranks(); ++peer)
        EXPECT_THAT(job->describe(peer), testing::MatchesRegex(concat(
                                             "rank ", peer, " \\(host .+, pid ",
                                             pids.read<pid_t>(peer), "\\)")));
    });
  }
}

TEST_P(Nodes, ADerivedIdAndALocalOneCanBeUsedAgain) {
  uint16_t port = findFreePort();
  for (const cccUniqueId &id :
       {deriveUniqueId("password", "job", "127.0.0.1", port).value(),
        makeLocalId().value()}) {
    JoinRequest request = requestFor(4, id);
    run(4, [&](uint32_t rank) {
      for (int round = 0; round < 5; ++round)
        EXPECT_EQ(join(inNodesOf(2, request, rank), rank)->nodes(), 2U);
    });
  }
}

TEST(NodesInThreads, TheMakersOwnRanksCanUseItsIdAgain) {
  JoinRequest request = requestFor(3);
  inThreads(3, [&](uint32_t rank) {
    for (uint32_t size : {1, 3, 2, 1})
      EXPECT_EQ(join(inNodesOf(size, request, rank), rank)->seats(),
                rank == 2 && size == 2 ? 1 : size);
  });
}

TEST_P(Nodes, DifferencesAreNamedOnEveryRankHoweverLate) {
  // Within a node, and between two.
  for (uint32_t firstOdd : {2, 3}) {
    JoinRequest request = requestFor(6);
    run(6, [&](uint32_t rank) {
      JoinRequest own = inNodesOf(2, request, rank);
      own.agreements = {{"CCC_X", rank >= firstOdd && rank <= 3 ? "b" : "a"}};
      if (rank == 1 || rank == 5)
        std::this_thread::sleep_for(500ms);
      expectError(tryJoin(own, rank), cccInvalidUsage,
                  AllOf(HasSubstr("disagree on CCC_X"), HasSubstr("has 'a'"),
                        testing::ContainsRegex("rank [23] [^)]*\\) has 'b'")));
    });
  }
}

TEST_P(Nodes, RankCountsMustMatch) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t rank) {
    JoinRequest own = inNodesOf(1, request, rank);
    own.ranks = rank == 0 ? 2 : 3;
    expectError(tryJoin(own, rank), cccInvalidUsage,
                AllOf(HasSubstr("number of ranks"), HasSubstr("passed 2"),
                      HasSubstr("passed 3")));
  });
}

TEST_P(Nodes, ADuplicateRankIsNamed) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t index) {
    expectError(tryJoin(inNodesOf(1, request, index), std::min(index, 1U)),
                cccInvalidUsage,
                AllOf(HasSubstr("duplicate"), HasSubstr("as rank 1")));
  });
}

TEST_P(Nodes, TheTimeoutNamesWhoIsMissingFromAllNodes) {
  JoinRequest request = requestFor(8);
  constexpr std::array<uint32_t, 4> kPresent = {1, 2, 3, 7};
  run(4, [&](uint32_t index) {
    JoinRequest own = inNodesOf(2, request, kPresent[index]);
    if (index == 2)
      own.timeout = 1500ms;
    expectError(tryJoin(own, kPresent[index]), cccTimeout,
                HasSubstr("after 1.5 s waiting for ranks 0, 4-6 to join"));
  });
}

TEST(NodesInProcesses, ARootThatIsARankStaysToTellLatecomers) {
  JoinRequest request = requestFor(
      3,
      deriveUniqueId("password", "job", "127.0.0.1", findFreePort()).value());
  inProcesses(3, [&](uint32_t rank) {
    JoinRequest own = inNodesOf(1, request, rank);
    own.agreements = {{"CCC_X", rank == 1 ? "b" : "a"}};
    if (rank == 2)
      std::this_thread::sleep_for(500ms);
    expectError(tryJoin(own, rank), cccInvalidUsage, HasSubstr("CCC_X"));
  });
}

TEST(NodesInThreads, AnInterfaceThatDoesNotExistIsNamedOnEveryNode) {
  JoinRequest request = requestFor(2);
  inThreads(2, [&](uint32_t rank) {
    JoinRequest own = inNodesOf(1, request, rank);
    own.interfaces = rank == 1 ? "=no-such-one" : "";
    expectError(tryJoin(own, rank), cccInvalidUsage, HasSubstr("no-such-one"));
  });
}

TEST(NodesInThreads, TheTimeoutSaysThatTheRootTurnedTheNodeAway) {
  uint16_t port = findFreePort();
  inThreads(2, [&](uint32_t rank) {
    JoinRequest own = requestFor(
        2, deriveUniqueId(concat("password ", rank), "job", "127.0.0.1", port)
               .value());
    // The root's port is closed before, and again afterwards.
    own.timeout = rank == 0 ? 1s : 2s;
    if (rank == 0)
      std::this_thread::sleep_for(200ms);
    expectError(
        tryJoin(inNodesOf(1, own, rank), rank), cccTimeout,
        HasSubstr(rank == 0 ? "rank 1 to join" : "another job or rank"));
  });
}

TEST(NodesInThreads, StartUpRunsTheIdleHook) {
  // Each rank comes only once the one before it has been seen waiting.
  std::array<std::atomic<int>, 3> calls{};
  JoinRequest request = requestFor(4);
  inThreads(4, [&](uint32_t rank) {
    JoinRequest own = inNodesOf(2, request, rank);
    if (rank < calls.size())
      own.onIdle = {[](void *n) { ++*static_cast<std::atomic<int> *>(n); },
                    &calls[rank]};
    EXPECT_TRUE(rank == 0 || eventually([&] { return calls[rank - 1] > 20; }));
    join(own, rank);
  });
}

TEST(NodesInThreads, CoresAreSharedAcrossNodes) {
  size_t core = 0;
  while (!allowedCores()[core])
    ++core;
  JoinRequest request = requestFor(2);
  inThreads(2, [&](uint32_t rank) {
    cpu_set_t mask{};
    CPU_SET(core, &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    EXPECT_TRUE(join(inNodesOf(1, request, rank), rank)->oversubscribed());
  });
}

/// CCC_TEST_RANKS=3000 gives the figures in docs/performance.md.
TEST(NodesInThreads, StartUpTakesFewRoundsAndDescriptors) {
  const char *given = std::getenv("CCC_TEST_RANKS");
  uint32_t ranks = given                           ? std::stoul(given)
                   : std::getenv("CCC_TEST_QUICK") ? 64
                                                   : 300;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < 6 * ranks + 100)
    GTEST_SKIP() << "needs a higher limit on descriptors";
  for (uint32_t size : {1, 8}) {
    size_t before = countEntries("/proc/self/fd");
    JoinRequest request = requestFor(ranks);
    request.timeout = 4 * kPatience;
    request.sharedMemory = size > 1;
    auto start = Clock::now();
    std::barrier joined(ranks, [&]() noexcept {
      if (given)
        std::printf("nodes of %u: %s\n", size,
                    formatSeconds(Clock::now() - start).c_str());
      EXPECT_TRUE(eventually([&] {
        return countEntries("/proc/self/fd") <= before + 4 * ranks + 2;
      }));
    });
    inThreads(ranks, [&](uint32_t rank) {
      auto job = tryJoin(inNodesOf(size, request, rank), rank);
      joined.arrive_and_wait();
      ASSERT_TRUE(job) << job.error().message;
      EXPECT_EQ((*job)->nodes(), (ranks + size - 1) / size);
      EXPECT_GT((*job)->startRounds(), 0U);
      EXPECT_LE((*job)->startRounds(), 4 * std::bit_width(ranks));
      EXPECT_FALSE((*job)->failed()) << (*job)->failure().message;
    });
    EXPECT_TRUE(
        eventually([&] { return countEntries("/proc/self/fd") <= before; }));
  }
}

TEST(Tree, JoinsWhoeverIsLeftAndStaysShallow) {
  std::mt19937 random(1);
  for (uint32_t ranks : {1, 2, 5, 64, 100, 257}) {
    std::vector<uint32_t> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::vector<bool> gone(ranks);
    auto around = [&](uint32_t rank) {
      return neighboursOf(rank, ranks, [&](uint32_t r) { return gone[r]; });
    };
    for (uint32_t leaver : order) {
      std::vector<int> depths(ranks);
      uint32_t tops = 0;
      for (uint32_t rank = 0; rank < ranks; ++rank) {
        if (gone[rank])
          continue;
        std::vector<uint32_t> neighbours = around(rank);
        for (uint32_t peer : neighbours)
          ASSERT_EQ(std::ranges::count(around(peer), rank), 1);
        if (neighbours.empty() || neighbours.back() > rank)
          ++tops;
        else
          depths[rank] = depths[neighbours.back()] + 1;
        ASSERT_LE(depths[rank], std::bit_width(ranks));
      }
      ASSERT_EQ(tops, 1U);
      gone[leaver] = true;
    }
  }
}

Socket awaitMeeting(Job &job, uint32_t peer, uint64_t key) {
  std::optional<Socket> socket;
  eventually([&] {
    auto met = job.meet(peer, key);
    if (!met)
      throw std::runtime_error(met.error().message);
    return bool(socket = std::move(*met));
  });
  return std::move(socket).value();
}

uint32_t readWord(const Socket &socket) {
  uint32_t word = 0;
  eventually([&] {
    return recv(socket.descriptor.get(), &word, sizeof word, 0) >= 0;
  });
  return word;
}

void writeWord(const Socket &socket, uint32_t word) {
  EXPECT_EQ(write(socket.descriptor.get(), &word, sizeof word), 4);
}

TEST_P(Nodes, EachPairMeetsOnceForEachKey) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t rank) {
    auto job = join(inNodesOf(1, request, rank), rank);
    expectError(job->meet(rank, 0), cccInternalError,
                HasSubstr("another node"));
    for (uint32_t peer = 0; peer < 3; ++peer) {
      for (uint32_t key = 1; key <= 3 && peer != rank; ++key) {
        Socket socket = awaitMeeting(*job, peer, key);
        writeWord(socket, 10 * rank + key);
        EXPECT_EQ(readWord(socket), 10 * peer + key);
      }
    }
  });
}

TEST_P(Nodes, ASocketOutlivesThePeerThatMadeIt) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t rank) {
    auto job = join(inNodesOf(1, request, rank), rank);
    if (rank == 1)
      return writeWord(awaitMeeting(*job, 0, 7), 42);
    ASSERT_TRUE(eventually([&] { return job->hasLeft(1); }));
    if (rank == 0)
      EXPECT_EQ(readWord(awaitMeeting(*job, 1, 7)), 42U);
    expectError(job->meet(1, 8), cccRemoteError, "it has left");
  });
}

TEST_P(Nodes, ExchangeRoundsKeepTheirMessagesApart) {
  JoinRequest request = requestFor(7);
  run(7, [&](uint32_t rank) {
    auto job = join(inNodesOf(3, request, rank), rank);
    Exchange exchange = exchangeOf(*job);
    for (uint64_t round = 0; round < 30; ++round) {
      exchange.postValue(std::array<uint64_t, 2>{rank, round * rank});
      ASSERT_TRUE(exchange.await("the test"));
      for (uint32_t peer = 0; peer < 7; ++peer)
        ASSERT_EQ(exchange.read<uint64_t>(peer, 1), round * peer);
    }
    Status own = rank < 4 ? Status() : makeError(cccSystemError, "no ", rank);
    expectError(exchange.agree(own, "the test"), cccSystemError,
                job->describe(4) + ": no 4");
  });
}

TEST_P(Nodes, APostOutlivesItsRank) {
  for (uint32_t listener : {0, 5, 11}) {
    JoinRequest request = requestFor(12);
    run(12, [&](uint32_t rank) {
      auto job = join(inNodesOf(2, request, rank), rank);
      Exchange exchange = exchangeOf(*job);
      exchange.postValue(rank + 1);
      if (rank != listener)
        return;
      Status status = exchange.await("the test");
      ASSERT_TRUE(status) << status.error().message;
      for (uint32_t peer = 0; peer < 12; ++peer)
        EXPECT_EQ(exchange.read<uint32_t>(peer), peer + 1);
      exchange.postValue(0);
      expectError(exchange.await("the test"), cccRemoteError,
                  HasSubstr("has left"));
    });
  }
}

} // namespace
} // namespace ccc::test
