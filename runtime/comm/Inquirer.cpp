#include "runtime/comm/Inquirer.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"

#include <thread>

namespace ccc {

/// Between two inquiries, whichever ranks make them.
static constexpr std::chrono::milliseconds kInquiryPeriod{800};
/// Only a stopped rank, or one behind it in the tree, takes longer.
static constexpr std::chrono::milliseconds kTimeToAnswer{1200};
/// For each rank of the job.
static constexpr std::chrono::microseconds kLastWordPause{100};
static constexpr std::chrono::milliseconds kLongestLastWordPause{10};

void Inquirer::noteWait(std::chrono::nanoseconds waited) {
  if (waited >= kLongWait && job.mesh())
    job.mesh()->inquire(std::max<Clock::duration>(kInquiryPeriod, waited / 2));
}

void Inquirer::noteLook(uint64_t call) {
  if (!job.mesh() || call == 0)
    return;
  std::lock_guard lock(mutex);
  if (std::exchange(lookedAt, call) != call)
    firstLook = Clock::now();
  noteWait(Clock::now() - firstLook);
}

bool Inquirer::consult(uint64_t call) {
  Mesh *mesh = job.mesh();
  if (!mesh)
    return true;
  std::lock_guard lock(mutex);
  // GPU calls may follow each other faster than answers come.
  if ((isSettled && call != consultedAbout) || inquiry == 0 ||
      Clock::now() > asked + 4 * kTimeToAnswer) {
    inquiry = mesh->inquire({});
    asked = Clock::now();
    firstSilent = 0;
  }
  consultedAbout = call;
  while (firstSilent < job.ranks() &&
         (job.isLocal(firstSilent) || mesh->hasLeft(firstSilent) ||
          mesh->versionOf(kAnsweredTopic, firstSilent) >= inquiry))
    ++firstSilent;
  isSettled = firstSilent == job.ranks() ||
              Clock::now() > asked + kTimeToAnswer || job.failed();
  return isSettled;
}

void Inquirer::awaitLastWords(
    const std::function<bool(uint32_t)> &hasFinished) const {
  // Any later inquiry will do: of two ranks that wait here, the one that needs
  // the higher number hears of all the other's calls.
  Mesh &mesh = *job.mesh();
  uint64_t needed = mesh.inquiry() + 1;
  // Ranks that finish together need no inquiry, and others can share one.
  auto askAt = Clock::now() + job.ranks() * kLastWordPause;
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    while (!job.isLocal(rank) && !mesh.hasLeft(rank) && !hasFinished(rank) &&
           mesh.versionOf(kAnsweredTopic, rank) < needed) {
      if (job.failed() || Clock::now() > askAt + kTimeToAnswer)
        return;
      if (Clock::now() >= askAt && mesh.inquiry() < needed)
        mesh.inquire({});
      std::this_thread::sleep_for(std::min<Clock::duration>(
          job.ranks() * kLastWordPause / 2, kLongestLastWordPause));
    }
  }
}

bool Inquirer::hasAnswered(uint32_t rank) const {
  std::lock_guard lock(mutex);
  return inquiry != 0 && job.mesh()->versionOf(kAnsweredTopic, rank) >= inquiry;
}

} // namespace ccc
