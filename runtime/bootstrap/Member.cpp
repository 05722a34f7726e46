#include "runtime/bootstrap/Member.h"

#include "runtime/bootstrap/Watchdog.h"

#include <unistd.h>

namespace ccc {

Member::Member(std::shared_ptr<Segment> segment, uint32_t rank)
    : memory(std::move(segment)), view(memory->board()), ownRank(rank) {}

Result<std::unique_ptr<Member>> Member::takeSeat(SharedFile file,
                                                 uint32_t ranks, uint32_t rank,
                                                 std::string_view description) {
  auto segment = Segment::open(std::move(file), ranks);
  if (!segment)
    return tl::unexpected(segment.error());
  std::unique_ptr<Member> member(new Member(std::move(*segment), rank));
  member->owner = getpid();
  // The lifeline comes first, so that whoever is present is watched.
  if (Status watched = startWatching(*member); !watched) {
    member->owner = 0;
    return tl::unexpected(watched.error());
  }
  member->view.arrive(rank, description);
  return member;
}

Member::~Member() {
  if (owner != getpid())
    return;
  view.leave(ownRank);
  stopWatching(*this);
}

Error Member::fail(const Error &error) {
  if (owner != getpid())
    return error;
  std::lock_guard lock(failMutex);
  view.fail(ownRank, error);
  return view.failure();
}

void Member::setWatch(std::function<void()> function) {
  if (owner != getpid())
    return;
  std::lock_guard lock(watchMutex);
  watch = std::move(function);
}

void Member::runWatch() {
  std::lock_guard lock(watchMutex);
  if (watch)
    watch();
}

void Member::checkPeers() {
  for (uint32_t peer = 0; peer < view.ranks(); ++peer) {
    if (!view.lifeline(peer).isCut())
      continue;
    Presence presence = view.presence(peer);
    bool started = view.phase() == JobPhase::Started;
    if (presence == Presence::Exiting && started)
      view.leave(peer);
    else if (presence != Presence::Absent && presence != Presence::Left &&
             !view.failed())
      fail({cccRemoteError,
            concat(view.describe(peer),
                   started ? " died" : " died during start-up")});
  }
}

} // namespace ccc
