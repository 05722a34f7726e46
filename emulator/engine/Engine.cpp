#include "emulator/engine/Engine.h"

#include "emulator/engine/Block.h"
#include "emulator/engine/Sanitizers.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

namespace ccc::emulator {
namespace {

/// One grid while it runs.
struct Job {
  const Grid &grid;
  Multiprocessors &device;
  std::atomic<bool> &stop;
  uint32_t workers;
  Order started;
  Order finished;
  std::mutex mutex;
  std::condition_variable ended;
  uint32_t endedWorkers = 0;
  uint32_t nextTurn = workers;
  Outcome outcome;

  /// Runs the block whose turn is `turn`, and then any that nobody has taken.
  void work(Block &block, uint32_t turn) {
    started.acquire();
    while (turn < grid.blocks) {
      device.enter(grid.threads);
      Outcome result = block.run(grid, (turn + grid.seed) % grid.blocks, stop);
      device.leave(grid.threads);
      std::lock_guard lock(mutex);
      if (!result && outcome) {
        outcome = std::move(result);
        // Relaxed: it carries no data.
        stop.store(true, std::memory_order_relaxed);
      }
      turn = outcome ? nextTurn++ : grid.blocks;
    }
    finished.release();
    std::lock_guard lock(mutex);
    if (++endedWorkers == workers)
      ended.notify_one();
  }
};

uint32_t halvesFor(uint32_t threads) {
  return 2 / Multiprocessors::blocksOnEach(threads);
}

} // namespace

/// Never destroyed, so that a process may exit while kernels run.
class Worker {
public:
  Block block;

  void start(std::shared_ptr<Job> newJob, uint32_t newTurn) {
    if (!std::exchange(hasThread, true))
      std::thread([this] { serve(); }).detach();
    {
      std::lock_guard lock(mutex);
      job = std::move(newJob);
      turn = newTurn;
    }
    assigned.notify_one();
  }

private:
  [[noreturn]] void serve() {
    Unseen unseen;
    for (;;) {
      std::unique_lock lock(mutex);
      assigned.wait(lock, [&] { return job != nullptr; });
      std::shared_ptr<Job> taken = std::move(job);
      uint32_t firstTurn = turn;
      lock.unlock();
      taken->work(block, firstTurn);
    }
  }

  bool hasThread = false;
  std::mutex mutex;
  std::condition_variable assigned;
  std::shared_ptr<Job> job;
  uint32_t turn = 0;
};

namespace {

class Pool {
public:
  static Pool &get() {
    static Pool *pool = new Pool;
    return *pool;
  }

  Worker *take() {
    std::lock_guard lock(mutex);
    if (idle.empty())
      return new Worker;
    Worker *worker = idle.back();
    idle.pop_back();
    return worker;
  }

  void giveBack(const std::vector<Worker *> &workers) {
    std::lock_guard lock(mutex);
    idle.insert(idle.end(), workers.rbegin(), workers.rend());
  }

private:
  std::mutex mutex;
  std::vector<Worker *> idle;
};

} // namespace

Multiprocessors::Multiprocessors(uint32_t count)
    : count(count), freeHalves(2 * count) {}

uint32_t Multiprocessors::blocksOnEach(uint32_t threads) {
  return threads <= kMostBlockThreads / 2 ? 2 : 1;
}

uint32_t Multiprocessors::residentBlocks(uint32_t threads) const {
  return count * blocksOnEach(threads);
}

void Multiprocessors::enter(uint32_t threads) {
  std::unique_lock lock(mutex);
  freed.wait(lock, [&] { return freeHalves >= halvesFor(threads); });
  freeHalves -= halvesFor(threads);
}

void Multiprocessors::leave(uint32_t threads) {
  std::lock_guard lock(mutex);
  freeHalves += halvesFor(threads);
  freed.notify_all();
}

Engine::~Engine() { Pool::get().giveBack(workers); }

Outcome Engine::run(const Grid &grid, Multiprocessors &device,
                    std::atomic<bool> &stop) {
  uint32_t count = std::min(grid.blocks, device.residentBlocks(grid.threads));
  if (count == 0)
    return {};
  while (workers.size() < count)
    workers.push_back(Pool::get().take());

  auto job = std::make_shared<Job>(grid, device, stop, count);
  job->started.release();
  for (uint32_t turn = 1; turn < count; ++turn)
    workers[turn]->start(job, turn);
  job->work(workers[0]->block, 0);

  std::unique_lock lock(job->mutex);
  job->ended.wait(lock, [&] { return job->endedWorkers == count; });
  job->finished.acquire();
  return job->outcome;
}

} // namespace ccc::emulator
