#include "runtime/comm/KernelWatch.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"

#include <algorithm>
#include <atomic>

namespace ccc {

KernelWatch::KernelWatch(Job &job, const CallBoard &board,
                         const KindBoard &kinds, const Diagnosis &diagnosis,
                         kernel::Mailbox &mailbox)
    : job(job), board(board), kinds(kinds), diagnosis(diagnosis),
      mailbox(mailbox) {
  job.setWatch(this, [this] { watch(); });
  job.setReporter(kKindsTopic, [&kinds](bool) { return kinds.report(); });
}

KernelWatch::~KernelWatch() {
  job.setWatch(this, nullptr);
  job.setReporter(kKindsTopic, nullptr);
}

uint32_t KernelWatch::enrol(const Program &program) {
  std::lock_guard lock(mutex);
  auto known = std::ranges::find(programs, &program);
  if (known == programs.end())
    known = programs.insert(known, &program);
  return known - programs.begin();
}

Activity KernelWatch::activityOf(uint32_t tag) {
  std::lock_guard lock(mutex);
  uint64_t latest = board.published();
  return {.program = programs[tag >> kNumberBits],
          .call = latest - ((latest - tag) & kNumberMask)};
}

bool KernelWatch::hasFault() const {
  // Acquire: pairs with the kernel's release, after the other fields.
  return std::atomic_ref(mailbox.fault).load(std::memory_order_acquire) !=
         kernel::kNoFault;
}

Error KernelWatch::explainFault() {
  Activity activity = activityOf(mailbox.tag);
  Stamp own{mailbox.call, mailbox.argumentHash};
  if (mailbox.fault == kernel::kWrongLength)
    return diagnosis.explainMismatch(
        activity,
        {mailbox.peer, own, own, mailbox.peerBlockBytes, mailbox.blockBytes});
  if (mailbox.fault == kernel::kMismatch)
    return diagnosis.explainMismatch(
        activity, {.peer = mailbox.peer,
                   .sent = {mailbox.peerCall, mailbox.peerArgumentHash},
                   .expected = own,
                   .sentBytes = mailbox.peerBlockBytes,
                   .expectedBytes = mailbox.blockBytes});
  if (std::optional<Error> disagreement = board.findDisagreement())
    return *disagreement;
  // A straight-line kernel knows no site; the first is the schedule's own.
  Obstacle obstacle{mailbox.peer, static_cast<Direction>(mailbox.direction),
                    mailbox.site == kNone ? 0 : mailbox.site};
  if (job.hasLeft(obstacle.peer))
    return diagnosis.explainDesertion(activity, obstacle);
  return diagnosis.explainTimeout(activity, {&obstacle, 1});
}

std::optional<Error> KernelWatch::findError(bool isFaulty) {
  if (isFaulty)
    return explainFault();
  // Calls that differ may use different links, and then never meet.
  if (kinds.hasDeviceCollectives())
    if (std::optional<Error> disagreement = board.confirmDisagreement())
      return disagreement;
  return kinds.findDisagreement();
}

void KernelWatch::watch() {
  // Only the kernel knows what it waits for, above all in a graph's replay.
  // Relaxed: it stands alone.
  uint32_t awaited =
      std::atomic_ref(mailbox.awaited).exchange(0, std::memory_order_relaxed);
  noteKernelWait(awaited);
  watchForDeserter(awaited);
  if (job.mesh())
    watchOtherNodes(awaited != 0);
  // It is this thread that would bring the reports, so it cannot wait for them.
  bool isFaulty = hasFault();
  if (!isFaulty || board.consult())
    report(isFaulty);
}

void KernelWatch::noteKernelWait(uint32_t awaited) {
  // Relaxed: it stands alone.
  kernel::WaitPlace place{
      std::atomic_ref(mailbox.waitPlace).load(std::memory_order_relaxed)};
  if (awaited == 0)
    return;
  // A kernel that shares its processor may miss a tick.
  constexpr std::chrono::milliseconds kLongestGap{500};
  Clock::time_point now = Clock::now();
  if (std::exchange(awaitedTag, place.tag()) != place.tag() ||
      now - lastAwaited > kLongestGap)
    firstAwaited = now;
  lastAwaited = now;
  WaitNotes::Note note{.activity = "a kernel", .waited = now - firstAwaited};
  // An older kernel says only whom it waits for.
  if (place.bits == 0) {
    note.add({awaited - 1});
  } else {
    Activity activity = activityOf(place.tag());
    note.program = activity.program;
    note.call = activity.call;
    note.add({place.peer(), static_cast<Direction>(place.direction()),
              place.site()});
  }
  job.waitNotes().renew(WaitNotes::kKernel, note);
}

void KernelWatch::watchOtherNodes(bool kernelWaits) {
  uint64_t call = board.published();
  if (std::exchange(watchedCall, call) != call || !kernelWaits)
    lastMoved = Clock::now();
  board.noteWait(Clock::now() - lastMoved);
  uint64_t heard = job.mesh()->noticesHeard();
  if (std::exchange(noticesSeen, heard) != heard && !job.failed())
    if (std::optional<Error> error = kinds.findRemoteDisagreement())
      job.fail(*error);
}

void KernelWatch::watchForDeserter(uint32_t awaited) {
  // A sample may be older than the peer's last messages, and the next may have
  // been on its way.
  constexpr uint32_t kProof = 3;
  // The last messages of a rank on another node may still be on their way. The
  // proxy knows.
  if (awaited == 0 || !job.isLocal(awaited - 1) || !job.hasLeft(awaited - 1))
    return;
  sightings = awaited == sighted ? sightings + 1 : 1;
  sighted = awaited;
  if (sightings == kProof)
    job.fail({cccRemoteError,
              concat("a call cannot finish: ", job.describe(awaited - 1),
                     " has left, and a kernel of rank ", job.rank(),
                     " waits for it")});
}

void KernelWatch::check() {
  bool isFaulty = hasFault();
  if (isFaulty && !job.failed())
    board.awaitReports();
  report(isFaulty);
}

void KernelWatch::report(bool isFaulty) {
  if (!job.failed())
    if (std::optional<Error> error = findError(isFaulty))
      job.fail(*error);
  // Relaxed: kernels read nothing else on the strength of it.
  if (job.failed())
    std::atomic_ref(mailbox.abort).store(1, std::memory_order_relaxed);
}

} // namespace ccc
