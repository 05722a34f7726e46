// Without races, every write to a chunk comes before the row that lends it, or
// after it and in a fixed order. So it is enough that the first write after a
// loan follows the receiving row.

#include "format/prover/Loans.h"

#include "format/prover/HappensBefore.h"
#include "format/prover/Report.h"

#include <algorithm>
#include <unordered_map>

namespace ccc::prover {
namespace {

struct Loan {
  Spot lender, reader;
  Chunk chunk;
};

/// The first write to a lent chunk.
struct Overwrite {
  Loan loan;
  Spot writer;
  Chunk chunk;
};

/// Follows one rank's rows in the order that they ran.
class LenderWalk {
public:
  LenderWalk(const Subject &subject, Placement placement, uint32_t rank,
             std::vector<Overwrite> &overwrites)
      : subject(subject), plan(subject.plans[rank]),
        inPlace(placement == Placement::InPlace), rank(rank),
        overwrites(overwrites) {}

  void write(const Event &event);
  void lend(const Loan &loan, uint32_t slice) {
    if (uint32_t output = outputOf(loan.chunk); output != kNone)
      open[cellOf(output, slice)].push_back(&loan);
  }

private:
  /// The output chunk that `chunk` is, or kNone.
  uint32_t outputOf(Chunk chunk) const {
    if (chunk.buffer == Buffer::Input && inPlace)
      return subject.aliasOf(rank, chunk.index);
    return chunk.buffer == Buffer::Output ? chunk.index : kNone;
  }
  size_t cellOf(uint32_t output, uint32_t slice) const {
    return size_t{output} * subject.slices + slice;
  }
  bool copiesOntoItself(const Row &row, uint32_t position, Chunk chunk) const {
    return inPlace && row.sources.count == 1 && !row.final &&
           !plan.operands[row.sources.first].isLink() &&
           outputOf(plan.chunkAt(plan.operands[row.sources.first].runs,
                                 position)) == chunk.index;
  }

  const Subject &subject;
  const Plan &plan;
  bool inPlace;
  uint32_t rank;
  std::vector<Overwrite> &overwrites;
  /// By cell, the loans since its last write.
  std::unordered_map<size_t, std::vector<const Loan *>> open;
};

} // namespace

void LenderWalk::write(const Event &event) {
  const Row &row = plan.rows[event.row];
  if (open.empty() || !subject.runs(rank, row))
    return;
  for (uint32_t operand = row.destinations.first;
       operand < row.destinations.end(); ++operand) {
    uint32_t next = 0;
    plan.forEachChunk(plan.operands[operand].runs, [&](Chunk chunk) {
      uint32_t position = next++;
      if (chunk.buffer != Buffer::Output)
        return;
      auto loans = open.find(cellOf(chunk.index, event.slice));
      if (loans == open.end() || copiesOntoItself(row, position, chunk))
        return;
      for (const Loan *loan : loans->second)
        overwrites.push_back({*loan, {rank, event.row, operand}, chunk});
      open.erase(loans);
    });
  }
}

/// By lending rank, each in the order that its rows ran.
static std::vector<std::vector<Loan>> listLoans(const Subject &subject,
                                                const Order &order) {
  std::vector<std::vector<Loan>> loans(subject.ranks());
  for (const Event &event : order.events) {
    const Plan &plan = subject.plans[event.rank];
    const Row &row = plan.rows[event.row];
    if (!subject.runs(event.rank, row))
      continue;
    uint32_t message = event.firstSender;
    for (uint32_t i = row.sources.first; i < row.sources.end(); ++i) {
      if (!plan.operands[i].isLink())
        continue;
      const Event &sender = order.events[order.senders[message++]];
      if (plan.links[plan.operands[i].link].protocol != Protocol::Direct)
        continue;
      const Plan &theirs = subject.plans[sender.rank];
      if (auto chunk = theirs.lentChunk(theirs.rows[sender.row]))
        loans[sender.rank].push_back(
            {{sender.rank, sender.row}, {event.rank, event.row, i}, *chunk});
    }
  }
  for (std::vector<Loan> &ofRank : loans)
    std::ranges::sort(ofRank, {}, [&](const Loan &loan) {
      return order.eventOf(subject, loan.lender.rank, loan.lender.row);
    });
  return loans;
}

static std::vector<Overwrite> listOverwrites(const Subject &subject,
                                             const Order &order,
                                             Placement placement) {
  std::vector<Overwrite> overwrites;
  for (uint32_t rank = 0;
       const std::vector<Loan> &loans : listLoans(subject, order)) {
    LenderWalk walk(subject, placement, rank, overwrites);
    auto loan = loans.begin();
    for (uint32_t row : order.rowsOf(subject, rank)) {
      const Event &event = order.events[order.eventOf(subject, rank, row)];
      walk.write(event);
      for (; loan != loans.end() && loan->lender.row == row; ++loan)
        walk.lend(*loan, event.slice);
    }
    ++rank;
  }
  return overwrites;
}

/// The send of a lending row that goes to the reader.
static Spot sendOf(const Subject &subject, const Loan &loan) {
  const Plan &plan = subject.plans[loan.lender.rank];
  Range destinations = plan.rows[loan.lender.row].destinations;
  for (uint32_t i = destinations.first; i < destinations.end(); ++i)
    if (plan.operands[i].isLink() &&
        plan.links[plan.operands[i].link].peer == loan.reader.rank)
      return {loan.lender.rank, loan.lender.row, i};
  return loan.lender;
}

static Refutation explain(const Subject &subject, Placement placement,
                          const Overwrite &overwrite) {
  const auto &[loan, writer, written] = overwrite;
  const Plan &plan = subject.plans[writer.rank];
  std::string lent = plan.nameOf(loan.chunk);
  return Report(subject, Check::Race, writer.rank, placement)
      .error(writer, concat("rank ", writer.rank, " may overwrite ", lent,
                            " while it is lent to rank ", loan.reader.rank))
      .note("expected the write to follow the row that reads the chunk; no "
            "message from that row or a later one orders them")
      .noteDeed(sendOf(subject, loan), concat("lends ", lent))
      .noteDeed(loan.reader, "reads it")
      .noteDeed(writer, concat("writes ", plan.nameOf(written)))
      .finish();
}

Finding findOverwrittenLoan(const Subject &subject, const Order &order,
                            Placement placement) {
  std::vector<Overwrite> overwrites = listOverwrites(subject, order, placement);
  std::vector<Precedence> needed;
  needed.reserve(overwrites.size());
  for (const auto &[loan, writer, chunk] : overwrites)
    needed.push_back({order.eventOf(subject, loan.reader.rank, loan.reader.row),
                      order.eventOf(subject, writer.rank, writer.row)});
  return Arbiter(subject, order).settle(needed, [&](size_t index) {
    return explain(subject, placement, overwrites[index]);
  });
}

} // namespace ccc::prover
