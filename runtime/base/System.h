// Small helpers around system calls.

#ifndef CCC_RUNTIME_BASE_SYSTEM_H
#define CCC_RUNTIME_BASE_SYSTEM_H

#include "runtime/base/Error.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <string>

namespace ccc {

using Clock = std::chrono::steady_clock;

/// The text for a value of errno.
std::string describeErrno(int number);

/// "cannot create a socket: Too many open files", from the current errno.
template <typename... Pieces>
[[gnu::cold]] tl::unexpected<Error> makeSystemError(const Pieces &...pieces) {
  int number = errno;
  return makeError(cccSystemError, pieces..., ": ", describeErrno(number));
}

/// Repeats a system call that a signal interrupted.
template <typename Call>
auto retryInterrupted(Call call) {
  for (;;) {
    auto result = call();
    if (result >= 0 || errno != EINTR)
      return result;
  }
}

/// "600 s", "0.25 s".
std::string formatSeconds(std::chrono::nanoseconds time);
/// A negative time becomes zero.
timespec toTimespec(std::chrono::nanoseconds time);

/// Sleeps while `word` holds `value`, for at most `limit`; it may return early.
/// Unlike std::atomic::wait, it works between processes.
void futexWait(std::atomic<uint32_t> &word, uint32_t value,
               std::chrono::nanoseconds limit);
void futexWakeAll(std::atomic<uint32_t> &word);

/// The size of the largest cache that one core can use, or 0 if it is not
/// known. On AMD's processors sysconf may add up those of all dies.
uint64_t lastCacheBytes();

/// Blocks every signal in this thread while it lives.
class SignalBlock {
public:
  SignalBlock();
  SignalBlock(const SignalBlock &) = delete;
  SignalBlock &operator=(const SignalBlock &) = delete;
  ~SignalBlock();

private:
  sigset_t previous{};
};

/// The result does not own the mutex if it stayed locked until `deadline`.
std::unique_lock<std::mutex> tryLockUntil(std::mutex &mutex,
                                          Clock::time_point deadline);

} // namespace ccc

#endif // CCC_RUNTIME_BASE_SYSTEM_H
