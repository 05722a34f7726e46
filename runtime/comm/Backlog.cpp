#include "runtime/comm/Backlog.h"

#include "runtime/base/Errands.h"
#include "runtime/base/PerThread.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Trace.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ccc {

/// The backlogs that one thread drives as errands. It outlives the thread while
/// it has any. Another thread takes the lock only to take one away.
class Backlog::Minder final : public Errands {
public:
  static const std::shared_ptr<Minder> &own() {
    struct Holder {
      Holder() { ofThisThread = minder.get(); }
      ~Holder() { ofThisThread = nullptr; }
      std::shared_ptr<Minder> minder = std::make_shared<Minder>();
    };
    return perThread<Holder>().minder;
  }

  Minder() { backlogs.reserve(kUsualCount); }

  bool isOwn() const { return this == ofThisThread; }
  void add(Backlog &backlog) {
    std::lock_guard lock(mutex);
    backlogs.push_back(&backlog);
  }
  void remove(Backlog &backlog) {
    std::lock_guard lock(mutex);
    std::erase(backlogs, &backlog);
  }

private:
  static constexpr size_t kUsualCount = 16;

  State run() override {
    if (std::exchange(isRunning, true))
      return kBlocked;
    std::lock_guard lock(mutex);
    State state = kNoneLeft;
    for (Backlog *backlog : backlogs) {
      if (backlog->isAdvancing || backlog->isIdle())
        continue;
      uint64_t before = backlog->advances;
      // Whoever waits for one of its batches will find the job broken.
      std::ignore = backlog->advance();
      state =
          std::max(state, backlog->advances == before ? kBlocked : kAdvanced);
    }
    isRunning = false;
    return state;
  }

  std::mutex mutex;
  std::vector<Backlog *> backlogs;
  bool isRunning = false;
};

Backlog::Backlog(Communicator &communicator, LinkTable &links,
                 Diagnosis &diagnosis, const MoverSet &copyMovers)
    : communicator(communicator), diagnosis(diagnosis),
      transfers(links, copyMovers), matcher(communicator.membership(), links) {
  obstacles.reserve(size_t{4} * links.ranks());
}

Backlog::~Backlog() { leaveMinder(); }

void Backlog::leaveMinder() {
  if (minder)
    minder->remove(*this);
  minder.reset();
}

bool Backlog::attend() noexcept {
  // Until it has left, another thread's errands may be changing it.
  if (minder && (!minder->isOwn() || isIdle()))
    leaveMinder();
  if (isIdle())
    return false;
  // Without memory it is nobody's errand, until the next use tries again.
  if (!minder)
    std::ignore = catchExceptions([this] {
      Minder::own()->add(*this);
      minder = Minder::own();
      return Status();
    });
  return true;
}

bool Backlog::hasBatches() const {
  return !heldBack.empty() || !withCalls.empty() || !transfers.isIdle() ||
         matcher.hasMessages();
}

bool Backlog::isIdle() const { return !hasBatches() && matcher.isIdle(); }

Status Backlog::connect(const Batch &batch) {
  Status status = catchExceptions([&] {
    Status made =
        batch.transfers.empty() ? Status() : transfers.connect(batch.transfers);
    return made && !batch.tagged.empty() ? matcher.connect(batch.tagged) : made;
  });
  return status ? status : tl::unexpected(fail(status.error()));
}

void Backlog::rehearse(const Batch &batch) {
  Minder::own();
  std::span calls(batch.calls);
  for (size_t last = 0; communicator.ranks() > 1 && last < calls.size();) {
    std::span rest = calls.subspan(last + 1);
    size_t count =
        Packer::carriesOffer(calls[last]) ? Packer::countPackable(rest) : 0;
    if (count >= Packer::kLeastCalls)
      packer.prepare(communicator, rest.first(count));
    last += std::max<size_t>(count, 1);
  }
}

void Backlog::post(Batch &batch) {
  batch.backlog = this;
  batch.unfinished = batch.isHeldBack = !batch.empty();
  batch.hasCallsLeft = false;
  if (!batch.isHeldBack)
    return;
  communicator.noteBacklog(true);
  if (batch.event || !heldBack.empty())
    return heldBack.push(batch);
  release(batch);
  // One thread's ranks all arrive before any finds a mismatch, so that the
  // error blames the fewer.
  if (withCalls.front() == &batch)
    startCalls(batch);
}

