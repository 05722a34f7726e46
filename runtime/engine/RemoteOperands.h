// The operands of a plan's rows that are links to other nodes, and the messages
// that those rows have left on their way.

#ifndef CCC_RUNTIME_ENGINE_REMOTEOPERANDS_H
#define CCC_RUNTIME_ENGINE_REMOTEOPERANDS_H

#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Outcome.h"
#include "runtime/network/Transport.h"

#include <cstddef>
#include <span>
#include <vector>

namespace ccc {

class RemoteOperands {
public:
  /// What every message of one run of a row is.
  struct Message {
    MessageHeader header;
    uint32_t bytes = 0;
  };

  explicit RemoteOperands(const BoundPlan &plan) : plan(plan) {}
  /// Call it whenever the plan has gained rows. Its `sendLimits` must not
  /// change.
  void prepare();

  // The stages of a row, in order. Only the last two cannot be repeated.

  /// Accepts the messages that have been announced, and says whether all are
  /// whole. The one message of a row that only stores it may go straight to
  /// `landing`. It lowers the offer of `own` to theirs.
  Outcome receive(const BoundRow &row, const Message &message,
                  std::byte *landing, Stamp &own, Mismatch &mismatch);
  /// Whether the row may write this memory, which earlier rows may have lent.
  bool recall(std::span<const std::byte> memory);
  bool canSend(const BoundRow &row, const Message &message) const;
  /// Sets the addresses of its operands, but for those that it lends to.
  void open(const BoundRow &row, const Message &message, std::byte **addresses);
  /// `result` is the address of the row's `lent` operand.
  void close(const BoundRow &row, const Message &message, std::byte *result);

  /// Drives the messages that are on their way. Returns whether any got on.
  bool advance();
  uint32_t unsent(uint32_t account) const { return waiting[account]; }
  bool isIdle() const { return inTransit.empty(); }
  /// Adds what the row's receives wait for.
  void addObstacles(const BoundRow &row, std::vector<Obstacle> &out) const;
  /// Adds the sends that have not been taken.
  void addUnsent(std::vector<Obstacle> &out) const;
  /// After a failure: nothing touches the call's memory any more.
  void abandon();

private:
  std::span<const RemoteOperand> receivesOf(const BoundRow &row) const {
    return row.remotes.of(plan.remoteOperands).first(row.remoteReceives);
  }
  std::span<const RemoteOperand> sendsOf(const BoundRow &row) const {
    return row.remotes.of(plan.remoteOperands).subspan(row.remoteReceives);
  }
  void watch(net::NetLink &link);

  const BoundPlan &plan;
  /// Parallel to BoundPlan::sendLimits: the messages that are not sent yet.
  std::vector<uint32_t> waiting;
  /// The links that have something on their way.
  std::vector<net::NetLink *> inTransit;
  /// Those that the open row sends from.
  std::vector<net::Payload> buffers;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_REMOTEOPERANDS_H
