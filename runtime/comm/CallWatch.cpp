#include "runtime/comm/CallWatch.h"

#include "runtime/comm/Arguments.h"

namespace ccc {

CallWatch::CallWatch(Job &job, CallBoard &board)
    : job(job), board(board), seen(board.published()), told(seen) {
  job.setWatch(this, [this] { watch(); });
  job.setCallLister([this] { return listCalls(); });
}

CallWatch::~CallWatch() {
  job.setWatch(this, nullptr);
  job.setCallLister(nullptr);
}

void CallWatch::watch() {
  if (job.failed())
    return;
  // Peers forget the calls of a fast loop before they could compare them.
  constexpr uint64_t kSlowLoop = 16;
  uint64_t last = board.published();
  if (last - std::exchange(seen, last) <= kSlowLoop &&
      std::exchange(told, last) != last)
    board.tellTally();
  if (!dissent)
    dissent = board.compareTallies();
  // It is this thread that would bring the reports, so it cannot wait for them.
  if (dissent && board.consult())
    job.fail(board.findDisagreement().value_or(*dissent));
}

std::vector<checkup::Call> CallWatch::listCalls() const {
  constexpr uint64_t kListed = 8;
  uint64_t last = board.published();
  std::vector<checkup::Call> calls;
  for (uint64_t number = last - std::min(last, kListed) + 1; number <= last;
       ++number)
    if (std::optional<Signature> call = board.lookUp(job.rank(), number))
      calls.push_back({number, describeCall(*call)});
  return calls;
}

} // namespace ccc
