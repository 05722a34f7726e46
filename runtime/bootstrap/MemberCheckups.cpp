// How a member calls, answers and reads a checkup (Checkup.h). Only the service
// thread does.

#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Pinboard.h"

namespace ccc {

static Result<Pinboard> openCheckups(const Member &member) {
  constexpr size_t kLongestAnswer = 4000;
  return Pinboard::open(member, PinboardName::Checkups, kLongestAnswer);
}

void Member::callCheckup() {
  checkupCalled = ownMesh ? ownMesh->callCheckup() : view.callCheckup();
}

void Member::answerCheckup() {
  if (!hasStarted())
    return;
  uint64_t latest = ownMesh ? ownMesh->checkup() : view.checkup();
  if (std::exchange(checkupAnswered, latest) == latest)
    return;
  checkup::Answer answer{.waits = notes.current()};
  if (std::lock_guard lock(watchMutex); listCalls)
    answer.lastCalls = listCalls();
  if (Result<Pinboard> answers = openCheckups(*this))
    answers->post(latest, checkup::encodeAnswer(answer));
}

std::vector<checkup::Rank> Member::readCheckup() const {
  using checkup::State;
  std::vector<checkup::Rank> ranks(view.ranks());
  for (uint32_t rank = 0; ownMesh && rank < ranks.size(); ++rank)
    ranks[rank] = {ownMesh->roster().describe(rank),
                   ownMesh->hasLeft(rank)   ? State::Left
                   : ownMesh->hasDied(rank) ? State::Died
                                            : State::Silent};
  for (uint32_t seat = 0; seat < view.seats(); ++seat)
    ranks[view.rankAt(seat)] = {
        view.describe(seat), view.presence(seat) == Presence::Left ? State::Left
                             : view.hasDied(seat)                  ? State::Died
                             : view.isStopped(seat) ? State::Stopped
                                                    : State::Silent};
  Result<Pinboard> answers = openCheckups(*this);
  std::string bytes;
  for (uint32_t rank = 0; answers && rank < ranks.size(); ++rank)
    if (ranks[rank].state == State::Silent &&
        answers->read(rank, bytes) >= std::max<uint64_t>(checkupCalled, 1)) {
      ranks[rank].state = State::Answered;
      ranks[rank].answer = checkup::decodeAnswer(bytes);
    }
  return ranks;
}

} // namespace ccc
