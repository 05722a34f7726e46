#include "runtime/bootstrap/Job.h"

#include "format/Limits.h"
#include "runtime/bootstrap/Affinity.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Rendezvous.h"

namespace ccc {

Result<std::unique_ptr<Job>> Job::join(const JoinRequest &request) {
  if (request.ranks == 0 || request.ranks > limits::kRanks)
    return makeError(cccInvalidArgument, "a job has from 1 to ", limits::kRanks,
                     " ranks, not ", request.ranks);
  if (request.rank >= request.ranks)
    return makeError(cccInvalidArgument, "rank ", request.rank,
                     " is out of range for ", counted(request.ranks, "rank"));
  return rendezvous(request).map([&](std::unique_ptr<Member> member) {
    return std::unique_ptr<Job>(new Job(std::move(member), request));
  });
}

static bool isOversubscribed(const Member &member) {
  if (member.mesh())
    return member.mesh()->roster().isOversubscribed(member.rank());
  std::vector<CoreSet> cores(member.board().seats());
  for (uint32_t seat = 0; seat < cores.size(); ++seat)
    cores[seat] = member.board().cores(seat);
  return isOversubscribed(cores, member.seat());
}

Job::Job(std::unique_ptr<Member> joined, const JoinRequest &request)
    : member(std::move(joined)), failureFlag(&member->board().failureFlag()),
      doorbells(member->board().doorbells()), ownBell(&member->doorbell()),
      ownRank(member->rank()), rankCount(member->board().ranks()),
      seatCount(member->board().seats()), nodeTable(rankCount),
      seatTable(rankCount, seatCount),
      competesForCores(request.oversubscribed || isOversubscribed(*member)),
      onIdle(request.onIdle), ownId(request.id) {
  for (uint32_t seat = 0; seat < seatCount; ++seat)
    seatTable[member->board().rankAt(seat)] = seat;
  for (uint32_t rank = 0; mesh() && rank < rankCount; ++rank) {
    nodeTable[rank] = mesh()->roster().nodeOf(rank);
    nodeCount = std::max(nodeCount, nodeTable[rank] + 1);
  }
}

Job::~Job() = default;

Mesh *Job::mesh() const { return member->mesh(); }

uint32_t Job::startRounds() const { return member->board().startRounds(); }

std::string Job::describe(uint32_t rank) const {
  return isLocal(rank) ? member->board().describe(seatOf(rank))
                       : mesh()->roster().describe(rank);
}

Result<std::span<std::byte>> Job::attach(const RegionKey &key, size_t bytes) {
  return member->segment()->attach(key, bytes);
}

std::shared_ptr<Segment> Job::segment() const { return member->segment(); }

Result<std::optional<Socket>> Job::meet(uint32_t peer, uint64_t key) {
  if (peer >= rankCount || isLocal(peer))
    return makeError(cccInternalError, "rank ", peer,
                     " is not on another node than rank ", ownRank);
  return mesh()->meet(peer, key);
}

void Job::setReporter(uint64_t topic,
                      std::function<std::string(bool)> reporter) {
  member->setReporter(topic, std::move(reporter));
}

void Job::setWatch(const void *watcher, std::function<void()> watch) {
  member->setWatch(watcher, std::move(watch));
}

Result<Pinboard> Job::openPinboard(PinboardName name,
                                   size_t longestPost) const {
  return Pinboard::open(*member, name, longestPost);
}

WaitNotes &Job::waitNotes() const { return member->waitNotes(); }

void Job::setCallLister(std::function<std::vector<checkup::Call>()> lister) {
  member->setCallLister(std::move(lister));
}

bool Job::isInherited() const { return member->isInherited(); }

Error Job::failure() const { return member->board().failure(); }

Error Job::fail(const Error &error) { return member->fail(error); }

Error Job::abort() { return fail(makeAbort(describe(ownRank))); }

bool Job::hasLeft(uint32_t rank) const {
  return isLocal(rank)
             ? member->board().presence(seatOf(rank)) == Presence::Left
             : mesh()->hasLeft(rank);
}

bool Job::hasDied(uint32_t rank) const {
  return (isLocal(rank) && member->board().hasDied(seatOf(rank))) ||
         (mesh() && mesh()->hasDied(rank));
}

bool Job::isStopped(uint32_t rank) const {
  return isLocal(rank) && member->board().isStopped(seatOf(rank));
}

} // namespace ccc
