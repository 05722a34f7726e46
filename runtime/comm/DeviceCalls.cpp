#include "runtime/comm/DeviceCalls.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/geography/Geography.h"
#include "runtime/gpu/Gateway.h"
#include "runtime/network/Transports.h"

#include <algorithm>
#include <bit>

namespace ccc {
namespace {

Address addressOf(const std::byte *pointer) {
  return reinterpret_cast<Address>(pointer);
}

/// The start of a buffer may lie outside all its blocks, and all allocations.
NamedBuffer firstBlock(std::string_view name, const std::byte *buffer,
                       std::span<const BlockExtent> blocks, bool isNarrowed) {
  for (const BlockExtent &block : blocks)
    if (block.bytes)
      return {name, buffer + (block.offset << isNarrowed), true};
  return {name, buffer};
}

kernel::Factor factorFor(uint32_t op, const Factor &factor, ElementType type) {
  bool isOnDevice = op == CallKey::kFactorOnDevice;
  return {.address = isOnDevice ? factor[0] : 0,
          .bits = isOnDevice ? 0 : factor[0],
          .bytes = traitsOf(type).bytes};
}

} // namespace

NamedBuffers nameBuffers(const BufferRules &rules, CallBuffers buffers) {
  CallBuffers used = rules.used(buffers);
  return {{{"sendbuff", used.input, used.input != nullptr},
           {"recvbuff", used.output, used.output != nullptr}}};
}

NamedBuffers nameBuffers(const TransferArguments &arguments) {
  if (arguments.count == 0)
    return {};
  return {{{arguments.direction == Direction::Send ? "sendbuff" : "recvbuff",
            arguments.buffer, true}}};
}

struct DeviceCalls::Machinery {
  Machinery(std::unique_ptr<Fabric> built, std::unique_ptr<Gateway> opened,
            std::unique_ptr<Endpoint> started, KindBoard attached,
            const CallBoard &board, PlanCache &hostPlans,
            const Diagnosis &diagnosis)
      : fabric(std::move(built)), gateway(std::move(opened)),
        endpoint(std::move(started)), kinds(attached),
        watch(fabric->job(), board, kinds, diagnosis, fabric->mailbox()),
        tables(*fabric, gateway.get(), hostPlans.settings().firstFlag),
        registry(*endpoint), plans(hostPlans, *fabric, tables, watch) {}

