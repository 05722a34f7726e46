// The slow side of a wait: deciding whether it is hopeless, and saying why.
// Nothing here changes the job; the caller breaks it with the error.

#ifndef CCC_RUNTIME_COMM_DIAGNOSIS_H
#define CCC_RUNTIME_COMM_DIAGNOSIS_H

#include "format/Program.h"
#include "runtime/base/Error.h"
#include "runtime/base/System.h"
#include "runtime/comm/CallBoard.h"
#include "runtime/engine/Execution.h"

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <span>
#include <vector>

namespace ccc {

/// A call that has started.
struct Activity {
  /// Null on a GPU, and for sends and receives.
  Execution *execution = nullptr;
  /// Null for sends and receives.
  const Program *program = nullptr;
  /// The number of this rank's last collective.
  uint64_t call = 0;
};

class Diagnosis {
public:
  Diagnosis(const Job &job, const CallBoard &board,
            std::chrono::nanoseconds timeout);

  // Any thread may call these four. They do not use the execution.
  Error explainMismatch(const Activity &activity,
                        const Mismatch &mismatch) const;
  Error explainDesertion(const Activity &activity,
                         const Obstacle &obstacle) const;
  Error explainTimeout(const Activity &activity,
                       std::span<const Obstacle> awaited) const;
  /// `wait` follows "rank 3 waits".
  Error explainTimeout(std::string_view subject, std::string_view wait,
                       std::string_view cause = {}) const;

  /// After Progress::Blocked. The caller must advance the execution between two
  /// checks: a peer is blamed for leaving only if it had left by the one
  /// before, since its last messages may have arrived after the last poll.
  /// Allocates only for an error, and in a long wait with other nodes.
  std::optional<Error> checkWait(const Activity &activity,
                                 std::chrono::nanoseconds waited);
  /// The same for sends and receives.
  std::optional<Error> checkMessages(std::span<const Obstacle> awaited,
                                     std::chrono::nanoseconds waited);
  bool isOverdue(std::chrono::nanoseconds waited) const {
    return waited > timeout.load(std::memory_order_relaxed);
  }
  void setTimeout(std::chrono::nanoseconds limit) {
    timeout.store(limit, std::memory_order_relaxed);
  }

private:
  std::string nameOf(const Activity &activity) const;
  std::string describe(const Activity &activity,
                       const Obstacle &obstacle) const;
  std::string describeLatecomers(uint64_t call) const;
  /// Empty if no rank is known to be.
  std::string describeStopped() const;
  void noteWait(const Activity &activity,
                std::chrono::nanoseconds waited) const;
  std::optional<Error> findDeserter(const Activity &activity);
  std::optional<Error> findDeadLine(const Activity &activity,
                                    std::chrono::nanoseconds waited);

  const Job &job;
  const CallBoard &board;
  /// Relaxed: other threads only quote it.
  std::atomic<std::chrono::nanoseconds> timeout;
  std::vector<Obstacle> obstacles;
  /// For sends and receives, and for collectives: the ranks that had left by
  /// the last check.
  std::array<std::vector<bool>, 2> knownToHaveLeft;
  /// When a wait last began to be for a line that is at its end.
  Clock::time_point deadLineSeen;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DIAGNOSIS_H
