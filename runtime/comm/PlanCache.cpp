#include "runtime/comm/PlanCache.h"

#include "format/Forwarding.h"
#include "format/planner/Planner.h"
#include "runtime/base/Log.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/Proofs.h"
#include "runtime/geography/Geography.h"
#include "runtime/transport/LinkTable.h"

namespace ccc {

void Selection::announce(uint32_t rank, const Shape &shape,
                         std::string_view code) const {
  log(rank == 0 ? LogLevel::Info : LogLevel::Debug, "rank ", rank, " runs ",
      candidate->name(), " with protocol ", protocolName, ", ",
      counted(tuning.slices, "slice"),
      sliceBytes ? concat(" of at most ", *sliceBytes, " bytes") : "", ", ",
      counted(tuning.channels, "channel"),
      shape.channelOrders.empty() ? "" : " in searched orders", " and ", code);
}

Status Selection::checkOrder(const Signature &signature) const {
  if (isOrdered || !signature.needsOrder())
    return {};
  return makeError(cccInvalidUsage, "the operator ", signature.operatorName(),
                   " is not commutative, but ", candidate->name(),
                   " keeps its operands in order only for the shapes in its "
                   "bundle, and not on these ranks with ",
                   counted(tuning.channels, "channel"));
}

std::array<bool, 2> ReadyPlan::mayLend() const {
  if (!lending)
    lending = findLending(candidate->program(), shape, Protocol::Simple);
  return *lending;
}

PlanCache::PlanCache(Catalog catalog, Settings settings, Job &job,
                     LinkTable &links, const Geography &geography)
    : catalog(std::move(catalog)), given(std::move(settings)), job(job),
      links(links), selector(makeSelector(model::Target::host(
                        geography.map(/*onDevice=*/false),
                        geography.transport(), geography.smallestPool()))) {
  if (job.nodes() > 1)
    this->catalog.placeOn(job.nodeOf());
}

Result<const ReadyPlan *> PlanCache::find(const Signature &signature) {
  return selector.choose(questionOf(signature))
      .and_then([&](const model::Choice &choice) {
        return find(choice, signature.root, signature.isNarrowed);
      })
      .and_then([&](const ReadyPlan *plan) {
        return plan->checkOrder(signature).map([&] { return plan; });
      });
}

Result<const ReadyPlan *> PlanCache::findLike(const ReadyPlan &model,
                                              const Signature &signature) {
  Result<model::Choice> usual = selector.choose(questionOf(signature));
  if (model.isReproducible && usual &&
      usual->candidate->schedule().reproducible)
    if (auto plan = find(*usual, signature.root);
        plan && (*plan)->isReproducible)
      return plan;
  // Each channel has its own order of ranks.
  return find(selector.chooseLike(model, questionOf(signature)),
              signature.root);
}

Result<const ReadyPlan *> PlanCache::find(const model::Choice &choice,
                                          uint32_t root, bool isNarrowed) {
  std::tuple key(choice, root, isNarrowed);
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;
  Result<ReadyPlan> plan =
      bind(choice, selector.shapeOf(choice, root), isNarrowed);
  if (!plan)
    return tl::unexpected(plan.error());
  return &plans.emplace(key, std::move(*plan)).first->second;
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

Result<ReadyPlan> PlanCache::bind(const model::Choice &choice, Shape shape,
                                  bool isNarrowed) {
  const Candidate &candidate = *choice.candidate;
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
          : Execution::bind(channels, *proven, links, choice.sliceBytes,
                            isNarrowed);
  if (!execution)
    return tl::unexpected(job.fail(
        {execution.error().code, concat("cannot run ", candidate.program().name,
                                        ": ", execution.error().message)}));

  ReadyPlan plan{{choice, std::string(nameOf(choice.tuning.protocol))},
                 std::move(*execution),
                 std::move(shape)};
  const Plan &rows = proven->channels.front();
  plan.isOrdered = proven->ordered;
  plan.isReproducible = proven->reproducible;
  plan.treatsElementsAlike =
      plan.isReproducible ||
      (rows.parts == 1 && rows.shares == 1 && rows.guards.empty());
  plan.announce(job.rank(), plan.shape,
                concat("movers for ", candidate.bundle().target()));
  return plan;
}

} // namespace ccc