  std::unique_ptr<Fabric> fabric;
  /// Null on one node.
  std::unique_ptr<Gateway> gateway;
  std::unique_ptr<Endpoint> endpoint;
  KindBoard kinds;
  KernelWatch watch;
  Tables tables;
  Registry registry;
  DevicePlans plans;
  /// A copy of the input, for a schedule that does not work in place.
  Address staging = 0;
  uint64_t stagingBytes = 0;
};

void DeviceWork::clear() {
  collectives.clear();
  transfers.clear();
  queue.clear();
  lastPlan = nullptr;
}

Result<std::unique_ptr<DeviceCalls>>
DeviceCalls::create(const DeviceChoice &choice, Geography &geography, Job &job,
                    CallBoard &board, PlanCache &hostPlans,
                    const Diagnosis &diagnosis,
                    const net::TransportChoice *transport) {
  Status status;
  if (uint32_t rank = geography.firstWithoutGpu(); rank != kNone)
    status = makeError(cccInvalidUsage, job.describe(rank), " has no GPU (",
                       kHowToGetAGpu, ")");
  std::unique_ptr<DeviceCalls> calls(
      new DeviceCalls(*choice.device, job, board));
  if (status) {
    status = calls->setUp(geography, hostPlans, diagnosis, transport);
    if (!status && choice.named)
      job.fail(status.error());
  }
  if (!status && job.failed())
    return tl::unexpected(job.failure());
  if (!status)
    calls->obstacle = status.error();
  return calls;
}

DeviceCalls::DeviceCalls(std::shared_ptr<Device> device, Job &job,
                         CallBoard &board)
    : gpu(std::move(device)), job(job), board(board),
      extentChecker(job.rank(), job.ranks()), extents(2 * job.ranks()) {}

DeviceCalls::~DeviceCalls() = default;

Status DeviceCalls::setUp(Geography &geography, PlanCache &hostPlans,
                          const Diagnosis &diagnosis,
                          const net::TransportChoice *transport) {
  const Settings &settings = hostPlans.settings();
  auto fabric =
      Fabric::create(job, gpu, geography, settings, hostPlans.bundles(),
                     transport ? transport->rails : 1);
  if (!fabric)
    return tl::unexpected(fabric.error());
  Result<std::unique_ptr<Gateway>> gateway =
      transport ? Gateway::create(**fabric, transport->kind, settings)
                : nullptr;
  if (!gateway)
    return tl::unexpected(gateway.error());
  auto endpoint = Endpoint::create(**fabric, settings,
                                   *gateway ? (*gateway)->inbox() : nullptr);
  Result<KindBoard> kinds = KindBoard::attach(job, board);
  Status own = endpoint ? kinds.map([](const KindBoard &) {})
                        : tl::unexpected(endpoint.error());
  return (*fabric)->exchange().agree(own, Fabric::kActivity).map([&] {
    machinery = std::make_unique<Machinery>(
        std::move(*fabric), std::move(*gateway), std::move(*endpoint), *kinds,
        board, hostPlans, diagnosis);
  });
}

Registry *DeviceCalls::registry() const {
  return machinery ? &machinery->registry : nullptr;
}

uint64_t DeviceCalls::bytesSetAside() const {
  if (!machinery)
    return 0;
  return machinery->fabric->peer(job.rank()).deviceArena.bytes +
         (machinery->gateway ? machinery->gateway->deviceBytes() : 0);
}

void DeviceCalls::check() {
  if (machinery)
    machinery->watch.check();
}

void DeviceCalls::awaitLaunches() const {
  if (machinery && machinery->endpoint->awaitLaunches() && machinery->gateway)
    machinery->gateway->flush();
}

Status DeviceCalls::checkJob() {
  if (machinery && machinery->watch.hasFault())
    check();
  if (job.failed())
    return tl::unexpected(job.failure());
  return {};
}

Status DeviceCalls::checkUsable(std::string_view function) const {
  if (machinery)
    return {};
  return makeError(obstacle.code, function,
                   " cannot run on a GPU: ", obstacle.message);
}

Result<Route> DeviceCalls::route(const CallKey &key, CallBuffers buffers,
                                 const CountTables *tables, Stream stream) {
  Result<Signature> signature = checkJob().and_then(
      [&] { return checkSignature(key, job.ranks(), board.operators()); });
  if (!signature)
    return tl::unexpected(signature.error());
  if (key.collective == Collective::Barrier)
    return Route{stream ? Route::Gpu : Route::Host};
  std::string_view function = functionOf(key.collective);
  if (!tables) {
    BufferRules rules(*signature, job.rank(), job.ranks());
    if (!rules.allow(rules.used(buffers)))
      return tl::unexpected(rules.explain(*signature, rules.used(buffers)));
    return findRoute(*gpu, function, nameBuffers(rules, buffers), stream);
  }
  // Only here can a rank be idle while its peers are not, so only here do the
  // pointers of a call without bytes count.
  return extentChecker.check(*signature, buffers, *tables, extents)
      .and_then([&] {
        std::span blocks(extents);
        return findRoute(
            *gpu, function,
            {firstBlock("sendbuff", buffers.input, blocks.first(job.ranks()),
                        signature->isNarrowed),
             firstBlock("recvbuff", buffers.output, blocks.last(job.ranks()),
                        signature->isNarrowed)},
            stream);
      });
}

Result<Route> DeviceCalls::route(const TransferArguments &arguments,
                                 Stream stream) {
  return checkJob()
      .and_then([&] { return checkTransfer(arguments, job.ranks()); })
      .and_then([&](const Transfer &) {
        return findRoute(*gpu, functionOf(arguments.direction),
                         nameBuffers(arguments), stream);
      });
}

bool DeviceCalls::staysOnHost(const BufferRules &rules, CallBuffers buffers) {
  const std::byte *input = rules.used(buffers).input;
  const std::byte *output = rules.used(buffers).output;
  auto isOnDevice = [&](const void *pointer) {
    return pointer && gpu->classify(pointer).kind == MemoryKind::Device;
  };
  if ((!input && !output) || (machinery && machinery->watch.hasFault()) ||
      isOnDevice(input) || (output != input && isOnDevice(output)))
    return false;
  recentKind = Route::Host;
  return true;
}

Status DeviceCalls::hold(DeviceWork &work, const CallKey &key,
                         CallBuffers buffers, const CountTables *tables,
                         Stream stream, const Route &route) {
  Result<Signature> signature =
      checkSignature(key, job.ranks(), board.operators());
  if (!signature)
    return tl::unexpected(signature.error());
  signature->onDevice = route.kind == Route::Gpu;
  const ElementTraits &element = traitsOf(signature->type);
  if (signature->onDevice && traitsOf(key.collective).reduces &&
      element.reducesOnlyOnHost() && key.count != 0)
    return makeError(cccInvalidArgument, functionOf(key.collective),
                     ": a GPU has no operator ", nameOf(signature->op),
                     " for the type ", element.name);
  work.collectives.push_back(CallBoard::Entry::of(*signature));
  work.lastPlan = nullptr;
  Status status;
  if (signature->onDevice) {
    status = checkUsable(functionOf(key.collective));
    // Other calls may have been held since this one was routed.
    if (status && tables)
      status = extentChecker.check(*signature, buffers, *tables, extents);
    if (status)
      status = enqueue(work, *signature, key.op, buffers, stream, route);
  }
  if (status && route.touchesBytes)
    recentKind = route.kind;
  return status;
}

/// `op` is the key's.
Status DeviceCalls::enqueue(DeviceWork &work, const Signature &signature,
                            uint32_t op, CallBuffers buffers, Stream stream,
                            const Route &route) {
  BufferRules rules(signature, job.rank(), job.ranks());
  bool uneven = traitsOf(signature.collective).uneven;
  if (!uneven)
    buffers = rules.used(buffers);
  Registry &registry = machinery->registry;
  auto found = machinery->plans.find(signature, !uneven && registry.allLend());
  if (!found)
    return tl::unexpected(found.error());
  const DevicePlan &plan = **found;
  Result<NeededKernel> general = plan.checkOrder(signature).and_then(
      [&] { return machinery->plans.kernelFor(plan, signature); });
  if (!general)
    return tl::unexpected(general.error());
  Queue::Entry entry{.table = &plan.table,
                     .call =
                         plan.table.callFor(uneven ? 0 : signature.wireBytes()),
                     .general = *general};
  kernel::Call &call = entry.call;
  call.input = addressOf(buffers.input) + route.shifts[0];
  call.output = addressOf(buffers.output) + route.shifts[1];
  call.argumentHash = work.collectives.back().hash();
  call.divisor = job.ranks();
  call.tag = KernelWatch::tagOf(plan.program,
                                board.published() + work.collectives.size());
  call.type = static_cast<uint32_t>(signature.type) |
              (signature.isNarrowed ? kernel::kNarrowed : 0);
  call.op = signature.own ? kernel::kOwnOperator + signature.own->position
                          : static_cast<uint32_t>(signature.op);

  bool inPlace = rules.overlap(buffers);
  if (plan.mayLend[inPlace] && !uneven && !signature.isNarrowed) {
    call.inputViews = registry.viewsOf(buffers.input, rules.inputBytes());
    call.outputViews = registry.viewsOf(buffers.output, rules.outputBytes());
  }
  if (uneven) {
    call.argumentHash += extentChecker.sharedCountsHash();
    entry.extents = {sizeOf(work.queue.extents), sizeOf(extents)};
    for (const BlockExtent &block : extents) {
      kernel::Call alone = plan.table.callFor(block.bytes);
      work.queue.extents.push_back({block.offset, alone.cut});
      call.tiles = std::max(call.tiles, alone.tiles);
    }
    if (plan.forwarder)
      plan.forwarder->enqueue(work.queue, *machinery->endpoint, stream, entry,
                              extents);
  } else if (!plan.candidate->program().worksInPlace) {
    if (Status status = stageInput(work.queue, stream,
                                   inPlace ? rules.inputBytes() : 0, entry);
        !status)
      return status;
  }
  if (signature.op == Operator::PreMulSum)
    if (Status status =
            addFactor(work.queue, stream, signature,
                      factorFor(op, buffers.factor, signature.type), entry);
        !status)
      return status;
  work.queue.add(*machinery->endpoint, stream, entry);
  work.lastPlan = &plan;
  return {};
}

/// Queues a copy for `entry` to read. It does so even for no bytes, since all
/// ranks must count the same calls whatever their placement.
Status DeviceCalls::stageInput(Queue &queue, Stream stream, uint64_t bytes,
                               Queue::Entry &entry) {
  auto table =
      machinery->tables.forTransfer(job.rank(), Direction::Send, bytes);
  if (!table)
    return tl::unexpected(table.error());
  if (bytes > machinery->stagingBytes) {
    Result<Address> larger = machinery->fabric->take(std::bit_ceil(bytes));
    if (!larger)
      return tl::unexpected(
          job.fail({larger.error().code, "cannot copy the input for a schedule "
                                         "that does not work in place: " +
                                             larger.error().message}));
    machinery->staging = *larger;
    machinery->stagingBytes = std::bit_ceil(bytes);
  }
  kernel::Call copy = (*table)->callFor(bytes);
  copy.input = entry.call.input;
  copy.output = machinery->staging;
  queue.add(*machinery->endpoint, stream, {.table = *table, .call = copy});
  if (bytes) {
    entry.call.input = machinery->staging;
    entry.call.inputViews = 0;
  }
  return {};
}

/// Rows multiply the input as they read it. In place, one could read as input
/// what another has stored, so an extra call first multiplies the block that is
/// also the output. As in `stageInput`, it is queued even for no bytes.
Status DeviceCalls::addFactor(Queue &queue, Stream stream,
                              const Signature &signature,
                              const kernel::Factor &factor,
                              Queue::Entry &entry) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  uint32_t block = isPerRank(traits.input) ? job.rank() : 0;
  BlockExtent own = traits.uneven ? extents[block]
                                  : BlockExtent{block * signature.blockBytes(),
                                                signature.blockBytes()};
  bool inPlace = entry.call.input + own.offset == entry.call.output;
  uint64_t bytes = inPlace ? own.bytes : 0;
  return machinery->tables.forTransfer(job.rank(), Direction::Send, bytes)
      .map([&](const Table *table) {
        kernel::Call call = table->callFor(bytes);
        call.input = call.output = entry.call.output;
        call.type = entry.call.type;
        call.op = entry.call.op;
        queue.add(*machinery->endpoint, stream,
                  {.table = table,
                   .call = call,
                   .general = entry.general,
                   .factor = factor});
        entry.factor = factor;
        if (inPlace)
          entry.factor->doneBlock = block;
        entry.call.inputViews = 0;
      });
}

