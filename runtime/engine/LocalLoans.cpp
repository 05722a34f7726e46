#include "runtime/engine/LocalLoans.h"

#include "runtime/engine/Moves.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <atomic>

namespace ccc {

uint32_t LocalLoans::findLendable(const BoundRow &row) const {
  auto sends = row.links.of(plan.linkOperands).subspan(row.receives);
  if (row.shape.count != 1 || sends.empty() ||
      std::ranges::any_of(sends, [](const LinkOperand &send) {
        return send.link->end().protocol != Protocol::Simple;
      }))
    return kNone;
  if (onlyCopies(row) && row.locals.count > 0) {
    const LocalOperand &first = plan.localOperands[row.locals.first];
    if (first.position == 0 &&
        plan.places[first.places].buffer != Buffer::Scratch)
      return 0;
  }
  // A result's reader takes its lines from this rank's cache, and the next call
  // must take them back. That costs more than one copy.
  return row.writesOutput && sends.size() > 1 ? row.sourceCount : kNone;
}

void LocalLoans::prepare(LinkTable &table) {
  links = &table;
  lastLent.resize(plan.linkOperands.size());
  open.reserve(plan.linkOperands.size());
}

std::optional<Loan> LocalLoans::offer(std::span<const std::byte> chunk) const {
  if (chunk.size() < kShortestLoan)
    return std::nullopt;
  return links->sharedBuffers().loanOf(chunk);
}

void LocalLoans::lend(const LinkOperand &operand, const MessageHeader &header,
                      const Loan &loan) {
  auto index = static_cast<uint32_t>(&operand - plan.linkOperands.data());
  if (lastLent[index] == 0)
    open.push_back(index);
  lastLent[index] = operand.link->lend(header, loan);
  hasBeenUsed = true;
}

bool LocalLoans::collect() {
  return std::erase_if(open, [&](uint32_t index) {
           if (plan.linkOperands[index].link->hasDrained(lastLent[index]))
             lastLent[index] = 0;
           return lastLent[index] == 0;
         }) != 0;
}

void LocalLoans::addObstacles(std::vector<Obstacle> &out) const {
  for (uint32_t index : open)
    if (const LinkOperand &operand = plan.linkOperands[index];
        !operand.link->hasDrained(lastLent[index]))
      out.push_back({operand.link->end().peer, Direction::Send, operand.site});
}

const std::byte *LocalLoans::borrow(const LinkOperand &operand,
                                    uint64_t bytes) {
  Job &job = links->membership();
  if (job.failed())
    return nullptr;
  hasBeenUsed = true;
  uint32_t owner = operand.link->end().peer;
  const std::byte *view = links->sharedBuffers().find(
      owner, operand.link->loanAt(operand.ahead), bytes);
  if (!view)
    job.fail({cccInvalidUsage,
              concat(job.describe(owner), " deregistered a buffer that an "
                                          "unfinished call was sending from")});
  return view;
}

bool LocalLoans::wereHonoured() const {
  // A lender's call ends before its loans only by breaking the job, which comes
  // before any write to the buffer. So, as in a sequence lock, a reader that
  // has seen such a write sees the failure. The fence keeps its reads of the
  // buffer before that of the flag, and pairs with the exchange in Board::fail.
  std::atomic_thread_fence(std::memory_order_acquire);
  return !links->membership().failed();
}

} // namespace ccc
