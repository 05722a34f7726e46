#include "tools/ccc/synth/Progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

namespace ccc::synth {
namespace {

constexpr double kSecondsBetweenDrawings = 0.1;

volatile std::sig_atomic_t isInterrupted = 0;

} // namespace

Progress::Progress(double limitSeconds, bool isQuiet)
    : limit(limitSeconds), isQuiet(isQuiet),
      isLive(!isQuiet && isatty(STDERR_FILENO) != 0) {
  isInterrupted = 0;
  struct sigaction action{};
  action.sa_handler = [](int) { isInterrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &previous);
}

Progress::~Progress() {
  sigaction(SIGINT, &previous, nullptr);
  eraseTask();
}

double Progress::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Progress::setTask(std::string text) {
  task = std::move(text);
  redraw();
}

void Progress::setErrand(std::string text) {
  errand = std::move(text);
  redraw();
}

void Progress::note(const std::string &text) {
  if (isQuiet || !errand.empty())
    return;
  eraseTask();
  std::fprintf(stderr, "%6.1f s  %s\n", seconds(), text.c_str());
}

bool Progress::isOver() {
  redraw();
  return cutShort |= isInterrupted != 0 || secondsLeft() <= 0;
}

void Progress::redraw() {
  if (!isLive || seconds() < drawnAt + kSecondsBetweenDrawings)
    return;
  drawnAt = seconds();
  // A line that wraps could not be erased.
  constexpr int kUsualColumns = 80, kMargin = 24;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  int columns = size.ws_col > kMargin ? size.ws_col : kUsualColumns;
  std::fprintf(stderr, "\r%6.1f s  %.*s (%.0f s left)\033[K", drawnAt,
               columns - kMargin, (errand.empty() ? task : errand).c_str(),
               std::max(secondsLeft(), 0.0));
}

void Progress::eraseTask() const {
  if (isLive)
    std::fputs("\r\033[K", stderr);
}

} // namespace ccc::synth
