#include "emulator/engine/Block.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>
#include <utility>

namespace ccc::emulator {
namespace {

/// Enough for a sanitizer's report. The odd lines spread the stacks' tops over
/// the cache's sets.
constexpr size_t kStackBytes = (256 << 10) + 9 * 64;

constexpr uint32_t kYieldsBeforeSleep = 8;
constexpr std::chrono::microseconds kSleepStep(10);
constexpr std::chrono::microseconds kLongestSleep(2000);

/// A set bit of `mask`: the first from a place and in a direction that seven
/// bits of `choice` give.
uint32_t pickBit(uint64_t mask, uint64_t choice) {
  int from = static_cast<int>(choice % 64);
  uint64_t turned = std::rotr(mask, from);
  int distance =
      choice & 64 ? std::countr_zero(turned) : 63 - std::countl_zero(turned);
  return (from + distance) % 64;
}

} // namespace

Outcome Block::run(const Grid &newGrid, uint32_t index,
                   const std::atomic<bool> &newStop) {
  auto fail = [&](const std::string &why) {
    // The lanes that were left halfway cannot be used again.
    dropLanes();
    return tl::unexpected("block " + std::to_string(index) + " " + why);
  };
  grid = newGrid;
  stop = &newStop;
  if (!makeLanes(grid.threads))
    return fail("has no memory for its stacks");
  reset(index);

  started.release();
  home.adoptThread();
  home.switchTo(pickInAnyWarp());
  // Here rather than in runLane, to include the lanes that never got to its
  // end.
  for (uint32_t thread = 0; thread < grid.threads; ++thread)
    lanes[thread].fiber.release(&finished);
  finished.acquire();

  for (uint32_t thread = 0; thread < grid.threads; ++thread)
    if (lanes[thread].fiber.hasOverflowed())
      return fail("overflowed the stack of thread " + std::to_string(thread));
  if (aliveLanes != 0)
    return fail(readyWarps ? "was stopped" : describeDeadlock());
  return {};
}

bool Block::makeLanes(uint32_t count) {
  size_t bytes = count * kStackBytes;
  if (bytes <= stacks.size())
    return true;
  dropLanes();
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  stacks = {static_cast<std::byte *>(memory), bytes};
  lanes = std::make_unique<Lane[]>(count);
  return true;
}

void Block::dropLanes() {
  lanes.reset();
  if (!stacks.empty())
    munmap(stacks.data(), stacks.size());
  stacks = {};
}

void Block::reset(uint32_t index) {
  random = (grid.seed + 1) * 0x9e3779b97f4a7c15 + index;
  shuffle();
  shared.fill(std::byte{0x81} | static_cast<std::byte>(random >> 56));
  warps.fill({});
  readyWarps = pausedWarps = lanesAtBarrier = idleRounds = 0;
  aliveLanes = grid.threads;
  for (uint32_t thread = 0; thread < grid.threads; ++thread) {
    Lane &lane = lanes[thread];
    static_cast<kernel::EmulatedThread &>(lane) = {
        thread,    grid.threads, index, grid.warpSize, shared.data(),
        syncBlock, syncWarp,     any,   pause,         clock};
    uint32_t warpIndex = thread / grid.warpSize;
    Warp &warp = warps[warpIndex];
    lane.owner = this;
    lane.warp = &warp;
    lane.bit = uint64_t{1} << (thread % grid.warpSize);
    lane.fiber.prepare(stacks.subspan(thread * kStackBytes, kStackBytes),
                       runLane, &lane);
    warp.bit = 1U << warpIndex;
    warp.firstThread = warpIndex * grid.warpSize;
    warp.runnable = warp.alive |= lane.bit;
    readyWarps |= warp.bit;
  }
}

std::string Block::describeDeadlock() const {
  std::string text = "waits at barriers that cannot be met:";
  for (const Warp &warp : warps) {
    if (!warp.alive)
      continue;
    text += " in warp " + std::to_string(std::countr_zero(warp.bit)) + ", " +
            std::to_string(std::popcount(warp.atBlockBarrier)) +
            " lanes at the block's, " +
            std::to_string(std::popcount(warp.atWarpBarrier)) +
            " at the warp's and " + std::to_string(std::popcount(warp.atVote)) +
            " at a vote;";
  }
  text.pop_back();
  return text;
}

void Block::runLane(void *argument) {
  Lane &lane = *static_cast<Lane *>(argument);
  Block &block = *lane.owner;
  tsanAcquire(&block.started);
  block.grid.kernel(block.grid.parameter, &lane);
  lane.warp->alive &= ~lane.bit;
  --block.aliveLanes;
  block.wait(lane);
}

void Block::syncBlock(kernel::EmulatedThread *thread) {
  Lane &lane = *static_cast<Lane *>(thread);
  Block &block = *lane.owner;
  Order *order = &block.orders[block.barriers % 2];
  tsanRelease(order);
  lane.warp->atBlockBarrier |= lane.bit;
  ++block.lanesAtBarrier;
  block.wait(lane);
  tsanAcquire(order);
}

void Block::syncWarp(kernel::EmulatedThread *thread) {
  Lane &lane = *static_cast<Lane *>(thread);
  Order *order = &lane.warp->orders[lane.warp->barriers % 2];
  tsanRelease(order);
  lane.warp->atWarpBarrier |= lane.bit;
  lane.owner->wait(lane);
  tsanAcquire(order);
}

uint32_t Block::any(kernel::EmulatedThread *thread, uint32_t vote) {
  Lane &lane = *static_cast<Lane *>(thread);
  lane.warp->votes |= vote != 0;
  lane.warp->atVote |= lane.bit;
  lane.owner->wait(lane);
  return lane.warp->verdict;
}

void Block::pause(kernel::EmulatedThread *thread) {
  Lane &lane = *static_cast<Lane *>(thread);
  Warp &warp = *lane.warp;
  if (warp.excused & lane.bit) {
    warp.excused &= ~lane.bit;
    return;
  }
  warp.excused = warp.alive & ~lane.bit;
  lane.owner->pausedWarps |= warp.bit;
  if (Fiber &next = lane.owner->pickInAnyWarp(); &next != &lane.fiber)
    lane.fiber.switchTo(next);
}

uint64_t Block::clock(kernel::EmulatedThread *) {
  std::chrono::nanoseconds now =
      std::chrono::steady_clock::now().time_since_epoch();
  return now.count();
}

void Block::wait(Lane &lane) {
  Warp &warp = *lane.warp;
  warp.runnable &= ~lane.bit;
  Fiber *next = nullptr;
  if (warp.runnable) {
    next = &pickIn(warp);
  } else {
    endMeetings(warp);
    shuffle();
    // Mostly a warp runs on, to get far ahead of the others.
    bool runsOn = warp.runnable && random >> 62 != 0;
    next = runsOn ? &pickIn(warp) : &pickInAnyWarp();
  }
  if (next != &lane.fiber)
    lane.fiber.switchTo(*next);
}

/// No lane of `warp` is runnable.
void Block::endMeetings(Warp &warp) {
  if (warp.alive && warp.atVote == warp.alive) {
    warp.runnable = std::exchange(warp.atVote, 0);
    warp.verdict = std::exchange(warp.votes, 0);
  } else if (warp.alive && warp.atWarpBarrier == warp.alive) {
    warp.runnable = std::exchange(warp.atWarpBarrier, 0);
    ++warp.barriers;
  } else {
    readyWarps &= ~warp.bit;
    if (lanesAtBarrier == aliveLanes)
      endBlockBarrier();
  }
}

void Block::endBlockBarrier() {
  for (Warp &warp : warps) {
    warp.runnable = std::exchange(warp.atBlockBarrier, 0);
    if (warp.runnable)
      readyWarps |= warp.bit;
  }
  ++barriers;
  lanesAtBarrier = pausedWarps = idleRounds = 0;
}

/// The thread's own fiber, if the block is over.
Fiber &Block::pickInAnyWarp() {
  if (!readyWarps)
    return home;
  if (!(readyWarps & ~pausedWarps)) {
    // Relaxed: it carries no data.
    if (stop->load(std::memory_order_relaxed))
      return home;
    idle();
    pausedWarps = 0;
  }
  shuffle();
  uint32_t candidates = readyWarps & ~pausedWarps;
  for (uint64_t skip = (random >> 48) % std::popcount(candidates); skip; --skip)
    candidates &= candidates - 1;
  return pickIn(warps[std::countr_zero(candidates)]);
}

Fiber &Block::pickIn(const Warp &warp) {
  return lanes[warp.firstThread + pickBit(warp.runnable, random >> 40)].fiber;
}

/// Knuth's linear congruential generator: only its high bits are good.
void Block::shuffle() {
  random = random * 6364136223846793005 + 1442695040888963407;
}

/// Sleeps grow with the root of the time waited, so that many waiting blocks
/// leave the cores to those that can work, and add little to a long wait.
/// Only the block's barrier counts as progress: a spin may hold a warp's.
void Block::idle() {
  Unseen unseen;
  if (++idleRounds <= kYieldsBeforeSleep)
    sched_yield();
  else
    std::this_thread::sleep_for(std::min(
        kSleepStep * (idleRounds - kYieldsBeforeSleep), kLongestSleep));
}

} // namespace ccc::emulator