Status DeviceCalls::hold(DeviceWork &work, const TransferArguments &arguments,
                         Stream stream, const Route &route) {
  Result<Transfer> transfer = checkTransfer(arguments, job.ranks());
  if (!transfer)
    return tl::unexpected(transfer.error());
  bool onDevice = route.kind == Route::Gpu;
  if (onDevice) {
    if (Status status = checkUsable(functionOf(arguments.direction)); !status)
      return status;
    transfer->data =
        std::bit_cast<std::byte *>(addressOf(transfer->data) + route.shifts[0]);
  }
  work.transfers.push_back(
      {*transfer, onDevice ? std::optional(stream) : std::nullopt});
  if (route.touchesBytes)
    recentKind = route.kind;
  return {};
}

Status DeviceCalls::enqueueTransfer(Queue &queue,
                                    const DeviceWork::HeldTransfer &held,
                                    const std::byte *input, std::byte *output) {
  const Transfer &transfer = held.transfer;
  return machinery->tables
      .forTransfer(transfer.peer, transfer.direction, transfer.bytes)
      .map([&](const Table *table) {
        kernel::Call call = table->callFor(transfer.bytes);
        call.input = addressOf(input);
        call.output = addressOf(output);
        call.argumentHash = transfer.argumentHash;
        call.tag = KernelWatch::kTransferTag;
        queue.add(*machinery->endpoint, *held.stream,
                  {trackOf(transfer.peer, transfer.direction), table, call});
      });
}

