#include "runtime/comm/DevicePlans.h"

#include "format/planner/Planner.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/KernelWatch.h"
#include "runtime/comm/Proofs.h"
#include "runtime/geography/Geography.h"

#include <algorithm>

namespace ccc {
namespace {

Error cannotRun(const Candidate &candidate, const Error &error) {
  return {error.code, concat("cannot run ", candidate.program().name,
                             " on a GPU: ", error.message)};
}

} // namespace

DevicePlans::DevicePlans(PlanCache &hostPlans, Fabric &fabric, Tables &tables,
                         KernelWatch &watch)
    : hostPlans(hostPlans), settings(hostPlans.settings()), fabric(fabric),
      tables(tables), watch(watch),
      selector(hostPlans.makeSelector(
          model::Target::gpu(fabric.geography().map(/*onDevice=*/true),
                             fabric.geography().transport(), fabric.facts()))) {
}

Result<const DevicePlan *> DevicePlans::find(const Signature &signature,
                                             bool registered) {
  Result<model::Choice> choice =
      selector.choose(questionOf(signature, registered));
  if (!choice)
    return tl::unexpected(choice.error());
  std::pair key(*choice, uint32_t{signature.root});
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;

  const Candidate &candidate = *choice->candidate;
  Shape shape = selector.shapeOf(*choice, signature.root);
  if (fabric.facts().network)
    shape.nodeOf = fabric.job().nodeOf();
  Status usable =
      fabric.kernelsOf(candidate.bundle()).and_then([&](const BundleKernels &) {
        return fabric.facts().admit(outlineOf(candidate, shape), shape.tuning);
      });
  if (!usable)
    return tl::unexpected(cannotRun(candidate, usable.error()));
  Result<DevicePlan> plan = bind(*choice, shape);
  if (!plan)
    return tl::unexpected(plan.error());
  return &plans.emplace(key, std::move(*plan)).first->second;
}

Result<NeededKernel> DevicePlans::kernelFor(const DevicePlan &plan,
                                            const Signature &signature) const {
  auto kernelOf = [&](const LoadedBundle *bundle) -> Result<NeededKernel> {
    const Result<BundleKernels> &kernels = fabric.kernelsOf(*bundle);
    if (!kernels)
      return tl::unexpected(kernels.error());
    return NeededKernel{kernels->general, signature.isNarrowed, signature.own};
  };
  if (signature.own)
    return kernelOf(signature.own->bundle).map_error([&](const Error &error) {
      return Error{error.code,
                   concat("cannot run the operator ", signature.operatorName(),
                          " on a GPU: ", error.message)};
    });
  // Every kernel that reduces has these.
  if (signature.op <= Operator::Average && !signature.isNarrowed &&
      !plan.forwarder)
    return NeededKernel{};
  const LoadedBundle &own = plan.candidate->bundle();
  return (signature.isNarrowed ? own.withWireTypes() : own.withEveryOperator())
      .and_then(kernelOf)
      .map_error([&](const Error &error) {
        return cannotRun(
            *plan.candidate,
            {error.code, concat(own.name(), " has no kernel for ",
                                plan.forwarder         ? "forwarding"
                                : signature.isNarrowed ? "wire types"
                                                       : nameOf(signature.op),
                                ", and cannot borrow one: ", error.message)});
      });
}

/// Every rank plans the same ranks, so they agree on the slots and on what is
/// too large. The proof that follows reports a plan that fails.
const Outline &DevicePlans::outlineOf(const Candidate &candidate,
                                      const Shape &shape) {
  // Only in a large job do plans outlast this, and such dear ones are alike.
  constexpr uint64_t kMostInstructions = 20'000'000;
  Shape plain = shape;
  plain.tuning = {};
  if (!plain.channelOrders.empty())
    plain.channelOrders.resize(1);
  auto [found, isNew] = outlines.try_emplace({&candidate, plain});
  uint64_t spent = 0;
  for (uint32_t i = 0; isNew && i < shape.ranks && spent < kMostInstructions;
       ++i) {
    uint32_t rank = (shape.root + i) % shape.ranks;
    if (auto plan =
            makePlan(candidate.program(), plain, rank, 0, {.fuelUsed = &spent}))
      found->second.include(*plan, shape.nodeOf, rank);
  }
  return found->second;
}

Function DevicePlans::findStraightKernel(const Candidate &candidate,
                                         const Shape &shape,
                                         const Table &table) const {
  if (!settings.straightKernels || shape.tuning != kLatencyTuning ||
      shape.root != 0 || !shape.parameters.empty() || !shape.nodeOf.empty() ||
      !shape.channelOrders.empty() ||
      table.links.size() > kernel::kMostStraightLinks)
    return nullptr;
  for (const StraightKernel &straight : candidate.schedule().straightKernels)
    if (straight.ranks == shape.ranks &&
        std::ranges::all_of(table.links, [&](const kernel::Link &link) {
          return link.slots >= straight.slots;
        }))
      return fabric.kernelsOf(candidate.bundle())->straight.at(straight.symbol);
  return nullptr;
}

Result<std::optional<Crossing>>
DevicePlans::findCrossing(const Candidate &candidate, const Shape &shape,
                          std::span<const Plan> channels, uint32_t depth) {
  const Facts &facts = fabric.facts();
  if (!facts.network)
    return std::nullopt;
  Outline outline = outlineOf(candidate, shape);
  if (outline.forwards)
    outline.width = channels.front().width;
  Crossing crossing{
      .slots = facts.networkSlotsFor(
          outline, shape.tuning.channels, depth,
          facts.longestSlice(channels.front().fit, channels.front().width)),
      .isCollective = true};
  if (crossing.slots.bytes == 0)
    return makeError(
        cccInvalidUsage, "cannot run ", candidate.program().name,
        " on a GPU: its ", counted(outline.networkLinks, "network link"),
        " on ", counted(shape.tuning.channels, "channel"), " do not fit in ",
        facts.network->collectiveBytes(), " bytes; raise CCC_NET_POOL",
        settings.channels ? " or lower CCC_CHANNELS" : "");
  const std::optional<Program> &program = candidate.schedule().proxy;
  uint32_t rank = fabric.job().rank();
  for (const Plan &plan : channels) {
    // The passes of a plan that forwards have rows of their own.
    auto ends =
        program && !outline.forwards
            ? makeProxyPlan(*program, shape, rank, sizeOf(crossing.plans))
            : networkEndsOf(plan, shape.nodeOf, rank);
    if (!ends)
      return tl::unexpected(fabric.job().fail(
          cannotRun(candidate, {cccInvalidUsage, ends.error().str()})));
    crossing.plans.push_back(std::move(*ends));
  }
  return crossing;
}

Result<Table> DevicePlans::bindTable(const Candidate &candidate,
                                     const Shape &shape,
                                     std::span<const Plan> channels,
                                     uint32_t depth,
                                     std::optional<uint32_t> sliceBytes) {
  auto crossing = findCrossing(candidate, shape, channels, depth);
  if (!crossing)
    return tl::unexpected(crossing.error());
  Result<Table> table =
      tables.bind(channels, depth, std::move(*crossing), sliceBytes);
  if (!table)
    return tl::unexpected(
        fabric.job().fail(cannotRun(candidate, table.error())));
  table->general = fabric.kernelsOf(candidate.bundle())->general;
  table->reduces = traitsOf(candidate.program().collective).reduces;
  return table;
}

Result<DeviceForwarder>
DevicePlans::bindForwarder(const Candidate &candidate, const Shape &shape,
                           const ForwardingPasses &passes, uint32_t depth) {
  Result<Table> lengthPass = bindTable(candidate, shape, passes.lengths, depth);
  if (!lengthPass)
    return tl::unexpected(lengthPass.error());
  Result<Table> dataPass = bindTable(candidate, shape, passes.forwarded, depth);
  if (!dataPass)
    return tl::unexpected(dataPass.error());
  return DeviceForwarder::create(passes, std::move(*lengthPass),
                                 std::move(*dataPass), fabric,
                                 tables.gatewayInUse())
      .map_error([&](const Error &error) {
        return fabric.job().fail(cannotRun(candidate, error));
      });
}

Result<DevicePlan> DevicePlans::bind(const model::Choice &choice,
                                     const Shape &shape) {
  const Candidate &candidate = *choice.candidate;
  const Tuning &tuning = choice.tuning;
  Result<ProvenPlans> proven = hostPlans.prove(candidate, shape);
  if (!proven)
    return tl::unexpected(proven.error());
  const Program &program = candidate.program();
  std::optional<DeviceForwarder> forwarder;
  if (proven->channels.front().forwardsUpTo) {
    ForwardingPasses passes(proven->channels, program.collective, shape);
    auto bound = bindForwarder(candidate, shape, passes, proven->depth);
    if (!bound)
      return tl::unexpected(bound.error());
    forwarder = std::move(*bound);
    proven->channels = std::move(passes.guarded);
  }
  Result<Table> table = bindTable(candidate, shape, proven->channels,
                                  proven->depth, choice.sliceBytes);
  if (!table)
    return tl::unexpected(table.error());

  if (!choice.sliceBytes)
    table->straight = findStraightKernel(candidate, shape, *table);
  DevicePlan plan{{choice, std::string(nameOf(tuning.protocol)),
                   /*onDevice=*/true, proven->ordered},
                  std::move(*table),
                  watch.enrol(program)};
  plan.forwarder = std::move(forwarder);
  if (tuning.protocol == Protocol::Direct && fabric.facts().lends)
    plan.mayLend = findLending(program, shape, Protocol::Direct);
  plan.announce(fabric.job().rank(), shape,
                concat("kernels for ", fabric.device().info().target));
  return plan;
}

} // namespace ccc