void Backlog::release(Batch &batch) {
  batch.hasCallsLeft = !batch.calls.empty();
  if (batch.hasCallsLeft) {
    ++batch.unfinished;
    withCalls.push(batch);
  }
  if (Trace *trace = communicator.trace()) [[unlikely]] {
    for (const Transfer &each : batch.transfers)
      trace->noteMessage(each.direction, each.peer, each.bytes);
    for (const TaggedMessage &each : batch.tagged)
      trace->noteMessage(each.direction, each.peer, each.bytes);
  }
  transfers.post(batch.transfers, batch.unfinished);
  matcher.post(batch.tagged, batch.unfinished);
  batch.isHeldBack = false;
  --batch.unfinished;
}

Result<bool> Backlog::admit() {
  bool admitted = false;
  for (; !heldBack.empty(); admitted = true) {
    Batch &batch = *heldBack.front();
    if (batch.event) {
      Result<bool> happened = batch.eventDevice->hasHappened(batch.event);
      if (!happened)
        return makeError(happened.error().code, "rank ", communicator.rank(),
                         " cannot wait for the event of cccRequestStartAfter: ",
                         happened.error().message);
      if (!*happened)
        break;
    }
    release(heldBack.pop());
  }
  return admitted;
}

void Backlog::startCalls(Batch &batch) {
  std::span<const HeldCall> rest = std::span(batch.calls).subspan(callsDone);
  std::optional<HeldCall> packed;
  if (agreed >= Packer::kLeastCalls)
    packed = packer.prepare(communicator, rest.first(agreed));
  size_t count = packed ? agreed : 1;
  if (packed)
    packer.pack(rest.first(count));

  uint64_t number = batch.earlierCalls
                        ? *batch.earlierCalls + rest.front().position
                        : communicator.published() + 1;
  if (!batch.earlierCalls)
    for (const HeldCall &each : rest.first(count))
      communicator.publish(each.call);
  const HeldCall &held = packed ? *packed : rest.front();
  activity = communicator.start(
      held.call, held.buffers,
      held.firstExtent ? &batch.extents[*held.firstExtent] : nullptr, number);
  callsRunning = count;

  size_t next = callsDone + count;
  if (rest.size() < count + Packer::kLeastCalls || communicator.ranks() == 1 ||
      !Packer::carriesOffer(held))
    return;
  // What is left of a run that the peers declined needs no second look.
  if (packableEnd <= next)
    packableEnd = next + Packer::countPackable(rest.subspan(count));
  activity.execution->offer(static_cast<uint32_t>(packableEnd - next));
}

Result<bool> Backlog::advanceCalls() {
  // The bound lets messages have their turn.
  constexpr int kMostCalls = 16;
  for (int ended = 0; ended < kMostCalls; ++ended) {
    if (withCalls.empty())
      return ended != 0;
    Batch &batch = *withCalls.front();
    if (callsRunning == 0)
      startCalls(batch);
    Progress progress = activity.execution->advance();
    if (progress == Progress::Mismatch)
      return tl::unexpected(
          communicator.failMismatch(activity, activity.execution->mismatch()));
    if (progress != Progress::Done)
      return ended != 0 || progress == Progress::Advanced;
    if (callsRunning > 1)
      packer.unpack(std::span(batch.calls).subspan(callsDone, callsRunning));
    agreed = activity.execution->offered();
    callsDone += std::exchange(callsRunning, 0);
    if (callsDone < batch.calls.size())
      continue;
    callsDone = packableEnd = 0;
    withCalls.pop();
    batch.hasCallsLeft = false;
    --batch.unfinished;
  }
  return true;
}

Error Backlog::explainMisfit() const {
  const Matcher::Misfit &misfit = matcher.mismatch();
  return {cccInvalidUsage,
          concat("a tagged send does not fit its receive: ",
                 communicator.membership().describe(misfit.peer), " sent ",
                 describeLength(misfit.sentBytes, misfit.sentType),
                 " with tag ", misfit.tag, ", rank ", communicator.rank(),
                 " has room for ",
                 describeLength(misfit.room, misfit.expectedType))};
}

/// Whether anything ran.
Result<bool> Backlog::advanceAll() {
  Result<bool> admitted = admit();
  if (!admitted)
    return admitted;
  Progress moved = transfers.advance();
  if (moved == Progress::Mismatch)
    return tl::unexpected(communicator.failMismatch({}, transfers.mismatch()));
  Progress matched = matcher.isIdle() ? Progress::Blocked : matcher.advance();
  if (matched == Progress::Mismatch)
    return tl::unexpected(explainMisfit());
  bool ran = moved == Progress::Advanced || matched == Progress::Advanced;
  if (Trace *trace = communicator.trace()) [[unlikely]]
    trace->afterMessages(transfers.isIdle() && !matcher.hasMessages()
                             ? Progress::Done
                         : ran ? Progress::Advanced
                               : Progress::Blocked);
  return advanceCalls().map(
      [&](bool called) { return called || *admitted || ran; });
}

