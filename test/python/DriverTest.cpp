// The threads of the Python package's driver, for the sanitizers to watch.

#include "integrations/python/native/Driver.h"

#include <gmock/gmock.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <functional>
#include <latch>

namespace ccc::python {
namespace {

using testing::Each;
using testing::HasSubstr;

/// More than a link holds.
constexpr size_t kLong = 300'007;

void inThreads(int count, const std::function<void(int)> &body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index)
    threads.emplace_back(body, index);
}

void onTwoRanks(const std::function<void(Driver &, int)> &body) {
  cccUniqueId id;
  ASSERT_EQ(cccGetUniqueId(&id), cccSuccess);
  inThreads(2, [&](int rank) {
    cccConfig_t config = CCC_CONFIG_INITIALIZER;
    config.timeoutSeconds = 60;
    config.device = "host";
    cccComm_t comm = nullptr;
    ASSERT_EQ(cccCommInitRankConfig(&comm, 2, id, rank, &config), cccSuccess);
    Driver driver(comm);
    body(driver, rank);
  });
}

std::shared_ptr<Operation> begin(Driver &driver, Function function,
                                 std::vector<int> &values, int peer = 0,
                                 int tag = 0) {
  Call call{function, values.data(), values.data(), values.size(),
            cccInt32, cccSum,        peer,          tag};
  return driver.start({&call, 1}, 0, /*inBackground=*/true).value();
}

void sleepUntilDone(Driver &driver, Operation &operation) {
  int bell = eventfd(0, 0);
  driver.notify(operation, bell);
  eventfd_t rings = 0;
  EXPECT_EQ(eventfd_read(bell, &rings), 0);
  // The ring is made under the driver's lock, and this takes that.
  EXPECT_TRUE(driver.exclusively([](cccComm_t) { return cccSuccess; }));
  close(bell);
}

TEST(Driver, ServesThreadsThatWaitAndThreadsThatSleep) {
  onTwoRanks([](Driver &driver, int rank) {
    inThreads(3, [&](int thread) {
      for (int round = 0; round < 12; ++round) {
        std::vector<int> out(round % 3 ? 5 : kLong, round + rank), in(out);
        std::vector<std::shared_ptr<Operation>> operations;
        if (thread == 0)
          operations = {begin(driver, Function::AllReduce, in)};
        else
          operations = {
              begin(driver, Function::RecvTagged, in, 1 - rank, thread),
              begin(driver, Function::SendTagged, out, 1 - rank, thread)};
        for (const auto &operation : operations) {
          if ((round + thread) % 2)
            sleepUntilDone(driver, *operation);
          else
            driver.await(*operation, Seconds::max());
          ASSERT_TRUE(operation->isDone() && operation->outcome);
        }
        EXPECT_THAT(in, Each(thread == 0 ? 2 * round + 1 : round + 1 - rank));
      }
    });
    EXPECT_TRUE(driver.close(/*patient=*/true));
  });
}

TEST(Driver, MayBeAbortedAndClosedUnderItsWaiters) {
  std::latch posted(2);
  onTwoRanks([&](Driver &driver, int rank) {
    std::vector<int> in(1);
    auto never = begin(driver, Function::Recv, in, 1 - rank);
    posted.arrive_and_wait();
    EXPECT_FALSE(rank == 0 && driver.await(*never, Seconds(0.01)));
    inThreads(rank == 0 ? 4 : 2, [&](int thread) {
      if (thread < 2) {
        EXPECT_TRUE(driver.await(*never, Seconds::max()));
        return;
      }
      driver.abort();
      std::ignore = driver.close(/*patient=*/false);
    });
    ASSERT_FALSE(never->outcome);
    EXPECT_THAT(never->outcome.error().message, HasSubstr("abort"));
  });
}

} // namespace
} // namespace ccc::python