Status DeviceCalls::seal(DeviceWork &work) {
  selfTransfers.clear();
  for (const auto &[transfer, stream] : work.transfers)
    if (stream && transfer.peer == job.rank())
      selfTransfers.push_back(transfer);
  if (Status status = checkSelfTransfers(selfTransfers, job.rank()); !status)
    return status;

  auto receive = selfTransfers.begin();
  for (const DeviceWork::HeldTransfer &held : work.transfers) {
    const Transfer &transfer = held.transfer;
    if (!held.stream)
      continue;
    Status status;
    if (transfer.peer != job.rank()) {
      status = enqueueTransfer(work.queue, held, transfer.data, transfer.data);
    } else if (transfer.direction == Direction::Receive) {
      work.queue.addStream(*held.stream);
    } else {
      receive = std::ranges::find(receive, selfTransfers.end(),
                                  Direction::Receive, &Transfer::direction);
      status =
          enqueueTransfer(work.queue, held, transfer.data, receive++->data);
    }
    if (!status)
      return status;
  }
  return {};
}

void DeviceCalls::publish(const DeviceWork &work) {
  if (!machinery)
    return;
  bool captured = !work.queue.empty() && work.queue.isCaptured();
  for (const auto &[transfer, stream] : work.transfers)
    machinery->kinds.noteTransfer(transfer.peer, transfer.direction,
                                  stream.has_value(), stream && captured);
  if (work.queue.empty())
    return;
  for (const CallBoard::Entry &entry : work.collectives) {
    bool onDevice = entry.signature().onDevice;
    if (onDevice && captured)
      board.noteCapture();
    uint64_t number = board.publish(entry);
    if (onDevice)
      machinery->kinds.noteDeviceCollective(number);
  }
}

} // namespace ccc
