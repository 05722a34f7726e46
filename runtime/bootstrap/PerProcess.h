// Process-wide state that is safe at exit and after fork.

#ifndef CCC_RUNTIME_BOOTSTRAP_PERPROCESS_H
#define CCC_RUNTIME_BOOTSTRAP_PERPROCESS_H

#include <unistd.h>

#include <atomic>
#include <memory>

namespace ccc {

/// This process's one `T`. It is never destroyed, so threads and static
/// destructors may use it to the end. A forked child gets a new one, since the
/// parent's may be locked by a thread that the child lacks.
template <typename T>
T &perProcess() {
  struct Instance {
    pid_t pid;
    /// The parent's, which leak checkers should still be able to reach.
    Instance *inherited;
    T value;
  };
  static constinit std::atomic<Instance *> current{nullptr};

  // The acquires pair with the release of the thread that installed it.
  Instance *seen = current.load(std::memory_order_acquire);
  if (seen && seen->pid == getpid())
    return seen->value;
  auto made = std::make_unique<Instance>();
  made->pid = getpid();
  made->inherited = seen;
  if (current.compare_exchange_strong(seen, made.get(),
                                      std::memory_order_acq_rel))
    return made.release()->value;
  return seen->value;
}

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_PERPROCESS_H
