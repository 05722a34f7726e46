// An epoll set whose waiter another thread can wake.

#ifndef CCC_RUNTIME_BOOTSTRAP_POLLER_H
#define CCC_RUNTIME_BOOTSTRAP_POLLER_H

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"
#include "runtime/socket/Watch.h"

#include <memory>
#include <vector>

namespace ccc {

/// Says whose descriptor is ready, and which of theirs. No owner is 0.
struct Token {
  uint32_t owner;
  uint32_t item;
};

class Poller {
public:
  static Result<std::shared_ptr<Poller>> open();

  Watch watch(Token token) const;
  /// For a descriptor that is read. It must be removed before it is closed.
  Status add(int descriptor, Token token) const;
  void remove(int descriptor) const;

  /// It may return early, and with nothing.
  std::vector<Token> wait(Clock::time_point deadline) const;
  /// What is ready now. It leaves a `wake` to the thread that waits.
  std::vector<Token> peek() const;
  void wake() const;

private:
  std::vector<Token> collect(int milliseconds) const;

  FileDescriptor epoll;
  FileDescriptor bell;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_POLLER_H
