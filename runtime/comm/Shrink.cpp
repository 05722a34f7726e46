#include "runtime/comm/Shrink.h"

#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/comm/Boundary.h"

#include <algorithm>

namespace ccc {

/// A listing's version is odd for as long as its rank is in the call.
static bool isStillShrinking(const Listing &listing) {
  return listing.version % 2 != 0;
}

Shrink::Shrink(Job &job, Listings listings, const ShrinkRequest &request,
               std::vector<uint64_t> &seen, std::chrono::nanoseconds timeout,
               const std::stop_token &stop)
    : job(job), listings(listings), request(request), seen(seen),
      timeout(timeout), onAbort(stop, [this] { stopSource.request_stop(); }),
      own(Listing::of(request.excluded)) {
  seen.resize(job.ranks());
  own.version = listings.read(job.rank()).version;
}

Shrink::~Shrink() {
  job.setWatch(this, nullptr);
  if (isStillShrinking(own))
    std::ignore = catchExceptions([this] {
      post(/*isWaiting=*/false);
      return Status();
    });
}

void Shrink::post(bool isWaiting) {
  own.version += isStillShrinking(own) == isWaiting ? 2 : 1;
  listings.post(own, members);
}

bool Shrink::isGone(uint32_t rank) const {
  return listings.hasLeft(rank) || job.hasDied(rank);
}

Error Shrink::explainAbsence(uint32_t rank) const {
  return {cccRemoteError,
          concat("cccCommShrink cannot finish: ", job.describe(rank),
                 job.hasDied(rank) ? " died" : " has left")};
}

Status Shrink::listSurvivors(std::vector<uint32_t> &survivors) {
  if (job.hasDied(job.rank()))
    return makeError(cccRemoteError, "cccCommShrink cannot finish: the other ",
                     "ranks lost their connection to ",
                     job.describe(job.rank()), ", and take it for dead");
  members.clear();
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    if (std::ranges::binary_search(request.excluded, rank))
      continue;
    if (!isGone(rank)) {
      members.push_back(rank);
      continue;
    }
    // A rank that was only stopped must not carry on as a job of its own.
    if (Listing last = listings.read(rank);
        last.version != 0 && !last.lists(job.rank()))
      return makeError(cccRemoteError,
                       "cccCommShrink cannot finish: ", job.describe(rank),
                       " has gone on without rank ", job.rank());
    if (!request.excludesGone)
      return tl::unexpected(explainAbsence(rank));
  }
  survivors = members;
  return {};
}

Result<bool> Shrink::accepts(uint32_t rank, const Listing &other) const {
  // A call that does not list this rank may be one that comes earlier.
  if (other.version <= seen[rank] || !isStillShrinking(other) ||
      !other.lists(job.rank()))
    return false;
  if (other.members == own.members)
    return true;
  // The rank that excludes more stays, so that this one can try again.
  if (other.digest != own.digest &&
      !std::ranges::all_of(members,
                           [&](uint32_t each) { return other.lists(each); }))
    return makeError(cccInvalidUsage,
                     "cccCommShrink does not match: ", job.describe(rank),
                     " excludes ", other.text, ", but rank ", job.rank(),
                     " excludes ", own.text);
  return false;
}

Result<bool> Shrink::meet(cccUniqueId &invitation) {
  constexpr std::chrono::milliseconds kLongWait{300}, kInquiryPeriod{800};
  own.setMembers(members, job.ranks());
  own.invitation = invitation;
  post(/*isWaiting=*/true);
  std::vector<uint32_t> awaited = members;
  std::vector<uint64_t> accepted = seen;
  for (Backoff backoff = job.makeBackoff();;) {
    size_t kept = 0;
    for (uint32_t rank : awaited) {
      Listing other = listings.read(rank);
      Result<bool> isAccepted = accepts(rank, other);
      if (!isAccepted)
        return isAccepted;
      if (!*isAccepted)
        awaited[kept++] = rank;
      else
        accepted[rank] = other.version;
      if (*isAccepted && rank == members.front())
        invitation = other.invitation;
    }
    awaited.resize(kept);
    if (std::ranges::any_of(members,
                            [this](uint32_t rank) { return isGone(rank); }))
      return false;
    if (awaited.empty()) {
      seen = std::move(accepted);
      return true;
    }
    if (stopSource.stop_requested())
      return tl::unexpected(makeAbort(job.describe(job.rank())));
    if (!backoff.pause())
      continue;
    job.waitNotes().renew("cccCommShrink", awaited.front(), backoff.waited());
    // That makes the mesh link up around ranks that are stopped.
    if (job.mesh() && backoff.waited() > kLongWait)
      job.mesh()->inquire(
          std::max<Clock::duration>(kInquiryPeriod, backoff.waited() / 2));
    if (backoff.waited() > timeout)
      return makeError(cccTimeout, "cccCommShrink without ", own.text,
                       " timed out after ", formatSeconds(timeout), ": ",
                       job.describe(awaited.front()), " has not arrived",
                       awaited.size() == 1
                           ? ""
                           : "; also missing: " +
                                 describeList(std::span(awaited).subspan(1)));
  }
}

std::stop_token Shrink::watchMembers() {
  // The new job would not miss a rank that dies before it comes.
  job.setWatch(this, [this] {
    if (std::ranges::any_of(
            members, [this](uint32_t rank) { return job.hasDied(rank); }))
      stopSource.request_stop();
  });
  return stopSource.get_token();
}

Error Shrink::blame(const Error &error) const {
  auto dead = std::ranges::find_if(
      members, [this](uint32_t rank) { return job.hasDied(rank); });
  return dead == members.end() ? error : explainAbsence(*dead);
}

} // namespace ccc
