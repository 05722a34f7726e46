#include "runtime/comm/PlanCache.h"

#include "format/planner/Planner.h"
#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/Proofs.h"
#include "runtime/engine/Tuning.h"

#include <algorithm>

namespace ccc {

PlanCache::PlanCache(Catalog catalog, Settings settings, Job &job,
                     LinkTable &links)
    : catalog(std::move(catalog)), settings(std::move(settings)), job(job),
      links(links) {}

Result<const ReadyPlan *> PlanCache::find(const Signature &signature) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  // An uneven collective's signature has a count of 0.
  uint64_t bytes =
      signature.blockBytes() * std::max(blockCount(traits.input, job.ranks()),
                                        blockCount(traits.output, job.ranks()));
  Result<const Candidate *> candidate =
      catalog.select(signature.collective, signature.root, bytes);
  if (!candidate)
    return tl::unexpected(candidate.error());

  Tuning tuning = tune(**candidate, signature);
  std::tuple key(*candidate, uint32_t{signature.root}, tuning);
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;
  Result<ReadyPlan> plan =
      bind(**candidate, (*candidate)->shapeFor(signature.root, tuning));
  if (!plan)
    return tl::unexpected(plan.error());
  return &plans.emplace(key, std::move(*plan)).first->second;
}

Tuning PlanCache::tune(const Candidate &candidate, const Signature &signature) {
  Cut cut = cutOf(candidate, signature.root);
  Tuning tuning = tuningFor(signature.collective, cut.parts, cut.width,
                            signature.blockBytes());
  // The other protocols are for GPUs.
  if (settings.protocol == Protocol::Simple ||
      settings.protocol == Protocol::LL)
    tuning.protocol = *settings.protocol;
  return {tuning.protocol, settings.slices.value_or(tuning.slices),
          settings.channels.value_or(tuning.channels)};
}

PlanCache::Cut PlanCache::cutOf(const Candidate &candidate, uint32_t root) {
  std::pair key(&candidate, root);
  if (auto found = cuts.find(key); found != cuts.end())
    return found->second;
  // Every rank asks rank 0's plan, so they agree even about a wrong schedule.
  // The proof that follows reports a plan that fails.
  auto plan = makePlan(candidate.program(), candidate.shapeFor(root), 0, 0);
  return cuts[key] = plan ? Cut{plan->parts, plan->width} : Cut{};
}

Result<ReadyPlan> PlanCache::bind(const Candidate &candidate,
                                  const Shape &shape) {
  Result<uint32_t> depth = provenDepth(job, candidate, shape, settings.timeout);
  if (!depth)
    return tl::unexpected(depth.error());

  const Program &program = candidate.program();
  std::vector<Plan> channels;
  for (uint32_t channel = 0; channel < shape.tuning.channels; ++channel) {
    auto plan = makePlan(program, shape, job.rank(), channel);
    if (!plan)
      return tl::unexpected(
          job.fail({cccInvalidUsage, concat("cannot plan ", program.name, ": ",
                                            plan.error().str())}));
    channels.push_back(std::move(*plan));
  }
  auto execution = Execution::bind(channels, *depth, links);
  if (!execution)
    return tl::unexpected(job.fail(
        {execution.error().code, concat("cannot run ", program.name, ": ",
                                        execution.error().message)}));

  std::string protocol(nameOf(shape.tuning.protocol));
  log(job.rank() == 0 ? LogLevel::Info : LogLevel::Debug, "rank ", job.rank(),
      " runs ", program.name, " with protocol ", protocol, ", ",
      counted(shape.tuning.slices, "slice"), ", ",
      counted(shape.tuning.channels, "channel"), " and movers for ",
      candidate.bundle().target());
  return ReadyPlan{std::move(*execution), &candidate, shape.tuning,
                   std::move(protocol)};
}

} // namespace ccc
