// What the emulator tells the sanitizers. Its own code is not instrumented for
// TSan and runs Unseen, so that its locks and queues order nothing. The only
// order that TSan learns of is what a GPU promises, stated through Order.

#ifndef CCC_EMULATOR_ENGINE_SANITIZERS_H
#define CCC_EMULATOR_ENGINE_SANITIZERS_H

#ifdef CCC_EMULATOR_TSAN
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN(readability-identifier-naming): TSan's names.
extern "C" {
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
}
// NOLINTEND(readability-identifier-naming)
#endif

namespace ccc::emulator {

#ifdef CCC_EMULATOR_TSAN
inline constexpr bool kUnderTsan = true;

inline void hideFromTsan() {
  // It covers writes too.
  AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
}
inline void showToTsan() {
  AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
  AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
}
inline void tsanRelease(void *address) { __tsan_release(address); }
inline void tsanAcquire(void *address) { __tsan_acquire(address); }
#else
inline constexpr bool kUnderTsan = false;

inline void hideFromTsan() {}
inline void showToTsan() {}
inline void tsanRelease(void *) {}
inline void tsanAcquire(void *) {}
#endif

/// Hides this thread's accesses and synchronisation. It must not be nested.
struct Unseen {
  Unseen() { hideFromTsan(); }
  Unseen(const Unseen &) = delete;
  ~Unseen() { showToTsan(); }
};

/// Lifts an Unseen, for what is done on the application's behalf.
struct Seen {
  Seen() { showToTsan(); }
  Seen(const Seen &) = delete;
  ~Seen() { hideFromTsan(); }
};

/// All that came before any release happens before what follows an acquire.
/// Keep it on the heap, where TSan forgets it when it is freed.
class alignas(8) Order {
public:
  // For an Unseen thread.
  void release() {
    Seen seen;
    tsanRelease(this);
  }
  void acquire() {
    Seen seen;
    tsanAcquire(this);
  }
};

} // namespace ccc::emulator

#endif // CCC_EMULATOR_ENGINE_SANITIZERS_H
