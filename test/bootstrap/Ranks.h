// Runs a test's ranks as threads or as forked processes.

#ifndef CCC_TEST_BOOTSTRAP_RANKS_H
#define CCC_TEST_BOOTSTRAP_RANKS_H

#include "runtime/base/System.h"
#include "runtime/bootstrap/Exchange.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/socket/Acceptor.h"

#include <gmock/gmock.h>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

namespace ccc::test {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

/// Far longer than anything should take, even on a busy machine.
inline constexpr std::chrono::seconds kPatience{30};

inline JoinRequest requestFor(uint32_t ranks,
                              const cccUniqueId &id = makeUniqueId().value()) {
  return {.id = id, .ranks = ranks, .timeout = kPatience};
}

/// For `rank` of a job whose nodes have `size` consecutive ranks each.
inline JoinRequest inNodesOf(uint32_t size, JoinRequest request,
                             uint32_t rank) {
  request.node = concat("node ", rank / size);
  return request;
}

inline uint16_t findFreePort() {
  return Acceptor::open(Interfaces::list("=lo").value()).value().contact().port;
}

inline Exchange exchangeOf(Job &job) {
  return Exchange::open(job, {}, Exchange::kStatusBytes, kPatience).value();
}

inline Result<std::unique_ptr<Job>> tryJoin(JoinRequest request,
                                            uint32_t rank) {
  request.rank = rank;
  return Job::join(request);
}

inline std::unique_ptr<Job> join(const JoinRequest &request, uint32_t rank) {
  auto job = tryJoin(request, rank);
  if (!job)
    throw std::runtime_error(job.error().message);
  return std::move(*job);
}

template <typename T>
void expectError(const Result<T> &result, cccResult_t code,
                 const testing::Matcher<std::string> &message) {
  ASSERT_FALSE(result.has_value());
  EXPECT_EQ(result.error().code, code);
  EXPECT_THAT(result.error().message, message);
}

inline bool eventually(const std::function<bool()> &condition) {
  for (auto end = Clock::now() + kPatience; Clock::now() < end;) {
    if (condition())
      return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

/// A word in the job's shared memory, zero at first.
inline std::atomic<uint32_t> &sharedWord(Job &job, uint64_t name) {
  auto region = job.attach({kCallBoardRegion, name, 0}, sizeof(uint32_t));
  return *reinterpret_cast<std::atomic<uint32_t> *>(region.value().data());
}

inline void barrier(Job &job, uint64_t name) {
  std::atomic<uint32_t> &arrived = sharedWord(job, name);
  ++arrived;
  ASSERT_TRUE(eventually([&] { return arrived == job.ranks(); }));
}

inline size_t countEntries(const std::string &folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

/// Runs `body` in a forked child, whose failed expectations fail `finish`.
class Process {
public:
  explicit Process(const std::function<void()> &body) {
    std::fflush(nullptr);
    child = fork();
    if (child != 0)
      return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      body();
    } catch (const std::exception &error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  Process(Process &&other) noexcept : child(std::exchange(other.child, 0)) {}
  ~Process() { kill(); }

  pid_t pid() const { return child; }
  /// Returns the wait status.
  int wait() {
    int status = -1;
    if (eventually([&] { return waitpid(child, &status, WNOHANG) == child; }))
      child = 0;
    return status;
  }
  void finish() { EXPECT_EQ(wait(), 0); }
  void kill() {
    if (child > 0 && ::kill(child, SIGKILL) == 0)
      wait();
  }

private:
  pid_t child;
};

using RankBody = std::function<void(uint32_t rank)>;

inline std::vector<Process> startProcesses(uint32_t ranks,
                                           const RankBody &body) {
  std::vector<Process> processes;
  processes.reserve(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank)
    processes.emplace_back([&] { body(rank); });
  return processes;
}

inline void inProcesses(uint32_t ranks, const RankBody &body) {
  for (Process &process : startProcesses(ranks, body))
    process.finish();
}

inline void inThreads(uint32_t ranks, const RankBody &body) {
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank)
    threads.emplace_back(body, rank);
}

} // namespace ccc::test

#endif // CCC_TEST_BOOTSTRAP_RANKS_H
