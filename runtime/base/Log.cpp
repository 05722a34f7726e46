#include "runtime/base/Log.h"

#include "runtime/base/System.h"

#include <unistd.h>

#include <atomic>

namespace ccc {

// Relaxed throughout: the level guards no other data.
static std::atomic<LogLevel> currentLevel{LogLevel::Warn};

void setLogLevel(LogLevel level) {
  currentLevel.store(level, std::memory_order_relaxed);
}

bool isLogged(LogLevel level) {
  return level != LogLevel::Off &&
         level <= currentLevel.load(std::memory_order_relaxed);
}

void writeLogLine(std::string_view text) {
  std::string line = concat("ccc: ", text, '\n');
  SignalBlock block;
  if (write(STDERR_FILENO, line.data(), line.size()) >= 0 || errno != EPIPE)
    return;
  // Nobody reads stderr any more. That must not kill the host.
  sigset_t brokenPipe;
  sigemptyset(&brokenPipe);
  sigaddset(&brokenPipe, SIGPIPE);
  timespec noWait{};
  sigtimedwait(&brokenPipe, nullptr, &noWait);
}

} // namespace ccc
