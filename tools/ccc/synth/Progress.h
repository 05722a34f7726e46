// A search's clock and its display. Ctrl-C ends the search as its time limit
// does, and a second one ends the process. One may exist at a time.

#ifndef CCC_TOOLS_CCC_SYNTH_PROGRESS_H
#define CCC_TOOLS_CCC_SYNTH_PROGRESS_H

#include "runtime/base/System.h"

namespace ccc::synth {

class Progress {
public:
  /// Unless it is quiet, it writes to stderr.
  Progress(double limitSeconds, bool isQuiet);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  /// What is being done now. Only a terminal shows it, on its last line.
  void setTask(std::string text);
  /// A result, which gets a line of its own.
  void note(const std::string &text);
  /// While this is not empty, it is the only task shown, and notes are dropped.
  void setErrand(std::string text);

  /// Searches ask this often, which keeps the display moving.
  bool isOver();
  /// Whether `isOver` has ever said so.
  bool hasCutShort() const { return cutShort; }
  double seconds() const;
  double secondsLeft() const { return limit - seconds(); }

private:
  void redraw();
  void eraseTask() const;

  Clock::time_point start = Clock::now();
  double limit;
  bool isQuiet, isLive;
  bool cutShort = false;
  std::string task, errand;
  double drawnAt = 0;
  struct sigaction previous{};
};

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_PROGRESS_H
