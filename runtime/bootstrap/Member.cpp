#include "runtime/bootstrap/Member.h"

#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Switchboard.h"
#include "runtime/bootstrap/Watchdog.h"

namespace ccc {

Member::Member(std::shared_ptr<Segment> segment, uint32_t seat, uint32_t rank)
    : memory(std::move(segment)), view(memory->board()), ownSeat(seat),
      ownRank(rank) {}

Result<std::unique_ptr<Member>>
Member::takeSeat(std::shared_ptr<Segment> segment, uint32_t seat,
                 const Arrival &arrival) {
  std::unique_ptr<Member> member(
      new Member(std::move(segment), seat, arrival.rank));
  member->owner = getpid();
  // The lifeline comes first, so that whoever is present is watched.
  if (Status watched = startWatching(*member); !watched) {
    member->owner = 0;
    return tl::unexpected(watched.error());
  }
  member->view.arrive(seat, arrival);
  return member;
}

Member::~Member() {
  if (isInherited())
    return;
  view.leave(ownSeat);
  if (ownMesh)
    ownMesh->leave();
  stopWatching(*this);
}

Status Member::link(MeshSettings settings) {
  return Mesh::open(*this, std::move(settings))
      .map([&](std::unique_ptr<Mesh> opened) {
        {
          std::lock_guard lock(watchMutex);
          ownMesh = std::move(opened);
        }
        wakeWatchdog();
        view.postCard(ownSeat,
                      Card::make(ownRank, ownMesh->contact()).encode());
      });
}

void Member::failOnThisNode(const Error &error) {
  std::lock_guard lock(failMutex);
  view.fail(ownSeat, error);
}

Error Member::fail(const Error &error) {
  if (isInherited())
    return error;
  failOnThisNode(error);
  if (ownMesh)
    ownMesh->spreadBoard();
  return view.failure();
}

void Member::setWatch(const void *watcher, std::function<void()> function) {
  if (isInherited())
    return;
  std::lock_guard lock(watchMutex);
  if (function)
    watches[watcher] = std::move(function);
  else
    watches.erase(watcher);
}

void Member::setCallLister(
    std::function<std::vector<checkup::Call>()> function) {
  if (isInherited())
    return;
  std::lock_guard lock(watchMutex);
  listCalls = std::move(function);
  if (!listCalls)
    notes.clear();
}

void Member::setReporter(uint64_t topic,
                         std::function<std::string(bool)> function) {
  if (isInherited())
    return;
  std::lock_guard lock(watchMutex);
  if (function)
    reporters[topic] = std::move(function);
  else
    reporters.erase(topic);
}

void Member::answerInquiry() {
  std::lock_guard lock(watchMutex);
  if (!ownMesh || reporters.empty())
    return;
  uint64_t inquiry = ownMesh->inquiry();
  if (inquiry == ownMesh->versionOf(kAnsweredTopic, ownRank))
    return;
  for (const auto &[topic, reporter] : reporters)
    ownMesh->revise(topic, reporter(/*isFinal=*/false));
  ownMesh->publish(kAnsweredTopic, inquiry, "");
}

void Member::announceExit(Clock::time_point deadline) {
  view.announceExit(ownSeat);
  std::unique_lock lock = tryLockUntil(watchMutex, deadline);
  // Having had the mesh's lock once, this thread knows that it does not hold
  // it.
  if (!lock || !ownMesh || view.failed() ||
      !tryLockUntil(Switchboard::ofThisProcess().mutex, deadline))
    return;
  for (const auto &[topic, reporter] : reporters)
    ownMesh->revise(topic, reporter(/*isFinal=*/true));
}

void Member::runWatches() {
  std::lock_guard lock(watchMutex);
  for (const auto &[watcher, watch] : watches)
    watch();
}

void Member::checkPeers() {
  lastBeat = view.beat(ownSeat, lastBeat);
  for (uint32_t peer = 0, end = view.seats(); peer < end; ++peer) {
    if (!view.lifeline(peer).isCut())
      continue;
    Presence presence = view.presence(peer);
    bool started = hasStarted();
    if (presence == Presence::Exiting && started)
      view.leave(peer);
    else if (presence != Presence::Absent && presence != Presence::Left &&
             !view.failed())
      failOnThisNode({cccRemoteError,
                      concat(view.describe(peer),
                             started ? " died" : " died during start-up")});
  }
}

} // namespace ccc
