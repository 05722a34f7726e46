// Chooses block sizes that take the guards both ways.

#include "format/prover/Report.h"
#include "format/prover/Subject.h"

#include <set>

namespace ccc::prover {

uint64_t BlockSizes::between(uint32_t sender, uint32_t receiver) const {
  // The same on every machine, so that a proof can be repeated.
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  uint64_t mixed = seed;
  for (uint64_t word : {uint64_t{sender}, uint64_t{receiver}, seed}) {
    mixed = (mixed + word + 1) * kOdd;
    mixed ^= mixed >> 29;
  }
  return choices[(mixed >> 32) % choices.size()];
}

uint64_t Subject::blockBytesOf(uint32_t extent) const {
  uint32_t block = extent / parts;
  return traits.pairsDiffer() ? sizes.between(block / ranks(), block % ranks())
                              : sizes.between(block, block);
}

bool Subject::holds(uint32_t rank, const Guard &guard) const {
  uint64_t bytes = blockBytesOf(extentClass(rank, guard.chunk));
  return (bytes > guard.bytes) == guard.above;
}

/// A `forward` without a length has the greatest index instead.
static std::optional<uint64_t> limitOfForwarding(const Plan &plan) {
  return plan.forwardsUpTo == uint64_t{INT64_MAX} ? std::nullopt
                                                  : plan.forwardsUpTo;
}

bool Subject::leavesOut(uint32_t rank, const Row &row,
                        Chunk destination) const {
  if (destination.buffer != Buffer::Output || !forwards(rank, row))
    return false;
  std::optional<uint64_t> limit = limitOfForwarding(plans[rank]);
  return limit && blockBytesOf(extentClass(rank, destination)) > *limit;
}

tl::expected<std::vector<BlockSizes>, Refutation>
sizesToTry(const Subject &subject) {
  std::set<uint64_t> thresholds;
  for (const Plan &plan : subject.plans)
    for (const Guard &guard : plan.guards)
      thresholds.insert(guard.bytes);
  if (std::optional<uint64_t> limit = limitOfForwarding(subject.plans[0]))
    thresholds.insert(*limit);
  if (thresholds.empty())
    return std::vector<BlockSizes>(1);
  if (thresholds.size() > kThresholds)
    return tl::unexpected(pastLimit(subject, kThresholds, "sizes in guards"));

  // One size from each interval that the thresholds leave.
  std::vector<uint64_t> sizes(thresholds.begin(), thresholds.end());
  sizes.push_back(sizes.back() + 1);

  constexpr uint64_t kMixes = 8;
  std::vector<BlockSizes> cases;
  cases.reserve(sizes.size() + kMixes);
  for (uint64_t size : sizes)
    cases.push_back({{size}});
  if (subject.traits.uneven)
    for (uint64_t seed = 1; seed <= kMixes; ++seed)
      cases.push_back({sizes, seed});
  return cases;
}

} // namespace ccc::prover
