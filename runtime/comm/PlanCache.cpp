#include "runtime/comm/PlanCache.h"

#include "format/Forwarding.h"
#include "format/planner/Planner.h"
#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/Proofs.h"
#include "runtime/engine/Tuning.h"
#include "runtime/network/Network.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>

namespace ccc {

void Selection::announce(uint32_t rank, std::string_view code) const {
  log(rank == 0 ? LogLevel::Info : LogLevel::Debug, "rank ", rank, " runs ",
      candidate->program().name, " with protocol ", protocolName, ", ",
      counted(tuning.slices, "slice"), ", ",
      counted(tuning.channels, "channel"), " and ", code);
}

std::array<bool, 2> ReadyPlan::mayLend() const {
  if (!lending)
    lending = findLending(candidate->program(),
                          candidate->shapeFor(root, tuning), Protocol::Simple);
  return *lending;
}

PlanCache::PlanCache(Catalog catalog, Settings settings, Job &job,
                     LinkTable &links)
    : catalog(std::move(catalog)), given(std::move(settings)), job(job),
      links(links) {
  if (job.nodes() > 1)
    this->catalog.placeOn(job.nodeOf());
}

Result<const Candidate *> PlanCache::select(const Signature &signature) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  // An uneven collective's signature has a count of 0.
  uint64_t bytes =
      signature.blockBytes() * std::max(blockCount(traits.input, job.ranks()),
                                        blockCount(traits.output, job.ranks()));
  return catalog.select(signature.collective, signature.root, bytes);
}

Result<const ReadyPlan *> PlanCache::find(const Signature &signature) {
  return select(signature).and_then([&](const Candidate *candidate) {
    return find(*candidate, signature.root, tune(*candidate, signature));
  });
}

Result<const ReadyPlan *> PlanCache::findLike(const ReadyPlan &model,
                                              const Signature &signature) {
  Result<const Candidate *> usual = select(signature);
  if (model.isReproducible && usual && (*usual)->schedule().reproducible)
    if (auto plan = find(signature); plan && (*plan)->isReproducible)
      return plan;
  // Each channel has its own order of ranks.
  Tuning tuning = tune(*model.candidate, signature);
  tuning.channels = model.tuning.channels;
  return find(*model.candidate, signature.root, tuning);
}

Result<const ReadyPlan *> PlanCache::find(const Candidate &candidate,
                                          uint32_t root, const Tuning &tuning) {
  std::tuple key(&candidate, root, tuning);
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;
  Result<ReadyPlan> plan = bind(candidate, candidate.shapeFor(root, tuning));
  if (!plan)
    return tl::unexpected(plan.error());
  return &plans.emplace(key, std::move(*plan)).first->second;
}

Tuning PlanCache::tune(const Candidate &candidate, const Signature &signature) {
  Cut cut = cutOf(candidate, signature.root);
  Wiring wiring{links.areAllRemote(),
                links.network() ? links.network()->choice().rails : 1,
                links.ranks()};
  Tuning tuning = tuningFor(signature.collective, cut.parts, cut.width,
                            signature.blockBytes(), wiring);
  // The lengths would travel once for each slice.
  if (cut.forwards)
    tuning.slices = 1;
  // The other protocols are for GPUs.
  if (given.protocol == Protocol::Simple || given.protocol == Protocol::LL)
    tuning.protocol = *given.protocol;
  return {tuning.protocol, given.slices.value_or(tuning.slices),
          given.channels.value_or(tuning.channels)};
}

PlanCache::Cut PlanCache::cutOf(const Candidate &candidate, uint32_t root) {
  std::pair key(&candidate, root);
  if (auto found = cuts.find(key); found != cuts.end())
    return found->second;
  // Every rank asks rank 0's plan, so they agree even about a wrong schedule.
  // The proof that follows reports a plan that fails.
  auto plan = makePlan(candidate.program(), candidate.shapeFor(root), 0, 0);
  return cuts[key] = plan ? Cut{plan->parts, plan->width,
                                plan->forwardsUpTo.has_value()}
                          : Cut{};
}

Result<ProvenPlans> PlanCache::prove(const Candidate &candidate,
                                     const Shape &shape) {
  Result<Proof> proof = proofFor(job, candidate, shape, given.timeout);
  if (!proof)
    return tl::unexpected(proof.error());

  const Program &program = candidate.program();
  if (given.reproducible && traitsOf(program.collective).reduces &&
      !proof->reproducible)
    return makeError(
        cccInvalidUsage, "CCC_REPRODUCIBLE is 1, but ", program.name,
        " is reproducible only for the shapes in its bundle, and not on these ",
        counted(shape.ranks, "rank"), " with ",
        counted(shape.tuning.channels, "channel"));

  std::vector<Plan> channels;
  for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
    auto plan = makePlan(program, shape, job.rank(), channel);
    if (!plan)
      return tl::unexpected(
          job.fail({cccInvalidUsage, concat("cannot plan ", program.name, ": ",
                                            plan.error().str())}));
    channels.push_back(std::move(*plan));
  }
  return ProvenPlans{*proof, std::move(channels)};
}

Result<ReadyPlan> PlanCache::bind(const Candidate &candidate,
                                  const Shape &shape) {
  Result<ProvenPlans> proven = prove(candidate, shape);
  if (!proven)
    return tl::unexpected(proven.error());
  const std::vector<Plan> &channels = proven->channels;
  auto execution =
      channels.front().forwardsUpTo
          ? Execution::bind(ForwardingPasses(channels,
                                             candidate.program().collective,
                                             shape),
                            *proven, links)
          : Execution::bind(channels, *proven, links);
  if (!execution)
    return tl::unexpected(job.fail(
        {execution.error().code, concat("cannot run ", candidate.program().name,
                                        ": ", execution.error().message)}));

  ReadyPlan plan{
      {&candidate, shape.tuning, std::string(nameOf(shape.tuning.protocol))},
      std::move(*execution),
      shape.root};
  const Plan &rows = proven->channels.front();
  plan.isReproducible = proven->reproducible;
  plan.treatsElementsAlike =
      plan.isReproducible ||
      (rows.parts == 1 && rows.shares == 1 && rows.guards.empty());
  plan.announce(job.rank(), concat("movers for ", candidate.bundle().target()));
  return plan;
}

} // namespace ccc
