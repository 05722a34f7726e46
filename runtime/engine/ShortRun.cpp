#include "runtime/engine/ShortRun.h"

#include "runtime/base/Backoff.h"
#include "runtime/engine/FloatMode.h"
#include "runtime/engine/Moves.h"
#include "runtime/transport/SharedLink.h"

#include <algorithm>
#include <utility>

namespace ccc {

/// In place of an operand count that is not known at compile time.
constexpr int kAnyCount = -1;

template <int Receives, int Sends, int Locals>
Outcome ShortRun::tryRow(const ShortRun &self, const Row &row,
                         const Bases &bases, MessageHeader header) {
  const uint32_t receives = Receives == kAnyCount ? row.receives : Receives;
  const uint32_t ends = receives + (Sends == kAnyCount ? row.sends : Sends);
  const uint32_t localCount = Locals == kAnyCount ? row.localCount : Locals;
  const Link *links = row.links;
  const uint64_t bytes = row.bytes;

  // Every source is polled, so that their cache misses overlap.
  bool ready = true;
  for (uint32_t i = 0; i < receives; ++i) {
    const MessageHeader *sent = links[i].link->peek(0);
    ready &= (!row.isStaged || links[i].link->isWhole(0, bytes)) && sent;
    if (sent && *sent != header) [[unlikely]]
      return Outcome::Mismatch;
  }
  for (uint32_t i = receives; ready && i < ends; ++i)
    ready = links[i].link->hasRoom(0);
  if (!ready)
    return Outcome::NotReady;

  std::array<std::byte *, kMostOperands> addresses;
  std::byte **destinations = &addresses[row.sourceCount];
  if (row.isStaged)
    *destinations = self.runner.stagingFor(ends - 1);
  for (const Local &local : std::span(row.locals, localCount))
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    addresses[local.position] = reinterpret_cast<std::byte *>(
        bases[static_cast<size_t>(local.buffer)] + local.offset);
  for (uint32_t i = 0; i < receives; ++i) {
    std::byte *&address = addresses[links[i].position];
    if (row.isStaged) {
      address = row.copies ? *destinations : self.runner.stagingFor(i);
      links[i].link->unpack(0, address, bytes);
    } else {
      address = links[i].link->fetch(0, bytes);
    }
  }
  for (uint32_t i = receives; !row.isStaged && i < ends; ++i)
    addresses[links[i].position] = links[i].link->outgoing(0, bytes);

  bool isThere =
      row.copies && row.destinationCount != 0 && *destinations == addresses[0];
  if (uint32_t count = row.destinationCount - isThere; count != 0) {
    announce({addresses.data(), row.sourceCount},
             {destinations + isThere, count}, bytes);
    row.movers[isThere](addresses.data(), row.sourceCount,
                        destinations + isThere, count, bytes, self.divisor);
  }

  for (uint32_t i = receives; i < ends; ++i)
    links[i].link->publish(header, row.copies ? addresses[0] : *destinations,
                           bytes);
  for (uint32_t i = 0; i < receives; ++i)
    links[i].link->release(bytes);
  return Outcome::Ran;
}

bool ShortRun::isPlain(const BoundRow &row) const {
  auto operands = row.links.of(plan.linkOperands);
  return row.shape.count == 1 && row.guard == kNone && row.transfer == kNone &&
         row.sourceCount + row.destinationCount < kMostOperands &&
         std::ranges::all_of(
             operands,
             [&](const LinkOperand &each) {
               return each.ahead == 0 && each.link->end().protocol ==
                                             operands[0].link->end().protocol;
             });
}

void ShortRun::prepare(uint32_t ranks, uint32_t spins) {
  divisor = ranks;
  spinLimit = spins;
  auto isSmall = [](const Step &step) {
    return step.waits.count == 0 && step.rows.count <= kMostInStep;
  };
  if (plan.lanes.size() != 1 || plan.pool || plan.isNarrowed ||
      !std::ranges::all_of(plan.steps, isSmall) ||
      !std::ranges::all_of(plan.rows,
                           [&](const BoundRow &row) { return isPlain(row); }))
    return;
  rows.resize(plan.rows.size());
  links.resize(plan.linkOperands.size());
  locals.resize(plan.localOperands.size());
  for (const Step &step : plan.steps)
    for (uint32_t index = step.rows.first; index < step.rows.end(); ++index) {
      const BoundRow &bound = plan.rows[index];
      Row &row = rows[index] = {.links = links.data() + bound.links.first,
                                .locals = locals.data() + bound.locals.first,
                                .receives = bound.receives,
                                .sends = bound.links.count - bound.receives,
                                .localCount = bound.locals.count,
                                .sourceCount = bound.sourceCount,
                                .copies = onlyCopies(bound)};
      for (uint32_t earlier : bound.after.of(plan.after))
        row.after |= 1U << (earlier - step.rows.first);
      row.function = tryRow<kAnyCount, kAnyCount, kAnyCount>;
      forEachCommonRow([&]<uint32_t Receives, uint32_t Sends, uint32_t Locals> {
        if (row.receives == Receives && row.sends == Sends &&
            row.localCount == Locals)
          row.function = tryRow<Receives, Sends, Locals>;
      });
    }
  Range first = plan.steps.front().rows;
  while (first.first == 0 && openingRows < first.count &&
         rows[openingRows].copies && rows[openingRows].receives == 0 &&
         rows[openingRows].after >> openingRows == 0)
    ++openingRows;
}

bool ShortRun::suits(uint64_t blockBytes) const {
  Geometry geometry(plan.grid, blockBytes);
  return !rows.empty() && geometry.tileCount() == 1 &&
         geometry.sliceBytes() < LocalLoans::kShortestLoan;
}

void ShortRun::fit(Row &row, const BoundRow &bound, uint32_t slice,
                   const Geometry &geometry, const MoverSet &movers) {
  Window window = geometry.window(plan.places[bound.shape.first].part,
                                  plan.lanes[0].share, slice);
  auto operands = bound.links.of(plan.linkOperands);
  row.bytes = window.bytes;
  row.isStaged = !operands.empty() && operands[0].link->stages(row.bytes);

  // Local destinations come first, in their order.
  uint32_t end = row.sourceCount;
  for (Local *local = row.locals;
       const LocalOperand &operand : bound.locals.of(plan.localOperands)) {
    const Place &place = plan.places[operand.places];
    *local++ = {place.buffer == Buffer::Scratch
                    ? plan.grid.scratchOffset(place.block, slice)
                    : place.block * geometry.blockBytes() + window.offset,
                place.buffer,
                operand.position < row.sourceCount ? operand.position : end++};
  }
  for (uint32_t i = 0; i < operands.size(); ++i)
    row.links[i] = {operands[i].link, i < row.receives ? operands[i].position
                                      : row.isStaged   ? kNone
                                                       : end++};
  // A result that is only sent goes to a staging buffer.
  if (row.isStaged && !row.copies && end == row.sourceCount)
    ++end;
  row.destinationCount = row.bytes == 0 ? 0 : end - row.sourceCount;
  for (uint32_t skipped = 0; skipped < row.movers.size(); ++skipped)
    row.movers[skipped] = (movers.*moversFor(bound))[static_cast<size_t>(
        shapeFor(bound, row.destinationCount - skipped))];
}

[[gnu::noinline]] void ShortRun::fit(uint64_t blockBytes,
                                     const MoverSet &movers) {
  Geometry geometry(plan.grid, blockBytes);
  for (const Step &step : plan.steps)
    for (uint32_t row = step.rows.first; row < step.rows.end(); ++row)
      fit(rows[row], plan.rows[row], step.slice, geometry, movers);
  fittedBytes = blockBytes;
  fittedMovers = &movers;
}

[[gnu::always_inline]] inline bool ShortRun::runStep(uint32_t index,
                                                     const Bases &bases,
                                                     MessageHeader header,
                                                     uint32_t done) {
  Range range = plan.steps[index].rows;
  const Row *first = rows.data() + range.first;
  const auto all = static_cast<uint32_t>((uint64_t{1} << range.count) - 1);
  for (uint32_t spins = 0;; ++spins, Backoff::relax()) {
    for (uint32_t i = 0; i < range.count; ++i) {
      if ((done >> i & 1) != 0 || (first[i].after & ~done) != 0)
        continue;
      Outcome outcome = first[i].function(*this, first[i], bases, header);
      if (outcome == Outcome::Ran) {
        done |= 1U << i;
      } else if (outcome == Outcome::Mismatch) [[unlikely]] {
        spins = spinLimit;
      }
    }
    if (done == all)
      return true;
    if (spins >= spinLimit) [[unlikely]] {
      lastStop = {index, done};
      return false;
    }
  }
}

bool ShortRun::runRest(const Bases &bases, MessageHeader header,
                       uint32_t done) {
  DefaultFloatMode mode;
  for (uint32_t step = 0; step < plan.lanes[0].steps.count; ++step)
    if (!runStep(step, bases, header, std::exchange(done, 0)))
      return false;
  for (const Row &row : rows)
    for (const Link &send : std::span(row.links + row.receives, row.sends))
      send.link->claimNextSlot(row.bytes);
  return true;
}

} // namespace ccc
