// A rank's seat on the board. For as long as it exists the rank is present, its
// lifeline is held, and the watchdog checks on its peers.
//
// The copy that a forked child inherits changes nothing that others see.

#ifndef CCC_RUNTIME_BOOTSTRAP_MEMBER_H
#define CCC_RUNTIME_BOOTSTRAP_MEMBER_H

#include "runtime/bootstrap/Board.h"
#include "runtime/bootstrap/Segment.h"

#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

namespace ccc {

class Member {
public:
  /// The seat must have been granted to the caller alone.
  static Result<std::unique_ptr<Member>> takeSeat(SharedFile file,
                                                  uint32_t ranks, uint32_t rank,
                                                  std::string_view description);
  ~Member();

  uint32_t rank() const { return ownRank; }
  const Board &board() const { return view; }
  const std::shared_ptr<Segment> &segment() const { return memory; }

  /// As Job::fail, from any thread.
  Error fail(const Error &error);
  /// Deals with ranks whose process has ended.
  void checkPeers();
  /// As Job::setWatch.
  void setWatch(std::function<void()> function);
  void runWatch();

private:
  Member(std::shared_ptr<Segment> segment, uint32_t rank);

  std::shared_ptr<Segment> memory;
  Board view;
  uint32_t ownRank;
  /// The process that took the seat; 0 until then.
  pid_t owner = 0;
  std::mutex failMutex;
  std::mutex watchMutex;
  std::function<void()> watch;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_MEMBER_H
