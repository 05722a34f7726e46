#include "runtime/base/System.h"

#include <cpuid.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <system_error>
#include <thread>

namespace ccc {

std::string describeErrno(int number) {
  std::string text = std::generic_category().message(number);
  if (number == EMFILE)
    text += " (see ulimit -n)";
  return text;
}

std::string formatSeconds(std::chrono::nanoseconds time) {
  constexpr int kDigits = 4;
  std::array<char, 32> text{};
  char *end = std::to_chars(text.data(), text.data() + text.size(),
                            std::chrono::duration<double>(time).count(),
                            std::chars_format::general, kDigits)
                  .ptr;
  return std::string(text.data(), end) + " s";
}

timespec toTimespec(std::chrono::nanoseconds time) {
  int64_t count = std::max<int64_t>(time.count(), 0);
  return {count / std::nano::den, count % std::nano::den};
}

uint64_t lastCacheBytes() {
  constexpr uint32_t kIntelLeaf = 4, kAmdLeaf = 0x8000001d, kMostCaches = 8;
  uint64_t largest = 0;
  for (uint32_t leaf : {kIntelLeaf, kAmdLeaf})
    for (uint32_t index = 0; index < kMostCaches; ++index) {
      uint32_t kind = 0, shape = 0, sets = 0, unused = 0;
      if (!__get_cpuid_count(leaf, index, &kind, &shape, &sets, &unused) ||
          (kind & 0x1f) == 0)
        break;
      uint64_t ways = (shape >> 22) + 1, partitions = (shape >> 12 & 0x3ff) + 1,
               line = (shape & 0xfff) + 1;
      largest = std::max(largest, ways * partitions * line * (sets + 1));
    }
  return largest;
}

void futexWait(std::atomic<uint32_t> &word, uint32_t value,
               std::chrono::nanoseconds limit) {
  timespec relative = toTimespec(limit);
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &relative, nullptr, 0);
}

void futexWakeAll(std::atomic<uint32_t> &word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

SignalBlock::SignalBlock() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
}

SignalBlock::~SignalBlock() {
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

std::unique_lock<std::mutex> tryLockUntil(std::mutex &mutex,
                                          Clock::time_point deadline) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock() && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  return lock;
}

} // namespace ccc
