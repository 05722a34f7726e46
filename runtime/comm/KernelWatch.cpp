#include "runtime/comm/KernelWatch.h"

#include "runtime/bootstrap/Job.h"

#include <algorithm>
#include <atomic>

namespace ccc {

KernelWatch::KernelWatch(Job &job, const CallBoard &board,
                         const KindBoard &kinds, const Diagnosis &diagnosis,
                         kernel::Mailbox &mailbox)
    : job(job), board(board), kinds(kinds), diagnosis(diagnosis),
      mailbox(mailbox) {
  job.setWatch([this] {
    watchForDeserter();
    check();
  });
}

KernelWatch::~KernelWatch() { job.setWatch(nullptr); }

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
  if (mailbox.fault == kernel::kMismatch)
    return diagnosis.explainMismatch(
        activity, {.peer = mailbox.peer,
                   .sent = {mailbox.peerCall, mailbox.peerArgumentHash},
                   .expected = {mailbox.call, mailbox.argumentHash},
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

std::optional<Error> KernelWatch::findError() {
  if (hasFault())
    return explainFault();
  // Calls that differ may use different links, and then never meet.
  if (kinds.hasDeviceCollectives())
    if (std::optional<Error> disagreement = board.findDisagreement())
      return disagreement;
  return kinds.findDisagreement();
}

/// Only the kernel knows what it waits for, above all in a graph's replay.
void KernelWatch::watchForDeserter() {
  // A sample may be older than the peer's last messages, and the next may have
  // been on its way.
  constexpr uint32_t kProof = 3;
  // Relaxed: it stands alone.
  uint32_t awaited =
      std::atomic_ref(mailbox.awaited).exchange(0, std::memory_order_relaxed);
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
  if (!job.failed())
    if (std::optional<Error> error = findError())
      job.fail(*error);
  // Relaxed: kernels read nothing else on the strength of it.
  if (job.failed())
    std::atomic_ref(mailbox.abort).store(1, std::memory_order_relaxed);
}

} // namespace ccc
