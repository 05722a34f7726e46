// The calls that make or end communicators: creations, splits, subsets and
// finalisations. Each waits for other ranks, so those of one group run on
// threads of their own, and non-blocking ones go on in the background.

#ifndef CCC_RUNTIME_COMM_CHANGES_H
#define CCC_RUNTIME_COMM_CHANGES_H

#include "runtime/comm/Communicator.h"

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace ccc {

/// What a handle holds: a communicator, null once that has been finalised in
/// good order, or why there is none.
using Content = Result<std::unique_ptr<Communicator>>;

struct Change {
  /// The communicator that is split or finalised. Null for a creation.
  cccComm_t subject = nullptr;
  /// Null if it makes no communicator.
  cccComm_t *result = nullptr;
  bool nonBlocking = false;
  /// It is given the subject's communicator, and returns the result's.
  std::function<Content(Content &subject, const Waiting &waiting)> work;
};

/// A creation, or the changes of one subject in order. It owns the subject's
/// communicator and the new ones until their handles take them, which they may
/// once it is done. So all become ready in the same instant.
class Task {
public:
  /// The slot of the subject. Each change has another.
  static constexpr size_t kSubject = 0;

  explicit Task(bool isInBackground);
  ~Task();

  // Before it runs.
  size_t add(Change change);
  void borrow(Content subject) { contents[kSubject] = std::move(subject); }
  void run() noexcept;
  /// Runs it on a new thread. If there is none to be had, it fails.
  bool start() noexcept;

  // Any thread may call the rest.
  bool isInBackground() const { return background; }
  /// In a forked child it is always done, and has failed.
  bool isDone() const;
  void await() const;
  void abort() { stopSource.request_stop(); }
  // Once it is done.
  Status statusOf(size_t slot) const;
  Content take(size_t slot);

private:
  void finish() noexcept;

  std::vector<Change> changes;
  std::vector<Content> contents;
  bool background;
  std::stop_source stopSource;
  std::atomic<bool> done{false};
  pid_t process;
  std::unique_ptr<std::jthread> thread;
};

/// Those of one group, or a lone one.
class Changes {
public:
  void hold(Change change) { held.push_back(std::move(change)); }
  bool concern(cccComm_t subject) const;
  bool empty() const { return held.empty(); }
  void clear() { held.clear(); }

  /// Sets the results, and returns the first error. If all are non-blocking and
  /// it `mayReturnEarly`, that is cccInProgress.
  Status run(bool mayReturnEarly) {
    return held.empty() ? Status() : runHeld(mayReturnEarly);
  }

private:
  Status runHeld(bool mayReturnEarly);

  std::vector<Change> held;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_CHANGES_H
