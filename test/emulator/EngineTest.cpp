#include "emulator/engine/Engine.h"
#include "emulator/engine/Sanitizers.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>

namespace ccc::emulator {
namespace {

using kernel::EmulatedThread;
using testing::Each;
using testing::HasSubstr;

class Warps : public testing::TestWithParam<uint32_t> {
protected:
  uint32_t warpSize = GetParam();
  Grid grid{.threads = 3 * warpSize, .warpSize = warpSize};
  uint32_t multiprocessors = 4;

  template <typename Body>
  Outcome run(const Body &body) {
    grid.parameter = &body;
    grid.kernel = [](const void *parameter, EmulatedThread *self) {
      (*static_cast<const Body *>(parameter))(self);
    };
    Unseen unseen;
    Multiprocessors device(multiprocessors);
    std::atomic<bool> stop = false;
    return Engine().run(grid, device, stop);
  }

  /// Each thread writes a cell, meets the others in some way, and reads the
  /// cell of the thread whose number differs by `flip`. Returns how many missed
  /// it.
  template <typename Meet>
  uint32_t exchange(uint32_t flip, Meet meet) {
    grid.threads = 2 * warpSize;
    std::vector<uint64_t> cells(grid.threads);
    std::vector<uint64_t> missed(grid.threads);
    EXPECT_TRUE(run([&](EmulatedThread *self) {
      for (uint64_t round = 1; round <= 5; ++round) {
        cells[self->thread] = round;
        meet(self, /*isFirst=*/true);
        missed[self->thread] |= cells[self->thread ^ flip] != round;
        meet(self, /*isFirst=*/false);
      }
    }));
    return std::ranges::count(missed, 1);
  }
};

INSTANTIATE_TEST_SUITE_P(Engine, Warps, testing::Values(32, 64));

void syncBlock(EmulatedThread *self, bool) { self->syncBlock(self); }
void syncWarp(EmulatedThread *self, bool) { self->syncWarp(self); }

/// Relaxed, so that it hides no missing order from TSan.
uint32_t peek(const std::atomic<uint32_t> &flag) {
  return flag.load(std::memory_order_relaxed);
}
void bump(std::atomic<uint32_t> &flag) {
  flag.fetch_add(1, std::memory_order_relaxed);
}

TEST_P(Warps, EveryThreadRunsOnce) {
  multiprocessors = 1;
  grid.blocks = 5;
  grid.threads = warpSize + 3;
  std::vector<uint32_t> runs(grid.blocks * grid.threads);
  EXPECT_TRUE(run([&](EmulatedThread *self) {
    runs[self->block * self->threads + self->thread] += self->warpSize;
  }));
  EXPECT_THAT(runs, Each(warpSize));
}

TEST_P(Warps, BarriersOrderMemory) {
  for (grid.seed = 0; grid.seed < 4; ++grid.seed) {
    EXPECT_EQ(exchange(warpSize + 1, syncBlock), 0U);
    EXPECT_EQ(exchange(warpSize - 1, syncWarp), 0U);
  }
}

TEST_P(Warps, AMissingBarrierShows) {
  if (kUnderTsan)
    GTEST_SKIP() << "TSan reports the race first";
  EXPECT_GT(exchange(warpSize, syncWarp), 0U);
}

TEST_P(Warps, AVoteCoversOneWarp) {
  std::vector<uint32_t> wrong(grid.threads);
  EXPECT_TRUE(run([&](EmulatedThread *self) {
    for (uint32_t voter = 0; voter < self->threads; voter += 31)
      wrong[self->thread] += self->any(self, self->thread == voter) !=
                             (self->thread / warpSize == voter / warpSize);
  }));
  EXPECT_THAT(wrong, Each(0));
}

TEST_P(Warps, ReturnedThreadsAreNotWaitedFor) {
  std::atomic<uint32_t> passed = 0;
  EXPECT_TRUE(run([&](EmulatedThread *self) {
    if (self->thread >= 2 * warpSize || self->thread % 2)
      return;
    self->syncWarp(self);
    if (!self->any(self, self->thread % 2))
      bump(passed);
    if (self->thread % 4 == 0)
      self->syncBlock(self);
  }));
  EXPECT_EQ(passed, warpSize);
}

TEST_P(Warps, TheSeedDecidesTheOrder) {
  auto firstThread = [&](uint64_t seed) {
    grid.seed = seed;
    std::atomic<uint32_t> first = 0;
    EXPECT_TRUE(run([&](EmulatedThread *self) {
      if (!peek(first))
        first.store(self->thread + 1, std::memory_order_relaxed);
    }));
    return first - 1;
  };
  std::set<uint32_t> warps;
  std::set<uint32_t> lanes;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    uint32_t first = firstThread(seed);
    EXPECT_EQ(first, firstThread(seed));
    warps.insert(first / warpSize);
    lanes.insert(first % warpSize);
  }
  EXPECT_EQ(warps.size(), 3U);
  EXPECT_GT(lanes.size(), 4U);
}

TEST_P(Warps, SharedMemoryStartsAsGarbage) {
  grid.threads = 1;
  for (int launch = 0; launch < 2; ++launch) {
    int64_t zeros = -1;
    EXPECT_TRUE(run([&](EmulatedThread *self) {
      std::span shared(self->shared, kernel::kSharedBytes);
      zeros = std::ranges::count(shared, std::byte{0});
      std::ranges::fill(shared, std::byte{0});
    }));
    EXPECT_EQ(zeros, 0);
  }
}

TEST_P(Warps, SpinningWarpsAndBlocksTakeTurns) {
  grid.blocks = 3;
  std::atomic<uint32_t> turn = 0;
  EXPECT_TRUE(run([&](EmulatedThread *self) {
    for (uint32_t mine = self->block * 3 + self->thread / warpSize; mine < 27;
         mine += 9) {
      while (self->any(self, peek(turn) != mine))
        self->pause(self);
      if (self->thread % warpSize == 0)
        bump(turn);
    }
  }));
  EXPECT_EQ(turn, 27U);
}

TEST_P(Warps, BlocksThatDoNotFitStartLater) {
  multiprocessors = 1;
  grid.blocks = 3;
  grid.threads = 1;
  std::atomic<uint32_t> arrived = 0;
  std::atomic<uint32_t> gaveUp = 0;
  EXPECT_TRUE(run([&](EmulatedThread *self) {
    bump(arrived);
    uint64_t deadline = self->clock(self) + 20'000'000;
    while (peek(arrived) < 3 && self->clock(self) < deadline)
      self->pause(self);
    if (peek(arrived) < 3)
      bump(gaveUp);
  }));
  EXPECT_EQ(arrived, 3U);
  EXPECT_GT(gaveUp, 0U);
}

TEST_P(Warps, BarriersThatCannotBeMetFailTheLaunch) {
  grid.blocks = 2;
  Outcome outcome = run([](EmulatedThread *self) {
    while (self->block == 0)
      self->pause(self);
    if (self->thread == 1)
      self->any(self, 0);
    self->syncBlock(self);
  });
  ASSERT_FALSE(outcome);
  EXPECT_THAT(outcome.error(), HasSubstr("block 1 waits at barriers"));
  EXPECT_THAT(outcome.error(), HasSubstr("1 at a vote"));
  grid.blocks = 1;
  EXPECT_EQ(exchange(warpSize, syncBlock), 0U);
}

class Races : public Warps {
  void SetUp() override {
    if (!kUnderTsan)
      GTEST_SKIP() << "only TSan sees races";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};

INSTANTIATE_TEST_SUITE_P(Engine, Races, testing::Values(32));

#define EXPECT_RACE(statement)                                                 \
  EXPECT_DEATH((static_cast<void>(statement), std::abort()), "data race")

TEST_P(Races, AWarpBarrierOrdersNoOtherWarp) {
  EXPECT_RACE(exchange(warpSize, syncWarp));
}

TEST_P(Races, AVoteOrdersNothing) {
  auto voteThenSync = [](EmulatedThread *self, bool isFirst) {
    if (isFirst)
      self->any(self, 0);
    else
      self->syncBlock(self);
  };
  EXPECT_RACE(exchange(1, voteThenSync));
}

TEST_P(Races, NothingOrdersTwoBlocks) {
  grid.blocks = 2;
  grid.threads = 1;
  uint64_t cell = 0;
  std::atomic<uint32_t> turn = 0;
  auto takeTurns = [&](EmulatedThread *self) {
    while (peek(turn) != self->block)
      self->pause(self);
    ++cell;
    bump(turn);
  };
  EXPECT_RACE(run(takeTurns));
}

} // namespace
} // namespace ccc::emulator
