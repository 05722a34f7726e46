#include "runtime/comm/Group.h"

#include "format/Limits.h"
#include "runtime/base/PerThread.h"
#include "runtime/comm/Boundary.h"

#include <algorithm>
#include <thread>

namespace ccc {

/// One communicator's part of a group.
class Group::Member {
public:
  struct HeldCall {
    PreparedCall call;
    CallBuffers buffers;
    /// For an uneven collective, an index into `extents`.
    std::optional<size_t> firstExtent;
    /// With a GPU: its place among the group's collectives, from 1.
    size_t position = 0;
  };

  cccComm_t handle = nullptr;
  std::vector<HeldCall> calls;
  std::vector<BlockExtent> extents;
  std::vector<Transfer> transfers;
  std::vector<Registration> registrations;
  DeviceWork work;
  /// That of its last call that touched bytes. Until there is one, the others
  /// wait, to keep their order.
  std::optional<Route::Kind> lastKind;
  std::vector<RoutedCall> waiting;

  Communicator &communicator() const { return *visit->get(); }
  bool finished() const { return !collective && !exchange && !owesCalls; }

  Status enter() {
    visit.emplace(*handle);
    if (!visit->get())
      return tl::unexpected(visit->refusal());
    return communicator().checkJob();
  }

  /// The last checks; nothing is sent.
  Status seal() {
    if (Status status = checkSelfTransfers(transfers, communicator().rank());
        !status)
      return status;
    return communicator().gpu() ? communicator().gpu()->seal(work) : Status();
  }

  Status takeRegistrationStep(size_t round, int step) {
    if (round >= registrations.size())
      return {};
    owesCalls = step + 1 < Registration::kSteps;
    return registrations[round].takeStep(step);
  }

  void publish() {
    if (!communicator().gpu())
      return;
    earlierCalls = communicator().published();
    communicator().gpu()->publish(work);
    owesCalls = !work.queue.empty();
  }

  Status start() {
    owesCalls = false;
    startNextCall();
    if (transfers.empty())
      return {};
    return communicator().startTransfers(transfers).map(
        [this](const Activity &activity) { exchange = activity; });
  }

  /// Whether anything ran.
  Result<bool> advance() {
    bool ran = false;
    for (std::optional<Activity> *activity : {&exchange, &collective}) {
      if (!*activity)
        continue;
      Progress progress = (*activity)->execution->advance();
      if (progress == Progress::Mismatch)
        return tl::unexpected(communicator().failMismatch(**activity));
      ran |= progress != Progress::Blocked;
      if (progress == Progress::Done)
        activity->reset();
    }
    if (!collective)
      startNextCall();
    // Also when finished, since an abort waits for the whole group.
    return communicator().checkJob().map([ran] { return ran; });
  }

  Status checkWait(std::chrono::nanoseconds waited) {
    for (const std::optional<Activity> &activity : {collective, exchange})
      if (activity)
        if (Status status = communicator().checkWait(*activity, waited);
            !status)
          return status;
    return {};
  }

  /// Its links are in the middle of a call, so they cannot be used again.
  void abandon(const Error &cause) {
    if (!finished())
      communicator().fail(
          {cause.code, concat("rank ", communicator().rank(),
                              " gave up a group of calls: ", cause.message)});
    for (const std::optional<Activity> &activity : {collective, exchange})
      if (activity)
        activity->execution->abandon();
  }

  void clear() {
    visit.reset();
    collective.reset();
    exchange.reset();
    calls.clear();
    extents.clear();
    transfers.clear();
    registrations.clear();
    work.clear();
    lastKind.reset();
    waiting.clear();
    owesCalls = false;
    started = 0;
  }

private:
  void startNextCall() {
    if (started == calls.size())
      return;
    const HeldCall &held = calls[started++];
    collective = communicator().start(
        held.call, held.buffers,
        held.firstExtent ? &extents[*held.firstExtent] : nullptr,
        work.queue.empty() ? 0 : earlierCalls + held.position);
  }

