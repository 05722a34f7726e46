#include "emulator/driver/Queue.h"

#include <deque>
#include <thread>

namespace ccc::emulator {

void Task::wait() {
  // Acquire: pairs with the store in run.
  done.wait(false, std::memory_order_acquire);
  order.acquire();
}

bool Task::isDone() {
  // Acquire: pairs with the store in run.
  if (!done.load(std::memory_order_acquire))
    return false;
  order.acquire();
  return true;
}

void Task::run(Engine &engine) {
  order.acquire();
  for (const std::shared_ptr<Task> &earlier : after)
    if (earlier)
      earlier->wait();
  if (action)
    action(engine);
  action = nullptr;
  after.clear();
  finished = std::chrono::steady_clock::now();
  order.release();
  // Pairs with the loads in wait and isDone. Sequentially consistent, because
  // notify_all then reads whether anyone waits.
  done.store(true);
  done.notify_all();
}

struct Queue::Line {
  std::mutex mutex;
  std::condition_variable changed;
  /// A null ends the thread.
  std::deque<std::shared_ptr<Task>> tasks;

  void push(std::shared_ptr<Task> task) {
    {
      std::lock_guard lock(mutex);
      tasks.push_back(std::move(task));
    }
    changed.notify_one();
  }

  std::shared_ptr<Task> pop() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return !tasks.empty(); });
    std::shared_ptr<Task> task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }
};

Queue::~Queue() {
  if (line)
    line->push(nullptr);
}

std::shared_ptr<Task> Queue::push(Action action, Tasks after) {
  if (!line) {
    line = std::make_shared<Line>();
    std::thread(serve, line).detach();
  }
  auto task = std::make_shared<Task>();
  task->action = std::move(action);
  task->after = std::move(after);
  task->order.release();
  line->push(task);
  return task;
}

void Queue::serve(std::shared_ptr<Line> line) {
  Unseen unseen;
  std::shared_ptr<Line> own = std::move(line);
  Engine engine;
  while (std::shared_ptr<Task> task = own->pop())
    task->run(engine);
}

} // namespace ccc::emulator
