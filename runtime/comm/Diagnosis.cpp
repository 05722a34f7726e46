#include "runtime/comm/Diagnosis.h"

#include "runtime/base/Spelling.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/comm/Arguments.h"
#include "runtime/network/Line.h"

#include <algorithm>
#include <charconv>

namespace ccc {
namespace {

/// Longer lists of ranks end with a count.
constexpr size_t kNamedAtMost = 8;

/// "0.25 s".
std::string inSeconds(std::chrono::nanoseconds duration) {
  std::array<char, 32> digits{};
  auto result = std::to_chars(digits.begin(), digits.end(),
                              std::chrono::duration<double>(duration).count(),
                              std::chars_format::fixed);
  return concat(std::string_view(digits.data(), result.ptr), " s");
}

} // namespace

Diagnosis::Diagnosis(const Job &job, const CallBoard &board,
                     std::chrono::nanoseconds timeout)
    : job(job), board(board), timeout(timeout) {
  obstacles.reserve(std::max(256U, 8 * job.ranks()));
  knownToHaveLeft.fill(std::vector<bool>(job.ranks()));
}

std::string Diagnosis::nameOf(const Activity &activity) const {
  if (!activity.program)
    return "a send or receive";
  return concat(traitsOf(activity.program->collective).name, " #",
                activity.call);
}

Error Diagnosis::explainMismatch(const Activity &activity,
                                 const Mismatch &mismatch) const {
  auto lengths = [&](uint32_t sentType, uint32_t expectedType) {
    return concat(job.describe(mismatch.peer), " sent ",
                  describeLength(mismatch.sentBytes, sentType), ", rank ",
                  job.rank(), " expected ",
                  describeLength(mismatch.expectedBytes, expectedType));
  };
  if (!activity.program)
    return {cccInvalidUsage,
            "a send does not match its receive: " +
                lengths(mismatch.sent.arguments, mismatch.expected.arguments)};
  if (std::optional<Error> disagreement = board.findDisagreement())
    return *disagreement;

  std::string text = concat(nameOf(activity), " does not match: ");
  if (mismatch.sent == mismatch.expected) {
    std::optional<Signature> own = board.lookUp(job.rank(), activity.call);
    uint32_t type = own && !own->own ? static_cast<uint32_t>(own->type) : kNone;
    return {cccInvalidUsage, text + lengths(type, type)};
  }
  if (mismatch.sent.call == mismatch.expected.call &&
      traitsOf(activity.program->collective).sharesCounts() &&
      board.lookUp(mismatch.peer, activity.call))
    return {cccInvalidUsage,
            concat(text, job.describe(mismatch.peer),
                   " passed other counts than rank ", job.rank())};
  // The peer has run so far ahead that the board no longer has its arguments.
  constexpr unsigned kSpareBits = 32 - Stamp::kCallBits;
  int32_t ahead =
      static_cast<int32_t>((mismatch.sent.call - mismatch.expected.call)
                           << kSpareBits) >>
      kSpareBits;
  return {cccInvalidUsage,
          concat(text, job.describe(mismatch.peer), " sent a message of call #",
                 activity.call + ahead, ", with other arguments than rank ",
                 job.rank(), " passed")};
}

std::optional<Error> Diagnosis::checkWait(const Activity &activity,
                                          std::chrono::nanoseconds waited) {
  board.noteWait(waited);
  if (board.findKnownDisagreement())
    return board.confirmDisagreement();
  if (activity.execution)
    activity.execution->obstacles(obstacles);
  noteWait(activity, waited);
  if (std::optional<Error> desertion = findDeserter(activity))
    return desertion;
  if (std::optional<Error> loss = findDeadLine(activity, waited))
    return loss;
  if (!isOverdue(waited) || (activity.program && !board.consult()))
    return std::nullopt;
  if (std::optional<Error> disagreement = board.findDisagreement())
    return disagreement;
  return explainTimeout(activity, obstacles);
}

std::optional<Error> Diagnosis::checkMessages(std::span<const Obstacle> awaited,
                                              std::chrono::nanoseconds waited) {
  obstacles.assign(awaited.begin(), awaited.end());
  return checkWait({}, waited);
}

void Diagnosis::noteWait(const Activity &activity,
                         std::chrono::nanoseconds waited) const {
  WaitNotes::Note note{"a send or receive", activity.program, activity.call,
                       waited};
  for (const Obstacle &obstacle : obstacles)
    note.add({obstacle.peer, obstacle.direction, obstacle.site});
  job.waitNotes().renew(
      activity.program ? WaitNotes::kCollective : WaitNotes::kMessages, note);
}

Error Diagnosis::explainDesertion(const Activity &activity,
                                  const Obstacle &obstacle) const {
  return {cccRemoteError,
          concat(nameOf(activity), " cannot finish: ",
                 job.describe(obstacle.peer), " has left, and rank ",
                 job.rank(), " waits ", describe(activity, obstacle))};
}

std::optional<Error> Diagnosis::findDeserter(const Activity &activity) {
  std::vector<bool> &left = knownToHaveLeft[activity.program != nullptr];
  for (const Obstacle &obstacle : obstacles)
    if (left[obstacle.peer])
      return explainDesertion(activity, obstacle);
  for (const Obstacle &obstacle : obstacles)
    left[obstacle.peer] = !obstacle.line && job.hasLeft(obstacle.peer);
  return std::nullopt;
}

std::optional<Error> Diagnosis::findDeadLine(const Activity &activity,
                                             std::chrono::nanoseconds waited) {
  auto dead = std::ranges::find_if(obstacles, [](const Obstacle &obstacle) {
    return obstacle.line && obstacle.line->isAtEnd();
  });
  if (dead == obstacles.end())
    return std::nullopt;
  Clock::time_point now = Clock::now();
  if (now - deadLineSeen > waited)
    deadLineSeen = now;
  if (now - deadLineSeen < net::kTimeToLearnCause)
    return std::nullopt;
  if (job.hasLeft(dead->peer))
    return explainDesertion(activity, *dead);
  Error loss = dead->line->failure();
  return Error{loss.code,
               concat(nameOf(activity), " cannot finish: ", loss.message)};
}

std::string Diagnosis::describe(const Activity &activity,
                                const Obstacle &obstacle) const {
  std::string text = obstacle.direction == Direction::Send ? "to send to "
                                                           : "to receive from ";
  if (!activity.program)
    return text + job.describe(obstacle.peer);
  return concat(text, "rank ", obstacle.peer, " at ",
                activity.program->locate(obstacle.site).str());
}

std::string Diagnosis::describeStopped() const {
  std::vector<std::string> stopped;
  for (uint32_t rank = 0; rank < job.ranks(); ++rank)
    if (job.isStopped(rank) && stopped.size() < kNamedAtMost)
      stopped.push_back(job.describe(rank));
  if (stopped.empty())
    return "";
  return commaSeparated(stopped) + (stopped.size() == 1 ? " is" : " are") +
         " stopped";
}

std::string Diagnosis::describeLatecomers(uint64_t call) const {
  std::vector<std::string> named;
  size_t late = 0;
  bool replays = false;
  std::vector<bool> isKnown(job.ranks());
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    isKnown[rank] = board.isKnown(rank);
    if (!isKnown[rank])
      continue;
    replays |= board.hasCaptured(rank);
    if (board.isInStep(rank) && board.latest(rank) < call &&
        ++late <= kNamedAtMost)
      named.push_back(job.describe(rank));
  }
  std::string silent = describeAbsent(isKnown);
  if (!silent.empty())
    silent = concat("there is no word from ", silent);
  if (late == 0 && !silent.empty())
    return silent;
  if (late == 0)
    return replays ? "a rank may not have replayed its graph"
                   : "every rank has arrived";
  if (late > named.size())
    named.push_back(concat("and ", late - named.size(), " more"));
  return commaSeparated(named) + (late == 1 ? " has" : " have") +
         " not arrived" + (silent.empty() ? "" : ", and " + silent);
}

Error Diagnosis::explainTimeout(const Activity &activity,
                                std::span<const Obstacle> awaited) const {
  std::vector<std::string> waits;
  for (const Obstacle &obstacle : awaited) {
    std::string wait = describe(activity, obstacle);
    if (waits.size() < kNamedAtMost && !std::ranges::count(waits, wait))
      waits.push_back(std::move(wait));
  }
  std::string cause = describeStopped();
  if (activity.program && cause.empty())
    cause = describeLatecomers(activity.call);
  return explainTimeout(nameOf(activity), commaSeparated(waits),
                        cause.empty() ? "" : cause + "; ");
}

Error Diagnosis::explainTimeout(std::string_view subject, std::string_view wait,
                                std::string_view cause) const {
  return {cccTimeout, concat(subject, " timed out after ",
                             inSeconds(timeout.load(std::memory_order_relaxed)),
                             " without progress: ", cause, "rank ", job.rank(),
                             " waits ", wait)};
}

} // namespace ccc
