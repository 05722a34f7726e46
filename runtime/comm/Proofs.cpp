#include "runtime/comm/Proofs.h"

#include "format/Limits.h"
#include "runtime/base/Backoff.h"
#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/catalog/Catalog.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace ccc {
namespace {

/// One page of shared memory for each shape.
struct Verdict {
  /// One more than the rank that claimed the proof.
  std::atomic<uint32_t> claim;
  std::atomic<uint32_t> reached;
  /// Its depth is 0 if the schedule is refuted.
  Proof proof;
  uint32_t length;
  std::array<char, 4072> refutation;
};
static_assert(sizeof(Verdict) == 4096);

RegionKey keyOf(const Candidate &candidate, const Shape &shape) {
  const Tuning &tuning = shape.tuning;
  std::string text =
      concat(candidate.bundle().checksum(), ' ',
             &candidate.schedule() - candidate.bundle().schedules().data(), ' ',
             shape.root, ' ', nameOf(tuning.protocol), ' ', tuning.slices, ' ',
             tuning.channels, ' ', shape.nodeOf.size());
  for (int64_t value : shape.parameters)
    text += concat(' ', value);
  for (const std::vector<uint32_t> &order : shape.channelOrders)
    text += concat(" order ", commaSeparated(order));
  XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {kProofRegion, hash.low64, hash.high64};
}

Proof runUnproven(const Schedule &schedule, const Shape &shape) {
  uint32_t nodes =
      shape.nodeOf.empty() ? 1 : std::ranges::max(shape.nodeOf) + 1;
  bool canBeNamed = shape.tuning.channels == 1 && shape.channelOrders.empty() &&
                    shape.parameters.empty();
  for (uint32_t rank = 0; uint32_t node : shape.nodeOf)
    canBeNamed &= node == nodeInBlocks(rank++, shape.ranks, nodes);
  log(LogLevel::Warn, schedule.program.name, " runs unproven on ",
      counted(shape.ranks, "rank"), "; `ccc check --ranks ", shape.ranks,
      " --nodes ", nodes, " --all-tunings` proves ",
      canBeNamed ? "it" : "a similar shape", " offline");
  // It takes the most that any proven shape needs.
  Proof most{.window = 0,
             .reproducible = schedule.reproducible,
             .ordered = schedule.ordered};
  for (const ProvenShape &proof : schedule.readProofs()) {
    most.depth = std::max(most.depth, proof.depth);
    most.window = std::max(most.window, proof.window);
  }
  // An older bundle has no windows. This is what two slices of a ring need.
  constexpr uint32_t kUsualWindow = 4;
  most.window = most.window ? most.window : std::max(most.depth, kUsualWindow);
  return most;
}

void reach(Verdict &verdict, const Schedule &schedule, const Shape &shape) {
  log(LogLevel::Info, "proving ", schedule.program.name, " for ",
      counted(shape.ranks, "rank"));
  tl::expected<Proof, Refutation> proof =
      tl::unexpected(Refutation{.check = Check::Limit});
  if (shape.ranks <= limits::kRanksProvenAtRunTime)
    proof = prove(schedule.program, schedule.proxy, shape);
  if (!proof && proof.error().check == Check::Limit)
    proof = runUnproven(schedule, shape);
  if (proof)
    verdict.proof = *proof;
  else
    verdict.length = proof.error().diagnostic.str().copy(
        verdict.refutation.data(), verdict.refutation.size());
  // Release: pairs with the load in `await`.
  verdict.reached.store(1, std::memory_order_release);
}

Status await(const Verdict &verdict, Job &job, const Program &program,
             uint32_t prover, std::chrono::nanoseconds timeout) {
  Backoff backoff = job.makeBackoff();
  // Acquire: pairs with the store in `reach`.
  while (!verdict.reached.load(std::memory_order_acquire)) {
    if (!backoff.pause())
      continue;
    if (job.failed())
      return tl::unexpected(job.failure());
    job.waitNotes().renew("the proof of a schedule", prover, backoff.waited());
    if (backoff.waited() > timeout)
      return tl::unexpected(
          job.fail({cccTimeout, concat("rank ", job.rank(), " timed out while ",
                                       job.describe(prover), " was proving ",
                                       program.name)}));
  }
  return {};
}

} // namespace

Result<Proof> proofFor(Job &job, const Candidate &candidate, const Shape &shape,
                       std::chrono::nanoseconds timeout) {
  const Schedule &schedule = candidate.schedule();
  // Only the network needs a window, which older bundles lack.
  if (std::optional<ProvenShape> stored = schedule.findProof(shape);
      stored && (stored->window || job.nodes() == 1))
    return Proof{stored->depth, stored->window, schedule.reproducible,
                 schedule.ordered};
  auto region = job.attach(keyOf(candidate, shape), sizeof(Verdict));
  if (!region)
    return tl::unexpected(job.fail(region.error()));
  auto &verdict = *reinterpret_cast<Verdict *>(region->data());

  uint32_t claim = 0;
  // Relaxed: it only elects the prover. `reached` orders the verdict.
  if (verdict.claim.compare_exchange_strong(claim, job.rank() + 1,
                                            std::memory_order_relaxed)) {
    reach(verdict, schedule, shape);
    for (uint32_t rank = 0; rank < job.ranks(); ++rank)
      job.doorbell(rank).ring();
  } else if (Status status =
                 await(verdict, job, schedule.program, claim - 1, timeout);
             !status) {
    return tl::unexpected(status.error());
  }
  if (verdict.proof.depth)
    return verdict.proof;
  return makeError(cccInvalidUsage, "the schedule ", schedule.program.name,
                   " is refuted: ",
                   std::string_view(verdict.refutation.data(), verdict.length));
}

std::array<bool, 2> findLending(const Program &program, const Shape &shape,
                                Protocol lentOn) {
  if (shape.ranks > limits::kRanksProvenAtRunTime)
    return {};
  Lending lending = proveLending(program, shape, lentOn);
  return {!lending.outOfPlace, !lending.inPlace};
}

} // namespace ccc
