// Start-up and shared memory, for ranks as threads and as processes.

#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Directory.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "test/bootstrap/Ranks.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <algorithm>
#include <fstream>

namespace ccc::test {
namespace {

enum class RanksAre : uint8_t { Threads, Processes };

class Join : public testing::TestWithParam<RanksAre> {
protected:
  static void run(uint32_t ranks, const RankBody &body) {
    (GetParam() == RanksAre::Threads ? inThreads : inProcesses)(ranks, body);
  }
};

INSTANTIATE_TEST_SUITE_P(
    , Join, testing::Values(RanksAre::Threads, RanksAre::Processes),
    [](const auto &info) { return info.index == 0 ? "Threads" : "Processes"; });

TEST_P(Join, RanksKnowEachOther) {
  for (uint32_t ranks : {1, 2, 3, 8, 40}) {
    JoinRequest request = requestFor(ranks);
    run(ranks, [&](uint32_t rank) {
      auto job = join(request, rank);
      EXPECT_EQ(job->rank(), rank);
      EXPECT_EQ(job->ranks(), ranks);
      sharedWord(*job, 1 + rank) = getpid();
      barrier(*job, 0);
      uint32_t next = (rank + 1) % ranks;
      EXPECT_THAT(job->describe(next),
                  testing::MatchesRegex(
                      concat("rank ", next, " \\(host .+, pid ",
                             sharedWord(*job, 1 + next).load(), "\\)")));
      EXPECT_FALSE(job->failed());
    });
  }
}

TEST_P(Join, AnIdCanBeUsedAgain) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t rank) {
    auto first = join(request, rank);
    barrier(*first, 0);
    // A barrier passes only on a fresh word that all three share.
    for (int round = 0; round < 20; ++round)
      barrier(*join(request, rank), 0);
  });
}

TEST_P(Join, DifferencesAreNamedOnEveryRankHoweverLate) {
  JoinRequest request = requestFor(4);
  run(4, [&](uint32_t rank) {
    JoinRequest own = request;
    own.agreements = {{"bundles", "same"}, {"CCC_X", rank == 1 ? "b" : "a"}};
    if (rank == 3)
      std::this_thread::sleep_for(600ms);
    expectError(tryJoin(own, rank), cccInvalidUsage,
                AllOf(HasSubstr("disagree on CCC_X"), HasSubstr("'a'"),
                      testing::ContainsRegex("rank 1 [^)]*\\) has 'b'"),
                      testing::Not(HasSubstr("bundles"))));
  });
}

TEST_P(Join, RankCountsMustMatch) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t rank) {
    JoinRequest own = request;
    own.ranks = rank == 0 ? 2 : 3;
    expectError(tryJoin(own, rank), cccInvalidUsage,
                AllOf(HasSubstr("number of ranks"), HasSubstr("passed 2"),
                      HasSubstr("passed 3")));
  });
}

TEST_P(Join, ADuplicateRankIsNamed) {
  JoinRequest request = requestFor(3);
  run(3, [&](uint32_t index) {
    expectError(tryJoin(request, std::min(index, 1U)), cccInvalidUsage,
                AllOf(HasSubstr("duplicate"), HasSubstr("as rank 1")));
  });
}

TEST_P(Join, TheTimeoutNamesWhoIsMissing) {
  JoinRequest request = requestFor(8);
  request.timeout = 1s;
  constexpr std::array<uint32_t, 3> kPresent = {1, 3, 7};
  run(3, [&](uint32_t index) {
    expectError(tryJoin(request, kPresent[index]), cccTimeout,
                HasSubstr("after 1 s waiting for ranks 0, 2, 4-6 to join"));
  });
}

TEST_P(Join, RacingRanksGetOneRegionForEachKey) {
  constexpr uint32_t kRanks = 4, kKeys = 600;
  JoinRequest request = requestFor(kRanks);
  run(kRanks, [&](uint32_t rank) {
    auto job = join(request, rank);
    for (uint32_t key = 1; key <= kKeys; ++key)
      sharedWord(*job, key) += key;
    barrier(*job, 0);
    for (uint32_t key = 1; key <= kKeys; ++key)
      ASSERT_EQ(sharedWord(*job, key), kRanks * key);
  });
}

