// The `direct` protocol within a node: what a plan's rows have lent to peers,
// and what they borrow.
//
// It runs on `simple` links, where each message says whether it is lent. So a
// sender decides alone, and a call may mix any kinds of memory.

#ifndef CCC_RUNTIME_ENGINE_LOCALLOANS_H
#define CCC_RUNTIME_ENGINE_LOCALLOANS_H

#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/Outcome.h"
#include "runtime/transport/Message.h"

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace ccc {

class LocalLoans {
public:
  /// A shorter message is copied sooner than its reader could acknowledge it.
  static constexpr uint64_t kShortestLoan = 16384;

  explicit LocalLoans(const BoundPlan &plan) : plan(plan) {}
  /// The position of the operand that is the row's Plan::lentChunk, or kNone.
  uint32_t findLendable(const BoundRow &row) const;
  /// Call it whenever the plan has changed.
  void prepare(LinkTable &table);

  /// At the start of every run. It borrows, but lends only once it is allowed.
  void start() { mayLend = hasBeenUsed = false; }
  void allow() { mayLend = true; }
  bool isAllowed() const { return mayLend; }
  /// Whether this run has lent or borrowed.
  bool wasUsed() const { return hasBeenUsed; }

  /// Nothing if these bytes are to be copied.
  std::optional<Loan> offer(std::span<const std::byte> chunk) const;
  /// Sends the loan on the link of one of the plan's operands.
  void lend(const LinkOperand &operand, const MessageHeader &header,
            const Loan &loan);
  /// The number of that operand's last loan, or 0 if it has been collected.
  uint64_t lastUnread(uint32_t operand) const { return lastLent[operand]; }
  bool areReturned() const { return open.empty(); }
  /// Takes note of acknowledgements. Returns whether there were any.
  bool collect();
  /// Adds the readers that have not acknowledged.
  void addObstacles(std::vector<Obstacle> &out) const;

  /// Where the lent message of this operand lies. Null if the job is broken.
  const std::byte *borrow(const LinkOperand &operand, uint64_t bytes);
  /// Whether what has been read since `borrow` was still lent.
  bool wereHonoured() const;

private:
  const BoundPlan &plan;
  LinkTable *links = nullptr;
  bool mayLend = false;
  bool hasBeenUsed = false;
  /// Parallel to BoundPlan::linkOperands: the number of its last lent message
  /// if that is not known to have been read, or else 0.
  std::vector<uint64_t> lastLent;
  /// The operands for which that is not 0.
  std::vector<uint32_t> open;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_LOCALLOANS_H