  std::optional<cccComm::Visit> visit;
  size_t started = 0;
  /// The collectives that the board had before this group's.
  uint64_t earlierCalls = 0;
  /// Peers have been told of calls that have not started.
  bool owesCalls = false;
  std::optional<Activity> collective;
  std::optional<Activity> exchange;
};

Group::Group() = default;

Group::~Group() {
  // Relaxed, as all changes of the count: see `ifOpen`.
  if (depth)
    openGroups.fetch_sub(1, std::memory_order_relaxed);
}

Group &Group::ofThisThread() { return perThread<Group>(); }

void Group::start() {
  if (depth++ == 0)
    openGroups.fetch_add(1, std::memory_order_relaxed);
}

Status Group::end() {
  if (depth == 0)
    return makeError(cccInvalidUsage,
                     "cccGroupEnd: this thread has no open group");
  if (--depth != 0)
    return {};
  openGroups.fetch_sub(1, std::memory_order_relaxed);
  // Whatever happens, the visits must end and the next group start empty.
  auto clearAtExit = [](Group *group) { group->clear(); };
  std::unique_ptr<Group, decltype(clearAtExit)> cleanup(this);
  if (spoiledBy)
    return makeError(spoiledBy->code, "cccGroupEnd ran nothing, because of ",
                     spoiledBy->message);
  if (Status status = createAll(); !status)
    return status;
  Status status = catchExceptions([this] { return runAll(); });
  if (!status)
    for (const auto &member : members())
      member->abandon(status.error());
  return status;
}

void Group::clear() {
  for (const auto &member : members())
    member->clear();
  memberCount = 0;
  lastKind.reset();
  creations.clear();
  spoiledBy.reset();
}

Status Group::createAll() {
  {
    // A creation returns only when all ranks have joined, so each has a thread.
    std::vector<std::jthread> threads;
    threads.reserve(creations.size());
    for (Creation &creation : creations)
      threads.emplace_back([&creation] {
        creation.status = catchExceptions([&creation] {
          return cccComm::create(creation.place, creation.settings,
                                 creation.device, creation.result);
        });
      });
  }
  for (const Creation &creation : creations)
    if (!creation.status)
      return creation.status;
  return {};
}

Status Group::enter(Member &member) {
  Status status = member.enter();
  if (status && !member.waiting.empty())
    status = placeWaiting(
        member, member.communicator(),
        lastKind.value_or(member.communicator().gpu()->lastKind()));
  return status.and_then([&] { return member.seal(); });
}

Status Group::runAll() {
  for (const auto &member : members())
    if (Status status = enter(*member); !status)
      return status;
  if (Status status = registerAll().and_then([this] { return launchAll(); });
      !status)
    return status;
  for (const auto &member : members())
    if (Status status = member->start(); !status)
      return status;
  // A thread can sleep on only one doorbell. Sleeps are bounded, so the other
  // communicators are still polled.
  for (const auto &member : members())
    if (Status status = advanceAllUntilFinished(*member); !status)
      return status;
  for (const auto &member : members())
    member->communicator().noteLaunch(member->work);
  return {};
}

Status Group::registerAll() {
  size_t rounds = 0;
  for (const auto &member : members())
    rounds = std::max(rounds, member->registrations.size());
  for (size_t round = 0; round < rounds; ++round)
    for (int step = 0; step < Registration::kSteps; ++step)
      for (const auto &member : members())
        if (Status status = member->takeRegistrationStep(round, step); !status)
          return status;
  return {};
}

Status Group::launchAll() {
  queues.clear();
  for (const auto &member : members())
    if (!member->work.queue.empty())
      queues.push_back(&member->work.queue);
  if (!queues.empty())
    if (Status status = launcher.prepare(queues); !status)
      return status;
  for (const auto &member : members())
    member->publish();
  return queues.empty() ? Status() : launcher.launch(queues, "cccGroupEnd");
}

Status Group::advanceAllUntilFinished(const Member &awaited) {
  Backoff backoff = awaited.communicator().makeBackoff();
  while (!awaited.finished()) {
    bool anyRan = false;
    for (const auto &member : members()) {
      Result<bool> ran = member->advance();
      if (!ran)
        return tl::unexpected(ran.error());
      anyRan |= *ran;
    }
    if (anyRan)
      backoff.reset();
    else if (backoff.pause())
      for (const auto &member : members())
        if (Status status = member->checkWait(backoff.waited()); !status)
          return status;
  }
  return {};
}

void Group::spoil(const Error &error) {
  if (spoiledBy)
    return;
  // The code first, since copying the message may throw.
  spoiledBy.emplace().code = error.code;
  spoiledBy->message = error.message;
}

bool Group::holdsCallsOf(cccComm_t handle) const {
  return std::ranges::count(members(), handle, &Member::handle) != 0;
}

Group::Member &Group::memberFor(cccComm_t handle) {
  for (const auto &member : members())
    if (member->handle == handle)
      return *member;
  if (memberCount == pool.size())
    pool.push_back(std::make_unique<Member>());
  Member &member = *pool[memberCount++];
  member.handle = handle;
  return member;
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const CallKey &key, CallBuffers buffers) {
  return communicator.prepare(key, buffers).map([&](const PreparedCall *call) {
    Member &member = memberFor(handle);
    member.calls.push_back({*call, call->rules.used(buffers), std::nullopt,
                            member.work.collectives.size()});
  });
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const CallKey &key, CallBuffers buffers,
                   const CountTables &tables) {
  Member &member = memberFor(handle);
  size_t first = member.extents.size();
  member.extents.resize(first + 2 * communicator.ranks());
  return communicator
      .prepareUneven(key, buffers, tables,
                     std::span(member.extents).subspan(first))
      .map([&](const PreparedCall *call) {
        member.calls.push_back(
            {*call, buffers, first, member.work.collectives.size()});
      });
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   const TransferArguments &arguments) {
  return communicator.prepareTransfer(arguments).map(
      [&](const Transfer &transfer) {
        memberFor(handle).transfers.push_back(transfer);
      });
}

Status Group::hold(cccComm_t handle, const Registration &registration) {
  std::vector<Registration> &held = memberFor(handle).registrations;
  if (std::ranges::any_of(held, [&](const Registration &other) {
        return registration.endsSameAs(other);
      }))
    return makeError(
        cccInvalidArgument,
        "cccCommDeregister: the group already deregisters this handle");
  held.push_back(registration);
  return {};
}

Status Group::hold(cccComm_t handle, Communicator &communicator,
                   RoutedCall call) {
  Member &member = memberFor(handle);
  if (call.route.touchesBytes)
    lastKind = member.lastKind = call.route.kind;
  if (member.lastKind)
    return placeWaiting(member, communicator, *member.lastKind).and_then([&] {
      return place(member, communicator, call, *member.lastKind);
    });
  if (call.route.kind != Route::Open && member.waiting.empty())
    return place(member, communicator, call, call.route.kind);
  // The caller's tables need not last, and all their counts are 0. Never
  // written, but a constant would take room in the file.
  static std::array<size_t, limits::kRanks> zeros;
  static constexpr CountTables kIdle{zeros.data(), zeros.data(), zeros.data(),
                                     zeros.data()};
  if (call.tables)
    call.tables = &kIdle;
  member.waiting.push_back(call);
  return {};
}

Status Group::placeWaiting(Member &member, Communicator &communicator,
                           Route::Kind kind) {
  Status status;
  for (const RoutedCall &call : member.waiting)
    if (status)
      status = place(member, communicator, call, kind);
  member.waiting.clear();
  return status;
}

/// `kind` is for an open route.
Status Group::place(Member &member, Communicator &communicator,
                    const RoutedCall &call, Route::Kind kind) {
  DeviceCalls &gpu = *communicator.gpu();
  Route route = call.route.orElse(kind);
  Status status =
      call.transfer ? gpu.hold(member.work, *call.transfer, call.stream, route)
                    : gpu.hold(member.work, call.key, call.buffers, call.tables,
                               call.stream, route);
  if (!status || route.kind == Route::Gpu)
    return status;
  if (call.transfer)
    return hold(member.handle, communicator, *call.transfer);
  return call.tables
             ? hold(member.handle, communicator, call.key, call.buffers,
                    *call.tables)
             : hold(member.handle, communicator, call.key, call.buffers);
}

void Group::holdCreation(const LaunchSettings &place, Settings settings,
                         DeviceChoice device, cccComm_t *result) {
  creations.push_back({place, std::move(settings), std::move(device), result});
}

} // namespace ccc
