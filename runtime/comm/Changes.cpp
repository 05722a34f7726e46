#include "runtime/comm/Changes.h"

#include "runtime/base/System.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Handle.h"

#include <unistd.h>

#include <algorithm>
#include <map>

namespace ccc {

Task::Task(bool isInBackground)
    : contents(1), background(isInBackground), process(getpid()) {}

Task::~Task() {
  // A forked child has no such thread to join.
  if (process != getpid())
    std::ignore = thread.release();
}

size_t Task::add(Change change) {
  changes.push_back(std::move(change));
  contents.emplace_back();
  return changes.size();
}

void Task::run() noexcept {
  Content &subject = contents[kSubject];
  if (background && subject && *subject)
    (*subject)->setIdleHook({});
  for (size_t i = 0; i < changes.size(); ++i) {
    try {
      if (changes[i].subject && !(subject && *subject))
        contents[i + 1] = tl::unexpected(explainAbsence(subject));
      else
        contents[i + 1] =
            changes[i].work(subject, {stopSource.get_token(), background});
    } catch (const std::exception &exception) {
      contents[i + 1] = tl::unexpected(toError(exception));
    }
  }
  for (Content &content : contents)
    if (background && content && *content)
      (*content)->setIdleHook((*content)->settings().onIdle);
  finish();
}

bool Task::start() noexcept {
  try {
    // The thread inherits the mask, and so runs no handler of the application.
    SignalBlock block;
    thread = std::make_unique<std::jthread>([this] { run(); });
    return true;
  } catch (const std::exception &exception) {
    for (size_t i = 0; i < changes.size(); ++i)
      contents[i + 1] = tl::unexpected(toError(exception));
    finish();
    return false;
  }
}

void Task::finish() noexcept {
  // They may hold a GPU.
  changes.clear();
  // Release: pairs with the loads in `isDone` and `await`.
  done.store(true, std::memory_order_release);
  done.notify_all();
}

bool Task::isDone() const {
  // Acquire: pairs with the store in `finish`.
  return done.load(std::memory_order_acquire) || process != getpid();
}

void Task::await() const {
  // Acquire: as in `isDone`.
  if (!isDone())
    done.wait(false, std::memory_order_acquire);
}

Status Task::statusOf(size_t slot) const {
  if (process != getpid())
    return makeError(cccInvalidUsage,
                     "a forked child cannot use its parent's communicator");
  if (!contents[slot])
    return tl::unexpected(contents[slot].error());
  return {};
}

Content Task::take(size_t slot) {
  return statusOf(slot).map([&] { return std::move(*contents[slot]); });
}

bool Changes::concern(cccComm_t subject) const {
  return std::ranges::count(held, subject, &Change::subject) != 0;
}

Status Changes::runHeld(bool mayReturnEarly) {
  struct Placed {
    std::shared_ptr<Task> task;
    size_t slot;
    cccComm_t *result;
    std::unique_ptr<cccComm> handle;
  };
  bool background =
      mayReturnEarly && std::ranges::all_of(held, &Change::nonBlocking);
  std::multimap<cccComm_t, std::shared_ptr<Task>> tasks;
  std::vector<Placed> placed;
  for (Change &change : held) {
    auto found = change.subject ? tasks.find(change.subject) : tasks.end();
    if (found == tasks.end())
      found = tasks.emplace(change.subject, std::make_shared<Task>(background));
    const std::shared_ptr<Task> &task = found->second;
    cccComm_t *result = change.result;
    size_t slot = task->add(std::move(change));
    placed.push_back(
        {task, slot, result,
         result ? std::make_unique<cccComm>(task, slot) : nullptr});
  }

  bool allStarted = true;
  for (const auto &[subject, task] : tasks) {
    if (subject)
      subject->lend(task);
    if (!background && tasks.size() == 1)
      task->run();
    else
      allStarted &= task->start();
  }
  if (background && allStarted) {
    for (Placed &each : placed)
      if (each.result)
        *each.result = each.handle.release();
    return tl::unexpected(inProgress());
  }

  // They may be waiting for one that has no thread.
  if (!allStarted)
    for (const auto &[subject, task] : tasks)
      task->abort();
  for (const auto &[subject, task] : tasks) {
    task->await();
    if (subject)
      subject->await();
  }
  Status first;
  for (Placed &each : placed) {
    Status status = each.task->statusOf(each.slot);
    if (status && each.result) {
      each.handle->await();
      *each.result = each.handle.release();
    }
    // The cause of the aborts above, rather than one of them.
    bool isCause =
        !allStarted && !status && status.error().code == cccSystemError;
    if (first || isCause)
      first = std::move(status);
  }
  return first;
}

} // namespace ccc
