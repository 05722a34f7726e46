#include "runtime/comm/Inquirer.h"

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"

namespace ccc {

static constexpr std::chrono::milliseconds kLongWait{500};
/// Between two inquiries, whichever ranks make them.
static constexpr std::chrono::milliseconds kInquiryPeriod{800};
/// Only a stopped rank, or one behind it in the tree, takes longer.
static constexpr std::chrono::milliseconds kTimeToAnswer{1200};

void Inquirer::noteWait(std::chrono::nanoseconds waited) {
  if (waited >= kLongWait && job.mesh())
    job.mesh()->inquire(kInquiryPeriod);
}

void Inquirer::noteLook(uint64_t call) {
  if (!job.mesh() || call == 0)
    return;
  std::lock_guard lock(mutex);
  if (std::exchange(lookedAt, call) != call)
    firstLook = Clock::now();
  if (Clock::duration still = Clock::now() - firstLook; still >= kLongWait)
    job.mesh()->inquire(std::max<Clock::duration>(kInquiryPeriod, still / 2));
}

bool Inquirer::consult(uint64_t call) {
  Mesh *mesh = job.mesh();
  if (!mesh)
    return true;
  std::lock_guard lock(mutex);
  if (std::exchange(consultedAbout, call) != call || inquiry == 0 ||
      Clock::now() > asked + 4 * kTimeToAnswer) {
    inquiry = mesh->inquire({});
    asked = Clock::now();
    firstSilent = 0;
  }
  while (firstSilent < job.ranks() &&
         (job.isLocal(firstSilent) || mesh->hasLeft(firstSilent) ||
          mesh->versionOf(kAnsweredTopic, firstSilent) >= inquiry))
    ++firstSilent;
  return firstSilent == job.ranks() || Clock::now() > asked + kTimeToAnswer ||
         job.failed();
}

bool Inquirer::hasAnswered(uint32_t rank) const {
  std::lock_guard lock(mutex);
  return inquiry != 0 && job.mesh()->versionOf(kAnsweredTopic, rank) >= inquiry;
}

} // namespace ccc
