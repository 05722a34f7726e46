// A conversation with a launcher over a stream socket. Every step ends by one
// deadline, whether or not the socket blocks, and none raises SIGPIPE.

#ifndef CCC_RUNTIME_LAUNCH_WIRE_H
#define CCC_RUNTIME_LAUNCH_WIRE_H

#include "runtime/base/System.h"

#include <string>
#include <string_view>

namespace ccc {

struct Wire {
  Status send(std::string_view bytes) const;
  Result<std::string> receive(size_t bytes) const;
  /// Without its newline. It takes nothing that comes after that.
  Result<std::string> receiveLine() const;
  /// `events` is as for poll.
  Status await(short events) const;

  /// Not owned.
  int descriptor = -1;
  Clock::time_point deadline;
};

/// Sleeps between attempts, for longer each time.
class Retry {
public:
  explicit Retry(Clock::time_point deadline) : deadline(deadline) {}
  /// Returns whether there is still time after it.
  bool pause();

private:
  Clock::time_point deadline;
  std::chrono::milliseconds next{1};
};

} // namespace ccc

#endif // CCC_RUNTIME_LAUNCH_WIRE_H