Status Backlog::advance() {
  isAdvancing = true;
  Status status = catchExceptions([this] {
    return communicator.checkJob()
        .and_then([this] { return advanceAll(); })
        .map([this](bool ran) { advances += ran; });
  });
  isAdvancing = false;
  if (!status)
    return catchExceptions(
        [&]() -> Status { return tl::unexpected(fail(status.error())); });
  if (isIdle())
    communicator.noteBacklog(false);
  return {};
}

Error Backlog::fail(const Error &error) {
  if (std::exchange(callsRunning, 0) != 0)
    activity.execution->abandon();
  transfers.abandon();
  matcher.abandon();
  heldBack = withCalls = {};
  return communicator.fail(error);
}

std::optional<Error>
Backlog::diagnoseMessages(const Batch &batch, std::chrono::nanoseconds waited) {
  obstacles.clear();
  transfers.addObstacles(batch.transfers, obstacles);
  matcher.addObstacles(batch.tagged, obstacles);
  std::optional<Error> error = diagnosis.checkMessages(obstacles, waited);
  auto message = std::ranges::find_if(
      batch.tagged, [](const TaggedMessage &each) { return each.unfinished; });
  if (!error || error->code != cccTimeout || message == batch.tagged.end())
    return error;
  constexpr uint32_t kAny = TaggedMessage::kAny;
  bool sends = message->direction == Direction::Send;
  return diagnosis.explainTimeout(
      "a tagged message",
      concat(sends ? "to send " : "to receive ",
             message->actualTag == kAny ? "any tag"
                                        : concat("tag ", message->actualTag),
             sends ? " to " : " from ",
             message->actualPeer == kAny
                 ? "any rank"
                 : communicator.membership().describe(message->actualPeer)));
}

Status Backlog::checkWait(const Batch &batch, std::chrono::nanoseconds waited) {
  Status status = communicator.checkJob();
  if (status && batch.hasCallsLeft)
    status = communicator.checkWait(activity, waited);
  if (!status)
    return tl::unexpected(fail(status.error()));
  std::optional<Error> error;
  if (batch.isHeldBack && diagnosis.isOverdue(waited))
    error = diagnosis.explainTimeout("a call",
                                     "for the event of cccRequestStartAfter");
  else if (!batch.isHeldBack && batch.unfinished > size_t{batch.hasCallsLeft})
    error = diagnoseMessages(batch, waited);
  return error ? tl::unexpected(fail(*error)) : Status();
}

uint64_t Backlog::progressOf(std::span<Batch *const> batches) {
  uint64_t sum = 0;
  for (const Batch *batch : batches)
    sum += batch->backlog->advances;
  return sum;
}

Status Backlog::checkWaits(std::span<Batch *const> batches,
                           std::chrono::nanoseconds waited) {
  for (const Batch *batch : batches)
    if (Status status = batch->backlog->checkWait(*batch, waited); !status)
      return status;
  return {};
}

Status Backlog::await(std::span<Batch *const> batches) {
  // A thread can sleep on only one doorbell. Sleeps are bounded, so the other
  // communicators are still polled.
  for (const Batch *awaited : batches) {
    Backoff backoff = awaited->backlog->communicator.makeBackoff();
    while (awaited->unfinished) {
      uint64_t before = progressOf(batches);
      // Also those that have ended, since an abort waits for the whole group.
      for (const Batch *batch : batches)
        if (Status status = batch->backlog->advance(); !status)
          return status;
      // Pausing runs errands, and these backlogs may be among them.
      bool isTimeToCheck = progressOf(batches) == before && backoff.pause();
      if (progressOf(batches) != before)
        backoff.reset();
      else if (isTimeToCheck)
        if (Status status = checkWaits(batches, backoff.waited()); !status)
          return status;
    }
  }
  return {};
}

Batch &Backlog::startLone() {
  lone.clear();
  return lone;
}

Status Backlog::runLone() {
  if (Status status = connect(lone); !status)
    return status;
  post(lone);
  Status status = catchExceptions([&] { return await(std::array{&lone}); });
  return status ? status : tl::unexpected(fail(status.error()));
}

} // namespace ccc
