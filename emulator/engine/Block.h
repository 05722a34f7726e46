// Runs one block at a time on the calling thread, which must be Unseen. A lane
// runs until it waits or pauses, and then itself picks the next.

#ifndef CCC_EMULATOR_ENGINE_BLOCK_H
#define CCC_EMULATOR_ENGINE_BLOCK_H

#include "emulator/engine/Engine.h"
#include "emulator/engine/Fiber.h"
#include "emulator/engine/Sanitizers.h"

#include <array>
#include <memory>
#include <span>

namespace ccc::emulator {

class Block {
public:
  Block() = default;
  Block(const Block &) = delete;
  ~Block() { dropLanes(); }

  Outcome run(const Grid &grid, uint32_t index, const std::atomic<bool> &stop);

private:
  /// A lane may arrive at the next meeting before another has left the last,
  /// so meetings take turns with two of these.
  using Orders = std::array<Order, 2>;

  /// The masks have a bit for each lane.
  struct Warp {
    uint64_t alive = 0;
    uint64_t runnable = 0;
    uint64_t atBlockBarrier = 0;
    uint64_t atWarpBarrier = 0;
    uint64_t atVote = 0;
    /// Another lane's pause has already stood for these lanes' next.
    uint64_t excused = 0;
    uint32_t bit = 0;
    uint32_t firstThread = 0;
    uint32_t votes = 0;
    uint32_t verdict = 0;
    uint32_t barriers = 0;
    Orders orders;
  };

  struct Lane : kernel::EmulatedThread {
    Block *owner = nullptr;
    Warp *warp = nullptr;
    uint64_t bit = 0;
    Fiber fiber;
  };

  bool makeLanes(uint32_t count);
  void dropLanes();
  void reset(uint32_t index);
  std::string describeDeadlock() const;

  // These run on the lanes' fibers.
  static void runLane(void *lane);
  static void syncBlock(kernel::EmulatedThread *thread);
  static void syncWarp(kernel::EmulatedThread *thread);
  static uint32_t any(kernel::EmulatedThread *thread, uint32_t vote);
  static void pause(kernel::EmulatedThread *thread);
  static uint64_t clock(kernel::EmulatedThread *thread);
  void wait(Lane &lane);
  void endMeetings(Warp &warp);
  void endBlockBarrier();
  Fiber &pickInAnyWarp();
  Fiber &pickIn(const Warp &warp);
  void shuffle();
  void idle();

  Grid grid;
  const std::atomic<bool> *stop = nullptr;
  Fiber home;
  std::unique_ptr<Lane[]> lanes;
  std::span<std::byte> stacks;
  std::array<Warp, kMostBlockThreads / 32> warps;
  /// A bit for each warp: those with a runnable lane, and those that have
  /// paused since the block was last idle.
  uint32_t readyWarps = 0;
  uint32_t pausedWarps = 0;
  uint32_t aliveLanes = 0;
  uint32_t lanesAtBarrier = 0;
  uint32_t barriers = 0;
  uint32_t idleRounds = 0;
  uint64_t random = 0;
  Orders orders;
  Order started;
  Order finished;
  alignas(16) std::array<std::byte, kernel::kSharedBytes> shared;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_ENGINE_BLOCK_H
