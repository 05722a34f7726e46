// What a thread gets on with while it waits for something else, since a peer
// may be waiting for just that.

#ifndef CCC_RUNTIME_BASE_ERRANDS_H
#define CCC_RUNTIME_BASE_ERRANDS_H

#include <cstdint>

namespace ccc {

class Errands {
public:
  enum State : uint8_t { kNoneLeft, kBlocked, kAdvanced };

  /// It neither blocks nor throws.
  static State runThisThreads() {
    return ofThisThread ? ofThisThread->run() : kNoneLeft;
  }

protected:
  ~Errands() = default;
  virtual State run() = 0;

  static inline thread_local Errands *ofThisThread = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_ERRANDS_H
