// Follows the messages that one lane holds in its pool: those that it has sent,
// and that have not been received.

#ifndef CCC_FORMAT_PROVER_POOL_H
#define CCC_FORMAT_PROVER_POOL_H

#include "format/prover/Report.h"

#include <vector>

namespace ccc::prover {

class Pool {
public:
  /// Opens the lane's next step that sends, if the window lets it start.
  bool tryStep(uint32_t window);
  /// Adds a message to the open step. Returns a ticket to release it with.
  uint32_t hold();
  /// Whether that was the last message of its step.
  bool release(uint32_t ticket) { return --held[ticket] == 0; }

  /// Of the step that kept `tryStep` from succeeding.
  uint32_t oldestTicket() const { return oldest; }
  uint32_t messages() const;

private:
  /// For each step that sends.
  std::vector<uint32_t> held;
  /// The entries before this one are 0 for good.
  uint32_t oldest = 0;
};

/// A lane that cannot start `step` even with the largest window.
struct FullPool {
  uint32_t lane = 0;
  uint32_t step = 0;
  uint32_t messages = 0;
  /// A send that has to be received first, and where its receiver stands.
  Spot oldest;
  uint32_t receiverLane = 0;
  uint32_t receiverStep = 0;
};

Refutation explainFullPool(const Subject &subject, const FullPool &pool);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_POOL_H