TEST_P(Join, TheFirstErrorReachesEveryRank) {
  JoinRequest request = requestFor(4);
  run(4, [&](uint32_t rank) {
    auto job = join(request, rank);
    if (rank == 2)
      job->fail({cccTimeout, "first"});
    ASSERT_TRUE(eventually([&] { return job->failed(); }));
    EXPECT_EQ(job->fail({cccInternalError, "second"}).message, "first");
    EXPECT_EQ(job->failure().code, cccTimeout);
  });
}

TEST_P(Join, WhatARankWroteOutlivesIt) {
  JoinRequest request = requestFor(2);
  run(2, [&](uint32_t rank) {
    auto job = join(request, rank);
    constexpr RegionKey kKey = {kLinkRegion, 0, 1};
    if (rank == 0) {
      job->attach(kKey, 1).value()[0] = std::byte{7};
      return;
    }
    ASSERT_TRUE(eventually([&] { return job->hasLeft(0); }));
    EXPECT_EQ(job->attach(kKey, 1).value()[0], std::byte{7});
    EXPECT_FALSE(job->hasLeft(1));
    EXPECT_FALSE(job->failed());
  });
}

TEST(JoinInput, BadRequestsAreRefused) {
  JoinRequest request = requestFor(2);
  expectError(tryJoin(request, 2), cccInvalidArgument,
              HasSubstr("rank 2 is out of range"));
  expectError(tryJoin(requestFor(0), 0), cccInvalidArgument,
              HasSubstr("not 0"));
  request.id.internal[30] ^= 1;
  expectError(tryJoin(request, 0), cccInvalidArgument, HasSubstr("damaged"));
  request.id = {};
  expectError(tryJoin(request, 0), cccInvalidArgument,
              HasSubstr("cccGetUniqueId"));
}

TEST(JoinInput, StrangersNeitherJoinNorDelayTheJob) {
  JoinRequest request = requestFor(2);
  JobKey key = decodeUniqueId(request.id).value();
  std::jthread host([request] { barrier(*join(request, 0), 0); });
  auto connect = [&] {
    std::optional<Connection> opened;
    eventually(
        [&] { return bool(opened = Connection::open(key.name).value()); });
    return std::move(opened).value();
  };

  std::vector<Connection> silent;
  std::generate_n(std::back_inserter(silent), 40, connect);
  request.rank = 1;
  std::string valid = encodeGreeting(makeGreeting(request, key.secret));
  key.secret[0] ^= 1;
  for (const std::string &message :
       {std::string("garbage"), std::string("4000000000:x"),
        valid.substr(0, valid.size() - 1),
        encodeGreeting(makeGreeting(request, key.secret))}) {
    Connection stranger = connect();
    ASSERT_TRUE(stranger.send(message));
    Received::Kind answer = Received::NothingYet;
    eventually([&] {
      answer = stranger.receive().kind;
      return answer != Received::NothingYet;
    });
    EXPECT_EQ(answer, Received::Closed);
  }
  barrier(*join(request, 1), 0);
}

TEST(JoinInput, VersionsAreCompared) {
  Greeting current = makeGreeting(requestFor(2), "secret"), newer = current;
  EXPECT_EQ(findDifferences(current, newer), "");
  newer.agreements.back().value = "9.0.0";
  EXPECT_THAT(findDifferences(current, newer),
              AllOf(HasSubstr("version of ccc"), HasSubstr("'9.0.0'")));
}

TEST(Regions, ThreadsShareOneZeroedMapping) {
  JoinRequest request = requestFor(2);
  std::array<std::unique_ptr<Job>, 2> jobs;
  inThreads(2, [&](uint32_t rank) { jobs[rank] = join(request, rank); });
  constexpr RegionKey kKey = {kLinkRegion, 1, 2};
  std::span<std::byte> region = jobs[0]->attach(kKey, 10000).value();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(region.data()) % 4096, 0U);
  EXPECT_EQ(std::ranges::count(region, std::byte{0}), 10000);
  EXPECT_EQ(jobs[1]->attach(kKey, 10000).value().data(), region.data());
  expectError(jobs[1]->attach(kKey, 20000), cccInternalError,
              HasSubstr("has 10000 bytes"));
}

TEST(Regions, TheDirectoryHoldsAllPairsOfHundredsOfRanks) {
  constexpr uint32_t kRanks = 400;
  SharedFile file = SharedFile::create().value();
  Directory directory = Directory::open(file, 0, kRanks).value();
  auto locateAll = [&] {
    std::vector<uint64_t> offsets(kRanks * kRanks);
    for (size_t pair = 0; pair < offsets.size(); ++pair)
      offsets[pair] =
          directory.locate({kLinkRegion, pair / kRanks, pair % kRanks}, 1 << 20)
              .value();
    return offsets;
  };
  std::vector<uint64_t> offsets = locateAll();
  EXPECT_TRUE(locateAll() == offsets);
  for (size_t pair = 1; pair < offsets.size(); ++pair)
    ASSERT_GE(offsets[pair], offsets[pair - 1] + (1 << 20));
}

