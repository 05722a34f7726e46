// A group's small collectives, which run as one.

#include "test/runtime/Traffic.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace ccc::test {
namespace {

constexpr const char *kUserSchedules = CCC_TEST_BUNDLES "/custom.cccb";

std::string lastPlanOf(const Comm &comm) {
  cccCallInfo_t info = comm.lastCall();
  return concat(info.schedule, ' ', info.protocol, ' ', info.slices);
}

/// Sums of 256 bytes each, in place. Returns the plan that ran last.
std::string sumPieces(Comm &comm, std::span<std::byte> data, cccDataType_t type,
                      size_t elementBytes, bool grouped) {
  constexpr size_t kPiece = 256;
  auto body = [&] {
    for (size_t at = 0; at < data.size(); at += kPiece)
      EXPECT_TRUE(
          succeeds(cccAllReduce(&data[at], &data[at], kPiece / elementBytes,
                                type, cccSum, comm, nullptr)));
  };
  grouped ? inGroup(body) : body();
  return lastPlanOf(comm);
}

// A pack is too long for the protocol of its calls.
TEST(PackLength, ShowsThatOnlyCallsWhichAllRanksGroupRunAsOne) {
  onRanks(2, {.nodeOf = {0, 0}}, [](Comm &comm) {
    std::vector<std::byte> data(size_t{64} * 256);
    for (cccDataType_t type : {cccFloat, cccInt}) {
      std::string alone = sumPieces(comm, data, type, 4, false);
      EXPECT_NE(sumPieces(comm, data, type, 4, true), alone);
      EXPECT_EQ(sumPieces(comm, data, type, 4, comm.rank == 0), alone);
    }
  });
}

TEST(Packing, ChangesNoBitOfASum) {
  struct Run {
    const char *schedule, *channels;
  };
  // The schedule of a long call is another, or cuts it otherwise, or branches.
  for (Run run : {Run{"", ""},
                  {"tree", ""},
                  {"tree", "2"},
                  {"ring", ""},
                  {"guarded", ""}}) {
    SCOPED_TRACE(concat(run.schedule, ' ', run.channels));
    ScopedVariable channels("CCC_CHANNELS", run.channels);
    bool isUsers = run.schedule == std::string_view("guarded");
    onRanks(4, {run.schedule, isUsers ? kUserSchedules : ""}, [](Comm &comm) {
      // bf16 from 1 to 256, whose sums are rarely exact.
      std::minstd_rand random(1 + comm.rank);
      std::vector<uint16_t> alone(size_t{64} * 128);
      for (uint16_t &value : alone)
        value = 0x3F80 + random() % 0x400;
      std::vector<uint16_t> grouped = alone;
      for (auto *data : {&alone, &grouped})
        sumPieces(comm, std::as_writable_bytes(std::span(*data)), cccBfloat16,
                  2, data == &grouped);
      EXPECT_TRUE(grouped == alone);
    });
  }
}

TEST(Packing, WorksWithAUsersSchedules) {
  for (auto [schedule, ranks] : {std::pair{"guarded", 3}, {"overwriting", 2}})
    onRanks(ranks, {schedule, kUserSchedules}, [](Comm &comm) {
      Traffic traffic(comm);
      inGroup([&] {
        for (uint64_t i = 0; i < 20; ++i)
          traffic.call({.count = 10 * i,
                        .type = ElementType::I32,
                        .placement = kPlacements[i % 3],
                        .seed = i});
      });
    });
}

TEST(Packing, GivesEveryResultHoweverRanksGroupTheirCalls) {
  for (int ranks : {2, 5})
    for (int smallest : {1, 4, 200})
      onRanks(ranks, [&](Comm &comm) {
        std::vector<Case> cases;
        for (const CollectiveTraits &traits : kCollectives) {
          cases.push_back({.count = 0});
          for (uint64_t i = 0; i < (cases.size() < 80 ? 70 : 6); ++i)
            cases.push_back({.collective = traits.collective,
                             .count = 1 + i * 7 % 50,
                             .op = i < 67 ? Operator::Sum : Operator::Max,
                             .root = i < 4,
                             .placement = kPlacements[i % 3],
                             .seed = i});
        }
        Traffic traffic(comm);
        size_t size = smallest + 9 * ((comm.rank + 1) % ranks);
        for (size_t first = 0; first < cases.size(); first += size)
          inGroup([&] {
            for (size_t i = first; i < std::min(first + size, cases.size());
                 ++i)
              traffic.call(cases[i]);
          });
      });
}

TEST(Packing, RespectsOverlapsThatOnlyOneRankHas) {
  onRanks(2, [](Comm &comm) {
    // From which cell to which.
    using Moves = std::array<std::pair<int, int>, 8>;
    constexpr std::array<Moves, 2> kMoves = {
        Moves{{{0, 0}, {1, 2}, {3, 4}, {5, 6}, {2, 7}, {3, 3}, {1, 5}, {0, 5}}},
        Moves{
            {{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}}}};
    std::array<std::array<int, 8>, 2> expected{};
    for (int rank : {0, 1})
      std::iota(expected[rank].begin(), expected[rank].end(), 100 * rank + 1);
    std::array cells = expected[comm.rank];
    for (size_t i = 0; i < kMoves[0].size(); ++i)
      expected[0][kMoves[0][i].second] = expected[1][kMoves[1][i].second] =
          expected[0][kMoves[0][i].first] + expected[1][kMoves[1][i].first];
    inGroup([&] {
      for (auto [from, to] : kMoves[comm.rank])
        cccAllReduce(&cells[from], &cells[to], 1, cccInt, cccSum, comm,
                     nullptr);
    });
    EXPECT_EQ(cells, expected[comm.rank]);
  });
}

TEST(Packing, NamesTheCallThatDoesNotMatch) {
  // The packs are equally long in the first case.
  for (size_t other : {4, 3000})
    onRanks(2, [&](Comm &comm) {
      std::array<size_t, 5> counts = {1, 2, 3, 4, 5};
      if (comm.rank == 1)
        counts = {1, 2, other, 3, 5};
      std::array<std::vector<uint8_t>, 5> data;
      data.fill(std::vector<uint8_t>(3000, 1));
      cccGroupStart();
      for (size_t i = 0; i < counts.size(); ++i)
        cccAllReduce(data[i].data(), data[i].data(), counts[i], cccUint8,
                     cccSum, comm, nullptr);
      EXPECT_EQ(cccGroupEnd(), cccInvalidUsage);
      EXPECT_THAT(data[2], testing::Each(1));
      comm.expectBroken(cccInvalidUsage,
                        AllOf(HasSubstr("allreduce #3 does not match"),
                              HasSubstr(concat("passed count ", other))));
    });
}

} // namespace
} // namespace ccc::test
