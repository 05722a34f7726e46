#include "format/prover/Pool.h"

#include "format/Limits.h"

#include <numeric>

namespace ccc::prover {

bool Pool::tryStep(uint32_t window) {
  while (oldest < held.size() && held[oldest] == 0)
    ++oldest;
  if (held.size() - oldest >= window)
    return false;
  held.push_back(0);
  return true;
}

uint32_t Pool::hold() {
  ++held.back();
  return sizeOf(held) - 1;
}

uint32_t Pool::messages() const {
  return std::accumulate(held.begin(), held.end(), 0U);
}

Refutation explainFullPool(const Subject &subject, const FullPool &pool) {
  uint32_t rank = pool.oldest.rank;
  const Plan &plan = subject.plans[rank];
  const Lane &lane = plan.lanes[pool.lane];
  uint32_t peer = plan.links[plan.operands[pool.oldest.operand].link].peer;
  const Lane &receiver = subject.plans[peer].lanes[pool.receiverLane];

  Report report(subject, Check::Pool, rank);
  report.error(lane.steps[pool.step].site,
               concat("lane ", lane.name, " of rank ", rank, " holds ",
                      counted(pool.messages, "message"),
                      " in its pool, and must send more in step ", pool.step,
                      " before they can be received"));
  report.note(concat("expected a lane to be at most ", limits::kWindow,
                     " sending steps ahead of its receivers; receive between "
                     "the sends, or put more sends in each step"));
  report.noteDeed(pool.oldest, "sends the oldest");
  report.note(
      receiver.steps[pool.receiverStep].site,
      concat("rank ", peer, ", which is to receive it, waits here, in ",
             report.nameOfStep(peer, pool.receiverLane, pool.receiverStep)));
  return report.finish();
}

} // namespace ccc::prover
