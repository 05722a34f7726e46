// Shows other processes that this one has ended, however it ended.
//
// A lifeline is a robust futex in shared memory (see set_robust_list(2)): when
// the thread that holds it ends, the kernel marks it. Unlike a socket it is not
// inherited by a forked child, unlike a pid it means the same in every
// namespace, and any number of ranks can watch it with no descriptor.

#ifndef CCC_RUNTIME_BOOTSTRAP_LIFELINE_H
#define CCC_RUNTIME_BOOTSTRAP_LIFELINE_H

#include <atomic>
#include <cstdint>
#include <vector>

namespace ccc {

/// Lives in shared memory. All-zero bytes are one that nobody holds.
class Lifeline {
public:
  /// Whether its holder ended, or called exec, while holding it.
  bool isCut() const;

private:
  friend class LifelineHolder;
  /// An address in the holder's process.
  std::atomic<void *> next;
  std::atomic<uint32_t> holder;
};

/// The lifelines of one thread. Other threads may add and remove them, one at a
/// time. The kernel marks the newest 2,048.
class LifelineHolder {
public:
  /// Makes the calling thread the holder, in place of its robust mutexes. This
  /// object must be empty, and outlive the thread. Returns whether the system
  /// allows it.
  bool bindToThisThread();

  void hold(Lifeline &lifeline);
  void release(Lifeline &lifeline);

private:
  /// The kernel's robust_list_head. The list is circular.
  struct Head {
    std::atomic<void *> next;
    long futexOffset;
    void *pending;
  };

  Head head{};
  uint32_t thread = 0;
  /// Oldest first, which is the reverse of the kernel's list.
  std::vector<Lifeline *> held;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_LIFELINE_H
