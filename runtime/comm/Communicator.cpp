#include "runtime/comm/Communicator.h"

#include "runtime/base/Log.h"
#include "runtime/base/Spelling.h"
#include "runtime/comm/Backlog.h"
#include "runtime/comm/Explore.h"
#include "runtime/comm/Trace.h"
#include "runtime/network/Network.h"

namespace ccc {
namespace {

std::vector<Agreement> agreementsOf(const Settings &settings,
                                    const Catalog &catalog) {
  auto number = [](std::optional<uint32_t> value) {
    return value ? concat(*value) : "";
  };
  auto distance = [](topo::Distance value) {
    return std::string(topo::kDistanceNames[static_cast<size_t>(value)]);
  };
  std::vector<std::string_view> transports;
  if (settings.network.sharedMemory)
    transports.emplace_back("shm");
  for (TransportKind kind : settings.network.transports)
    transports.push_back(kTransportNames[static_cast<size_t>(kind)]);
  return {
      {"the bundles' checksums", catalog.describeBundles()},
      {"CCC_SCHEDULE", catalog.describeRequests()},
      {"CCC_TUNING_FILE", catalog.describeRules()},
      {"CCC_COMPETE", settings.competes ? "1" : "0"},
      {"the cost model's version", concat(model::kModelVersion)},
      {"CCC_REPRODUCIBLE", settings.reproducible ? "1" : "0"},
      {"CCC_PROTOCOL",
       std::string(settings.protocol ? nameOf(*settings.protocol) : "")},
      {"CCC_SLICES", number(settings.slices)},
      {"CCC_CHANNELS", number(settings.channels)},
      {"CCC_SLICE_KIB", number(settings.sliceKibibytes)},
      {"CCC_DEVICE_MEMORY", number(settings.deviceMebibytes)},
      {"CCC_PEER_ACCESS", settings.peerAccess ? "1" : "0"},
      {"CCC_PEER_DISTANCE", distance(settings.routing.peerAccess)},
      {"CCC_GPU_DIRECT_DISTANCE", distance(settings.routing.gpuDirect)},
      {"CCC_CROSS_RAILS", settings.routing.crossesRails ? "1" : "0"},
      {"CCC_FIRST_FLAG", number(settings.firstFlag)},
      {"CCC_TRANSPORTS", commaSeparated(transports)},
  };
}

} // namespace

Result<std::unique_ptr<Communicator>>
Communicator::create(const LaunchSettings &place, const Blueprint &blueprint,
                     const Waiting &waiting) {
  const Settings &settings = blueprint.settings;
  JoinRequest request{.id = place.id,
                      .ranks = place.ranks,
                      .rank = place.rank,
                      .timeout = settings.timeout,
                      .onIdle =
                          waiting.isInBackground ? IdleHook() : settings.onIdle,
                      .sharedMemory = settings.network.sharedMemory,
                      .node = settings.network.node,
                      .interfaces = settings.network.interfaces,
                      .stop = waiting.stop,
                      .oversubscribed = blueprint.oversubscribed};
  Result<Catalog> catalog = blueprint.refusal
                                ? tl::unexpected(*blueprint.refusal)
                                : Catalog::load(settings, place.ranks);
  Result<TraceFile *> traceFile = nullptr;
  if (catalog && !settings.traceFolder.empty())
    traceFile = TraceFile::open(settings.traceFolder);
  if (!traceFile)
    catalog = tl::unexpected(traceFile.error());
  if (!catalog) {
    request.refusal = catalog.error().message;
    request.timeout = timeToRefuse(settings);
    if (place.ranks > 1)
      std::ignore = Job::join(request);
    return tl::unexpected(catalog.error());
  }
  request.agreements = agreementsOf(settings, *catalog);
  auto job = Job::join(request);
  if (!job)
    return tl::unexpected(job.error());
  auto boardRegion = CallBoard::attach(**job);
  if (!boardRegion)
    return tl::unexpected((*job)->fail(boardRegion.error()));
  net::ChosenTransport chosen;
  auto geography = explore(**job, blueprint, waiting.stop, chosen);
  if (!geography)
    return tl::unexpected(geography.error());
  auto made = std::make_unique<Communicator>(std::move(*job), *boardRegion,
                                             std::move(*geography),
                                             std::move(*catalog), blueprint);
  std::stop_callback onAbort(waiting.stop,
                             [joined = made->job.get()] { joined->abort(); });
  if (*traceFile)
    made->ownTrace = std::make_unique<Trace>(*made->job, **traceFile);
  if (chosen.transport)
    made->links.openNetwork(std::move(chosen), made->geography(), settings);
  return made->attachGpu(blueprint.device).map([&] { return std::move(made); });
}

Status Communicator::attachGpu(const DeviceChoice &choice) {
  bool hasDevice = *choice.device != nullptr;
  mayMeetDeviceMemory =
      (hasDevice || !choice.named) &&
      std::ranges::any_of(geography().cluster().seats,
                          [](topo::Seat seat) { return seat.gpu != kNone; });
  if (!hasDevice)
    return {};
  return DeviceCalls::create(choice, *ownGeography, *job, board, plans,
                             diagnosis,
                             network() ? &network()->choice() : nullptr)
      .map([&](std::unique_ptr<DeviceCalls> calls) {
        deviceCalls = std::move(calls);
      });
}

Communicator::Communicator(std::unique_ptr<Job> joined,
                           std::span<std::byte> boardRegion,
                           std::unique_ptr<Geography> surveyed, Catalog catalog,
                           const Blueprint &blueprint)
    : job(std::move(joined)),
      board(*job, boardRegion, blueprint.settings.firstFlag,
            catalog.operators()),
      hostCalls(blueprint.settings.firstFlag),
      ownGeography(std::move(surveyed)),
      links(*job, blueprint.settings.firstFlag),
      copyMovers(catalog.copyMovers()),
      plans(std::move(catalog), blueprint.settings, *job, links, *ownGeography),
      callWatch(*job, board),
      diagnosis(*job, board, blueprint.settings.timeout),
      registry(*job, links.sharedBuffers(), blueprint.settings),
      extentChecker(rank(), ranks()), loneExtents(2 * ranks()),
      ownSplitter(*job, blueprint), ownBacklog(std::make_unique<Backlog>(
                                        *this, links, diagnosis, copyMovers)) {}

Communicator::~Communicator() = default;

const char *Communicator::transportName() const {
  if (!network())
    return "shm";
  return kTransportNames[static_cast<size_t>(network()->choice().kind)].data();
}

const char *Communicator::lastProtocol() const {
  bool ranDirect = !last->onDevice &&
                   static_cast<const ReadyPlan *>(last)->execution->ranDirect();
  return ranDirect ? nameOf(Protocol::Direct).data()
                   : last->protocolName.c_str();
}

Status Communicator::checkJob() const {
  if (job->failed())
    return tl::unexpected(job->failure());
  return {};
}

Status Communicator::health() {
  if (deviceCalls)
    deviceCalls->check();
  board.noteLook();
  if (job->failed())
    return checkJob();
  std::optional<Error> disagreement = board.findDisagreement();
  if (!disagreement)
    disagreement = board.compareTallies();
  if (disagreement) {
    board.awaitReports();
    return tl::unexpected(
        fail(board.findDisagreement().value_or(*disagreement)));
  }
  return checkJob();
}

void Communicator::finishCalls() {
  if (deviceCalls)
    deviceCalls->awaitLaunches();
  board.finish();
}

Error Communicator::fail(const Error &error) { return job->fail(error); }

void Communicator::revoke() {
  fail({cccRemoteError,
        concat(job->describe(rank()), " revoked the communicator")});
  if (deviceCalls)
    deviceCalls->check();
}

Status Communicator::checkWait(const Activity &activity,
                               std::chrono::nanoseconds waited) {
  if (!job->failed())
    if (std::optional<Error> error = diagnosis.checkWait(activity, waited))
      return tl::unexpected(fail(*error));
  return checkJob();
}

Error Communicator::failMismatch(const Activity &activity, Mismatch mismatch) {
  mismatch.sent.call &= Stamp::kCallMask;
  mismatch.expected.call &= Stamp::kCallMask;
  if (activity.program && mismatch.sent.call == mismatch.expected.call)
    board.awaitPublication(mismatch.peer, activity.call);
  if (activity.program)
    board.awaitReports();
  return fail(diagnosis.explainMismatch(activity, mismatch));
}

Status Communicator::checkNoRequests(std::string_view function) const {
  if (!ownBacklog->hasBatches())
    return {};
  if (job->failed()) {
    // Their owner may learn of the error, and free their buffers, at any time.
    ownBacklog->fail(job->failure());
    return {};
  }
  return makeError(cccInvalidUsage, function,
                   ": a request is running on this communicator; call "
                   "cccRequestWait first, or cccCommAbort");
}

Result<const PreparedCall *> Communicator::prepareAnew(const CallKey &key,
                                                       CallBuffers buffers) {
  PreparedCall &slot = cache[indexOf(key)];
  if (job->failed())
    return tl::unexpected(job->failure());
  Result<Signature> signature = checkSignature(key, ranks(), board.operators());
  if (!signature)
    return tl::unexpected(signature.error());
  if (key.op == CallKey::kFactorOnDevice && key.count != 0)
    return makeError(cccInvalidArgument, functionOf(key.collective),
                     ": op was made with cccScalarDevice, but the call is on "
                     "host memory");
  BufferRules rules(*signature, rank(), ranks());
  if (!rules.allow(rules.used(buffers)))
    return tl::unexpected(rules.explain(*signature, rules.used(buffers)));
  if (Status status = fill(slot, key, *signature, rules); !status)
    return tl::unexpected(status.error());
  return &slot;
}

Result<PreparedCall> Communicator::preparePack(const PreparedCall &first,
                                               uint64_t count,
                                               const ReadyPlan *model) {
  CallKey key = first.key;
  Signature signature = first.entry.signature();
  key.count = signature.count = count;
  PreparedCall pack;
  return fill(pack, key, signature, {signature, rank(), ranks()}, model)
      .map([&] { return pack; });
}

Status Communicator::fill(PreparedCall &slot, const CallKey &key,
                          const Signature &signature, const BufferRules &rules,
                          const ReadyPlan *model) {
  Result<const ReadyPlan *> plan =
      model ? plans.findLike(*model, signature) : plans.find(signature);
  if (!plan)
    return tl::unexpected(plan.error());
  const Candidate &candidate = *(*plan)->candidate;
  const MoverSet *movers = &candidate.bundle().copyMovers();
  if (signature.own) {
    movers = &signature.own->movers;
  } else if (traitsOf(signature.collective).reduces) {
    const auto &found = candidate.bundle().movers(signature.type, signature.op);
    if (!found)
      return tl::unexpected(found.error());
    if (signature.isNarrowed && !found->narrow)
      return tl::unexpected(candidate.bundle().withWireTypes().error());
    movers = &*found;
  }
  CallBoard::Entry entry = CallBoard::Entry::of(signature);
  slot = {.key = key,
          .rules = rules,
          .execution = (*plan)->execution.get(),
          .plan = *plan,
          .program = &candidate.program(),
          .movers = movers,
          .blockBytes = signature.wireBytes(),
          .entry = entry,
          .argumentHash = entry.hash(),
          .worksInPlace = candidate.program().worksInPlace,
          .adaptsInput = !candidate.program().worksInPlace ||
                         signature.op == Operator::PreMulSum};
  slot.isShort = !slot.adaptsInput && !ownTrace &&
                 slot.execution->isShort(slot.blockBytes);
  return {};
}

std::pair<const std::byte *, const BlockExtent *>
Communicator::adaptInput(const PreparedCall &call, CallBuffers buffers,
                         const BlockExtent *extents) {
  uint64_t bytes = call.rules.inputBytes();
  if (!call.movers->multiply) {
    if (extents || !call.rules.overlap(buffers))
      return {buffers.input, extents};
    staging.assign(buffers.input, buffers.input + bytes);
    return {staging.data(), nullptr};
  }
  Premultiplier::Task task{buffers.factor, call.entry.signature().type,
                           *call.movers, buffers.input};
  if (extents) {
    std::span blocks(extents, size_t{2} * ranks());
    const std::byte *products = premultiplier.apply(task, blocks);
    return {products, blocks.data()};
  }
  // If the output can hold the products, the call goes on in place.
  bool fits = call.worksInPlace && call.rules.outputBytes() == bytes;
  return {premultiplier.apply(task, bytes, fits ? buffers.output : nullptr),
          nullptr};
}

void Communicator::traceCall(const PreparedCall &call, uint64_t number) {
  ownTrace->beginCall(*call.program, call.entry, number);
  call.execution->observe(*ownTrace);
}

void Communicator::considerLending(const PreparedCall &call,
                                   CallBuffers buffers, bool isUneven) {
  auto isShared = [this](const std::byte *buffer) {
    return links.sharedBuffers().loanOf({buffer, 1}).has_value();
  };
  // The blocks of an uneven call may lie anywhere, and some in place.
  if (!call.execution->hasLongMessages() ||
      !(isUneven || isShared(buffers.input) || isShared(buffers.output)))
    return;
  bool overlaps = !isUneven && call.rules.overlap(buffers);
  // The result overwrites all that was lent, and to take those lines back from
  // the reader's cache costs more than a copy.
  if (overlaps && call.program->collective == Collective::AllReduce &&
      !call.execution->outgrowsCaches())
    return;
  auto [outOfPlace, inPlace] = call.plan->mayLend();
  if (isUneven ? outOfPlace && inPlace : overlaps ? inPlace : outOfPlace)
    call.execution->allowLoans();
}

Result<const PreparedCall *>
Communicator::prepareUneven(const CallKey &key, CallBuffers buffers,
                            const CountTables &tables,
                            std::span<BlockExtent> extents) {
  Result<const PreparedCall *> call = prepare(key, buffers);
  if (!call)
    return call;
  if (Status status =
          extentChecker.check((*call)->entry.signature(board.operators()),
                              buffers, tables, extents);
      !status)
    return tl::unexpected(status.error());
  unevenCall = **call;
  unevenCall.argumentHash += extentChecker.sharedCountsHash();
  return &unevenCall;
}

Status Communicator::runUneven(const CallKey &key, CallBuffers buffers,
                               const CountTables &tables) {
  auto call = prepareUneven(key, buffers, tables, loneExtents);
  if (!call)
    return tl::unexpected(call.error());
  return runPrepared(**call, buffers, loneExtents.data());
}

Status Communicator::runToEnd(const PreparedCall &call, CallBuffers buffers,
                              const BlockExtent *extents, uint64_t number) {
  Activity activity = start(call, buffers, extents, number);
  if (number != 0)
    activity.execution->resume();
  // However the call ends early, the network must let go of its buffers.
  auto abandon = [](Execution *execution) { execution->abandon(); };
  std::unique_ptr<Execution, decltype(abandon)> unfinished(activity.execution);
  Backoff backoff = makeBackoff();
  for (;;) {
    Progress progress = activity.execution->advance();
    if (progress == Progress::Done) {
      std::ignore = unfinished.release();
      return {};
    }
    if (progress == Progress::Mismatch) [[unlikely]]
      return tl::unexpected(
          failMismatch(activity, activity.execution->mismatch()));
    if (progress == Progress::Advanced) {
      if (job->failed()) [[unlikely]]
        return checkJob();
      backoff.reset();
    } else if (backoff.pause()) [[unlikely]] {
      if (Status status = checkWait(activity, backoff.waited()); !status)
        return status;
    }
  }
}

Status Communicator::runInBacklog(const PreparedCall &call, CallBuffers buffers,
                                  const BlockExtent *extents) {
  Batch &lone = backlog().startLone();
  lone.calls.push_back({call, buffers});
  if (extents) {
    lone.extents.assign(extents, extents + size_t{2} * ranks());
    lone.calls.back().firstExtent = 0;
  }
  return backlog().runLone();
}

Result<Transfer>
Communicator::prepareTransfer(const TransferArguments &arguments) const {
  if (job->failed())
    return tl::unexpected(job->failure());
  return checkTransfer(arguments, ranks());
}

Status Communicator::runTransfer(const TransferArguments &arguments) {
  Result<Transfer> transfer = prepareTransfer(arguments);
  if (!transfer)
    return tl::unexpected(transfer.error());
  std::span<const Transfer> alone(&*transfer, 1);
  if (Status status = checkSelfTransfers(alone, rank()); !status)
    return status;
  backlog().startLone().transfers.push_back(*transfer);
  return backlog().runLone();
}

Status Communicator::runTagged(const TaggedMessage &message) {
  backlog().startLone().tagged.push_back(message);
  return backlog().runLone();
}

Status Communicator::refuseDeviceMemory(const CallKey &key, CallBuffers buffers,
                                        const CountTables *tables) {
  std::string_view function = functionOf(key.collective);
  if (tables)
    return lateGpu.check(function, {{{"sendbuff", buffers.input, true},
                                     {"recvbuff", buffers.output, true}}});
  return prepare(key, buffers).and_then([&](const PreparedCall *call) {
    return lateGpu.check(function, nameBuffers(call->rules, buffers));
  });
}

Status Communicator::refuseDeviceMemory(const TransferArguments &arguments) {
  return lateGpu.check(functionOf(arguments), nameBuffers(arguments));
}

DeviceWork &Communicator::startLoneWork() {
  loneWork.clear();
  return loneWork;
}

Status Communicator::launchLoneWork(const char *function) {
  std::array queues{&loneWork.queue};
  if (Status status = deviceCalls->seal(loneWork).and_then(
          [&] { return launcher.prepare(queues); });
      !status)
    return status;
  deviceCalls->publish(loneWork);
  if (Status status = launcher.launch(queues, function); !status)
    return tl::unexpected(fail(
        {status.error().code, concat(job->describe(rank()), " cannot launch ",
                                     function, ": ", status.error().message)}));
  noteLaunch(loneWork);
  return {};
}

void Communicator::noteLaunch(const DeviceWork &work) {
  if (ownTrace && !work.queue.empty()) [[unlikely]]
    for (uint64_t number = published() - work.collectives.size();
         CallBoard::Entry entry : work.collectives)
      if (++number; entry.signature().onDevice)
        ownTrace->noteLaunch(entry, number);
  if (!work.lastPlan)
    return;
  last = work.lastPlan;
  kernelName = work.queue.ranStraight() ? "straight" : "general";
}

} // namespace ccc
