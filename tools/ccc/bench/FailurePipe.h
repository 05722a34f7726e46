// Carries failures from the ranks to the process that started them, which
// prints one, however many ranks met it.

#ifndef CCC_TOOLS_CCC_BENCH_FAILUREPIPE_H
#define CCC_TOOLS_CCC_BENCH_FAILUREPIPE_H

#include "tools/ccc/Command.h"

#include <array>
#include <optional>
#include <string>

namespace ccc::bench {

struct Failure {
  ExitStatus status = kExitFailure;
  std::string message;
  /// All ranks meet it at the same point, so none is left waiting.
  bool shared = false;
};

class FailurePipe {
public:
  FailurePipe();
  ~FailurePipe();
  FailurePipe(const FailurePipe &) = delete;
  FailurePipe &operator=(const FailurePipe &) = delete;

  /// The descriptor that ranks inherit. Negative, with errno set, if the pipe
  /// could not be made.
  int writeEnd() const { return ends[1]; }
  /// The earliest failure, which is the likeliest cause of any others.
  std::optional<Failure> first() const;

  /// Never blocks. A message is cut at about 4,000 bytes.
  static void send(int writeEnd, const Failure &failure);

private:
  std::array<int, 2> ends = {-1, -1};
};

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_FAILUREPIPE_H
