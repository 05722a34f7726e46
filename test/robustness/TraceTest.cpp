// The files of CCC_TRACE.

#include "test/robustness/Fabric.h"
#include "test/runtime/Traffic.h"

#include <nlohmann/json.hpp>

#include <fstream>
#include <set>

namespace ccc::test {
namespace {

using testing::Contains;

CCC_SUITE_ON(allFabrics(), Tracing);

/// "category: name" of each event in the folder. On each track, time must not
/// run backwards, and slices must nest.
std::set<std::string> readTraces(const std::string &folder, bool allHaveEnded) {
  std::set<std::string> found;
  for (const auto &entry : std::filesystem::directory_iterator(folder)) {
    std::map<int, std::pair<double, int>> tracks;
    for (const auto &event :
         nlohmann::json::parse(std::ifstream(entry.path()))) {
      if (event["ph"] == "M")
        continue;
      auto &[time, depth] = tracks[event["tid"]];
      EXPECT_GE(event["ts"], std::exchange(time, event["ts"]));
      depth += (event["ph"] == "B") - (event["ph"] == "E");
      EXPECT_GE(depth, 0);
      found.insert(
          concat(event.value("cat", ""), ": ", event.value("name", "")));
    }
    for (const auto &[track, state] : tracks)
      EXPECT_TRUE(!allHaveEnded || state.second == 0) << "on track " << track;
  }
  return found;
}

TEST_P(Tracing, RecordsCallsStepsAndWaits) {
  ScratchFolder folder;
  ScopedVariable trace("CCC_TRACE", folder.path + "/new");
  finish(start(2, {.schedule = "ring"}, [](Comm &comm) {
    Traffic traffic(comm);
    for (int round = 0; round < 2; ++round) {
      if (comm.rank == 1)
        std::this_thread::sleep_for(100ms);
      traffic.call({.count = 1000});
    }
    comm.rank == 0 ? traffic.send(1, 8) : traffic.receive(0, 8);
  }));
  EXPECT_EQ(countEntries(folder.path + "/new"), 2U);
  std::set<std::string> found = readTraces(folder.path + "/new", true);
  if (isOnDevice())
    EXPECT_THAT(found,
                Contains("launch: allreduce of 1000 f32, sum, device memory"));
  else
    EXPECT_THAT(found, testing::IsSupersetOf(
                           {"call: allreduce of 1000 f32, sum", "step: step 0",
                            "wait: wait to receive from rank 1",
                            "message: send to rank 1"}));
}

TEST(Trace, OfAKilledRankShowsItsLastWait) {
  ScratchFolder folder;
  ScopedVariable trace("CCC_TRACE", folder.path);
  Gate calling;
  auto ranks = startRanks(Fabric::SharedMemory, 2, {}, [&](Comm &comm) {
    calling.arrive();
    if (comm.rank == 0)
      complete(comm, {});
    pause();
  });
  calling.await(2);
  std::this_thread::sleep_for(1s);
  ranks.clear();
  EXPECT_THAT(readTraces(folder.path, false),
              Contains("wait: wait to receive from rank 1"));
}

TEST(Trace, AFolderThatCannotBeMadeIsNamed) {
  ScopedVariable trace("CCC_TRACE", "/dev/null/traces");
  cccComm_t comm = nullptr;
  EXPECT_TRUE(fails(tryCreate(&comm, 1, newId(), 0), cccInvalidUsage,
                    HasSubstr("CCC_TRACE must be a folder")));
}

} // namespace
} // namespace ccc::test
