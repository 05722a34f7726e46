#include "runtime/comm/Request.h"

#include "runtime/base/Errands.h"
#include "runtime/comm/Backlog.h"
#include "runtime/comm/Boundary.h"

#include <sched.h>

#include <algorithm>
#include <utility>

using namespace ccc;

void GroupPart::clear() {
  Batch::clear();
  registrations.clear();
  work.clear();
  lastKind.reset();
  waiting.clear();
  handleLife.reset();
  owesCalls = false;
}

GroupPart &cccRequest::addPart(cccComm_t handle) {
  if (partCount == pool.size()) {
    entered.reserve(partCount + 1);
    pool.push_back(std::make_unique<GroupPart>());
  }
  GroupPart &part = *pool[partCount++];
  part.handle = handle;
  return part;
}

void cccRequest::clear() {
  for (const auto &part : parts())
    part->clear();
  partCount = 0;
  outcome = {};
}

Status cccRequest::enter(GroupPart &part) {
  bool isGone = kind != Kind::Blocking && part.handleLife.expired();
  if (!isGone && part.visit.emplace(*part.handle).get()) {
    entered.push_back(&part);
    return isRunning ? Status() : part.communicator().checkJob();
  }
  Status refusal = isGone ? makeError(cccInvalidUsage,
                                      "a communicator of the request has been "
                                      "destroyed")
                          : tl::unexpected(part.visit->refusal());
  part.visit.reset();
  return isRunning && !part.unfinished ? Status() : refusal;
}

template <typename Body>
Status cccRequest::visiting(Body &&body) {
  Status status;
  // All of them even after an error, since each may have calls to give up.
  for (const auto &part : parts())
    if (Status own = catchExceptions([&] { return enter(*part); }); status)
      status = std::move(own);
  try {
    if (status)
      status = body();
  } catch (const std::exception &exception) {
    status = tl::unexpected(toError(exception));
    // Peers must not wait for calls that this rank will never start.
    for (const auto &part : parts())
      part->owesCalls |= !isRunning;
  }
  auto leave = [](cccRequest *request) {
    for (const auto &part : request->parts())
      part->visit.reset();
    request->entered.clear();
  };
  std::unique_ptr<cccRequest, decltype(leave)> visits(this);
  if (!status) {
    isRunning = false;
    abandon(status.error());
    outcome = status;
  }
  return status;
}

/// Their links are in the middle of a call, so they cannot be used again.
void cccRequest::abandon(const Error &cause) {
  for (const auto &part : parts()) {
    if (!part->visit || !(part->unfinished || part->owesCalls))
      continue;
    // No message, if there is no memory for one: the backlog must let go.
    Status reason = catchExceptions([&]() -> Status {
      return makeError(cause.code, "rank ", part->communicator().rank(),
                       " gave up a group of calls: ", cause.message);
    });
    part->communicator().backlog().fail(reason.error());
  }
}

/// The last checks; nothing is sent.
Status cccRequest::seal() {
  for (const auto &part : parts()) {
    Communicator &communicator = part->communicator();
    Status status = checkSelfTransfers(part->transfers, communicator.rank());
    if (status && communicator.gpu())
      status = communicator.gpu()->seal(part->work);
    if (status)
      status = communicator.backlog().connect(*part);
    if (!status)
      return status;
    part->numberedAfter = communicator.published();
  }
  return {};
}

Status cccRequest::registerAll() {
  size_t rounds = 0;
  for (const auto &part : parts())
    rounds = std::max(rounds, part->registrations.size());
  for (size_t round = 0; round < rounds; ++round) {
    for (int step = 0; step < Registration::kSteps; ++step) {
      for (const auto &part : parts()) {
        if (round >= part->registrations.size())
          continue;
        part->owesCalls = step + 1 < Registration::kSteps;
        if (Status status = part->registrations[round].takeStep(step); !status)
          return status;
      }
    }
  }
  return {};
}

Status cccRequest::prepareLaunches() {
  queues.clear();
  for (const auto &part : parts())
    if (!part->work.queue.empty())
      queues.push_back(&part->work.queue);
  return queues.empty() ? Status() : launcher.prepare(queues);
}

Status cccRequest::orderAfter(const char *function, Event event) {
  for (const auto &part : parts()) {
    part->event = event;
    if (!event)
      continue;
    const DeviceCalls *gpu = part->communicator().gpu();
    if (!part->eventDevice)
      part->eventDevice = gpu ? gpu->sharedDevice() : Device::current();
    if (!part->eventDevice)
      return makeError(cccInvalidUsage, function,
                       ": neither the communicator nor this thread has a GPU "
                       "to ask about the event");
    Status status;
    if (!part->empty())
      status = part->eventDevice->hasHappened(event).map([](bool) {});
    if (status && !part->work.queue.empty())
      status = part->eventDevice->wait(part->work.queue.firstStream(), event);
    if (!status)
      return makeError(status.error().code, function,
                       " cannot use the event: ", status.error().message);
  }
  return {};
}

