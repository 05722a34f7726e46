#include "runtime/bootstrap/Job.h"

#include "format/Limits.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Rendezvous.h"

namespace ccc {

Result<std::unique_ptr<Job>> Job::join(const JoinRequest &request) {
  if (request.ranks == 0 || request.ranks > limits::kRanks)
    return makeError(cccInvalidArgument, "a job has from 1 to ", limits::kRanks,
                     " ranks, not ", request.ranks);
  if (request.rank >= request.ranks)
    return makeError(cccInvalidArgument, "rank ", request.rank,
                     " is out of range for ", counted(request.ranks, "rank"));
  return ccc::meet(request).map([&](std::unique_ptr<Member> member) {
    return std::unique_ptr<Job>(new Job(std::move(member), request.onIdle));
  });
}

static bool isOversubscribed(const Member &member) {
  std::vector<CoreSet> cores(member.board().ranks());
  for (uint32_t rank = 0; rank < cores.size(); ++rank)
    cores[rank] = member.board().cores(rank);
  return isOversubscribed(cores, member.rank());
}

Job::Job(std::unique_ptr<Member> joined, IdleHook onIdle)
    : member(std::move(joined)), failureFlag(&member->board().failureFlag()),
      doorbells(member->board().doorbells()), ownRank(member->rank()),
      rankCount(member->board().ranks()), nodeTable(rankCount),
      competesForCores(isOversubscribed(*member)), onIdle(onIdle) {}

Job::~Job() = default;

std::string Job::describe(uint32_t rank) const {
  return member->board().describe(rank);
}

Result<std::span<std::byte>> Job::attach(const RegionKey &key, size_t bytes) {
  return member->segment()->attach(key, bytes);
}

std::shared_ptr<Segment> Job::segment() const { return member->segment(); }

Result<std::optional<Socket>> Job::meet(uint32_t peer, uint64_t) {
  return makeError(cccInternalError, describe(peer), " is on this node");
}

void Job::setWatch(std::function<void()> watch) {
  member->setWatch(std::move(watch));
}

Error Job::failure() const { return member->board().failure(); }

Error Job::fail(const Error &error) { return member->fail(error); }

bool Job::hasLeft(uint32_t rank) const {
  return member->board().presence(rank) == Presence::Left;
}

} // namespace ccc
