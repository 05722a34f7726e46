// Tasks that a thread runs in order. Callers must be Unseen.

#ifndef CCC_EMULATOR_DRIVER_QUEUE_H
#define CCC_EMULATOR_DRIVER_QUEUE_H

#include "emulator/engine/Engine.h"
#include "emulator/engine/Sanitizers.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace ccc::emulator {

/// It runs Unseen, without the driver's lock. It may be empty.
using Action = std::function<void(Engine &)>;

class Task {
public:
  /// Once either has returned, or returned true, the task's work is visible.
  void wait();
  bool isDone();
  /// Of a task that is done.
  std::chrono::steady_clock::time_point finishedAt() const { return finished; }

private:
  friend class Queue;
  void run(Engine &engine);

  std::vector<std::shared_ptr<Task>> after;
  Action action;
  Order order;
  std::atomic<bool> done = false;
  std::chrono::steady_clock::time_point finished;
};

using Tasks = std::vector<std::shared_ptr<Task>>;

class Queue {
public:
  Queue() = default;
  Queue(const Queue &) = delete;
  /// Does not wait: what was pushed still runs.
  ~Queue();

  /// The task also comes after `after`, which may hold nulls, and after all
  /// that this thread has done. One thread at a time may push.
  std::shared_ptr<Task> push(Action action, Tasks after = {});

private:
  struct Line;
  static void serve(std::shared_ptr<Line> line);

  std::shared_ptr<Line> line;
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_DRIVER_QUEUE_H
