#include "runtime/comm/Trace.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/comm/Arguments.h"
#include "runtime/comm/Boundary.h"

namespace ccc {
namespace {

/// With more than these waiting, the rank writes them itself.
constexpr size_t kMostUnwrittenEvents = 1 << 15;

struct LiveTraces {
  std::mutex mutex;
  std::vector<Trace *> all;
  uint32_t made = 0;
};

[[gnu::destructor]] void flushTracesAtExit() {
  // A signal handler may have called exit() while this thread held a lock.
  auto deadline = Clock::now() + std::chrono::milliseconds(500);
  auto &live = perProcess<LiveTraces>();
  if (std::unique_lock lock = tryLockUntil(live.mutex, deadline))
    for (Trace *trace : live.all)
      trace->flush(deadline);
}

std::string describePeer(const Obstacle &peer) {
  return concat(peer.direction == Direction::Send ? "send to "
                                                  : "receive from ",
                peer.peer == kNone ? "any rank" : concat("rank ", peer.peer));
}

} // namespace

Trace::Trace(Job &job, TraceFile &file)
    : job(job), file(file), process(getpid()) {
  auto &live = perProcess<LiveTraces>();
  {
    std::lock_guard lock(live.mutex);
    name =
        concat("rank ", job.rank(), '/', job.ranks(), " (#", ++live.made, ") ");
    live.all.push_back(this);
  }
  job.setWatch(this, [this] { flush(); });
}

Trace::~Trace() {
  if (process != getpid())
    return;
  job.setWatch(this, nullptr);
  flush();
  auto &live = perProcess<LiveTraces>();
  std::lock_guard lock(live.mutex);
  std::erase(live.all, this);
}

void Trace::record(const Event &event) {
  if (file.hasEnded())
    return;
  std::unique_lock lock(recordMutex);
  recorded.push_back(event);
  if (recorded.size() < kMostUnwrittenEvents)
    return;
  lock.unlock();
  flush();
}

void Trace::beginCall(const Program &program, CallBoard::Entry entry,
                      uint64_t number) {
  running = &program;
  record({.kind = Event::Call,
          .track = kCalls,
          .number = number,
          .entry = entry,
          .program = running});
}

void Trace::noteLaunch(CallBoard::Entry entry, uint64_t number) {
  record({.kind = Event::Launch,
          .track = kCalls,
          .number = number,
          .entry = entry});
}

void Trace::beginStep(uint32_t lane, uint32_t step, uint64_t tile,
                      SiteId site) {
  record({.kind = Event::Step,
          .track = kFirstLane + lane,
          .number = tile,
          .step = step,
          .program = running,
          .peer = {.site = site}});
}

void Trace::endStep(uint32_t lane) { record({Event::End, kFirstLane + lane}); }

void Trace::beforeAdvance() {
  if (callWaits)
    advanceBegan = Clock::now();
}

void Trace::afterAdvance(const Execution &execution, Progress progress) {
  bool waits = progress == Progress::Blocked;
  if (callWaits && !waits)
    record({Event::End, kCalls, advanceBegan});
  if (!std::exchange(callWaits, waits) && waits) {
    execution.obstacles(obstacles);
    record({.kind = Event::Wait,
            .track = kCalls,
            .program = running,
            .peer = obstacles.empty() ? Obstacle{kNone} : obstacles.front()});
  }
  if (progress == Progress::Done)
    record({Event::End, kCalls});
}

void Trace::noteMessage(Direction direction, uint32_t peer, uint64_t bytes) {
  if (!std::exchange(hasMessages, true))
    record({Event::Messages, kMessages});
  record({.kind = Event::Message,
          .track = kMessages,
          .number = bytes,
          .peer = {peer, direction}});
}

void Trace::afterMessages(Progress progress) {
  if (!hasMessages)
    return;
  bool waits = progress == Progress::Blocked;
  if (std::exchange(messagesWait, waits) != waits)
    record({waits ? Event::Wait : Event::End, kMessages});
  hasMessages = progress != Progress::Done;
  if (!hasMessages)
    record({Event::End, kMessages});
}

std::string Trace::fieldsOf(const Event &event) {
  auto named = [](std::string_view category, const std::string &name,
                  const std::string &arguments = "") {
    return concat(R"(,"cat":")", category, R"(","name":)",
                  TraceFile::quote(name), R"(,"args":{)", arguments, '}');
  };
  auto source = [&] {
    return R"("source":)" +
           TraceFile::quote(event.program->locate(event.peer.site).str());
  };
  switch (event.kind) {
  case Event::Call:
    return named("call", describeCall(event.entry.signature()),
                 concat(R"("number":)", event.number, R"(,"schedule":)",
                        TraceFile::quote(event.program->name)));
  case Event::Launch:
    return named("launch", describeCall(event.entry.signature()),
                 concat(R"("number":)", event.number));
  case Event::Step:
    return named("step", concat("step ", event.step),
                 concat(R"("tile":)", event.number, ',', source()));
  case Event::Wait:
    return event.peer.peer == kNone
               ? named("wait", "wait")
               : named("wait", "wait to " + describePeer(event.peer), source());
  case Event::Message:
    return named("message", describePeer(event.peer),
                 concat(R"("bytes":)", event.number));
  case Event::Messages:
    return named("call", "sends and receives");
  case Event::End:
    break;
  }
  return "";
}

uint32_t Trace::trackInFile(uint32_t track, std::string &events) {
  tracks.resize(std::max<size_t>(tracks.size(), track + 1));
  if (tracks[track] == 0)
    tracks[track] = file.addTrack(
        name + (track == kCalls      ? "calls"
                : track == kMessages ? "messages"
                                     : concat("lane ", track - kFirstLane)),
        events);
  return tracks[track];
}

void Trace::flush(Clock::time_point deadline) {
  std::unique_lock flushing = tryLockUntil(flushMutex, deadline);
  if (!flushing || process != getpid())
    return;
  if (std::unique_lock recording = tryLockUntil(recordMutex, deadline))
    flushed.swap(recorded);
  // Without memory, these events are lost.
  std::ignore = catchExceptions([this] {
    std::string events;
    for (const Event &event : flushed) {
      bool isInstant =
          event.kind == Event::Launch || event.kind == Event::Message;
      file.addEvent(event.kind == Event::End ? 'E'
                    : isInstant              ? 'i'
                                             : 'B',
                    trackInFile(event.track, events), event.time,
                    fieldsOf(event), events);
    }
    file.append(std::move(events));
    return Status();
  });
  flushed.clear();
}

} // namespace ccc
