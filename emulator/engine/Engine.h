// Runs a kernel of format/kernel/Emulated.h on the CPU: a thread for each
// block, and a fiber for each GPU thread. Callers must be Unseen.

#ifndef CCC_EMULATOR_ENGINE_ENGINE_H
#define CCC_EMULATOR_ENGINE_ENGINE_H

#include "format/kernel/Emulated.h"

#include <tl/expected.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace ccc::emulator {

inline constexpr uint32_t kMostBlockThreads = 1024;

struct Grid {
  kernel::EmulatedKernel kernel = nullptr;
  const void *parameter = nullptr;
  uint32_t blocks = 1;
  /// From 1 to kMostBlockThreads.
  uint32_t threads = 1;
  /// 32 or 64.
  uint32_t warpSize = 32;
  /// Decides the order of blocks, warps and lanes.
  uint64_t seed = 0;
};

using Outcome = tl::expected<void, std::string>;

/// The room for blocks on one device. Any thread may call.
class Multiprocessors {
public:
  explicit Multiprocessors(uint32_t count);

  static uint32_t blocksOnEach(uint32_t threads);
  uint32_t residentBlocks(uint32_t threads) const;

  /// Waits for room for a block.
  void enter(uint32_t threads);
  void leave(uint32_t threads);

private:
  uint32_t count;
  std::mutex mutex;
  std::condition_variable freed;
  uint32_t freeHalves;
};

class Worker;

/// Runs one grid at a time. It keeps its threads and fibers, because to TSan a
/// fiber's next block comes after its last: give each stream its own.
class Engine {
public:
  Engine() = default;
  Engine(const Engine &) = delete;
  /// Leaves the threads and fibers to later engines.
  ~Engine();

  /// Returns when every block has ended. A block that fails sets `stop`, and
  /// once anyone has, blocks end at their next pause.
  Outcome run(const Grid &grid, Multiprocessors &device,
              std::atomic<bool> &stop);

private:
  std::vector<Worker *> workers;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_ENGINE_ENGINE_H