/// A launch cannot wait for host calls to start, so with a GPU they take their
/// numbers now if one could come before they have.
void cccRequest::publish(GroupPart &part) const {
  Communicator &communicator = part.communicator();
  if (!communicator.gpu())
    return;
  uint64_t earlier = communicator.published();
  uint64_t shift = earlier - std::exchange(part.numberedAfter, earlier);
  for (Queue::Entry &entry : part.work.queue.queued())
    entry.call.tag = KernelWatch::shiftTag(entry.call.tag, shift);
  communicator.gpu()->publish(part.work);
  part.owesCalls = !part.work.queue.empty();
  if (kind == Kind::Blocking && !part.owesCalls)
    return;
  part.earlierCalls = earlier;
  if (!part.owesCalls)
    for (const HeldCall &held : part.calls)
      communicator.publish(held.call);
  part.owesCalls |= !part.calls.empty();
}

Status cccRequest::begin(const char *function, Event event) {
  if (Status status = prepareLaunches().and_then(
          [&] { return orderAfter(function, event); });
      !status)
    return status;
  for (const auto &part : parts())
    publish(*part);
  if (!queues.empty())
    if (Status status = launcher.launch(queues, function); !status)
      return status;
  for (const auto &part : parts()) {
    part->owesCalls = false;
    part->communicator().backlog().post(*part);
  }
  if (kind == Kind::Blocking) {
    if (Status status = Backlog::await(entered); !status)
      return status;
  } else {
    isRunning = !isFinished();
    seenProgress.reset();
    if (Status status = advance(); !status)
      return status;
    for (const auto &part : parts())
      part->handle->leaveToErrands(part->communicator());
  }
  for (const auto &part : parts())
    part->communicator().noteLaunch(part->work);
  return {};
}

Status cccRequest::close(const char *function, Kind chosen) {
  kind = chosen;
  if (kind != Kind::Blocking)
    for (const auto &part : parts())
      part->handleLife = part->handle->life();
  return visiting([&] {
    return seal().and_then([&]() -> Status {
      if (kind != Kind::Persistent)
        return registerAll().and_then([&] { return begin(function, nullptr); });
      for (const auto &part : parts())
        part->communicator().backlog().rehearse(*part);
      return prepareLaunches();
    });
  });
}

Status cccRequest::start(const char *function, Event event) {
  if (kind != Kind::Persistent)
    return makeError(cccInvalidUsage, function,
                     ": the request is not from cccGroupEndPersistent");
  if (isRunning)
    return makeError(cccInvalidUsage, function,
                     ": the request is running; call cccRequestWait first, or "
                     "cccRequestTest until it is done");
  outcome = {};
  return visiting([&] { return begin(function, event); });
}

bool cccRequest::isFinished() const {
  return std::ranges::none_of(entered, &Batch::unfinished);
}

Status cccRequest::advance() {
  for (const Batch *batch : entered)
    if (!isFinished())
      if (Status status = batch->backlog->advance(); !status)
        return status;
  return {};
}

/// Tests that find no progress count as one wait.
Status cccRequest::checkStall() {
  constexpr std::chrono::milliseconds kTimeBetweenChecks{16};
  uint64_t progress = Backlog::progressOf(entered);
  Clock::time_point now = lastTest = Clock::now();
  if (std::exchange(seenProgress, progress) != progress) {
    stalledSince = lastCheck = now;
    return {};
  }
  // The peer may need this core.
  if (entered.front()->backlog->competesForCores())
    sched_yield();
  if (now - lastCheck < kTimeBetweenChecks)
    return {};
  lastCheck = now;
  return Backlog::checkWaits(entered, now - stalledSince);
}

Result<bool> cccRequest::test() {
  Status status = !isRunning ? outcome : visiting([&] {
    // These include its own backlogs, but do not say if they have failed.
    Errands::runThisThreads();
    return advance().and_then([&] {
      isRunning = !isFinished();
      return isRunning ? checkStall() : Status();
    });
  });
  return status.map([&] { return !isRunning; });
}

Status cccRequest::wait() {
  if (!isRunning)
    return outcome;
  return visiting(
      [&] { return Backlog::await(entered).map([&] { isRunning = false; }); });
}
