#include "runtime/comm/DevicePlans.h"

#include "format/planner/Planner.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/KernelWatch.h"
#include "runtime/comm/Proofs.h"

#include <algorithm>

namespace ccc {
namespace {

Error cannotRun(const Candidate &candidate, const Error &error) {
  return {error.code, concat("cannot run ", candidate.program().name,
                             " on a GPU: ", error.message)};
}

} // namespace

Result<const DevicePlan *> DevicePlans::find(const Signature &signature,
                                             bool registered) {
  Result<const Candidate *> candidate = hostPlans.select(signature);
  if (!candidate)
    return tl::unexpected(candidate.error());
  const Outline &outline = outlineOf(**candidate, signature.root);
  Tuning tuning = tune(outline, signature, registered);
  std::tuple key(*candidate, uint32_t{signature.root}, tuning);
  if (auto found = plans.find(key); found != plans.end())
    return &found->second;

  Status usable = fabric.kernelsOf((*candidate)->bundle())
                      .and_then([&](const BundleKernels &) {
                        return checkLimits(outline, tuning);
                      });
  if (!usable)
    return tl::unexpected(cannotRun(**candidate, usable.error()));
  Result<DevicePlan> plan = bind(**candidate, signature.root, tuning);
  if (!plan)
    return tl::unexpected(plan.error());
  return &plans.emplace(key, std::move(*plan)).first->second;
}

Result<Function> DevicePlans::kernelFor(const DevicePlan &plan,
                                        Operator op) const {
  // Every kernel that reduces has these.
  if (op <= Operator::Average && !plan.forwarder)
    return nullptr;
  const LoadedBundle &own = plan.candidate->bundle();
  return own.withEveryOperator()
      .and_then([&](const LoadedBundle *bundle) -> Result<Function> {
        const Result<BundleKernels> &kernels = fabric.kernelsOf(*bundle);
        if (!kernels)
          return tl::unexpected(kernels.error());
        return kernels->general;
      })
      .map_error([&](const Error &error) {
        return cannotRun(
            *plan.candidate,
            {error.code, concat(own.name(), " has no kernel for ",
                                plan.forwarder ? "forwarding" : nameOf(op),
                                ", and cannot borrow one: ", error.message)});
      });
}

Shape DevicePlans::shapeOf(const Candidate &candidate, uint32_t root,
                           const Tuning &tuning) const {
  Shape shape = candidate.shapeFor(root, tuning);
  shape.withinNode |= setOf(tuning.protocol);
  if (fabric.facts().network)
    shape.nodeOf = fabric.job().nodeOf();
  return shape;
}

const Outline &DevicePlans::outlineOf(const Candidate &candidate,
                                      uint32_t root) {
  auto [found, isNew] = outlines.try_emplace({&candidate, root});
  if (!isNew)
    return found->second;
  Shape shape = shapeOf(candidate, root);
  // Every rank plans all, so they agree on the tuning and on what is too large.
  // The proof that follows reports a plan that fails.
  for (uint32_t rank = 0; rank < shape.ranks; ++rank)
    if (auto plan = makePlan(candidate.program(), shape, rank, 0))
      found->second.include(*plan, shape.nodeOf, rank);
  return found->second;
}

Tuning DevicePlans::tune(const Outline &outline, const Signature &signature,
                         bool registered) const {
  const Facts &facts = fabric.facts();
  Protocol protocol = settings.protocol.value_or(facts.protocolFor(
      signature.collective, outline, signature.blockBytes(), registered));
  Tuning tuning = facts.tuningFor(signature.collective, outline,
                                  signature.blockBytes(), protocol);
  return {protocol, settings.slices.value_or(tuning.slices),
          settings.channels.value_or(tuning.channels)};
}

Status DevicePlans::checkLimits(const Outline &outline,
                                const Tuning &tuning) const {
  const Facts &facts = fabric.facts();
  if (tuning.protocol == Protocol::LL128 && !facts.keepsLinesWhole)
    return makeError(cccInvalidUsage,
                     "CCC_PROTOCOL is ll128, which is safe only between NVIDIA "
                     "GPUs whose paths keep 128-byte stores whole");
  if (outline.lanes * tuning.channels > facts.blocks)
    return makeError(cccInvalidUsage, "it needs ",
                     counted(outline.lanes * tuning.channels, "block"), " for ",
                     counted(outline.lanes, "lane"), " on ",
                     counted(tuning.channels, "channel"), ", but only ",
                     facts.blocks, " can be resident for each rank",
                     settings.channels ? "; lower CCC_CHANNELS" : "");
  uint64_t bytes =
      facts.linkBytesPerChannel(outline, tuning.protocol) * tuning.channels;
  if (bytes > facts.linkBytes)
    return makeError(cccInvalidUsage, "its links need ", bytes, " bytes on ",
                     counted(tuning.channels, "channel"),
                     ", but each rank has set aside only ", facts.linkBytes,
                     "; raise CCC_DEVICE_MEMORY",
                     settings.channels ? " or lower CCC_CHANNELS" : "");
  return checkKernelLimits(outline);
}

Function DevicePlans::findStraightKernel(const Candidate &candidate,
                                         const Shape &shape,
                                         const Table &table) const {
  if (!settings.straightKernels || shape.tuning != kLatencyTuning ||
      shape.root != 0 || !shape.parameters.empty() || !shape.nodeOf.empty() ||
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
  Outline outline = outlineOf(candidate, shape.root);
  if (outline.forwards)
    outline.width = channels.front().width;
  Crossing crossing{
      .slots = facts.networkSlotsFor(outline, shape.tuning.channels, depth,
                                     longestSliceOf(facts, channels.front())),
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
                                     uint32_t depth) {
  auto crossing = findCrossing(candidate, shape, channels, depth);
  if (!crossing)
    return tl::unexpected(crossing.error());
  Result<Table> table = tables.bind(channels, depth, std::move(*crossing));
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

Result<DevicePlan> DevicePlans::bind(const Candidate &candidate, uint32_t root,
                                     const Tuning &tuning) {
  Shape shape = shapeOf(candidate, root, tuning);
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
  Result<Table> table =
      bindTable(candidate, shape, proven->channels, proven->depth);
  if (!table)
    return tl::unexpected(table.error());

  table->straight = findStraightKernel(candidate, shape, *table);
  DevicePlan plan{{&candidate, tuning, std::string(nameOf(tuning.protocol)),
                   /*onDevice=*/true},
                  std::move(*table),
                  watch.enrol(program)};
  plan.forwarder = std::move(forwarder);
  if (tuning.protocol == Protocol::Direct && fabric.facts().lends)
    plan.mayLend = findLending(program, shape, Protocol::Direct);
  plan.announce(fabric.job().rank(),
                concat("kernels for ", fabric.device().info().target));
  return plan;
}

} // namespace ccc