void setLimit(decltype(RLIMIT_NOFILE) resource, rlim_t value) {
  rlimit limit{value, value};
  ASSERT_EQ(setrlimit(resource, &limit), 0);
}

TEST(Resources, TooMuchMemoryIsAnError) {
  inProcesses(1, [](uint32_t rank) {
    auto job = join(requestFor(1), rank);
    expectError(job->attach({kLinkRegion, 1}, SIZE_MAX), cccSystemError,
                HasSubstr("the machine has less"));
    setLimit(RLIMIT_FSIZE, 4 << 20);
    EXPECT_TRUE(job->attach({kLinkRegion, 2}, 1 << 20));
    expectError(job->attach({kLinkRegion, 3}, 4 << 20), cccSystemError,
                HasSubstr("ulimit -f"));
  });
}

size_t countSharedMappings() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);)
    count += line.find("memfd:ccc") != std::string::npos;
  return count;
}

TEST(Resources, NothingLeaks) {
  JoinRequest request = requestFor(2);
  inProcesses(2, [&](uint32_t rank) {
    setLimit(RLIMIT_NOFILE, 64);
    // A sanitizer may start a thread of its own with the first.
    std::thread([] {}).join();
    std::this_thread::sleep_for(50ms);
    size_t threads = countEntries("/proc/self/task");
    size_t descriptors = countEntries("/proc/self/fd");
    for (int round = 0; round < 1000; ++round)
      ++sharedWord(*join(request, rank), 0);
    {
      auto job = join(request, rank);
      // The shared memory, and the socket for `ccc doctor`.
      EXPECT_EQ(countEntries("/proc/self/fd"), descriptors + 2);
      EXPECT_GT(countSharedMappings(), 0U);
    }
    EXPECT_EQ(countEntries("/proc/self/fd"), descriptors);
    EXPECT_EQ(countSharedMappings(), 0U);
    EXPECT_TRUE(
        eventually([&] { return countEntries("/proc/self/task") <= threads; }));
  });
}

TEST(Resources, SignalsFailNothing) {
  JoinRequest request = requestFor(3);
  inProcesses(3, [&](uint32_t rank) {
    struct sigaction withoutRestart{};
    withoutRestart.sa_handler = [](int) {};
    sigaction(SIGALRM, &withoutRestart, nullptr);
    itimerval often{{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int round = 0; round < 10; ++round)
      EXPECT_TRUE(join(request, rank)->attach({kLinkRegion}, 8 << 20));
  });
}

TEST(Oversubscription, FollowsTheSetsOfCores) {
  auto verdicts = [](const std::vector<CoreSet> &ranks) {
    std::string text;
    for (uint32_t rank = 0; rank < ranks.size(); ++rank)
      text += isOversubscribed(ranks, rank) ? 'y' : 'n';
    return text;
  };
  EXPECT_EQ(verdicts({0b01, 0b10}), "nn");
  EXPECT_EQ(verdicts({0b11, 0b11}), "nn");
  EXPECT_EQ(verdicts({0b01, 0b11}), "nn");
  EXPECT_EQ(verdicts({0b11, 0b11, 0b11}), "yyy");
  EXPECT_EQ(verdicts({0b01, 0b10, 0b11}), "yyy");
  EXPECT_EQ(verdicts({0b01, 0b01, 0b10}), "yyn");
  EXPECT_EQ(verdicts({0b01, 0b01, 0xff}), "yyn");
}

TEST(Oversubscription, ComesFromEachRanksAffinity) {
  CoreSet allowed = allowedCores();
  std::vector<size_t> cores;
  for (size_t core = 0; core < CPU_SETSIZE; ++core)
    if (allowed[core])
      cores.push_back(core);
  if (cores.size() < 2)
    GTEST_SKIP() << "needs two cores";
  JoinRequest request = requestFor(3);
  inThreads(3, [&](uint32_t rank) {
    cpu_set_t mask{};
    CPU_SET(cores[rank / 2], &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    EXPECT_EQ(join(request, rank)->oversubscribed(), rank < 2);
  });
}

} // namespace
} // namespace ccc::test
